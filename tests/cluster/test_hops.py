"""The hops driven by hand, so that each awkward order of events is certain to happen."""

import json
from contextlib import closing
from itertools import groupby

import pytest
from samples import make_posts, write_posts
from stack.deployment import assert_same_results

from moodwatch.services.cluster import ingest
from moodwatch.sources.counts import RowCounts
from moodwatch.storage.store import ConflictError
from moodwatch.streaming.cluster import clocks
from moodwatch.streaming.cluster.broker import Sender
from moodwatch.streaming.cluster.hops import Classifier, Tallier
from moodwatch.streaming.cluster.positions import Fetch, Step, offsets
from moodwatch.streaming.define import define
from moodwatch.streaming.settle import first_open_day


def fetches(cluster, topic, part=slice(None)):
    records = sorted(cluster.records(topic), key=lambda it: (it.partition, it.offset))
    found = [list(some)[part] for _, some in groupby(records, lambda it: it.partition)]
    return [Fetch(some[0].partition, some[0].offset, some, 0) for some in found if some]


@pytest.fixture
def sender(cluster):
    with closing(Sender(cluster.config.cluster)) as sender:
        yield sender


@pytest.fixture
def hops(cluster, sender):
    return Classifier(cluster.context, sender), Tallier(cluster.context, sender)


def test_rows_forwarded_twice_in_other_batches_are_read_once(cluster, hops, monkeypatch):
    classify, tally = hops
    lines = [json.dumps(post).encode() for post in make_posts(200)]
    cluster.produce([*lines, b"\n".join([*lines[:30], b"rubbish"])])

    def die(step):
        raise ConflictError

    with monkeypatch.context() as patch:
        patch.setattr(Step, "finish", die)
        with pytest.raises(ConflictError):
            classify(fetches(cluster, "posts"))
    tally(fetches(cluster, "scored"))
    for part in (slice(20), slice(10, None), slice(None)):
        assert not classify(fetches(cluster, "posts", part))
    tally(fetches(cluster, "scored"))
    assert cluster.account == RowCounts(kept=200, repeated=30, rejected=1)


def test_a_run_after_a_gap_is_refused(cluster, hops):
    cluster.produce([json.dumps(post).encode() for post in make_posts(5)], partition=1)
    assert hops[0](fetches(cluster, "posts", slice(2, None))) == {1}
    assert not cluster.records("scored")
    assert offsets(cluster.workspace.store, cluster.context.topics["posts"]) == {}


def test_of_two_holders_of_a_partition_only_one_commits(cluster):
    cluster.produce([b"{}"])
    place = cluster.workspace.store, cluster.context.topics["posts"], fetches(cluster, "posts")
    frozen, successor = Step(*place), Step(*place)
    successor.finish()
    with pytest.raises(ConflictError):
        frozen.finish()


def test_a_topic_added_between_the_hops_misses_no_post(cluster, hops, tmp_path):
    file = write_posts(tmp_path / "posts.csv", make_posts(300))
    ingest(file, cluster.config)
    hops[0](fetches(cluster, "posts"))
    cluster.config = cluster.config.replace(topics=cluster.config.topics | {"green": "green"})
    define(cluster.workspace, cluster.config)
    hops[1](fetches(cluster, "scored"))
    green = cluster.run("export", "index", "--topic", "green").stdout
    assert "green,all,0," not in green
    cluster.settle()
    assert_same_results(cluster.embedded(file)[0], cluster.config)


def test_days_stay_open_until_every_partition_of_both_hops_has_passed(
    cluster, hops, sender, tmp_path
):
    def is_open():
        next(barrier, None)
        return first_open_day(cluster.workspace, "UTC").year < 2024

    ingest(write_posts(tmp_path / "posts.csv", make_posts(300)), cluster.config)
    barrier = clocks.barrier(cluster.context, sender)
    for hop, topic in zip(hops, ("posts", "scored"), strict=True):
        assert is_open()
        hop(fetches(cluster, topic)[:-1])
        assert is_open()
        hop(fetches(cluster, topic))
    assert not is_open()


def test_long_posts_are_split_over_records(cluster, hops, tmp_path):
    posts = [post | {"text": "\1" * 90_000 + post["text"]} for post in make_posts(30)]
    ingest(write_posts(tmp_path / "posts.csv", posts), cluster.config)
    for hop, topic in zip(hops, ("posts", "scored"), strict=True):
        assert max(len(record.value) for record in cluster.records(topic)) < 1_000_000
        hop(fetches(cluster, topic))
    assert cluster.account == RowCounts(kept=30)


@pytest.mark.parametrize(
    "note",
    [
        {"version": 2, "origin": {"name": "x"}},
        {"version": 1, "origin": {"name": "x"}, "covered": [[0, 10**15]]},
        {"version": 1, "origin": {"name": "x", "keep": [{"text": "(", "folding": [True, True]}]}},
    ],
)
def test_a_record_with_a_bad_note_is_rejected_alone(cluster, hops, note):
    cluster.produce([b""], headers=[("moodwatch", json.dumps(note).encode())], partition=0)
    cluster.produce([json.dumps(make_posts(1)[0]).encode(), b" "], partition=0)
    for hop, topic in zip(hops, ("posts", "scored"), strict=True):
        hop(fetches(cluster, topic))
    assert cluster.account == RowCounts(kept=1, rejected=1, not_a_post=1)
    (record,) = cluster.records("rejected")
    assert json.loads(record.value)["reason"].startswith("the record is unreadable")
