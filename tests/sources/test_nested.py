import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from payloads import lines, tweet_v1, tweet_v2
from samples import FIRST_ID

import moodwatch
from moodwatch import MoodwatchError
from moodwatch.sources import blocks, documents

WHEN = "2024-03-01T10:00:00Z"
POSTS = [{"date": WHEN, "from": name, "text": f"words of {name}"} for name in ("ann", "bob", "cy")]
EXPECTED = [(post["from"], post["text"]) for post in POSTS]


def comment(post):
    snippet = {"textOriginal": post["text"], "authorDisplayName": post["from"], "publishedAt": WHEN}
    return {"id": f"comment-of-{post['from']}", "snippet": snippet}


THREAD = {"snippet": {"topLevelComment": comment(POSTS[0])}}
DOCUMENTS = {
    "chats": {
        "me": {"name": "Ann"},
        "chats": {"list": [{"messages": POSTS[:1]}, {"messages": []}, {"messages": POSTS[1:]}]},
    },
    "video": {"title": "A film of buses", "timestamp": 1709287200, "comments": POSTS},
    "threads": {"items": [THREAD | {"replies": {"comments": [*map(comment, POSTS[1:])]}}]},
    "tree": POSTS[0] | {"replies": {"children": [{"data": POSTS[1] | {"replies": [POSTS[2]]}}]}},
    "quotes": {"found": [post | {"quoted": POSTS[0]} for post in POSTS], "includes": POSTS},
    "wrapped": [
        {"data": post | {"id": str(FIRST_ID), "sent": WHEN, "date": None}} for post in POSTS
    ],
    "by id": {str(number): post for number, post in enumerate(POSTS)},
    "pandas": pd.DataFrame(POSTS).to_json(),
    "lists": pd.DataFrame(POSTS).to_dict("list"),
    "unbroken": "".join(map(json.dumps, POSTS)),
    "apart": [
        {"user": {"name": post["from"]}, "content": {"text": post["text"], "sent": WHEN}}
        for post in POSTS
    ],
    "styled": {
        "messages": [
            post | {"text": ["words ", {"type": "bold", "text": "of"}, f" {post['from']}"]}
            for post in POSTS
        ]
    },
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_posts_are_found_at_any_depth(read_text, name):
    batch = read_text(DOCUMENTS[name])
    assert (batch.posts.select("author", "text").rows(), batch.account.rejected) == (EXPECTED, 0)
    assert set(batch.posts["time"].dt.to_string("%FT%TZ")) == {WHEN}


@pytest.mark.parametrize("prefix", ["", "list.", "page.list."])
def test_a_named_path_reaches_into_lists(read_text, prefix):
    items = [{"a": {"said": post["text"], "on": WHEN}, "who": post["from"]} for post in POSTS]
    columns = {"text": f"{prefix}a.said", "time": f"{prefix}a.on", "author": f"{prefix}who"}
    posts = read_text({"page": {"list": items}}, columns=columns).posts
    assert posts.select("author", "text").rows() == EXPECTED


@pytest.mark.parametrize("as_lines", [False, True])
def test_messages_with_no_text_are_not_posts(read_text, as_lines):
    messages = [{"date": WHEN, "from": "ann", "photo": "a.jpg"}] * 5 + POSTS
    account = read_text(lines(*messages) if as_lines else {"messages": messages}).account
    assert (account.not_a_post, account.rejected) == (5, 0)


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(documents, "MAX_LINE_BYTES", 200)
    monkeypatch.setattr(documents, "_INNER_BYTES", 150)


@given(
    st.lists(st.text('ab "\\{}[],', min_size=1, max_size=9), min_size=4, max_size=12),
    st.integers(20, 400),
)
def test_a_document_too_large_to_hold_is_read_alike(
    read_text, monkeypatch, small_limits, texts, size
):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", size)
    posts = [{"date": WHEN, "text": f"a{text}b"} for text in texts]
    chats = [{"name": "}{", "messages": posts}, {"messages": posts[:1]}]
    batch = read_text([{"about": {"a": 1}, "chats": {"list": chats}}, posts[0]])
    assert batch.posts["text"].to_list() == [post["text"] for post in [*posts, posts[0], posts[0]]]
    assert batch.account.rejected == 0


def test_a_large_document_that_is_cut_or_has_a_vast_post_loses_nothing_unseen(
    read_text, small_limits
):
    document = json.dumps(
        {"messages": [*POSTS, {"date": WHEN, "text": "x" * 500}, *POSTS]}, indent=1
    )
    batch = read_text(document[:-20])
    assert (batch.posts.height, batch.rejected["reason"][0]) == (5, blocks.TOO_LONG)
    assert batch.account.rejected > 1


def test_a_document_with_no_posts_is_refused(read_text):
    with pytest.raises(MoodwatchError, match="text=bio"):
        read_text({"people": [{"bio": "a person who posts", "date": WHEN}] * 3})


def test_objects_with_unknown_keys_are_rejected_and_empty_pages_are_not(read_text):
    batch = read_text(lines(POSTS[0], {"said": "some more words", "tags": []}, {"data": []}))
    assert ("text=said" in batch.rejected["reason"].item(), batch.account.not_a_post) == (True, 1)


def test_a_web_clients_long_post(read_text):
    note = {"note_tweet_results": {"result": {"text": "the whole of it"}}}
    tweet = {"rest_id": "1", "id": "1", "legacy": tweet_v1(1, "the wh"), "note_tweet": note}
    assert read_text({"data": tweet}).posts["text"].to_list() == ["the whole of it"]


def test_a_folder_of_pages_with_their_context_apart(config, tmp_path):
    (folder := tmp_path / "pages").mkdir()
    shared = [{"type": "retweeted", "id": str(FIRST_ID)}]
    context = {"users": [], "tweets": [tweet_v2(0, "they raised the rent")]}
    (folder / "data_1.json").write_text(
        json.dumps([tweet_v2(1, "RT @bob: they…", referenced_tweets=shared)])
    )
    (folder / "users_1.json").write_text(json.dumps(context))
    (folder / "query").write_text("rent\n2024-03-01T00:00:00Z\n")
    report = moodwatch.run(folder, config.replace(topics={"rent": "rent"}))
    assert (report.account.kept, report.table["posts"].to_list()) == (1, [1])
