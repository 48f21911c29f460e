from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import signal, stats

import moodwatch
from moodwatch import Config, MoodwatchError
from moodwatch.analyses.correlate.api import correlate, heat_map
from moodwatch.analyses.correlate.method import false_discovery_rates, spearman
from moodwatch.config.outside import Outside
from moodwatch.sources.files import InputFile
from moodwatch.sources.outside import read_events, read_series

DAYS = pd.date_range("2024-03-01", periods=30)
COUNTS = np.random.default_rng(0).permutation(30) + 1


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """North's posts follow COUNTS and South's oppose it; the tenth day is missing."""
    posts = pd.DataFrame(
        {"time": day, "text": f"{feeling} {number}", "region": region}
        for day, count in zip(DAYS, COUNTS, strict=True)
        for region, feeling, size in (("North", "joy", 2 * count), ("South", "awful", 31 - count))
        for number in range(size)
        if day != DAYS[9]
    )
    config = Config(data=str(tmp_path_factory.mktemp("data")), lang="en", min_posts=5)
    moodwatch.run(posts, config)
    return config


@pytest.fixture
def config(stored):
    return stored


def test_the_papers_method_is_scipys():
    x, y = np.random.default_rng(0).integers(5, size=(2, 40)).astype(float)
    x[3] = np.nan
    ours, theirs = spearman(x, y, "paper"), stats.spearmanr(x, y, nan_policy="omit")
    assert (ours.days, ours.rho, ours.p_value) == pytest.approx((39, *theirs))
    assert np.isnan(spearman(x, np.ones(40)).rho)
    assert np.isnan(spearman(x[:9], y[:9]).rho)


@pytest.mark.parametrize(("memory", "weekly", "least"), [(0.9, 0, 0.03), (0.7, 1.2, 0.02)])
def test_independent_series_are_significant_one_time_in_twenty(memory, weekly, least):
    rng = np.random.default_rng(0)
    pairs = signal.lfilter([1], [1, -memory], rng.normal(size=(1000, 2, 220)))[..., 100:]
    pairs += weekly * rng.normal(size=(1000, 2, 7))[..., np.arange(120) % 7]
    pairs[rng.random(pairs.shape) < 0.03] = np.nan
    assert least <= np.mean([spearman(x, y).p_value < 0.05 for x, y in pairs]) <= 0.08
    assert np.mean([spearman(x, y, "paper").p_value < 0.05 for x, y in pairs]) > 0.25
    assert np.mean([spearman(x, x + y).p_value < 0.05 for x, y in pairs]) > 0.6


def test_q_values_are_benjamini_and_hochbergs():
    found = false_discovery_rates(pl.Series([0.04, None, 0.001, 0.9, 0.03]))
    expected = stats.false_discovery_control([0.04, 0.001, 0.9, 0.03])
    assert found[1] is None
    assert found.drop_nulls().to_list() == pytest.approx(expected)


def test_a_series_that_leads_is_found_at_a_positive_lag(config):
    outside = pd.DataFrame({"date": DAYS - pd.Timedelta(days=2), "cases": COUNTS, "note": "x"})
    table = correlate(outside, config, lags=3, indices=["posts", "joy"])
    exact = table[(table.rho.abs() == 1) & (table.q_value < 0.001)]
    assert exact[["region", "index", "lag", "days", "rho"]].values.tolist() == [
        ["all", "joy", 2, 29, 1],
        ["all", "posts", 2, 29, 1],
        ["North", "posts", 2, 29, 1],
        ["South", "posts", 2, 29, -1],
    ]


def test_settings_for_posts_do_not_apply_to_outside_files(config):
    outside = pd.DataFrame({"when": DAYS.strftime("%d/%m/%Y"), "x": COUNTS})
    for_posts = config.replace(columns={"region": "borough"}, date_order="mdy")
    table = correlate(outside, for_posts, indices=["posts"], columns={"day": "when"})
    assert table.rho.tolist() == [1, 1, -1]
    with pytest.raises(MoodwatchError, match="lags must be"):
        correlate(outside, config, lags=-1)


def test_thin_days_are_left_out_of_mood(config):
    table = correlate(pd.DataFrame({"day": DAYS, "x": COUNTS}), config, regions=["South"])
    assert table.days.tolist() == [sum(31 - np.delete(COUNTS, 9) >= 5)]


def test_regions_are_matched_and_combined_only_when_asked(cli, tmp_path):
    parts = [pd.DataFrame({"date": DAYS, "area_name": it, "<b>": COUNTS}) for it in ("NORTH", "Z")]
    pd.concat(parts)[:-1].to_csv(tmp_path / "cases.csv", index=False)
    command = ["correlate", tmp_path / "cases.csv", "--index", "posts"]
    assert cli(*command).table.select("region", "rho").rows() == [("North", "1.0")]
    table = cli(*command, "--total", "sum", "--heat-map", tmp_path / "map.svg").table
    assert table.select("region", "days").rows() == [("all", "28"), ("North", "29")]
    assert "all, North: posts × <b>" in list(
        ElementTree.parse(tmp_path / "map.svg").getroot().itertext()
    )
    assert cli(*command, "--where", "area_name=Z").table["region"].to_list() == ["all"]
    assert "--total" in cli(*command, "--region", "South", ok=False).stderr
    assert "no file has" in cli(*command, "--where", "are=Z", ok=False).stderr


def test_a_constant_series_has_an_empty_cell(config):
    assert "–" in heat_map(correlate(pd.DataFrame({"day": DAYS, "stage": 1}), config))


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("Category: All\n\nDay,rent: (UK)\n2024-03-13,<1\n2024-03-14,7\n", [0.5, 7]),
        ("Datum;Fälle\n13.03.2024;1.234,5\n14.03.2024;2,5\n", [1234.5, 2.5]),
        (',date,n\n0,03/13/2024,"1,234"\n1,03/14/2024,NA\n', [1234, None]),
        ("day,n\n2024-03-13T00:00:00+01:00,1\n2024-03-14T00:00:00+01:00,-2\n", [1, -2]),
        ('"","code","13Mar2024","14Mar2024"\n"1","A","0","1"\n"2","B","5","6"\n', [5, 6]),
    ],
)
def test_published_shapes_are_read(tmp_path, content, values):
    (tmp_path / "x.csv").write_text(content, "utf-8")
    table, _ = read_series(InputFile(tmp_path / "x.csv"), Outside(where={"code": "B"}))
    assert table.rows() == [(date(2024, 3, 13 + n), None, it) for n, it in enumerate(values)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("when,n\n2024-03-01,1\n", "no day column"),
        ("day,n\nsoon,1\n", "line 2: 'soon' is not a date"),
        ("day,n\n2024-03-01,1\n2024-03-01,2\n", "line 3: 2024-03-01 comes twice"),
        ("day,n\n2024-03-01,1\n2024-03-02,2\n2024-03-03,lots\n", "line 4: 'lots'"),
        ("day,n\n2024-03-01,x\n", "no column holds numbers"),
        ("day,n,n\n2024-03-01,1,1\n", "same name"),
        ("day,n\n01/02/2024,1\n", "date-order"),
        ("day,n\n2020-03-01,1\n", "days in common"),
    ],
)
def test_a_bad_file_gets_one_line(config, tmp_path, content, message):
    (tmp_path / "x.csv").write_text(content)
    with pytest.raises(MoodwatchError, match=message):
        correlate(tmp_path / "x.csv", config)


def test_policy_dates_are_found_beside_the_configuration(tmp_path):
    (tmp_path / "dates.csv").write_text(
        "date,event,region\n23/03/2020,Lockdown,\n16/03/2020,Advice,N\n"
    )
    (tmp_path / "c.toml").write_text('[outside]\nevents = "dates.csv"\n')
    assert read_events(Path(Config.load(tmp_path / "c.toml").outside.events), None).rows() == [
        (date(2020, 3, 16), "Advice", "N"),
        (date(2020, 3, 23), "Lockdown", None),
    ]
