from datetime import UTC, datetime

import polars as pl
import pytest
from samples import read_batch, write_posts

from moodwatch import MoodwatchError
from moodwatch.sources import blocks
from moodwatch.sources.times import parse_times


def test_local_times_among_others_and_in_the_hour_that_is_skipped():
    written = ["2024-03-31 01:30:00", "2024-03-31 02:30:00", "13-03-24 10:00:00", None]
    times = parse_times(pl.Series([*written, "2024-03-31T00:30:00Z"]), "Europe/Rome", lambda: "dmy")
    expected = ["24-03-31 00:30", "24-03-31 01:30", "24-03-13 09:00", None, "24-03-31 00:30"]
    assert times.values.dt.to_string("%y-%m-%d %H:%M").to_list() == expected
    assert times.zoneless.to_list() == [True, True, True, False, False]


def parse(text, order=None):
    return parse_times(pl.Series([text]), "Europe/Rome", lambda: order).values[0]


@pytest.mark.parametrize(
    "text",
    [
        "2024-07-13T14:30:00Z",
        "2024-07-13T14:30:00.000Z",
        "2024-07-13 16:30:00+02:00",
        "2024-07-13 09:30:00 -0500",
        "2024-07-13 14:30:00 UTC",
        "Sat Jul 13 14:30:00 +0000 2024",
        "Sat Jul 13 07:30:00 PDT 2024",
        "Sat, 13 Jul 2024 14:30:00 GMT",
        "Jul 13, 2024 · 2:30 PM UTC",
        "Sat Jul 13 2024 16:30:00 GMT+0200 (Central European Summer Time)",
        "2024-07-13 11:30:00 BRT",
        "2024-07-13 08:30:00 CST",
        "2024-07-13 20:00 IST",
        "2024-07-13 14.30.00+00:00",
        "1720881000",
        "1720881000.0",
        "1720881000000",
        "20240713T143000Z",
        # With no zone of their own, these are in Rome.
        "2024-07-13 16:30",
        "2024/7/13 16:30:00",
        "13.07.2024 16:30",
        "13.07.2024 16.30",
        "16:30 13.07.24",
        "13 juillet 2024 16h30",
        "2024-07-13 4.30 pm",
        "13-Jul-24 4:30 pm",
        "July 13th, 2024 at 4:30PM",
        "13 luglio 2024 16:30",
        "20240713163000",
        "45486.6875",
    ],
)
def test_spellings_of_one_moment(text):
    assert parse(text) == datetime(2024, 7, 13, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", ["soon", "12", "2024-02-30", "2024-07-13 25:00", "1.72E+12", "16:30"]
)
def test_what_is_not_a_time(text):
    assert parse(text) is None


def test_local_times_around_the_clock_changes():
    assert parse("2024-03-31 02:30") == datetime(2024, 3, 31, 1, 30, tzinfo=UTC)
    assert parse("2024-10-27 02:30") == datetime(2024, 10, 27, 0, 30, tzinfo=UTC)


def dated(tmp_path, dates, **options):
    path = write_posts(tmp_path / "posts.csv", [{"date": it, "text": "hello"} for it in dates])
    return read_batch(path, **options).posts["time"].dt.month().to_list()


def test_day_and_month_are_never_guessed(tmp_path):
    with pytest.raises(MoodwatchError, match=r"03/04/2024.*--date-order"):
        dated(tmp_path, ["03/04/2024", "05/04/2024"])
    assert dated(tmp_path, ["03/04/2024"], date_order="dmy") == [4]
    assert dated(tmp_path, ["03/04/2024"], date_order="mdy") == [3]


def test_dotted_dates_have_one_order_too(tmp_path):
    assert dated(tmp_path, ["03.04.2024"]) == [4]
    assert dated(tmp_path, ["03.04.2024"], date_order="mdy") == [3]
    assert dated(tmp_path, ["03.04.2024", "03.14.2024"]) == [3, 3]


def test_a_zones_own_name_means_that_zone():
    times = parse_times(pl.Series(["2024-07-13 22:30 CST"]), "Asia/Shanghai", lambda: None)
    assert times.values[0] == datetime(2024, 7, 13, 14, 30, tzinfo=UTC)


def test_a_late_row_settles_the_order_for_the_whole_file(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 50)
    assert dated(tmp_path, ["03/04/2024"] * 20 + ["25/04/2024"]) == [4] * 21


def test_date_and_clock_in_two_columns(tmp_path):
    path = write_posts(tmp_path / "a.csv", [{"date": "2024-07-13", "time": "14:30", "text": "hi"}])
    assert read_batch(path).posts["time"][0] == datetime(2024, 7, 13, 14, 30, tzinfo=UTC)
