"""Where a post is from. The tables and libraries behind it load only when a post needs them."""

from threading import Lock
from typing import TYPE_CHECKING, Any

import polars as pl

from moodwatch.config.places import Places
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.native import running_total, to_lists
from moodwatch.sources import towns

if TYPE_CHECKING:
    from moodwatch.sources.outlines import Outlines

PLACE_ROLES = ("latitude", "longitude", "coordinates", "place", "country_code", "profile")
_NUMBER = r"([-+]?\d+(?:\.\d*)?(?:e-\d+)?)"
_MINUS = r"[\p{Pd}−]\s*"
_SPOT = pl.Schema(
    {"country": pl.String, "state": pl.String, "longitude": pl.Float64, "latitude": pl.Float64}
)


class Locator:
    """The first of a row's region, coordinates, place and profile that says anything decides."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._outlines = _outlines(places)
        self._lock = Lock()  # The outlines index themselves as they are used.

    def locate(self, table: pl.DataFrame) -> pl.DataFrame:
        """Each row's `regions`, smallest first, and in `located_by` the field that decided."""
        regions = _stated(table)
        is_named = regions.list.len() > 0
        stated = pl.select(regions=regions, located_by=pl.when(is_named).then(pl.lit("region")))
        is_wanted = self._places.countries or self._places.us_states or self._outlines
        if not is_wanted or set(PLACE_ROLES).isdisjoint(table.columns):
            return stated
        absent = {role: pl.lit(None, pl.String) for role in PLACE_ROLES if role not in table}
        rows = table.with_columns(**absent).select(PLACE_ROLES).with_row_index("row")
        spots = self._spots(rows.filter(~is_named))
        if spots.is_empty():
            return stated
        found = self._regions(spots).join(spots.select("row", "located_by"), "row")
        return stated.with_row_index("row").update(found, on="row").drop("row")

    def _spots(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The `row`, `_SPOT` and `located_by` of the rows that can be placed."""
        code = pl.col("country_code").str.to_uppercase().replace("UK", "GB")
        rows = rows.with_columns(
            *_degrees(rows), country_code=pl.when(code.is_in(list(towns.countries()))).then(code)
        )
        longitude, latitude = pl.col("longitude"), pl.col("latitude")
        # Zero and zero is what software writes for no position.
        is_point = (longitude.abs() <= 180) & (latitude.abs() <= 90)
        is_point = (is_point & ((longitude != 0) | (latitude != 0))).fill_null(False)
        found = [
            self._by_point(rows.filter(is_point)).with_columns(located_by=pl.lit("coordinates"))
        ]
        rows = rows.filter(~is_point)
        for field in ("place", "profile") if self._places.profiles else ("place",):
            found.append(_by_name(rows, field).with_columns(located_by=pl.lit(field)))
            rows = rows.join(found[-1], "row", how="anti")
        return pl.concat(found, how="diagonal")

    def _by_point(self, rows: pl.DataFrame) -> pl.DataFrame:
        points = rows.select("row", "longitude", "latitude")
        if rows.is_empty() or not (self._places.countries or self._places.us_states):
            return points
        # Near a border, the platform's own country is better than the nearest town's.
        country = pl.coalesce(pl.lit(rows["country_code"]), "country")
        return points.hstack(towns.nearest_towns(points)).with_columns(
            country=country, state=pl.when(country == "US").then("state")
        )

    def _regions(self, spots: pl.DataFrame) -> pl.DataFrame:
        levels = []
        if self._outlines:
            with self._lock:
                levels.append(self._outlines.around(spots.drop_nulls("longitude")))
        for column, names in _levels(self._places).items():
            region = pl.col(column).replace_strict(names, default=None, return_dtype=pl.String)
            levels.append(spots.select("row", region=region).drop_nulls())
        pairs = pl.concat(levels).unique(maintain_order=True)
        return pairs.group_by("row").agg(regions=_not_total(pl.col("region")))


def shapes(places: Places) -> dict[str, Any]:
    """The configured outlines, as GeoJSON for a map. Each feature has its region's `name`."""
    outlines = _outlines(places)
    features = [
        {"type": "Feature", "properties": {"name": name, "level": "outline"}, "geometry": geometry}
        for name, geometry in (outlines.geometries() if outlines else {}).items()
    ]
    return {"type": "FeatureCollection", "features": features}


def _outlines(places: Places) -> "Outlines | None":
    if not (places.boxes or places.polygons):
        return None
    from moodwatch.sources.outlines import Outlines

    return Outlines(places)


def _levels(places: Places) -> dict[str, dict[str, str]]:
    """The names of the built-in regions that are wanted, by column and code."""
    levels = {}
    if places.us_states:
        levels["state"] = towns.us_states() | {"GA": "Georgia (US state)"}
    if places.countries:
        levels["country"] = towns.countries()
    return levels


def _stated(table: pl.DataFrame) -> pl.Series:
    """Each row's own `region` and `country`, as a list of those that it has."""
    region = _not_total(pl.col("region"))
    if "country" in table:
        both = pl.concat_list(region, _not_total(pl.col("country")))
        return table.select(both.list.drop_nulls().list.unique(maintain_order=True)).to_series()
    if table["region"].null_count() == table.height:
        return pl.Series([[]], dtype=pl.List(pl.String)).new_from_index(0, table.height)
    named = table.select(region).to_series()
    return to_lists(named.drop_nulls(), running_total(named.is_not_null().to_numpy()))


def _not_total(region: pl.Expr) -> pl.Expr:
    return region.replace(ALL_REGIONS, f"{ALL_REGIONS} (region)")


def _degrees(rows: pl.DataFrame) -> list[pl.Series]:
    """From their own columns, or from a pair with the longitude first, as in GeoJSON."""
    pair = rows["coordinates"].str.replace_all(_MINUS, "-")
    parts = pair.str.extract_groups(rf"{_NUMBER}[,;| ]+(?:latitude=)?{_NUMBER}").struct.unnest()
    return [
        _signed(rows[name].fill_null(part))
        for name, part in zip(["longitude", "latitude"], parts, strict=True)
    ]


def _signed(written: pl.Series) -> pl.Series:
    """Decimal degrees, with the sign in any of its forms: `-9.1`, `9,1-`, `(9.1)` or `9.1° W`."""
    degrees = written.cast(pl.Float64, strict=False)
    odd = (degrees.is_null() & written.is_not_null()).arg_true()
    if odd.is_empty():
        return degrees
    text = written[odd].str.normalize("NFKC").str.replace(",", ".")
    size = text.str.extract(r"^[\W NSEW]*?(\d+(?:\.\d*)?)[\W NSEW]*$").cast(
        pl.Float64, strict=False
    )
    return degrees.scatter(odd, size.zip_with(~text.str.contains(f"{_MINUS}|[(SW]"), -size))


def _by_name(rows: pl.DataFrame, field: str) -> pl.DataFrame:
    rows = rows.filter(pl.coalesce(field, "country_code").is_not_null())
    names = rows.select(field, "country_code").unique()
    spots = []
    if names.height:
        from moodwatch.sources.gazetteer import gazetteer

        find = gazetteer().find
        spots = [(*name, *spot[: len(_SPOT)]) for name in names.rows() if (spot := find(*name))]
    found = pl.DataFrame(spots, {**names.schema, **_SPOT}, orient="row")
    return (
        rows.select("row", *names.columns)
        .join(found, names.columns, nulls_equal=True)
        .select("row", *_SPOT)
    )
