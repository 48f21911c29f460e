"""What the tables of the configuration share."""

from pathlib import Path
from typing import Self

from msgspec import Struct

from moodwatch.errors import MoodwatchError


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table in which a misspelt key is an error."""

    def located(self, folder: Path) -> Self:
        """The same settings, with any paths taken as relative to the configuration's folder."""
        return self


def beside(folder: Path, name: str) -> str:
    """A path from a configuration file in this folder."""
    return str(folder / Path(name).expanduser())


def check_encoding(name: str | None) -> None:
    """Refuse a name that is not a text encoding's."""
    try:
        "a".encode(name or "utf-8")
    except LookupError:
        raise MoodwatchError(f"unknown encoding {name!r}") from None
