from datetime import UTC, date, datetime
from itertools import pairwise

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from moodwatch.sources.synthetic import START_HOUR, Scenario

SCENARIO = Scenario(date(2024, 6, 1))
START = int(datetime(2024, 4, 20, tzinfo=UTC).timestamp())  # The outage begins on this day.
END = START + 4 * 86_400


@settings(max_examples=10)
@given(st.lists(st.integers(START, END), max_size=3))
def test_the_stream_is_the_same_however_it_is_cut(cuts):
    parts = [SCENARIO.posts(*span) for span in pairwise(sorted([START, *cuts, END]))]
    assert pl.concat(parts).equals(SCENARIO.posts(START, END))


def test_nothing_is_collected_in_the_outage():
    (_, stopped), (resumed, _) = SCENARIO.covered(START, END)
    assert resumed - stopped == 3 * 86_400
    assert SCENARIO.posts(stopped, resumed).is_empty()
    assert SCENARIO.posts(resumed, END).height > 100


def test_news_is_breaking_when_the_stream_starts():
    start = int(datetime(2024, 6, 1, START_HOUR, tzinfo=UTC).timestamp())
    for first, last in ((start - 1800, start), (start, start + 1800)):
        assert SCENARIO.posts(first, last)["text"].str.contains("Eastgate").sum() > 15


def test_the_demo_leaves_a_real_store_alone(cli, stored):
    assert "not empty" in cli("demo", "--data", stored.data, "--port", 0, ok=False).output


def test_report_writes_a_file_or_says_why_not(cli, stored, tmp_path):
    file = tmp_path / "out.html"
    cli("report", file, "--data", stored.data, "--topic", "green", "--from", "2024-04-01")
    page = file.read_text("utf-8")
    assert '"topic":"green"' in page
    assert '"topic":"housing"' not in page
    assert "2024-03-31" not in page
    for flags, message in (
        (["--topic", "x"], "no topic 'x'"),
        (["--from", "2030-01-01"], "no posts"),
    ):
        assert message in cli("report", file, "--data", stored.data, *flags, ok=False).output
    assert file.read_text("utf-8") == page
