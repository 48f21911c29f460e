"""The `[places]` table."""

from pathlib import Path
from typing import Self

from msgspec import field
from msgspec.structs import replace

from moodwatch.errors import MoodwatchError
from moodwatch.section import Section


class Polygons(Section, frozen=True):
    """A GeoJSON file of regions."""

    file: str
    name: str = "name"  # The property that names each feature.


class Places(Section, frozen=True):
    """The regions that posts are placed in."""

    countries: bool = True
    us_states: bool = False
    # Whether the location in an author's profile may place a post that has no other.
    profiles: bool = True
    # West, south, east and north, in degrees.
    boxes: dict[str, tuple[float, float, float, float]] = field(default_factory=dict)
    polygons: tuple[Polygons, ...] = ()

    def __post_init__(self) -> None:
        for name, (west, south, east, north) in self.boxes.items():
            if not (-90 <= south < north <= 90 and abs(west) <= 180 and abs(east) <= 180):
                raise MoodwatchError(f"the box '{name}' must be [west, south, east, north]")

    def located(self, folder: Path) -> Self:
        files = (
            replace(polygons, file=str((folder / Path(polygons.file).expanduser()).resolve()))
            for polygons in self.polygons
        )
        return replace(self, polygons=tuple(files))
