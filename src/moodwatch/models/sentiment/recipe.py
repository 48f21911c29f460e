"""The settings of a training run."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from moodwatch.errors import MoodwatchError
from moodwatch.models.sentiment.weights import LABELS
from moodwatch.text.emotions import EMOTIONS

Count = Annotated[int, Meta(gt=0)]
Share = Annotated[float, Meta(ge=0, lt=1)]
Rate = Annotated[float, Meta(gt=0, le=1)]
Width = Annotated[int, Meta(gt=0, multiple_of=16)]


class FineTuning(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How a transformer becomes a teacher."""

    adapt_posts: Annotated[int, Meta(ge=0)] = 921_600  # For masked-word training: 1,200 x 768.
    ensemble: Count = 1  # Models whose probabilities are averaged.
    epochs: Count = 3
    learning_rate: Rate = 3e-5


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The defaults suit a user's own labelled file or archive."""

    # The data.
    files: tuple[str, ...] = ()  # Read from the data folder.
    languages: tuple[str, ...] = ()  # Rows that state another language are left out.
    language_repeats: dict[str, Count] = {}
    # Of the rows with each value of `source`. At 0.5, an epoch draws half of them.
    source_repeats: dict[str, Annotated[float, Meta(ge=0, le=1000)]] = {}
    label_repeats: Count = 1  # Of the rows that have a label.
    label_weight: Annotated[float, Meta(ge=0, le=1)] = 0.3  # Against a teacher's probabilities.
    emotion_weight: Annotated[float, Meta(gt=0)] = 0.5  # Of each in the loss, against the class.
    # A file in the data folder. The forms on each of its lines get one vector, and so one score.
    ties: str | None = None
    # The network. A model that starts from another keeps that one's widths and buckets.
    from_scratch: bool = False
    words: Count = 50_000
    min_count: Count = 3
    buckets: Count = 20_000
    vector_size: Width = 64
    hidden_size: Width = 32
    head_size: Annotated[int, Meta(gt=0, multiple_of=64)] = 64
    # A sentence encoder on Hugging Face, or in a folder. Its reading of each word goes into the
    # word's vector, so that rare words learn from common ones, and one language from another.
    word_encoder: str | None = None
    # The optimiser.
    epochs: Count = 5
    batch_size: Count | None = None  # By default it grows with the number of examples.
    learning_rate: Rate = 6e-3
    # From another model, all but the word vectors and a new head learn at this share of the rate.
    adaptation: Rate = 0.1
    weight_decay: Annotated[float, Meta(ge=0)] = 0.0
    dropout: Share = 0.2
    word_dropout: Share = 0.08  # A token is blanked.
    spelling_dropout: Share = 0.1  # A known word is read by its spelling alone.
    encoder_dropout: Share = 0.5  # A known word is read by its spelling and the encoder alone.
    # Multiplies the trained odds of a class or an emotion, as chosen on validation rows.
    odds: dict[str, Annotated[float, Meta(gt=0)]] = {}
    seed: Annotated[int, Meta(ge=0)] = 0
    teacher: FineTuning = FineTuning()

    def __post_init__(self) -> None:
        if unknown := self.odds.keys() - {*LABELS, *EMOTIONS}:
            raise ValueError(f"`odds` names {min(unknown)!r}, which is no class or emotion")


def batch_size_for(examples: int, largest: int) -> int:
    """A size that gives some hundreds of steps in an epoch."""
    return min(max(examples // 250, 16), largest)


def read_recipe(path: Path) -> Recipe:
    """A recipe from a TOML file."""
    try:
        return msgspec.toml.decode(path.read_bytes(), type=Recipe)
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        raise MoodwatchError(f"the recipe {path} is not valid: {error}") from error
