"""The configured boxes and polygons."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl
import shapely
from shapely.geometry import mapping, shape

from moodwatch.config.places import Places, Polygons
from moodwatch.errors import MoodwatchError


class Outlines:
    """Named areas, the smallest first. They may nest and overlap."""

    def __init__(self, places: Places) -> None:
        named = [(name, _box(*edges)) for name, edges in places.boxes.items()]
        named += [feature for file in places.polygons for feature in _features(file)]
        named.sort(key=lambda pair: pair[1].area)
        self._names = pl.Series([name for name, _ in named], dtype=pl.String)
        self._shapes = np.array([outline for _, outline in named])
        self._tree = shapely.STRtree(self._shapes)

    def around(self, points: pl.DataFrame) -> pl.DataFrame:
        """Each `row` with the `region` of each outline that holds its point, smallest first."""
        x, y = points.select("longitude", "latitude").to_numpy().T
        rows, outlines = self._tree.query(shapely.points(x, y))
        order = np.lexsort([rows, outlines])
        rows, outlines = rows[order], outlines[order]
        inside = shapely.intersects_xy(self._shapes[outlines], x[rows], y[rows])
        found = {"row": points["row"][rows[inside]], "region": self._names[outlines[inside]]}
        return pl.DataFrame(found)

    def geometries(self) -> dict[str, Any]:
        """GeoJSON for each name, the largest first. Parts that share a name are one region."""
        parts: dict[str, list[Any]] = {}
        for name, outline in zip(self._names[::-1], self._shapes[::-1], strict=True):
            parts.setdefault(name, []).append(outline)
        return {name: mapping(shapely.union_all(outline)) for name, outline in parts.items()}


def _box(west: float, south: float, east: float, north: float) -> Any:
    if west <= east:
        return shapely.box(west, south, east, north)
    return shapely.box(west, south, 180, north) | shapely.box(-180, south, east, north)


def _features(polygons: Polygons) -> list[tuple[str, Any]]:
    def refusal(problem: str) -> MoodwatchError:
        return MoodwatchError(f"{polygons.file}: {problem}")

    found = []
    try:
        document = msgspec.json.decode(Path(polygons.file).read_text("utf-8-sig"))
        for feature in document.get("features", [document]):
            properties = {"id": feature.get("id")} | (feature.get("properties") or {})
            if not feature["geometry"]:
                continue
            if properties.get(polygons.name) is None:
                raise refusal(
                    f"a feature has no '{polygons.name}': use one of {', '.join(properties)}"
                )
            outline = shapely.make_valid(shape(feature["geometry"]))
            if not outline.area:
                raise refusal(f"'{properties[polygons.name]}' is not a polygon")
            if np.any(np.abs(outline.bounds) > [181, 91, 181, 91]):
                raise refusal("the coordinates are not degrees: save it in WGS 84 (EPSG:4326)")
            found.append((str(properties[polygons.name]), outline))
    except OSError as error:
        raise refusal(error.strerror or str(error)) from error
    except (ValueError, KeyError, TypeError, AttributeError, shapely.errors.ShapelyError) as error:
        raise refusal(f"this is not GeoJSON ({error})") from error
    return found
