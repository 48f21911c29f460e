import csv
import io
import json
import logging
import tempfile

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import FIRST_ID, read_batch

import moodwatch
from moodwatch import Config, MoodwatchError
from moodwatch.interface.inputs import open_inputs
from moodwatch.sources import blocks
from moodwatch.sources.posts import PostFile, Reading
from moodwatch.text.pseudonyms import Pseudonyms

WHEN = "2024-03-01T10:00:00Z"
TEXTS = ["the buses ran on time", "the ferry was late again", "a new bridge opens soon"]


def table(**columns):
    """A CSV of three posts, with other or further columns. None leaves one out."""
    columns = {"time": [WHEN] * 3, "text": TEXTS} | columns
    columns = {name: cells for name, cells in columns.items() if cells is not None}
    file = io.StringIO()
    csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return file.getvalue()


@pytest.mark.parametrize(
    ("columns", "reposts", "counts"),
    [
        ({"retweet": [12, 3, 0]}, [False] * 3, [12, 3, 0]),
        ({"retweet": ["True", "False", "False"]}, [True, False, False], [None] * 3),
        ({"retweet": [1, 0, 0], "like": [9, 0, 2]}, [False] * 3, [1, 0, 0]),
        (
            {"retweet": [1, 0, 0], "retweets": ["1,200", "3.5K", ""]},
            [True, False, False],
            [1200, 3500, None],
        ),
        ({"Engagement Type": ["RETWEET", "REPLY", ""]}, [True, False, False], [None] * 3),
        ({"retweet_id": ["NA", FIRST_ID, "NaN"]}, [False, True, False], [None] * 3),
    ],
)
def test_a_count_of_reposts_is_not_the_mark_of_one(read_text, columns, reposts, counts):
    posts = read_text(table(**columns)).posts
    assert (posts["repost"].to_list(), posts["repost_count"].to_list()) == (reposts, counts)


@pytest.mark.parametrize(
    "columns",
    [
        {"comment_id": [FIRST_ID + 1, FIRST_ID + 2, FIRST_ID + 3]},
        {"id": [FIRST_ID + 1, FIRST_ID + 2, FIRST_ID + 3]},
        {"author": ["ann", "bob", "ann"]},
        {"time": ["2024-03-01", "2024-03-02", "2024-03-03"]},
    ],
)
def test_comments_that_share_their_parents_id_are_apart(read_text, columns):
    assert read_text(table(post_id=[FIRST_ID] * 3, **columns)).posts["key"].n_unique() == 3


def test_an_edit_is_still_one_post(read_text):
    posts = read_text(table(id=[FIRST_ID, FIRST_ID, FIRST_ID + 1], author="aab")).posts
    assert posts["key"].to_list() == [FIRST_ID, FIRST_ID, FIRST_ID + 1]


@pytest.mark.parametrize(
    "name", ["Influencer", "user_handle", "meta.author.short_name", "authorDisplayName", "From"]
)
def test_an_author_is_found_by_the_words_of_its_name(read_text, name):
    decoys = {"author_followers": [5, 6, 7], "reply_to_user": list("xyz"), "user_verified": "010"}
    assert read_text(table(**decoys, **{name: list("abc")})).posts["author"].to_list() == [*"abc"]


@pytest.mark.parametrize(
    "columns",
    [
        {"when": ["1 March 2024 10:00"] * 3, "user_joined": ["2011-01-01"] * 3},
        {"time": [12, 7, 30], "date": [WHEN] * 3},
        {"date": ["2024-03-01T19:00:00"] * 3, "date_unixtime": [1709287200] * 3},
        {
            "date": ["2024-03-01 10:00"] * 3,
            "timestamp_ms": [1729287200000] * 3,
            "created_at": ["2024-03-01 10:00"] * 3,
        },
        {"Post Date": ["2024-03-01 00:00:00"] * 3, "Post Time": ["10.00"] * 3},
    ],
)
def test_the_time_is_found_by_its_values(read_text, columns):
    times = read_text(table(**{"time": None} | columns)).posts["time"]
    assert times.dt.to_string("%FT%TZ").to_list() == [WHEN] * 3


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"time": ["a week ago"] * 3, "seen": [WHEN] * 3}, "'time' holds 'a week ago'.*time=seen"),
        ({"time": ["2024-03-01 10:00 XYZ"] * 3}, "'time' holds '2024-03-01 10:00 XYZ'"),
        ({"time": None, "begun": [WHEN] * 3, "ended": [WHEN] * 3}, "'begun', 'ended'"),
        (
            {"text": None, **{f"c{n}": "123" for n in range(40)}, "my words": TEXTS},
            "'text=my words'",
        ),
    ],
)
@pytest.mark.parametrize("as_json", [False, True])
def test_an_error_names_the_likely_columns(read_text, columns, message, as_json):
    content = table(**columns)
    with pytest.raises(MoodwatchError, match=message):
        read_text({"rows": list(csv.DictReader(io.StringIO(content)))} if as_json else content)


def test_an_author_is_taken_out_of_a_printed_object(read_text):
    users = [str({"id": 1, "username": "ann", "followers": count}) for count in range(3)]
    assert read_text(table(user=users)).posts["author"].to_list() == ["ann"] * 3


def test_the_choice_and_its_doubts_are_told_once_a_run(cli, tmp_path, caplog):
    for number in range(3):
        content = table(body=[f"{text} {number}" for text in TEXTS], retweet=[0, 1, 0])
        (tmp_path / f"{number}.csv").write_text(content)
    cli("run", *tmp_path.glob("*.csv"), "--lang", "en")
    told = caplog.text
    assert told.count("Columns: text=text, time=time, repost=retweet") == 1
    assert all(f"--columns {flag}" in told for flag in ["text=body", "reposts=retweet", "author="])


@pytest.mark.parametrize(
    ("columns", "regions"),
    [
        (
            {"State": ["", "Ohio", ""], "Country": ["Peru", "USA", "Unknown"]},
            [["Peru"], ["Ohio", "USA"], []],
        ),
        ({"country": ["NA", "Peru", "NA"]}, [[], ["Peru"], []]),
        ({"country_code": ["NA", "ZA", ""]}, [["Namibia"], ["South Africa"], []]),
        ({"country_code": ["NA", "ZA", "NA"], "likes": [1, "NA", 2]}, [[], ["South Africa"], []]),
        ({"region": ["NA", "EMEA", "NA"]}, [["NA"], ["EMEA"], ["NA"]]),
        ({"lat": ["38.72° N"] * 3, "lon": ["9.14° W", "(9.14)", "9.14-"]}, [["Portugal"]] * 3),
        ({"city": ["Köln", "Ko\u0308ln", "KÃ¶ln"]}, [["Köln"]] * 3),
        ({"lat": [38.72] * 3, "lon": ["−9.14", "–9,14", "-9.14"]}, [["Portugal"]] * 3),
    ],
)
def test_regions(read_text, columns, regions):
    assert read_text(table(**columns)).posts["regions"].to_list() == regions


def test_r_quotes_the_na_that_is_a_value(read_text):
    rows = [f'{WHEN},"NA","NA",NA', f'{WHEN},"fine",NA,NA', f'{WHEN},NA,"ZA",NA']
    batch = read_text("\r\n".join(['"time","text","country_code","retweet_screen_name"', *rows]))
    found = batch.posts.select("text", "regions", "repost").rows()
    assert (found, batch.account.not_a_post) == (
        [("NA", ["Namibia"], False), ("fine", [], False)],
        1,
    )


def test_placeholders_and_photos_are_not_posts(config, tmp_path):
    (path := tmp_path / "posts.csv").write_text(table(text=["[deleted]", "", "NA"]))
    account = moodwatch.run(path, config).account
    assert (account.kept, account.not_a_post, account.rejected) == (1, 2, 0)


@pytest.mark.parametrize(
    ("columns", "named", "first"),
    [
        ({"title": ["Good news", "Bad news", "Some news"]}, {}, f"Good news\n{TEXTS[0]}"),
        ({"title": [text[:12] + "..." for text in TEXTS]}, {}, TEXTS[0]),
        ({"title": ["One video"] * 3}, {}, TEXTS[0]),
        ({"top": ["Hurray"] * 3}, {"text": "top+text"}, f"Hurray\n{TEXTS[0]}"),
        ({"text": None, "title": TEXTS, "selftext": ["[removed]", "", "x"]}, {}, TEXTS[0]),
        (
            {"text": ["RT @bob: the buses r…"] * 3, "retweet_text": TEXTS},
            {},
            f"RT @bob: {TEXTS[0]}",
        ),
        (
            {"text": ["the bus… https://t.co/x"] * 3, "extended_tweet.full_text": TEXTS},
            {},
            TEXTS[0],
        ),
        ({"sourcetweet_text": ["what it quotes, at much greater length"] * 3}, {}, TEXTS[0]),
        ({"text": None, "post_text": ["the parent post"] * 3, "comment_text": TEXTS}, {}, TEXTS[0]),
    ],
)
def test_a_text_is_whole(read_text, columns, named, first):
    assert read_text(table(**columns), columns=named).posts["text"][0] == first


def test_posts_saved_as_context_are_not_counted(read_text):
    assert read_text(table(match_query=[1, 0, 1])).posts["text"].to_list() == TEXTS[::2]


@pytest.mark.parametrize(
    "saved",
    [
        repr("così è 😍".encode()),
        json.dumps("così è 😍"),
        json.dumps("così è 😍")[1:-1],
        repr("così è 😍".encode())[2:-1],
        "cos<U+00EC> <U+00E8> <U+0001F60D>",
        "così è <ed><U+00A0><U+00BD><ed><U+00B8><U+008D>",
        "così è <f0><9f><98><8d>",
        "così è <U+663C><U+3E30><U+393C><U+3E66><U+393C><U+3E38><U+383C><U+3E64>",
        '<p><a href="https://example.org">cos&igrave;</a> <b>&#232;</b> &#x1F60D;</p>',
        "così è 😍".encode().decode("latin-1"),
        "così è 😍".encode().decode("mac-roman"),
    ],
)
def test_escaped_text_is_read_as_it_was_written(read_text, saved):
    assert read_text(table(text=[saved, *TEXTS[1:]])).posts["text"][0] == "così è 😍"


@pytest.mark.parametrize(
    "text",
    [
        "a <b and c> d <3",
        r"C:\new\users",
        '"so" he said "no"',
        "b'day, Jo's'",
        "R&D; não é… «ça»",
        "x &amp; y",
        "what a great idea </s>",
        "if a<b>c then",
        r'"yay \o/"',
        r'"C:\new\table"',
        "use <br> or <a b=3> to mark it up",
        "<ab><cd> &notice; example.org/?a=1&copy=2",
        "«IRMÃ» é bom",
    ],
)
def test_ordinary_text_is_left_alone(read_text, text):
    assert read_text(table(text=[text, *TEXTS[1:]])).posts["text"][0] == text


def test_text_past_mending_gets_a_message(read_text, caplog):
    read_text(table(text=["it isn\ufffdt fair", *TEXTS[1:]]))
    assert "export them again as UTF-8" in caplog.text


@pytest.mark.parametrize("form", ["csv", "json", "parquet"])
def test_own_columns_and_rows_are_kept(tmp_path, form):
    frame = pl.DataFrame({"time": [WHEN, "never", WHEN], "text": TEXTS, "Party": ["D", "R", ""]})
    path = tmp_path / "posts"
    {"csv": frame.write_csv, "json": frame.write_ndjson, "parquet": frame.write_parquet}[form](path)
    with open_inputs(path) as (file,):
        source = PostFile(file, Reading("en", carry=("party",)), Pseudonyms(None))
        posts = source.decoder.decode(next(source.rows())).posts
    expected = [(str(path), 1, '{"party":"D"}'), (str(path), 3, '{"party":null}')]
    assert posts.select("file", "row", "carried").rows() == expected


def test_a_row_is_its_place_in_the_frame(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 60)
    frame = pd.DataFrame({"time": [WHEN, None, WHEN, WHEN], "text": ["a\nb", None, "c", "d"]})
    with open_inputs(frame) as (file,):
        source = PostFile(file, Reading("en"), Pseudonyms(None))
        posts = pl.concat(source.decoder.decode(rows).posts for rows in source.rows())
    assert (
        frame["text"].iloc[posts["row"] - 1].tolist()
        == posts["text"].to_list()
        == ["a\nb", "c", "d"]
    )


def test_a_misspelt_column_is_not_passed_over(read_text, caplog):
    with pytest.raises(MoodwatchError, match=r"no column 'prty' \(found 'party'"):
        read_text(table(party="DRD"), carry=("prty",))
    read_text([{"time": WHEN, "text": "hello", "party": "D"}], carry=("prty",))
    assert ("moodwatch.sources.files", logging.WARNING) in [
        told[:2] for told in caplog.record_tuples
    ]


NAMES = {
    "text": ["text", "Full Text", "comment_body", "Message", "tweetText", "caption"],
    "time": ["created_at", "Date", "publishedAt", "timestamp_utc", "moment", "Posted On"],
    "author": ["author", "User Name", "screen_name", "sender", "account_handle"],
    "id": ["id", "comment_id", "tweet_id", "cid", "URL"],
    "repost": ["is_retweet", "isRepost"],
    "region": ["region", "State", "Country"],
}
POSTS = [
    {
        "text": f"{TEXTS[number % 3]}, day {number % 7}",
        "time": f"2024-03-0{1 + number % 4}T1{number % 10}:00:00Z",
        "author": f"user{number % 5}" if number % 6 else None,
        "id": str(FIRST_ID + number),
        "repost": "TRUE" if number % 4 == 1 else None,
        "region": ["North", None, "South"][number % 3],
    }
    for number in [*range(12), 3]
]
EXTRAS = {
    **{name: lambda number: number * 7 % 23 for name in ["retweet", "like", "comments", "tweets"]},
    **{name: lambda number: FIRST_ID - number % 2 for name in ["post_id", "conversation_id"]},
    "Unnamed: 0": lambda number: number,
    "user_created_at": lambda _: "2011-05-05T00:00:00Z",
    "user_description": lambda _: "a person who posts",
    **dict.fromkeys(["city", "retweet_id", "in_reply_to_user_id", "content"], lambda _: None),
}


def index_of(path):
    config = Config(data=tempfile.mkdtemp(dir=path.parent), lang="en", min_posts=1)
    moodwatch.run(path, config)
    return moodwatch.export_index(config).to_csv()


@pytest.fixture(scope="module")
def clean_index(tmp_path_factory):
    pd.DataFrame(POSTS).to_csv(path := tmp_path_factory.mktemp("clean") / "posts", index=False)
    index = index_of(path)
    assert "North" in index
    return index


@settings(max_examples=15)
@given(
    st.fixed_dictionaries({role: st.sampled_from(names) for role, names in NAMES.items()}),
    st.sets(st.sampled_from(sorted(EXTRAS))),
    st.sampled_from(["", "NA", "NaN", "NULL", "None", "#N/A"]),
    st.booleans(),
    st.randoms(use_true_random=False),
)
def test_the_same_posts_however_the_table_is_laid_out(
    tmp_path, clean_index, names, extras, blank, as_json, random
):
    columns = {name: [post[role] for post in POSTS] for role, name in names.items()}
    columns |= {name: list(map(EXTRAS[name], range(len(POSTS)))) for name in sorted(extras)}
    order = random.sample(list(columns), len(columns))
    rows = [
        {name: blank if cell is None else cell for name, cell in zip(order, row, strict=True)}
        for row in zip(*map(columns.get, order), strict=True)
    ]
    path = tmp_path / "posts"
    path.write_text(json.dumps(rows) if as_json else pd.DataFrame(rows).to_csv(index=False))
    posts = read_batch(path, lang="en").posts.unique("key", maintain_order=True)
    assert index_of(path) == clean_index
    found = posts.select(
        "text",
        pl.col("time").dt.to_string("%FT%TZ"),
        "author",
        "repost",
        pl.col("regions").list.first(),
    )
    assert found.rows() == [
        (post["text"], post["time"], post["author"], bool(post["repost"]), post["region"])
        for post in POSTS[:-1]
    ]
