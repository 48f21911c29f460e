import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from payloads import NOON, account_event, as_v2, iso, lines, page, skeet, toot, tweet_v1, tweet_v2
from samples import FIRST_ID, read_batch

import moodwatch
from moodwatch.sources.columns import post_roles
from moodwatch.sources.decode import Decoder
from moodwatch.sources.jsonlines import JsonLines
from moodwatch.text.pseudonyms import Pseudonyms

CUT = "RT @bob: prices looked fine until…"
FULL = "prices looked fine until the awful bill came #inflation"
BOB = {"id": "8", "username": "bob"}
RETWEETED = [{"type": "retweeted", "id": str(FIRST_ID)}]


def web_client(tweet, **more):
    user = {"core": {"screen_name": tweet.pop("user")["screen_name"]}}
    known = {"rest_id": tweet["id_str"], "core": {"user_results": {"result": user}}}
    return known | {"legacy": tweet} | more


def activity(number, user, body, **more):
    known = {"id": f"tag:search.twitter.com,2005:{FIRST_ID + number}", "postedTime": iso(NOON)}
    return (
        known
        | {"verb": "post", "actor": {"preferredUsername": user}, "body": body, "object": {}}
        | more
    )


def scraped(number, user, text, **more):
    return {
        "id": FIRST_ID + number,
        "date": iso(NOON),
        "rawContent": text,
        "user": {"username": user},
    } | more


RETWEETS = {
    "v1.1": tweet_v1(
        1, CUT, retweeted_status=tweet_v1(0, "cut", "bob", extended_tweet={"full_text": FULL})
    ),
    "v1.1 search": {
        "statuses": [tweet_v1(1, CUT, retweeted_status=tweet_v1(0, None, "bob", full_text=FULL))]
    },
    "v2 page": page(
        [tweet_v2(1, CUT, referenced_tweets=RETWEETED)],
        tweets=[tweet_v2(0, "cut", author_id="8", note_tweet={"text": FULL})],
    ),
    "v2 stream": page(
        tweet_v2(1, CUT, referenced_tweets=RETWEETED),
        tweets=[tweet_v2(0, "cut", author_id="8", note_post={"text": FULL})],
    ),
    "v2 flat": tweet_v2(
        1,
        CUT,
        author={"username": "ann"},
        referenced_tweets=[RETWEETED[0] | {"text": FULL, "author": BOB}],
    ),
    "activity": activity(
        1, "ann", CUT, verb="share", object=activity(0, "bob", "cut", long_object={"body": FULL})
    ),
    "snscrape": scraped(1, "ann", CUT, retweetedTweet=scraped(0, "bob", FULL)),
    "zeeschuimer": {
        "item_id": "1",
        "data": web_client(
            tweet_v1(
                1,
                CUT,
                retweeted_status_result={
                    "result": web_client(
                        tweet_v1(0, "cut", "bob"),
                        note_tweet={"note_tweet_results": {"result": {"text": FULL}}},
                    )
                },
            )
        ),
    },
}


@pytest.fixture
def read(tmp_path):
    def read_objects(*objects, **options):
        (path := tmp_path / "posts").write_text(lines(*objects), "utf-8")
        return read_batch(path, **options)

    return read_objects


@pytest.mark.parametrize("name", RETWEETS)
def test_a_retweet_has_its_full_text(read, name):
    posts = read(RETWEETS[name], RETWEETS[name]).posts.drop("regions", "located_by", "reply_to")
    ((key, id, time, *rest),) = posts.unique().rows()
    assert (key, id, time.timestamp()) == (FIRST_ID + 1, str(FIRST_ID + 1), NOON)
    assert rest[:5] == ["ann", f"RT @bob: {FULL}", "en", True, "bob"]


def test_the_full_text_is_matched_and_scored(config, tmp_path):
    (file := tmp_path / "posts.jsonl").write_text(lines(RETWEETS["v1.1"]))
    config = config.replace(topics={"prices": "inflation"}, reposts_in_mood=True)
    day = moodwatch.run(file, config).table.row(0, named=True)
    assert (day["posts"], day["reposts"], day["lexicon_mood"] < 0) == (1, 1, True)


@pytest.mark.parametrize(
    "parent", [tweet_v2(0, "parent", NOON - 366 * 86_400), {"id": str(FIRST_ID)}]
)
def test_referenced_posts_and_stubs_are_not_counted(read, parent):
    reply = {
        "referenced_tweets": [{"type": "replied_to", "id": parent["id"]}],
        "in_reply_to_user_id": "8",
    }
    batch = read(
        page([tweet_v2(number, "reply", **reply) for number in (1, 2, 3)], tweets=[parent])
    )
    assert batch.posts.select("text", "reply_to").rows() == [("reply", "bob")] * 3
    assert (batch.account.read, batch.covered.min()) == (0, NOON)


def test_edits_of_a_tweet_are_one_post(read):
    versions = [str(FIRST_ID + 1), str(FIRST_ID + 2)]
    posts = read(
        page([tweet_v2(1, "frist"), tweet_v2(2, "first", edit_history_tweet_ids=versions)])
    ).posts
    assert (posts["key"].n_unique(), posts["id"].to_list()) == (1, versions)


def test_notices_are_not_posts(read):
    like = skeet(1) | {"commit": {"collection": "app.bsky.feed.like", "record": {"text": {}}}}
    notices = [
        {"limit": {"track": 12}},
        {"meta": {"result_count": 0}},
        {"errors": [{"title": "operational-disconnect"}]},
        {"data": [{"start": "a", "end": "b", "tweet_count": 3}], "meta": {"total_tweet_count": 3}},
        {"id": "5", "action": "delete", "reason": "deleted"},
        {"event": "notification", "payload": "{}"},
        like,
        skeet(2, ""),
        skeet(3, operation="update"),
        account_event("did:plc:ann", "suspended"),
    ]
    batch = read(*notices)
    assert (batch.account.not_a_post, batch.account.read) == (len(notices), len(notices))
    assert (batch.erased.posts, batch.erased.authors) == (("5",), ())


def test_jetstream_goes_by_the_events_time_in_both_protocols(read):
    parent = {"parent": {"uri": "at://did:plc:bob/app.bsky.feed.post/1"}}
    event = skeet(0, createdAt=iso(NOON - 600), tags=["bills"], reply=parent, langs=["it-IT"])
    events = [event, skeet(1, operation="delete"), account_event("did:plc:cy", "deleted")]
    first, second = read(*events), read(*(as_v2(it, 1) for it in events))
    assert (first.posts.equals(second.posts), first.erased) == (True, second.erased)
    assert first.posts["time"][0].timestamp() == NOON
    assert first.posts.select("text", "lang", "reply_to").row(0) == (
        "the rent is up #bills",
        "it",
        "did:plc:bob",
    )
    assert first.erased.authors == ("did:plc:cy",)


@pytest.mark.parametrize(
    ("created", "time"),
    [
        ("2024-03-01T20:59:00+09:00", NOON),
        ("2024-03-01T06:59:00-05:00", NOON),
        ("no date", NOON),
        ("2024-03-01T12:00:00+09:00", NOON - 9 * 3600),
        ("2024-02-28T12:00:00.000Z", None),
        ("2011-01-01T00:00:00", None),
    ],
)
def test_an_old_bluesky_post_is_not_todays(read, created, time):
    event = skeet(0, createdAt=created)
    uri, record = "at://did:plc:ann/app.bsky.feed.post/1", event["commit"]["record"]
    view = {"feed": [{"post": {"uri": uri, "record": record, "indexedAt": iso(NOON)}}]}
    batch = read(event, as_v2(event, 1), view)
    assert batch.posts["time"].dt.epoch("s").to_list() == ([time] * 3 if time else [])
    assert batch.account.not_a_post == (0 if time else 3)


def test_bluesky_links_come_from_their_facets(read):
    text = "è qui example.org/best-lo... and see this"

    def facet(shown, uri):
        start = text.encode().index(shown)
        link = {"$type": "app.bsky.richtext.facet#link", "uri": uri}
        return {"index": {"byteStart": start, "byteEnd": start + len(shown)}, "features": [link]}

    whole = "https://example.org/best-love-story"
    facets = [facet(b"example.org/best-lo...", whole), facet(b"see this", whole)]
    posts = read(skeet(1, text, facets=facets), skeet(2, text, facets=["#link"])).posts
    assert posts["text"].to_list() == [f"è qui {whole} and see this", text]


def test_of_several_languages_the_texts_own_is_taken(read):
    text = "o aluguel subiu de novo e ninguém explica o motivo"
    events = [skeet(1, text, langs=["en", "pt-BR"]), skeet(2, text, langs=["de", "en"])]
    assert read(*events).posts["lang"].to_list() == ["pt", "de"]


def test_screening_leaves_the_same_posts_and_times():
    events = [skeet(1, "rent @bob"), skeet(2, "trains"), skeet(3, operation="delete"), "{broken"]
    rows, decoder = (
        JsonLines(post_roles({})).parse(lines(*events).encode()),
        Decoder(Pseudonyms(b"k")),
    )
    whole = decoder.decode(rows)
    some = decoder.decode_matching(rows, lambda texts: texts.str.contains("rent").fill_null(False))
    assert (some.posts.rows(), some.erased) == (whole.posts.rows()[:1], whole.erased)
    assert (some.account.filtered, some.account.read) == (1, whole.account.read + 1)
    assert some.times.to_list() == whole.times.to_list()


def test_numbers_saved_as_text_or_floats(read):
    events = [skeet(1) | {"time_us": kind(skeet(1)["time_us"])} for kind in (int, str, float)]
    assert read(*events).posts.rows() == read(skeet(1)).posts.rows() * 3


def test_mastodon_html_mentions_and_boosts(read):
    bob = {"id": "2", "acct": "bob@far.example", "url": "https://far.example/@bob"}
    content = (
        '<span class="h-card"><a href="https://far.example/@bob">@<span>bob</span></a>'
        "</span> 1 &lt; 2"
        '</p><p><a href="https://a.example/b"><span class="invisible">https://</span><span>a.example/b'
        '</span></a><br /><a href="https://social.example/tags/rent">#<span>rent</span></a>'
    )
    reply = toot(1, content, mentions=[bob], in_reply_to_account_id="2", spoiler_text="money")
    boost = toot(2, "", reblog=toot(3, "shared", account=bob))
    posts = read([reply, boost, reply | {"id": "999999999999"}]).posts
    assert posts["text"][0] == "money\n@bob@far.example 1 < 2\nhttps://a.example/b\n#rent"
    assert posts.select("author", "reply_to").row(0) == ("ann@social.example", "bob@far.example")
    assert posts.select("text", "repost").row(1) == ("RT @bob@far.example: shared", True)
    assert posts["key"][0] == posts["key"][2]


def test_server_sent_events(read):
    batch = read(
        ":)", "event: update", f"data: {json.dumps(toot(1))}", "", "event: delete", "data: 12"
    )
    assert (batch.posts.height, batch.erased.posts, batch.account.rejected) == (1, ("12",), 0)


def test_a_personal_archive_script(read):
    tweet = tweet_v1(1, None, full_text="mine", entities={})
    del tweet["user"]
    script = f"window.YTD.tweets.part0 = {json.dumps([{'tweet': tweet}], indent=2)};"
    assert read(script).posts.select("id", "text").rows() == [(tweet["id_str"], "mine")]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (
            "id,referenced_tweets.retweeted.id,retweeted_username,created_at,text,author.username,"
            f"author.name,__twarc.version\n{FIRST_ID},5,bob,{iso(NOON)},one\\ntwo,ann,Ann B,2",
            ("ann", "one\ntwo", "bob", None),
        ),
        (
            "id,created_at,user_name,user_screen_name,text,retweet_id,retweet_screen_name,"
            f"in_reply_to_screen_name\n{FIRST_ID},Fri Mar 01 12:00:00 +0000 2024,"
            "Ann B,ann,hi,,,bob",
            ("ann", "hi", None, "bob"),
        ),
        (
            "id,created_at,date,time,username,tweet,user_rt_id,reply_to\n"
            f"{(int(NOON * 1000) - 1288834974657) << 22},"
            "2024-03-01 13:00:00 Hora estándar,2024-03-01,"
            "13:00:00,ann,hi,,\"[{'screen_name': 'bob', 'name': 'Bob'}]\"",
            ("ann", "hi", None, "bob"),
        ),
        (
            '"4","1467810369","Fri Mar 01 04:00:00 PST 2024","NO_QUERY","ann","hi"',
            ("ann", "hi", None, None),
        ),
    ],
    ids=["twarc-csv", "hydrator", "twint", "sentiment140"],
)
def test_the_tables_of_collection_tools(read, table, expected):
    posts = read(table).posts
    assert posts.select("author", "text", "repost_of", "reply_to").rows() == [expected]
    assert posts["time"][0].timestamp() == NOON


def test_columns_can_be_added_to_a_platforms_format(read):
    posts = read(
        RETWEETS["v1.1"] | {"tags": {"party": "Green"}}, columns={"region": "tags.party"}
    ).posts
    assert posts.select("text", "regions").row(0) == (f"RT @bob: {FULL}", ["Green"])


def test_half_an_emoji_and_nan_cost_nothing(read):
    line = json.dumps(tweet_v1(1, "cut \ud83d", place=float("nan")))
    assert read(line).posts["text"].to_list() == ["cut ?"]


PLAIN = {"id": "9", "created_at": iso(NOON), "text": "plain", "user": "cy", "author_id": "3"}
FLAT = [
    {"id": id, "time": int(NOON), "text": "flat", "a b": [1], **more}
    for id, more in [(FIRST_ID, {}), (None, {}), (1.5, {}), ("7", {"lang": "it"}), ("7", {'"': 1})]
]
OBJECTS = [
    *RETWEETS.values(),
    skeet(1),
    as_v2(skeet(2), 2),
    toot(1),
    PLAIN,
    *FLAT,
    {"limit": {}},
    {},
]


def decode(*objects):
    rows = JsonLines(post_roles({})).parse(lines(*map(json.dumps, objects)).encode())
    return rows, Decoder(Pseudonyms(None), "en").decode(rows)


@given(st.lists(st.sampled_from(OBJECTS), min_size=2, max_size=4))
def test_a_line_means_the_same_whatever_came_before(objects):
    assert decode(*objects)[1].posts.rows() == [
        row for it in objects for row in decode(it)[1].posts.rows()
    ]


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["id", "data", "text"]), inner)
    ),
    max_leaves=4,
)


@st.composite
def damaged(draw, value):
    if not (value and isinstance(value, dict | list)) or draw(st.integers(0, 9)) == 9:
        return draw(values)
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    changed = value.copy()
    changed[key] = draw(damaged(value[key]))
    return changed


@given(st.lists(st.sampled_from(OBJECTS).flatmap(damaged), min_size=5, max_size=10))
def test_any_damaged_object_is_accounted_for(objects):
    rows, batch = decode(*objects)
    assert set(rows.table["line"]) == set(range(1, len(objects) + 1))
    assert batch.posts.height + batch.account.read == len(rows)
