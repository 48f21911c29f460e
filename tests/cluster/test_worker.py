"""A worker with its Faust app, in this process."""

import json
import re
import time
from collections import Counter
from contextlib import closing
from threading import Event

import msgspec
import numpy as np
import pytest
from kafka import KafkaAdminClient, KafkaProducer, TopicPartition
from payloads import skeet
from samples import make_posts, write_posts
from stack.deployment import Deployment
from stack.fixtures import KAFKA_LOGIN
from stack.servers import ROOT, wait_for

from moodwatch import MoodwatchError, analyses
from moodwatch.config.cluster import KAFKA_PASSWORD_VARIABLE
from moodwatch.services.cluster import ingest
from moodwatch.services.doctor import doctor
from moodwatch.sources.columns import post_roles
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.feed import Delivery
from moodwatch.sources.jsonlines import JsonLines
from moodwatch.storage import progress, sources
from moodwatch.streaming import erasure
from moodwatch.streaming.cluster import alerts, wire, worker
from moodwatch.streaming.cluster.broker import TOPICS, find_topics
from moodwatch.streaming.cluster.schedule import Order
from moodwatch.streaming.jobs import JOB_STATES, Job


def lines(count, seed=0):
    return [json.dumps(post).encode() for post in make_posts(count, seed=seed)]


def test_other_producers_with_any_key_codec_and_transactions(cluster, working):
    posts, name = lines(300), cluster.prefix + "posts"
    cluster.produce(posts[:200], key=b"one")
    cluster.produce([*posts[100:200], b"rubbish"])
    settings = {"transactional_id": name, "compression_type": "gzip"}
    with closing(KafkaProducer(bootstrap_servers=cluster.kafka.address, **settings)) as producer:
        producer.init_transactions()
        for values, end in [(lines(50, 1), "abort"), (posts[200:], "commit")]:
            producer.begin_transaction()
            for value in values:
                producer.send(name, value)
            producer.flush()
            getattr(producer, f"{end}_transaction")()
    with working(cluster, []):
        cluster.drain()
    assert cluster.account == RowCounts(kept=300, repeated=100, rejected=1)
    rejection = json.loads(cluster.records("rejected")[0].value)
    assert (rejection["reason"], rejection["raw"]) == ("not valid JSON", "rubbish")
    assert progress.lost(cluster.workspace.store) == 0


def test_records_that_expired_unread_are_counted_and_can_be_sent_again(cluster, working, tmp_path):
    file, store = write_posts(tmp_path / "a.csv", make_posts(90, seed=1)), cluster.workspace.store
    ingest(file, cluster.config)
    expired = len(cluster.records("posts")) + 20
    cluster.produce(lines(50), partition=0)
    ends = Counter(record.partition for record in cluster.records("posts")) - Counter({0: 30})
    with closing(KafkaAdminClient(bootstrap_servers=cluster.kafka.address)) as admin:
        name = cluster.prefix + "posts"
        admin.delete_records({TopicPartition(name, number): end for number, end in ends.items()})
    with working(cluster, []):
        cluster.drain()
        assert (cluster.account.kept, progress.lost(store)) == (30, expired)
        assert ingest(file, cluster.config, wait=True).total.kept == 120
        assert ingest(file, cluster.config).sent == 0


def test_a_topic_that_is_made_anew_is_read_from_its_start(cluster, working, monkeypatch):
    monkeypatch.setattr(worker, "TOPICS_CHECKED_EVERY_S", 0.5)
    with working(cluster, []):
        cluster.produce(lines(100))
        cluster.drain()
        with closing(KafkaAdminClient(bootstrap_servers=cluster.kafka.address)) as admin:
            admin.delete_topics([cluster.prefix + "posts"])
        old = cluster.context.topics["posts"]
        wait_for(lambda: find_topics(cluster.config.cluster).get("posts", old) != old, "the topic")
        cluster.produce(lines(300, seed=1))
        wait_for(lambda: cluster.account.kept == 400, "the posts")


def test_a_record_that_unpacks_past_the_limits_is_rejected_alone(cluster, working):
    settings = {"compression_type": "zstd", "max_request_size": 1 << 27}
    with closing(KafkaProducer(bootstrap_servers=cluster.kafka.address, **settings)) as producer:
        for value in (b"{}\n" * 20_000_000, b"\n" * 200_000, b"{}\n" * 5000, *lines(3)):
            producer.send(cluster.prefix + "posts", value, partition=0).get(60)
    with working(cluster, []):
        cluster.drain()
    reasons = [json.loads(record.value)["reason"] for record in cluster.records("rejected")]
    assert sum("over 8 MiB or 100,000 lines" in reason for reason in reasons) == 2
    assert (cluster.account.kept, len(reasons) <= 102) == (3, True)


def test_jobs_fail_and_hang_without_holding_up_posts_or_other_lanes(cluster, working):
    done, release, store = [], Event(), cluster.workspace.store
    jobs = [
        Job("broken", 1, lambda *_: 1 / 0),
        Job("stuck", 1, lambda *_: (done.append("stuck"), release.wait(120))),
        Job("parts", 3600, lambda _, part: done.append(part), lambda _: ["a", "b"], "other"),
    ]
    cluster.produce([b"rubbish"], "jobs", partition=0)
    with working(cluster, jobs):
        wait_for(lambda: {"stuck", "a", "b"} <= set(done))
        cluster.produce(lines(20))
        cluster.drain()
        time.sleep(1.5)
        assert sorted(done) == ["a", "b", "stuck"]
        assert sum(b'"stuck"' in record.value for record in cluster.records("jobs")) == 1
        release.set()
    assert cluster.account.kept == 20
    states = JOB_STATES.all(store)
    assert (states["broken"].error, states["parts"].error) == ("division by zero", None)
    assert "division by zero" in doctor(cluster.config)["detail"].iloc[-1]


class Replay:
    name = "replay"

    def __init__(self, *batches):
        self.batches, self.cursors = batches, []

    def read(self, cursor, stop):
        self.cursors.append(cursor)
        for number in range(int(cursor or 0), len(self.batches)):
            rows = JsonLines(post_roles({})).parse(b"\n".join(self.batches[number]))
            covered = np.array([[number, number + 1]]) * 60 + 1_709_251_200
            yield Delivery(rows, covered, float(covered[0, 1]), str(number + 1))
        stop.set()


def clock(store):
    return sources.SOURCES.get(store, "clock-replay")


def test_a_feed_resumes_and_its_deletions_and_watermark_arrive(cluster, working):
    posts = [json.dumps(skeet(number)).encode() for number in range(40)]
    deletion = skeet(0, operation="delete")
    ingest(Replay(posts[:20]), cluster.config)
    feed = Replay(posts[:20], posts[20:], [json.dumps(deletion).encode()])
    assert (ingest(feed, cluster.config).sent, feed.cursors) == (20, ["1"])
    store = cluster.workspace.store
    with working(cluster, []):
        wait_for(lambda: clock(store).watermark == 1_709_251_200 + 180, "the leader")
    assert sources.watermark(store) is None  # It has stopped, and holds no day open.
    erasure.erase(cluster.workspace, analyses.forget)
    assert sum(part.posts for part in cluster.workspace.archive.contents()) == 39
    spans = [spans.tolist() for it, spans in sources.coverage(store) if it.live and len(spans)]
    assert spans == [[[1_709_251_200, 1_709_251_380]]]


def test_sasl_tls_and_s3(tmp_path, kafka, redis, s3, certificate, working, monkeypatch, caplog):
    user, password = KAFKA_LOGIN
    monkeypatch.setenv(KAFKA_PASSWORD_VARIABLE, password)
    settings = {"kafka_tls": True, "kafka_sasl": "PLAIN", "kafka_user": user, "partitions": 2}
    settings |= {"ca_file": str(certificate), "s3_endpoint": s3.endpoint}
    settings |= {"archive": f"s3://{s3.BUCKET}/whole", "address": kafka.addresses["SASL_SSL"]}
    caplog.set_level("INFO")
    with Deployment(tmp_path, kafka, redis, **settings) as cluster:
        ingest(write_posts(tmp_path / "posts.csv", make_posts(100)), cluster.config)
        with working(cluster, []):
            cluster.finish()
        assert len(cluster.run("export", "posts").stdout.splitlines()) == 101
        assert not (cluster.config.data_path / "archive").exists()
        monkeypatch.setenv(KAFKA_PASSWORD_VARIABLE, "a-wrong-password")
        with pytest.raises(MoodwatchError, match="cannot use Kafka") as refusal:
            ingest(tmp_path / "posts.csv", cluster.config)
    for secret in (password, "a-wrong-password", s3.keys["AWS_SECRET_ACCESS_KEY"]):
        assert secret not in caplog.text + str(refusal.value)


def test_the_examples_of_the_wire_contract_work(cluster, working):
    contract = (ROOT / "streaming/README.md").read_text()
    examples = dict(re.findall(r"```json (\w+)\n(.*?)```", contract, re.DOTALL))
    assert all(f"| `{topic}` |" in contract for topic in TOPICS)
    assert all(f"`{column}`" in contract for column in wire.CLASSIFIED)
    cluster.produce([examples["post"].encode(), b"{oops"], partition=0)
    note = msgspec.json.encode(json.loads(examples["note"]))
    cluster.produce([examples["packed"].encode()], headers=[("moodwatch", note)])
    alerts.publish(cluster.config, "an-id", b"{}")
    with working(cluster, []):
        cluster.drain()
    assert cluster.account == RowCounts(kept=2, rejected=1)
    assert json.loads(cluster.records("rejected")[0].value) == json.loads(examples["rejection"])
    assert msgspec.json.decode(examples["order"], type=Order).job == "flush"
    assert [(it.key, it.value) for it in cluster.records("alerts")] == [(b"an-id", b"{}")]
