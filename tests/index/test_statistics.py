"""Intervals and tests hold their stated rates, and agree with a reference where there is one."""

from datetime import date

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from index.simulated import with_labels, worlds

from moodwatch.index.correction import correct
from moodwatch.index.differences import differences
from moodwatch.index.estimates import levels
from moodwatch.index.seasons import with_adjustment


def covers(table, name, truth=0):
    return ((table[f"{name}_low"] < truth) & (table[f"{name}_high"] > truth)).mean()


def test_estimates_cover_the_truth():
    table = levels(worlds(1000, sides="authors", days=20), ["world"], ["mood", "class_positive"])
    assert 0.93 <= covers(table, "mood") <= 0.97
    assert 0.93 <= covers(table, "class_positive", 0.5) <= 0.97


def test_the_interval_is_that_of_two_way_clustered_errors():
    posts = worlds(1, sides="authors", daily=400, authors=2000)
    fit = sm.WLS(
        (posts["signed"] / posts["weight"]).to_numpy(),
        np.ones(posts.height),
        posts["weight"].to_numpy(),
    )
    groups = posts.select(pl.col("author", "text_key").rank("dense").cast(pl.Int64)).to_numpy()
    low, high = 100 * fit.fit(cov_type="cluster", cov_kwds={"groups": groups}).conf_int()[0]
    found = levels(posts, ["world"]).select("mood_low", "mood_high").row(0)
    assert found == pytest.approx((low, high), abs=0.02 * (high - low))


@pytest.mark.parametrize(
    "world",
    [
        {"sides": "authors"},
        {"sides": "periods"},
        {"sides": "periods", "news": 0.4},
        {"sides": "periods", "panel": True, "authors": 25},
    ],
)
def test_equal_sides_are_told_apart_one_time_in_twenty(world):
    over_time = world["sides"] == "periods"
    table = differences(worlds(600, **world), ["world"], ["mood"], over_time=over_time)
    assert 0.03 <= (table["p_value"] < 0.05).mean() <= 0.07
    assert covers(table, "difference") == pytest.approx((table["p_value"] > 0.05).mean())


def test_authors_on_both_sides_sharpen_a_change():
    posts = worlds(40, sides="periods", panel=True, authors=25)
    posts = posts.with_columns(signed=pl.col("signed") - 0.2 * pl.col("side") * pl.col("weight"))
    table = differences(posts, ["world"], ["mood"], over_time=True)
    apart = levels(posts, ["world", "side"]).select(pl.col("mood_high") - pl.col("mood")).mean()
    assert table["sampling_margin"].mean() < apart.item() / 1.5
    assert table["difference"].mean() == pytest.approx(20, abs=2)
    assert (table["p_value"] < 0.05).mean() > 0.8


def test_corrected_levels_cover_the_truth_and_the_models_own_do_not():
    posts = with_labels(worlds(500, sides="authors"), 150)
    table = pl.DataFrame([correct(own, 10) for own in posts.partition_by("world")], orient="row")
    assert 0.93 <= covers(table, "corrected") <= 0.97
    assert table["corrected"].std() < 0.9 * table["labels_mood"].std()
    assert (posts["positive"] - posts["negative"]).mean() < -0.2


def adjusted(mood, weight):
    days = pl.date_range(date(2021, 1, 1), date(2026, 1, 1), eager=True).head(len(mood))
    line = pl.DataFrame({"day": days, "mood": mood.clip(-100, 100), "weight": weight})
    return with_adjustment(line.with_columns(mood_low="mood"))


def test_adjustment_takes_out_weekends_and_from_the_third_year_christmas():
    rng, days = np.random.default_rng(0), np.arange(4 * 365 + 1)
    season = 15 * np.cos(2 * np.pi * days / 365.25) + 30 * np.isin(days, [358, 723, 1088, 1454])
    line = adjusted(20 * (days % 7 < 2) + season + rng.normal(0, 2, len(days)), 500.0)
    last_year = line.tail(365)
    assert last_year["adjusted"].std() < 3 < 12 < last_year["mood"].std()
    assert abs(line["adjusted"][1454] - last_year["adjusted"].mean()) < 8


def test_a_thin_series_gets_no_invented_pattern_and_later_months_move_nothing():
    mood = np.random.default_rng(1).choice([-95.0, -20, 90, 99], 300)
    line = adjusted(mood, 1.0)
    assert line["adjusted"].abs().max() <= 100
    assert (line["adjusted"] - line["mood"]).abs().mean() < 1
    patterned = mood / 4 + 30 * (np.arange(300) % 7 == 0)
    assert adjusted(patterned[:181], 30.0)["adjusted"].equals(
        adjusted(patterned, 30.0)["adjusted"][:181]
    )
