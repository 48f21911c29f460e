"""The `[superdiversity]` table."""

from pathlib import Path
from typing import Literal, Self

from msgspec.structs import replace

from moodwatch.errors import MoodwatchError
from moodwatch.section import Section, beside

Period = Literal["day", "week", "month", "quarter", "year"]

MAX_SAMPLE = 2_000_000
_LIMITS = {
    "sample": (1, MAX_SAMPLE),
    "min_sample": (1, MAX_SAMPLE),
    "splits": (1, 1000),
    "seed": (0, 2**32 - 1),
    "max_range": (0, 11),
    "max_entropy": (0, 3),
    "window_days": (1, 3660),
    "every_hours": (0, 8784),
}


class Superdiversity(Section, frozen=True):
    """The Superdiversity Index, for the command and the job."""

    method: Literal["weighted", "paper"] = "weighted"
    language: str | None = None  # With none, `lang`, or else the commonest.
    lexicon: str | None = None
    auxiliary: str | None = None
    sample: int | None = None
    min_sample: int = 2000
    splits: int = 10
    seed: int = 0
    # The published spreading's thresholds. With no entropy, the paper's for the language.
    max_range: float = 3
    max_entropy: float | None = None
    # A table of regions, and its column to compare with.
    rates: str | None = None
    rate_column: str | None = None
    # The job. 0 hours turn it off.
    window_days: int = 30
    every_hours: float = 6

    def __post_init__(self) -> None:
        if self.method not in ("weighted", "paper"):
            raise MoodwatchError("superdiversity: method must be weighted or paper")
        for name, (low, high) in _LIMITS.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise MoodwatchError(f"superdiversity: {name} must be from {low} to {high:,}")
        if self.sample is not None and self.sample < self.min_sample:
            raise MoodwatchError(
                f"superdiversity: a sample under {self.min_sample:,} posts gives no usable "
                "interval: raise it, or lower min_sample"
            )

    def located(self, folder: Path) -> Self:
        files = {name: getattr(self, name) for name in ("lexicon", "auxiliary", "rates")}
        return replace(self, **{name: beside(folder, file) for name, file in files.items() if file})
