"""The account classifier: one hidden layer over style features, kept as plain JSON."""

import re
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from msgspec import Struct

from moodwatch.analyses.bots.method.style import STYLE, STYLE_VERSION
from moodwatch.analyses.bots.method.timelines import Floats
from moodwatch.analyses.bots.method.topics import BotTopics
from moodwatch.errors import MoodwatchError, check_version

SHIPPED = Path(__file__).with_name("shipped.json")
INPUTS = ("posts", *STYLE)
_REASONS = 3
_MAX_BYTES = 10_000_000


def to_inputs(features: pl.DataFrame) -> Floats:
    """Square roots, which spread out the small shares."""
    inputs: Floats = np.sqrt(features.select(INPUTS).to_numpy().astype(np.float64))
    return inputs


class _Versioned(Struct, frozen=True):
    version: int


class BotModel(_Versioned, frozen=True):
    """Log odds = `bias` + `output` · relu(`hidden_bias` + `hidden` · (inputs - `centre`))."""

    centre: list[float]
    hidden: list[list[float]]
    hidden_bias: list[float]
    output: list[float]
    bias: float
    # The median style of each class, for comparison in reasons.
    people: list[float]
    bots: list[float]
    topics: dict[str, BotTopics] = {}  # By language.

    def __post_init__(self) -> None:
        units = {len(self.hidden), len(self.hidden_bias), len(self.output)}
        widths = set(map(len, [self.centre, *self.hidden]))
        medians = {len(self.people), len(self.bots)}
        if len(units) > 1 or widths != {len(INPUTS)} or medians != {len(STYLE)}:
            raise ValueError("its sizes do not agree")

    @staticmethod
    def load(path: str | Path | None = None) -> "BotModel":
        """The model in a file, or the shipped one."""
        with Path(path or SHIPPED).expanduser().open("rb") as file:
            data = file.read(_MAX_BYTES)
        try:
            version = msgspec.json.decode(data, type=_Versioned).version
            check_version(f"the bot model {path}", version, STYLE_VERSION)
            return msgspec.json.decode(data, type=BotModel)
        except (msgspec.MsgspecError, UnicodeError) as error:
            raise MoodwatchError(f"{path} is not a bot model: {error}") from None

    def log_odds(self, features: pl.DataFrame) -> Floats:
        """Of being a bot, where bots and people are equally common."""
        odds: Floats = np.maximum(self._sums(self._offsets(features)), 0) @ self.output + self.bias
        return odds

    def scores(self, features: pl.DataFrame) -> Floats:
        """`log_odds` as probabilities."""
        scores: Floats = (1 + np.tanh(self.log_odds(features) / 2)) / 2
        return scores

    def contributions(self, features: pl.DataFrame) -> Floats:
        """What each style feature adds to the log odds of an average account with as many posts.

        These are integrated gradients, which for one hidden layer have a closed form.
        """
        offsets = self._offsets(features)
        end, start = self._sums(offsets), self._sums(offsets * (np.array(INPUTS) == "posts"))
        rise = np.maximum(end, 0) - np.maximum(start, 0)
        slopes = np.divide(rise, end - start, out=np.zeros_like(rise), where=end != start)
        parts: Floats = (offsets * ((slopes * self.output) @ self.hidden))[:, 1:]
        return parts

    def reasons(self, features: pl.DataFrame) -> list[str]:
        """The features that pushed each score furthest, each beside the other class's median."""
        is_bot = self.log_odds(features) >= 0
        pushes = np.where(is_bot, 1, -1)[:, None] * self.contributions(features)
        leading = np.argsort(-pushes, axis=1)[:, :_REASONS].tolist()
        phrases = [self._phrases("bots"), self._phrases("people")]
        rows = zip(is_bot.tolist(), leading, features.select(*STYLE).rows(), strict=True)
        return [
            "; ".join(phrases[side][it].format(values[it]) for it in chosen)
            for side, chosen, values in rows
        ]

    def _phrases(self, others: str) -> list[str]:
        return [
            f"{phrase} ({others}: {re.findall('{.*}', phrase)[0].format(usual)})"
            for phrase, usual in zip(STYLE.values(), getattr(self, others), strict=True)
        ]

    def _offsets(self, features: pl.DataFrame) -> Floats:
        return to_inputs(features) - np.array(self.centre, np.float64)

    def _sums(self, offsets: Floats) -> Floats:
        sums: Floats = offsets @ np.array(self.hidden).T + np.array(self.hidden_bias)
        return sums
