import importlib.util
import json
import os
import time
from contextlib import contextmanager
from threading import Event, Thread

import fake_services
import numpy as np
import pytest
from fake_services import DROP, STALL, TOKEN, sse, wait_for, x_line
from payloads import NOON, POSTS, as_v2, iso, page, skeet, toot, tweet_v2

from moodwatch import Config, MoodwatchError
from moodwatch.config.live import Live
from moodwatch.index.coverage import NO_SPANS, merge
from moodwatch.sources.live import open_feed, pump, x
from moodwatch.sources.live.network import Interrupted
from moodwatch.sources.live.x_rules import rules_for

V2 = "/xrpc/network.bsky.jetstream.subscribeEvents"
HOUR = 3600


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(pump, "BEAT_S", 0.05)
    monkeypatch.setattr(x, "SEARCH_DELAY_S", -1)
    monkeypatch.setenv("MOODWATCH_X_TOKEN", TOKEN)
    monkeypatch.setenv("MOODWATCH_MASTODON_TOKEN", TOKEN)


def feed_of(source, server, path="", **live):
    config = Config(topics={"rent": "rent"}, live=Live(url=server.url + path, **live))
    return open_feed(source, config)


class Heard(list):
    def column(self, name):
        tables = [it.rows.table for it in self if name in it.rows.table]
        return [value for table in tables for value in table[name].drop_nulls()]

    def texts(self, count):
        wait_for(lambda: len(set(self.column("text"))) >= count)
        return self.column("text")

    @property
    def covered(self):
        return merge(np.concatenate([NO_SPANS, *(it.covered for it in self)])).tolist()


@contextmanager
def listening(feed, cursor=""):
    heard, stop = Heard(), Event()
    thread = Thread(target=lambda: [heard.append(it) for it in feed.read(cursor, stop)])
    thread.start()
    try:
        yield heard
    finally:
        stop.set()
        thread.join()


def failure_of(feed):
    with pytest.raises(MoodwatchError) as raised:
        list(feed.read("", Event()))
    return str(raised.value)


@pytest.fixture
def jetstream():
    with fake_services.jetstream() as server:
        yield server


@pytest.fixture
def mastodon():
    with fake_services.mastodon() as server:
        yield server


@pytest.fixture
def twitter():
    with fake_services.x() as server:
        yield server


@pytest.mark.parametrize("failure", [DROP, STALL], ids=["drop", "stall"])
def test_jetstream_resumes_where_it_was(jetstream, failure):
    a, b, c = (skeet(0, text, NOON + 10 * step) for step, text in enumerate("abc"))
    jetstream.send(a, b'{"did": "cut', b"\xff\xfe", b, failure, b, c)
    with listening(feed_of("bluesky", jetstream, stall_s=0.5)) as heard:
        assert heard.texts(3) == ["a", "b", "b", "c"]
    first, second = jetstream.requests[:2]
    assert (first.path, first.query["wantedCollections"]) == ("/subscribe", POSTS)
    assert second.query["cursor"] == str(b["time_us"])
    assert len(heard.column("problem")) == 2
    assert heard.covered == [[NOON, NOON + 21]]


def test_jetstream_v2_goes_by_sequence_until_that_is_too_old(jetstream):
    jetstream.send(as_v2(skeet(0, "a"), 41))
    with listening(feed_of("bluesky", jetstream, V2, since="0")) as heard:
        heard.texts(1)
        jetstream.refusals.append((400, {}, {"error": "CursorTooOld"}))
        notice = {"$type": "message", "payload": {"$type": "#info", "name": "OutdatedCursor"}}
        later = [as_v2(skeet(0, str(step), NOON + HOUR + step), 90 + step) for step in (0, 5)]
        jetstream.send(DROP, notice, *later)
        heard.texts(3)
    assert jetstream.requests[0].query["collections"] == POSTS
    assert [it.query.get("cursor") for it in jetstream.requests] == [
        None,
        "41",
        f"{NOON:.0f}000000",
    ]
    assert heard.covered == [[NOON, NOON + 1], [NOON + HOUR, NOON + HOUR + 6]]


@pytest.mark.parametrize("tip", [7, 5000], ids=["behind", "ahead"])
def test_a_rebuilt_jetstream_is_asked_by_time(jetstream, tip):
    cursor = json.dumps({"time_us": int(NOON * 1e6), "seq": 900, "host": jetstream.url[5:]})
    jetstream.send(as_v2(skeet(0, "tip", NOON + 2 * HOUR), tip))
    with listening(feed_of("bluesky", jetstream, V2), cursor) as heard:
        wait_for(lambda: len(jetstream.requests) == 2)
        assert (heard.covered, heard[-1].watermark) == ([], NOON)
        wait_for(lambda: jetstream.send(as_v2(skeet(0, "lost", NOON + 5), 3)) or heard.covered)
    assert [request.query["cursor"] for request in jetstream.requests] == [
        "900",
        f"{NOON:.0f}000000",
    ]
    assert (heard.covered, json.loads(heard[-1].cursor)["seq"]) == ([[NOON, NOON + 6]], 3)


@pytest.mark.parametrize(("settings", "hours"), [({}, 36), ({"since": "90m"}, 1.5)])
def test_a_new_store_starts_with_history(jetstream, caplog, settings, hours):
    caplog.set_level("INFO", "moodwatch")
    now = time.time()
    jetstream.send(skeet(0, "then", now - HOUR))
    with listening(feed_of("bluesky", jetstream, **settings)) as heard:
        heard.texts(1)
        jetstream.send(skeet(1, "now", time.time()))
        wait_for(lambda: "now live" in caplog.text)
    assert int(jetstream.requests[0].query["cursor"]) / 1e6 == pytest.approx(
        now - hours * HOUR, abs=60
    )
    assert ("replaying 1.0 hours" in caplog.text, "gap" in caplog.text) == (True, False)
    assert heard.covered[0][0] == int(now - HOUR)


@pytest.mark.parametrize("source", ["bluesky", "mastodon"])
def test_an_untrusted_certificate_ends_the_command(source, tmp_path):
    with fake_services.self_signed(tmp_path) as port:
        config = Config(live=Live(url=f"127.0.0.1:{port}"))
        assert "certificate of" in failure_of(open_feed(source, config))


@pytest.mark.parametrize("source", ["bluesky", "mastodon"])
def test_a_socks_proxy_gets_the_install_line(source, jetstream, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    if importlib.util.find_spec("python_socks") or importlib.util.find_spec("socksio"):
        pytest.skip("SOCKS is installed")
    monkeypatch.setenv("https_proxy", jetstream.url.replace("ws", "socks5"))
    with pytest.raises(MoodwatchError, match="SOCKS proxy: pip install"):
        list(open_feed(source, Config(live=Live(url=jetstream.url[5:]))).read("", Event()))


def test_another_jetstream_host_is_asked_for_a_little_more(jetstream):
    cursor = json.dumps({"time_us": int(NOON * 1e6), "seq": 5, "host": "elsewhere"})
    with listening(feed_of("bluesky", jetstream, V2), cursor) as heard:
        wait_for(lambda: jetstream.requests and heard)
    assert int(jetstream.requests[0].query["cursor"]) == (NOON - 10) * 1e6


def test_jetstream_waits_as_told_and_still_beats(jetstream):
    jetstream.refusals.append((503, {"Retry-After": "1"}, {}))
    jetstream.send(skeet(0))
    with listening(feed_of("bluesky", jetstream)) as heard:
        heard.texts(1)
    assert jetstream.requests[1].at - jetstream.requests[0].at >= 1
    assert (len(heard[0].rows), heard[0].watermark) == (0, 0)


def test_a_prompt_feed_does_not_wait_for_the_beat(jetstream, monkeypatch):
    monkeypatch.setattr(pump, "BEAT_S", 1000)
    feed = feed_of("bluesky", jetstream)
    feed.is_prompt = True
    jetstream.send(skeet(0, "a"))
    with listening(feed) as heard:
        assert heard.texts(1) == ["a"]


def test_a_wrong_address_is_refused_at_once(jetstream):
    jetstream.refusals.append((404, {}, {}))
    assert "HTTP 404" in failure_of(feed_of("bluesky", jetstream))


@pytest.mark.parametrize("failure", [DROP, STALL], ids=["drop", "stall"])
def test_mastodon_catches_up_without_a_hole(mastodon, failure):
    toots = [toot(number, f"t{number}", time.time()) for number in range(100)]
    mastodon.send(sse("update", toots[0]), sse("update", b'{"id": "cut'))
    with listening(feed_of("mastodon", mastodon, stall_s=0.5)) as heard:
        heard.texts(1)
        mastodon.timeline = toots[:-1]
        mastodon.refusals.append((503, {"X-RateLimit-Reset": iso(time.time() + 2)}, {}))
        mastodon.send(failure, sse("update", toots[-1]), sse("delete", toots[5]["id"].encode()))
        assert sorted(heard.texts(100)) == sorted(f"t{number}" for number in range(100))
        assert wait_for(lambda: heard.column("deleted_post")) == [toots[5]["id"]]
    assert "not valid JSON" in heard.column("problem")
    ((start, end),) = heard.covered
    assert end - start >= 1


def test_mastodon_without_a_timeline_leaves_a_gap(mastodon):
    began = time.time()
    cursor = json.dumps({"newest_id": "5", "reached": began - HOUR})
    with listening(feed_of("mastodon", mastodon, mastodon_timeline="#rent"), cursor) as heard:
        assert wait_for(lambda: heard.covered)[0][0] >= int(began)
    assert mastodon.to("/streaming/hashtag")[0].query == {"tag": "rent"}
    assert mastodon.to("/timelines/tag/rent")


def test_mastodon_streams_while_its_timeline_is_limited(mastodon):
    now = time.time()
    mastodon.timeline = [toot(number, f"t{number}", now - 600) for number in range(100)]
    mastodon.timeline_refusals.append((429, {}, {}))
    mastodon.send(sse("update", toot(200, "live", now)))
    cursor = json.dumps({"newest_id": mastodon.timeline[0]["id"], "reached": now - HOUR})
    with listening(feed := feed_of("mastodon", mastodon), cursor) as heard:
        assert heard.texts(1) == ["live"]
        assert heard.covered[0][0] >= int(now) > now - HOUR == heard[-1].watermark
        feed._timeline_after = 0
        assert len(heard.texts(100)) == 100
        wait_for(lambda: heard[-1].watermark > now)
    assert [start for start, _ in heard.covered] == [int(now - HOUR)]


def test_a_disabled_mastodon_feed_is_refused(mastodon):
    mastodon.access = {"live_feeds": {"local": "disabled", "remote": "public"}}
    assert "is disabled" in failure_of(feed_of("mastodon", mastodon, mastodon_timeline="local"))
    mastodon.access["live_feeds"]["remote"] = "disabled"
    assert "is disabled" in failure_of(feed_of("mastodon", mastodon))


def test_mastodon_streams_from_the_host_that_it_names(mastodon):
    with fake_services.mastodon() as other, listening(feed_of("mastodon", mastodon)) as heard:
        mastodon.streaming = other.url
        mastodon.send(DROP)
        other.send(sse("update", toot(1, "there")))
        assert heard.texts(1) == ["there"]


@pytest.mark.parametrize("source", ["mastodon", "x"])
def test_a_bad_token_is_named_and_not_shown(source, monkeypatch):
    variable = f"MOODWATCH_{source.upper()}_TOKEN"
    with getattr(fake_services, source)() as server:
        server.refusals.append((403, {}, {"error": "no scope"}))
        assert "lacks access" in failure_of(feed_of(source, server))
        monkeypatch.setenv(variable, "wrong-secret")
        message = failure_of(feed_of(source, server))
        assert (variable in message, "secret" in message) == (True, False)
        monkeypatch.delenv(variable)
        with pytest.raises(MoodwatchError, match=variable):
            feed_of(source, server)


def test_a_token_is_never_sent_unencrypted():
    with pytest.raises(MoodwatchError, match="https"):
        open_feed("mastodon", Config(live=Live(url="http://social.invalid")))


def test_x_syncs_only_its_own_rules(twitter):
    twitter.rules = [
        {"id": "1", "value": "old", "tag": "moodwatch"},
        {"id": "2", "value": "theirs"},
    ]
    with listening(feed := feed_of("x", twitter)):
        wait_for(lambda: twitter.to("/stream"))
        assert [rule["value"] for rule in twitter.rules] == ["theirs", "rent"]
        feed.select(["rent", "trains"])
        assert [rule["value"] for rule in twitter.rules] == ["theirs", "rent OR trains"]
    assert len(twitter.to("/stream")) == 1
    assert "no such operator" in failure_of(feed_of("x", twitter, x_rules=("nonsense:1",)))


@pytest.mark.parametrize(
    "failure",
    [[DROP], [STALL], [x_line({"errors": [{"title": "operational-disconnect"}]}), DROP]],
    ids=["drop", "stall", "error"],
)
def test_x_connects_again(twitter, failure):
    a, b = (x_line(page(tweet_v2(number, text))) for number, text in enumerate("ab"))
    twitter.send(a[:20], a[20:], b"{broken\r\n", *failure, b)
    with listening(feed_of("x", twitter, stall_s=0.5)) as heard:
        assert heard.texts(2) == ["a", "b"]
        wait_for(lambda: twitter.to("/recent"))
    assert "not valid JSON" in heard.column("problem")


def test_x_fills_a_gap_by_search_and_only_then_vouches_for_it(twitter):
    now = int(time.time())
    twitter.searchable = [tweet_v2(number, f"t{number}", now - 600) for number in range(250)]
    twitter.search_refusals.append((429, {"x-rate-limit-reset": now + 2}, {}))
    cursor = json.dumps({"reached": now - 48 * HOUR})
    with listening(feed_of("x", twitter), cursor) as heard:
        assert len(heard.texts(250)) == 250
        wait_for(lambda: heard[-1].watermark > now - HOUR)
    refused, *pages = twitter.to("/recent")
    assert (refused.query["query"], len(pages), pages[0].at >= now + 2) == ("rent", 3, True)
    assert heard.covered[0][0] == pytest.approx(now - 24 * HOUR, abs=120)
    assert all(it.watermark < now - HOUR for it in heard if '"gaps":[[' in it.cursor)


@pytest.mark.parametrize("refused", ["tweet.fields", "post.fields"])
def test_x_works_with_either_set_of_names(twitter, refused):
    twitter.unknown_parameter = refused
    twitter.searchable = [tweet_v2(1, "found", time.time() - 60)]
    twitter.send(x_line(page(tweet_v2(2, "streamed"))))
    with listening(feed_of("x", twitter), json.dumps({"reached": time.time() - 600})) as heard:
        assert sorted(heard.texts(2)) == ["found", "streamed"]


def test_x_without_search_leaves_the_gap(twitter):
    now = int(time.time())
    twitter.search_refusals.append((403, {}, {}))
    with listening(feed_of("x", twitter), json.dumps({"reached": now - HOUR})) as heard:
        wait_for(lambda: heard.covered and heard[-1].watermark > now - 100)
    assert heard.covered[0][0] >= now


def test_x_backs_off_as_documented(twitter, caplog):
    feed = feed_of("x", twitter)

    def pauses(status):
        return [feed._pause(Interrupted("", status), count) for count in (0, 1, 2, 99)]

    assert pauses(None) == [0, 0.25, 0.5, 16]
    assert pauses(503) == [5, 10, 20, 320]
    assert pauses(429)[:3] == [60, 120, 240]
    twitter.refusals.append((429, {}, {"title": "TooManyConnections"}))
    with listening(feed):
        wait_for(lambda: "again in 60 s" in caplog.text)


@pytest.mark.parametrize(
    ("query", "rule"),
    [
        ('rent OR "green pass" OR #Bills', '"green pass" OR #bills OR rent'),
        ("(a OR b) c -d", "((a OR b) c)"),
        ("rent lock*", "rent"),
        ("povertà", "poverta OR povertà"),
        ("物価 OR @Ann", "@ann OR 物価"),
    ],
)
def test_queries_as_x_rules(query, rule):
    assert rules_for([query]) == [rule]


def test_long_and_impossible_x_rules():
    words = [f"word{number}" for number in range(300)]
    rules = rules_for([" OR ".join(words)])
    assert max(map(len, rules)) <= 512
    assert sorted(" OR ".join(rules).split(" OR ")) == sorted(words)
    for query in ("*", "rent OR lock*", "-rent"):
        with pytest.raises(MoodwatchError, match="x_rules"):
            rules_for([query])
