"""GeoNames' towns, countries and US states. `data/LICENSES.md` has the credit."""

import json
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from threading import RLock
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

DATA = files(__package__) / "data"
MAX_TOWN_KM = 200  # A point that is further than this from any town is in no country.
LARGE_TOWN = 100_000  # From this population on, a town is also known by its other names.
_EARTH_KM = 6371
_loading = RLock()
Loaded = TypeVar("Loaded")


def once(load: Callable[[], Loaded]) -> Callable[[], Loaded]:
    """Load on first use, and only once however many threads ask."""
    cached = cache(load)

    def get() -> Loaded:
        with _loading:
            return cached()

    return get


@cache
def _areas() -> dict[str, dict[str, str]]:
    areas: dict[str, dict[str, str]] = json.loads((DATA / "areas.json").read_bytes())
    return areas


def countries() -> dict[str, str]:
    """English names by ISO code."""
    return _areas()["countries"]


def us_states() -> dict[str, str]:
    """Names by postal code."""
    return _areas()["us_states"]


@once
def towns() -> pl.DataFrame:
    """The places of 5,000 people or more. Only US ones have a `state`."""
    return pl.read_parquet((DATA / "towns.parquet").read_bytes())


def nearest_towns(points: pl.DataFrame) -> pl.DataFrame:
    """The `country` and `state` of the town nearest to each `longitude` and `latitude`."""
    _, found = _town_tree().query(_on_sphere(points), distance_upper_bound=MAX_TOWN_KM / _EARTH_KM)
    rows = pl.Series(found).replace(towns().height, None)
    return towns().select(pl.col("country", "state").gather(rows))


@once
def _town_tree() -> Any:
    from scipy.spatial import KDTree

    return KDTree(_on_sphere(towns()), balanced_tree=False)


def _on_sphere(points: pl.DataFrame) -> NDArray[np.float64]:
    longitude, latitude = np.radians(points.select("longitude", "latitude").to_numpy().T)
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
