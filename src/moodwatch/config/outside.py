"""The `[outside]` table."""

from pathlib import Path
from typing import Literal, Self

from msgspec import field
from msgspec.structs import replace

from moodwatch.errors import MoodwatchError
from moodwatch.section import Section, beside, check_encoding

MAX_LAG = 90


class Outside(Section, frozen=True):
    """Daily series to correlate with, and policy dates to draw."""

    series: tuple[str, ...] = ()  # Files, used when `correlate` is given none.
    where: dict[str, str] = field(default_factory=dict)  # Only the rows with these values.
    total: Literal["sum", "mean"] | None = None  # How a file's regions make up region `all`.
    lags: int = 0  # Up to this many days either way.
    events: str | None = None  # A file of `day`, `label` and, optionally, `region`.

    # How the files are read, which need not be as the posts were.
    columns: dict[str, str] = field(default_factory=dict)  # For `day` and `region`.
    encoding: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.lags <= MAX_LAG:
            raise MoodwatchError(f"lags must be from 0 to {MAX_LAG} days")
        check_encoding(self.encoding)

    def located(self, folder: Path) -> Self:
        series = tuple(beside(folder, file) for file in self.series)
        return replace(self, series=series, events=self.events and beside(folder, self.events))
