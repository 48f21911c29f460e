from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import proportion_confint

from moodwatch.index.calendar import Coverage, calendar
from moodwatch.index.clusters import settled_measures
from moodwatch.index.coverage import merge, seconds_between
from moodwatch.index.days import days_from, start_of
from moodwatch.index.series import figures, with_means
from moodwatch.index.tally import TALLY, sums, weigh


def weighed(positive, negative, **columns):
    posts = pl.DataFrame({"positive": positive, "negative": negative}).with_columns(
        neutral=1 - pl.col("positive") - pl.col("negative"),
        lexicon_positive="positive",
        lexicon_negative="negative",
        group_name=0,
        repost=False,
        key=pl.int_range(pl.len()),
        author=pl.lit(None, pl.String),
        text_key=pl.int_range(pl.len()),
    )
    posts = posts.with_columns(pl.Series(name, values) for name, values in columns.items())
    return weigh(posts, reposts_in_mood=False)


def index_of(posts, settled=False):
    tallies = posts.group_by("group_name").agg(**sums(posts.columns))
    if settled:
        tallies = tallies.join(settled_measures(posts, ["group_name"]), "group_name")
    absent = [pl.lit(0).alias(name) for name in TALLY if name not in tallies]
    return figures(tallies.with_columns(absent), emotions=True)


def test_the_published_example():
    posts = weighed([0.57, 0.24, 0.395], [0.20, 0.63, 0.38])
    np.testing.assert_allclose(posts["weight"], [0.6041, 0.6742, 0.5481], atol=1e-4)
    np.testing.assert_allclose(
        posts["signed"] / posts["weight"], [0.5703, -0.5366, 0.0246], atol=1e-4
    )
    day = index_of(posts).row(0, named=True)
    assert day["mood"] == day["lexicon_mood"] == pytest.approx(-0.203, abs=1e-3)
    assert day["positive_share"] == pytest.approx(2 / 3)


def test_reposts_count_in_volume_only_and_a_blank_score_has_no_weight():
    posts = weighed([0.9, 0.0, 0.0], [0.0, 0.0, 0.9], repost=[False, False, True])
    assert index_of(posts).select("posts", "scored", "mood").row(0) == (3, 2, 100)


@pytest.mark.parametrize("settled", [False, True])
def test_one_post_gives_no_confidence(settled):
    day = index_of(weighed([0.9], [0.1]), settled)
    assert day.select("mood_low", "mood_high").row(0) == (-100, 100)


@pytest.mark.parametrize("settled", [False, True])
@pytest.mark.parametrize("count", [2, 3])
def test_a_few_like_posts_do_not_settle_the_sign(count, settled):
    day = index_of(weighed([0.95] * count, [0.01] * count), settled).row(0, named=True)
    assert day["mood_low"] < 0
    assert min(day["lexicon_margin"], day["clean_margin"] or 100) > 90


def test_copies_of_two_like_texts_are_two_posts():
    posts = weighed([0.95] * 100, [0.01] * 100, text_key=[0, 1] * 50)
    assert index_of(posts, settled=True)["mood_low"][0] < 0


@pytest.mark.parametrize("shown", [0, 3, 100])
def test_an_open_days_emotion_has_wilsons_interval(shown):
    joy = [0.9] * shown + [0.1] * (100 - shown) + [None]
    day = index_of(weighed([0.5] * 101, [0.1] * 101, joy=joy))
    expected = proportion_confint(shown, 100, method="wilson")
    assert day.select("joy_low", "joy_high").row(0) == pytest.approx(expected, abs=1e-6)
    assert day.select("joy", "joy_posts", "anger").row(0) == (shown / 100, 100, None)


@pytest.mark.parametrize(
    ("cluster", "skew"), [(None, 0), ("author", 0), ("author", 1), ("text_key", 1)]
)
def test_the_interval_covers_the_true_mood(cluster, skew):
    """By symmetry the true mood is 0. With a skew of 1, a few clusters hold most of the posts."""
    rng, days, size = np.random.default_rng(1), 1500, 200
    odds = 1 / np.arange(1, 81) ** skew
    members = rng.choice(80, (days, size), p=odds / odds.sum())
    leaning = rng.normal(size=(days, size))
    if cluster:
        shared = np.take_along_axis(rng.normal(size=(days, 80)), members, axis=1)
        leaning = leaning + 0.7 * shared if cluster == "author" else shared
    positive = 0.9 / (1 + np.exp(-leaning.ravel()))
    columns = {"group_name": np.arange(days).repeat(size)}
    columns |= {cluster: members.ravel()} if cluster else {}
    posts = weighed(positive, 0.9 - positive, joy=positive / 0.9, **columns)
    index = index_of(posts, settled=bool(cluster))
    covered = index.select(
        mood=(pl.col("mood_low") < 0) & (pl.col("mood_high") > 0),
        lexicon=pl.col("lexicon_mood").abs() < pl.col("lexicon_margin"),
        joy=(pl.col("joy_low") < 0.5) & (pl.col("joy_high") > 0.5),
    )
    assert covered.mean().row(0) == pytest.approx([0.95] * 3, abs=0.02)


def test_means_skip_missing_days_and_need_most_of_the_window():
    mood = pl.Series([1.0, 2, None, 3, 6, None, None, None, 9])
    days = pl.DataFrame({"mood": mood, "mood_low": mood - 2, "mood_high": mood + 2, "region": "a"})
    means = with_means(days.with_columns(weight=1.0, mood_cluster_error=0.0))
    assert means["mood_7d"].to_list() == [None] * 4 + [3, 3, 3, None, None]
    assert means["mood_7d_margin"][4] == 1


@pytest.mark.parametrize("regulars", [0, 1])
def test_a_weeks_margin_allows_for_authors_who_post_every_day(regulars):
    rng, weeks, size = np.random.default_rng(2), 300, 7 * 200
    authors = rng.integers(0, 25 if regulars else size * 99, (weeks, size))
    leaning = regulars * np.take_along_axis(rng.normal(size=(weeks, 25)), authors % 25, axis=1)
    positive = 0.9 / (1 + np.exp(-(leaning + rng.normal(size=(weeks, size))).ravel()))
    days = np.arange(7 * weeks).repeat(200)
    posts = weighed(positive, 0.9 - positive, group_name=days, author=authors.ravel())
    index = index_of(posts, settled=True).sort("group_name").with_columns(region=0)
    means = with_means(index).gather_every(7, 6)
    assert 0.92 <= (means["mood_7d"].abs() < means["mood_7d_margin"]).mean() <= 0.98


def test_a_thin_day_weighs_by_its_sample_in_a_mean():
    mood = pl.Series([80.0] * 3 + [-100] * 4)
    days = pl.DataFrame({"mood": mood, "mood_low": mood - 2, "mood_high": mood + 2, "region": "a"})
    means = with_means(
        days.with_columns(weight=pl.Series([200.0] * 3 + [1] * 4), mood_cluster_error=0.0)
    )
    assert means["mood_7d"][6] == pytest.approx((600 * 80 - 400) / 604)


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(1, 9))))
def test_spans_cover_each_second_once(pairs):
    spans = merge(np.array([(a, a + length) for a, length in pairs], np.int64).reshape(-1, 2))
    seconds = {second for a, length in pairs for second in range(a, a + length)}
    expected = [len(seconds & set(range(a, a + 20))) for a in (0, 20, 40)]
    assert seconds_between(spans, np.array([0, 20, 40, 60])).tolist() == expected


def test_a_feed_vouches_for_the_hours_that_it_was_connected():
    days, zone = days_from(date(2024, 3, 31), date(2024, 4, 2)), "Europe/Rome"
    edges = np.array([start_of(day, zone).timestamp() for day in [*days, date(2024, 4, 3)]], int)
    connected = np.array([[edges[0], edges[0] + 29 * 3600]])
    assert calendar(days, edges, Coverage(connected, connected)).drop("day").rows() == [
        ("full", 23),
        ("partial", 6),
        ("missing", 0),
    ]
