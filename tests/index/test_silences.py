from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodwatch.index.coverage import DAY_S, merge, seconds_between, spans_around, without
from moodwatch.index.silences import lone_days, vouched

HOUR = 3600


def lost_hours(seconds, days):
    """By day, the hours that rows at these times do not vouch for."""
    times = pl.Series(np.array(seconds, np.int64) * 10**6).cast(pl.Datetime("us", "UTC"))
    edges, rows = np.arange(days + 1) * DAY_S, Counter(int(time // DAY_S) for time in seconds)
    spans = vouched(spans_around(times), edges, np.array([rows[day] for day in range(days)]))
    lost = (DAY_S - seconds_between(spans, edges)) / HOUR
    return {day: hours for day, hours in enumerate(lost.tolist()) if hours}


def stream(rate, days, seed=0):
    """At random, with quiet nights and weekends, and days that differ."""
    rng = np.random.default_rng(seed)
    hours = np.arange(24 * days)
    level = np.where(hours % 24 < 7, 0.1, 1.37) * np.where(hours // 24 % 7 < 5, 1.2, 0.5)
    counts = rng.poisson(rate / 24 * level * rng.lognormal(0, 0.3, days).repeat(24))
    return (hours.repeat(counts) + rng.random(counts.sum())) * HOUR


@pytest.mark.parametrize("rate", [0.1, 1, 5, 30, 200, 2000])
def test_chance_silences_cost_no_day(rate):
    lost = lost_hours(stream(rate, 365), 365)
    assert [day for day, hours in lost.items() if hours > 1.2 and 0 < day < 364] == []


@pytest.mark.parametrize(("rate", "hours"), [(60, 24), (200, 8), (5000, 2)])
def test_an_outage_is_found_sooner_in_a_denser_stream(rate, hours):
    times, start = stream(rate, 30), 15 * DAY_S + (hours < 24) * 10 * HOUR
    lost = lost_hours(times[(times < start) | (times >= start + hours * HOUR)], 30)
    assert lost[15] == pytest.approx(hours, abs=1)


def test_dates_without_times_lose_only_the_absent_day():
    assert lost_hours([day * DAY_S for day in range(20) if day != 9] * 50, 20) == {9: 24}


def test_an_office_is_quiet_at_weekends_and_missing_on_a_weekday():
    times = stream(300, 70)
    day = times // DAY_S
    lost = lost_hours(times[(day % 7 < 5) & (day != 30)], 68)
    assert [day for day, hours in lost.items() if hours > 12] == [30]


def test_a_few_rows_far_from_the_rest_are_lone():
    busy = dict.fromkeys(range(18_000, 18_030), 500)
    assert lone_days(busy | {3_700: 1, 17_900: 1, 19_990: 1}, today=20_000) == {3_700}
    assert lone_days(busy | {3_700: 100}, today=20_000) == set()
    timeline = dict.fromkeys(range(15_000, 19_000, 2), 2)
    assert lone_days(timeline | {14_000: 1}, today=20_000) == set()


pairs = st.lists(st.tuples(st.integers(0, 40), st.integers(1, 9)), max_size=6)


@given(pairs, pairs)
def test_without_is_the_difference_of_sets(some, others):
    def spans(pairs):
        return merge(np.array([(a, a + length) for a, length in pairs], np.int64).reshape(-1, 2))

    def seconds(spans):
        return {second for start, end in spans.tolist() for second in range(start, end)}

    assert seconds(without(spans(some), spans(others))) == seconds(spans(some)) - seconds(
        spans(others)
    )
