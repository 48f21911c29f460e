"""What verdicts do to a series."""

import polars as pl

from moodwatch.index.tally import EMOTIONS

IMPUTED_FROM_DAYS = 7
# For each measure, its column, and what an imputed day no longer has: all else that was measured.
_SCORED = "|".join(["mood_", "weight$", "positive_", "class_", "lexicon_", "clean_", *EMOTIONS])
_REPLACED = {
    "volume": ("posts", "^(reposts|authors)$"),
    "tendency": ("tendency", "^(tendency_|polarity).*$"),
    "mood": ("mood", f"^({_SCORED}|tendency|polarity).*$"),
}


def with_imputations(series: pl.DataFrame, by: str) -> pl.DataFrame:
    """Replace each measure that a day's `imputed` names by its mean over the seven days before.

    Only the past is used, so that the figure stays put when later days arrive.
    """
    if not series["imputed"].count():
        return series
    filled, blanked = {}, series
    for measure, (column, measured) in _REPLACED.items():
        imputed = _is_imputed(measure)
        filled[column] = (
            pl.when(imputed).then(imputed_values(series, measure, by)).otherwise(column)
        )
        blanked = blanked.with_columns(pl.when(~imputed).then(pl.col(measured)))
    status = pl.when(pl.col("imputed").is_null()).then("status").otherwise(pl.lit("imputed"))
    return blanked.with_columns(**filled, status=status)


def imputed_values(series: pl.DataFrame, measure: str, by: str) -> pl.Series:
    """What a measure would be on each day, if it were imputed."""
    column, _ = _REPLACED[measure]
    # Part of a day has a fair mood, but not a fair count.
    is_whole = pl.col("status") != "partial" if measure == "volume" else pl.lit(True)
    genuine = pl.when(~_is_imputed(measure), is_whole).then(column).cast(pl.Float64)
    mean = genuine.shift().rolling_mean(IMPUTED_FROM_DAYS, min_samples=1).over(by)
    mean = mean.round() if measure == "volume" else mean
    return series.select(mean.cast(series.schema[column])).to_series()


def _is_imputed(measure: str) -> pl.Expr:
    return pl.col("imputed").str.contains(measure).fill_null(False)
