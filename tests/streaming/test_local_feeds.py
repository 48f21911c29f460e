"""A pipe and a folder, as `watch` and `ingest` see them."""

import io
import os
from threading import Event

import pytest
from payloads import NOON, iso, lines

from moodwatch import Config
from moodwatch.sources.live import folder, open_feed
from moodwatch.sources.live.pipe import PipeFeed
from moodwatch.sources.posts import Reading
from moodwatch.text.pseudonyms import Pseudonyms


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(folder, "POLL_S", 0.01)


def post(text):
    return {"time": iso(NOON), "text": text}


class Follower:
    def __init__(self, path, cursor="", **settings):
        self.feed, self.cursor = open_feed(str(path), Config(lang="en", **settings)), cursor
        self._batches = self.feed.batches(cursor, Event(), Pseudonyms(None), "UTC")

    def next(self):
        for _ in range(500):
            batch, self.cursor = next(self._batches)
            if batch is not None:
                return batch
        raise AssertionError("nothing was read")

    def texts(self):
        return self.next().posts["text"].to_list()


def test_a_pipe_is_read_as_it_is_written():
    out, into = os.pipe()
    with io.FileIO(out) as stream:
        deliveries = PipeFeed(stream, Reading()).read("", Event())
        texts = (each.rows.table["text"].to_list() for each in deliveries if len(each.rows))
        os.write(into, f'time,text\n{iso(NOON)},first\n{iso(NOON)},"two\n'.encode())
        assert next(texts) == ["first"]
        os.write(into, b'lines"\n')
        os.close(into)
        assert list(texts) == [["two\nlines"]]


def test_a_folder_reads_new_grown_and_mended_files_once(tmp_path):
    log, bad = tmp_path / "log.jsonl", tmp_path / "bad.csv"
    log.write_text(lines(post("a"), post("b")))
    bad.write_text("nothing,useful\n1,2\n")
    (tmp_path / "later.csv.part").write_text("time,text\n2024-03-01,unfinished\n")
    first = Follower(tmp_path)
    assert first.texts() == ["a", "b"]
    assert first.next().rejected["reason"][0].startswith("bad.csv: ")
    with log.open("a") as file:
        file.write(lines(post("c")))
    second = Follower(tmp_path, first.cursor)
    assert second.texts() == ["b", "c"]
    assert second.next().account.rejected == 1
    bad.write_text("time,text\n03/04/2024 10:00,d\n13/04/2024 10:00,e\n")
    assert second.next().posts["time"].dt.date().cast(str).to_list() == ["2024-04-03", "2024-04-13"]


def test_a_refused_file_is_tried_again_with_other_options(tmp_path):
    (tmp_path / "posts.csv").write_text("time,text\n03/04/2024 10:00,a\n")
    first = Follower(tmp_path)
    assert "--date-order" in first.next().rejected["reason"][0]
    assert Follower(tmp_path, first.cursor, date_order="dmy").texts() == ["a"]


def test_a_file_that_never_stops_growing_is_read_without_its_cut_row(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "GROWING_S", 0)
    whole = lines(post("a"), post("b"))
    (tmp_path / "log.jsonl").write_text(whole)
    follower, times = Follower(tmp_path), iter(range(1, 10**6))
    with monkeypatch.context() as patch:
        patch.setattr(follower.feed, "_listing", lambda: {"log.jsonl": (len(whole), next(times))})
        assert follower.texts() == ["a"]
    assert follower.texts() == ["b"]


def test_small_files_arrive_as_one_batch(tmp_path):
    for number in range(50):
        (tmp_path / f"{number:02}.jsonl").write_text(lines(post(f"text {number}")))
    assert len(Follower(tmp_path).texts()) == 50
