"""The user's table of regional rates, which SI is compared with."""

from pathlib import Path

import polars as pl

from moodwatch.analyses.superdiversity.valence import numbers, read_columns
from moodwatch.errors import MoodwatchError
from moodwatch.sources.columns import POST_ROLES, Roles

_RATE_ROLES = {
    "region": f"{POST_ROLES['region']} name",
    "rate": "rate immigration_rate share value",
    "population": "population inhabitants residents",
}
_BLANKS = ("", "na", "n/a", "nan", "null", "-", ":", "..")


def read_rates(path: Path, column: str | None, encoding: str | None) -> pl.DataFrame:
    """Each region's `rate` and `population`, which may be null, by its `name` in lower case."""
    roles = Roles(_RATE_ROLES, ["region", "rate"], {"rate": column} if column else {})
    table = read_columns(path, roles, encoding)
    if "population" not in table:
        table = table.with_columns(population=pl.lit(""))
    table = table.with_columns(pl.col(_RATE_ROLES).str.strip_chars().str.to_lowercase())
    table = table.filter(pl.col("region") != "").with_columns(
        pl.col("rate").str.strip_suffix("%"),
        pl.col("population").str.replace_all(r"[, ](\d{3})", "$1"),
    )
    problems = {
        f"the {name} is not a number": numbers(pl.col(name)).is_null()
        & ~pl.col(name).is_in(_BLANKS)
        for name in ("rate", "population")
    } | {"the region is listed twice": ~pl.col("region").is_first_distinct()}
    for problem, is_bad in problems.items():
        for line in table.filter(is_bad)["line"][:1]:
            raise MoodwatchError(f"{path}: line {line}: {problem}")
    return table.select(numbers(pl.col("rate", "population")), name="region")
