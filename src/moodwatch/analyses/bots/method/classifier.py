"""The account classifier: one hidden layer over style features, kept as plain JSON."""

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
    topics: dict[str, BotTopics] = {}  # By language.

    def __post_init__(self) -> None:
        units = {len(self.hidden), len(self.hidden_bias), len(self.output)}
        widths = set(map(len, [self.centre, *self.hidden]))
        if len(units) > 1 or widths != {len(INPUTS)}:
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
        sums = (to_inputs(features) - self.centre) @ np.array(self.hidden).T + self.hidden_bias
        odds: Floats = np.maximum(sums, 0) @ self.output + self.bias
        return odds

    def scores(self, features: pl.DataFrame) -> Floats:
        """`log_odds` as probabilities."""
        scores: Floats = (1 + np.tanh(self.log_odds(features) / 2)) / 2
        return scores
