"""Differences between two groups or two periods, with their interval and p-value."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from scipy.special import stdtr, stdtrit

from moodwatch.index.clusters import Clusters, Floats, Terms, numbered
from moodwatch.index.day_effects import OF_GROUPS, OF_PERIODS, Mixture, day_effects
from moodwatch.index.estimates import MEASURES, VOLUME, sample_sizes
from moodwatch.index.interval import Z

_LEAST_NOISE = 0.05
_FIGURES = (
    *("value", "baseline", "difference", "difference_low", "difference_high"),
    *("sampling_margin", "p_value"),
)


def differences(
    cells: pl.DataFrame,
    by: list[str],
    measures: Sequence[str],
    whole_days: tuple[Sequence[int], Sequence[int]] = ((), ()),
    *,
    over_time: bool,
) -> pl.DataFrame:
    """For each group and `measure`: the `value` of `side` 0, the `baseline` of side 1, and a test.

    The sides are two periods if `over_time`, and otherwise two groups on the same days. The
    `VOLUME` is posts a day, on each side's `whole_days` (numbered from 1970). The `sampling_margin`
    is the margin without day effects.
    """
    groups, places = numbered(cells, by)
    comparison = _Comparison(cells, places.astype(np.int64), groups.height, over_time)
    sizes = comparison.whole.sums(np.ones(cells.height)).astype(np.int64)
    scored = comparison.whole.sums(cells["weight"].is_not_null().cast(pl.Float64).to_numpy())
    tables = []
    for name in measures:
        rows = comparison.volume(whole_days) if name == VOLUME else comparison.ratio(name)
        figures = np.array(list(rows), np.float64).reshape(-1, len(_FIGURES))
        tables.append(
            groups.with_columns(measure=pl.lit(name))
            .hstack(pl.DataFrame(figures, _FIGURES, orient="row").fill_nan(None))
            .with_columns(
                posts=sizes[:, 0],
                baseline_posts=sizes[:, 1],
                scored=scored[:, 0].astype(np.int64),
                baseline_scored=scored[:, 1].astype(np.int64),
            )
        )
    return pl.concat(tables)


class _Comparison:
    """The clusters of each group: over all of it, within each stretch, and within each day.

    A stretch is the days that share a mean: a side if the sides are periods, or else all of them.
    """

    def __init__(self, cells: pl.DataFrame, group: np.ndarray, count: int, over_time: bool) -> None:
        self._cells, self._over_time = cells, over_time
        self._side = side = cells["side"].cast(pl.Int64).to_numpy()
        self._day = cells["day"].to_physical().to_numpy().astype(np.int64)
        self.whole = Clusters(cells, group, count, side)
        self._stretches = Clusters(cells, 2 * group + side * over_time, 2 * count, side)
        keys = pl.DataFrame({"group": group, "stretch": side * over_time, "day": self._day})
        self._days, places = numbered(keys, keys.columns)
        self._daily = Clusters(cells, places, self._days.height, side)

    def ratio(self, name: str) -> Iterator[Sequence[float]]:
        """Each group's `_FIGURES` for one of the `MEASURES`."""
        measure = MEASURES[name]
        if not measure.applies_to(self._cells):
            yield from np.full((self.whole.count, len(_FIGURES)), np.nan)
            return
        terms = measure.terms(self._cells)
        ratios, totals = self.whole.ratios(terms)
        spread = self.whole.spread(terms, ratios, totals)
        # The jackknife's usual (n - 1) / n, short of the few clusters at which it would mislead.
        variance, reach = spread.variance * (1 - 1 / spread.freedom.clip(10)), np.inf
        if measure.kind != "mean":  # As for one level, like posts leave room for unlike ones.
            bottom = -1 if measure.kind == "mood" else 0
            unseen = Z**2 / (sample_sizes(self.whole, terms, spread) + Z**2)
            room = unseen * np.maximum(1 - ratios, ratios - bottom)
            variance, reach = np.maximum(variance, (room**2).sum(axis=1) / Z**2), 1 - bottom
        for group, days in enumerate(self._day_tables(terms, ratios, totals, is_rate=False)):
            figures = self._test(ratios[group], variance[group], spread.freedom[group], days)
            figures[3:5] = figures[3:5].clip(-reach, reach)
            yield [*(measure.scale * figures[:-1]), figures[-1]]

    def volume(self, whole_days: tuple[Sequence[int], Sequence[int]]) -> Iterator[Sequence[float]]:
        """Each group's `_FIGURES` for posts a day."""
        own, other = (np.isin(self._day, days) for days in whole_days)
        counted = np.where(self._side, other, own).astype(np.float64)
        terms = Terms(counted, counted)
        totals = np.tile([float(len(days)) for days in whole_days], (self.whole.count, 1))
        with np.errstate(invalid="ignore"):
            rates = self.whole.sums(counted) / totals
        spread = self.whole.spread(terms, 0 * totals, totals, is_rate=True)
        stretches = [whole_days[0], whole_days[1] if self._over_time else ()]
        rows = [(n, day, 1 / len(days)) for n, days in enumerate(stretches) for day in days]
        schema = {"stretch": pl.Int64, "day": pl.Int64, "share": pl.Float64}
        calendar = pl.DataFrame(rows, schema, orient="row")
        for group, days in enumerate(self._day_tables(terms, 0 * totals, totals, is_rate=True)):
            # A day with no posts is a count of zero, and every day is as noisy as another.
            every = calendar.join(days.drop("share"), ["stretch", "day"], how="left").with_columns(
                pl.col("residual", "variance").fill_null(0),
                pl.col("own_variance").max().over("stretch").fill_null(0),
                concentration=1.0,
            )
            freedom = np.nan_to_num(spread.freedom[group], nan=np.inf, posinf=np.inf)
            yield list(self._test(rates[group], spread.variance[group], freedom, every))

    def _day_tables(
        self, terms: Terms, ratios: Floats, totals: Floats, *, is_rate: bool
    ) -> Iterator[pl.DataFrame]:
        """For each group, what each day adds to the difference, and that part's variance."""
        group, stretch = self._days["group"].to_numpy(), self._days["stretch"].to_numpy()
        own = self._stretches.spread(
            terms, ratios.repeat(2, 0), totals.repeat(2, 0), is_rate=is_rate
        )
        daily = self._daily.spread(terms, ratios[group], totals[group], is_rate=is_rate)
        weights = self._daily.sums(terms.weight)
        with np.errstate(invalid="ignore", divide="ignore"):
            parts = (self._daily.sums(terms.signed) - ratios[group] * weights) / totals[group]
            shares = weights / totals[group]
        days = self._days.with_columns(
            share=shares.sum(axis=1) / (1 if self._over_time else 2),
            residual=parts.sum(axis=1) if self._over_time else parts[:, 0] - parts[:, 1],
            variance=daily.variance,
            concentration=daily.concentration,
            own_variance=own.variance[2 * group + stretch],
        )
        tables = days.partition_by("group", as_dict=True)
        return (tables[number,] for number in range(self.whole.count))

    def _test(self, values: Floats, variance: float, freedom: float, days: pl.DataFrame) -> Floats:
        difference = values[0] - values[1]
        if np.isnan(difference + freedom) or not variance > 0:
            return np.array([*values, difference, *[np.nan] * 4])
        effects = self._effects(days.filter(pl.col("share") > 0, pl.col("concentration") > 0))
        errors = np.sqrt(variance + effects.variances)

        def p_value(distance: float) -> float:
            return float(2 * effects.probabilities @ stdtr(max(freedom, 1), -distance / errors))

        low, high = Z * errors.min(), 13 * errors.max()  # Student's t lies between the two.
        for _ in range(20):
            middle = np.sqrt(low * high)
            low, high = (middle, high) if p_value(middle) > 0.05 else (low, middle)
        bounds = difference - high, difference + high
        sampling = stdtrit(max(freedom, 1), 0.975) * np.sqrt(variance)
        return np.array([*values, difference, *bounds, sampling, min(p_value(abs(difference)), 1)])

    def _effects(self, days: pl.DataFrame) -> Mixture:
        """Authors who post on many days move them all together, which is no noise between days."""
        within, overlap = pl.col("variance").sum(), pl.col("share").pow(2).sum()
        common = ((pl.col("own_variance").first() - within) * overlap / (1 - overlap)).fill_nan(0)
        total = (within - common).clip(_LEAST_NOISE * within, 2 * within)
        noise = total * pl.col("concentration") / pl.col("concentration").sum()
        days = days.with_columns(noise=noise.over("stretch"))
        columns = days.select("day", "stretch", "share", "residual", "noise")
        day, stretch, share, residual, variance = (column.to_numpy() for column in columns)
        prior = OF_PERIODS if self._over_time else OF_GROUPS
        return day_effects(day, stretch, share, residual, variance, prior)
