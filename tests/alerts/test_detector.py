from datetime import date, timedelta

import numpy as np
import pytest
from dateutil.easter import easter
from hypothesis import given
from hypothesis import strategies as st

from moodwatch.alerts.detector import score_days, threshold
from moodwatch.alerts.incidents import incidents

MONDAY = date(2021, 1, 4)
LIMIT = threshold(2)


def scores(values, kind="level", errors=None):
    errors = None if errors is None else np.array([errors], float)
    return score_days(MONDAY, np.array([values], float), kind, errors).score[0]


def alerts(values, kind="level", limit=LIMIT):
    return np.flatnonzero(np.abs(scores(values, kind)) > limit).tolist()


def noise(days, seed=0):
    """Bounded, so that no ordinary day is anywhere near an alert."""
    return np.random.default_rng(seed).uniform(-1, 1, days)


@pytest.mark.parametrize("kind", ["count", "level"])
def test_a_flat_series(kind):
    assert alerts([40] * 60 + [41], kind) == []
    assert alerts([40] * 60 + [400], kind) == [60]
    assert alerts([40] * 60 + [4], kind) == [60]


def test_an_outage_does_not_blunt_the_next_alert():
    assert alerts([100, 104, 98, 101, 97, 102, 99] * 3 + [np.nan, np.nan, 180], "count") == [23]


def test_one_post_after_none_is_no_alert():
    assert alerts([0] * 30 + [1], "count") == []


@given(st.lists(st.floats(0, 1e9) | st.just(np.nan), min_size=12, max_size=30), st.booleans())
def test_only_the_past_is_used(values, counts):
    kind = "count" if counts else "level"
    with np.errstate(all="raise", under="ignore", invalid="ignore"):
        np.testing.assert_array_equal(scores(values[:10], kind), scores(values, kind)[:10])


def test_a_series_that_starts_late_scores_as_if_it_were_new():
    late = scores([np.nan] * 1001 + [*noise(40)])
    np.testing.assert_allclose(late[1001:], scores(noise(40)))


def test_series_do_not_affect_each_other():
    values = np.array([noise(60, seed) * 10**seed for seed in range(3)])
    together = score_days(MONDAY, values, "level").score
    np.testing.assert_allclose(together, [scores(row) for row in values])


def test_weekdays_and_trend_are_expected():
    days = np.arange(200)
    values = 0.2 * days + 8 * (days % 7 >= 5) + noise(200)
    values[152] -= 8  # A Saturday that looks like a weekday.
    assert alerts(values) == [152]


def test_an_anomaly_stays_out_of_the_baseline():
    values = noise(80)
    values[[60, 63]] = 500, 4
    assert alerts(values) == [60, 63]


@pytest.mark.parametrize("length", [5, 100])
def test_a_lasting_shift_is_one_incident(length):
    values = noise(160)
    values[60 : 60 + length] -= 6
    (incident,) = incidents(scores(values)[None], np.array(LIMIT))
    assert incident.days == [60, 61, 62]


def test_holidays_are_learnt_and_a_one_off_is_not():
    days = [MONDAY + timedelta(step) for step in range(4 * 365)]
    thanksgiving = [day.month == 11 and day.weekday() == 3 and 22 <= day.day <= 28 for day in days]
    others = [(day.month, day.day) == (12, 25) or day == easter(day.year) for day in days]
    values = noise(len(days)) + 8 * (np.array(thanksgiving) | others)
    one_offs = [date(2021, 6, 10), date(2023, 6, 10)]
    values[[days.index(day) for day in one_offs]] -= 8
    first_year = [date(2021, 4, 4), date(2021, 11, 25), date(2021, 12, 25)]
    assert [days[n] for n in alerts(values, limit=3.2)] == sorted(first_year + one_offs)


def test_a_thin_day_must_move_further():
    values, errors = [*noise(40), 10], [0.3] * 40
    assert scores(values, errors=[*errors, 0.3])[-1] > 6
    assert scores(values, errors=[*errors, 8])[-1] < 2


@pytest.mark.parametrize("series", [1, 100])
def test_false_alerts_come_at_the_rate_that_is_set(series):
    values = np.random.default_rng(3).poisson(80, (100, 372)).astype(float)
    found = np.abs(score_days(MONDAY, values, "count").score) > threshold(series, series)
    assert 50 < found.sum() < 200


def test_a_spike_in_the_first_week_does_not_blunt_the_rule():
    values = 10 + noise(30)
    values[[3, 10, 11, 25]] += 60, 40, 50, 6
    assert 25 in alerts(values)


def test_a_series_that_turns_noisy_is_soon_left_alone():
    values = np.r_[noise(60), 30 * noise(120, 1)]
    assert max(alerts(values, limit=3.2)) < 75


def test_weekday_effects_are_not_learnt_from_noise():
    values = np.random.default_rng(0).lognormal(5, 0.5, (200, 28)).round()
    expected = score_days(MONDAY, values, "count").expected[:, -7:]
    assert np.median(np.log(expected).std(axis=1)) < 0.2
