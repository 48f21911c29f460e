"""Tables and documents in the shapes that other tools give them."""

import json

import pandas as pd
import pytest

from moodwatch import MoodwatchError
from moodwatch.sources.lexicons import read_lexicon

WHEN = "2024-03-13T10:05:00Z"
TEXTS = [f"the number {number} bus ran on time today" for number in range(6)]
AUTHORS = list("abcade")


def table(columns):
    return pd.DataFrame(columns).to_csv(index=False)


def found(batch):
    assert batch.posts["time"].dt.to_string("%FT%TZ").to_list() == [WHEN] * 6
    return batch.posts["text"].to_list()


@pytest.mark.parametrize(
    "header",
    [
        "Fecha,Hora,Usuario,Texto del tuit,País",
        "Datum,Uhrzeit,Benutzername,Beitrag,Land",
        "Date de publication,Heure,Nom d’utilisateur,Contenu,Région",
        "Дата,Время,Автор,Текст,Страна",
        "tarih,saat,uid,metin,region_code",
        "Date,Hrs,profileName,How do you feel today?,Country",
    ],
)
def test_headers_in_other_words(read_text, header):
    cells = ["13.03.2024", "10:05", AUTHORS, TEXTS, "Peru"]
    batch = read_text(table(dict(zip(header.split(","), cells, strict=True))))
    assert found(batch) == TEXTS
    assert batch.posts.select("author", "regions").rows() == [(own, ["Peru"]) for own in AUTHORS]


def test_a_text_of_any_name_beats_a_title_that_repeats(read_text, caplog):
    assert found(read_text(table({"date": WHEN, "title": "A video", "about": TEXTS}))) == TEXTS
    assert "from 'about', by its values alone" in caplog.text


@pytest.mark.parametrize("other", [{"friends_count": 3}, {"more": TEXTS[::-1]}])
def test_a_text_is_not_guessed_among_several_or_from_accounts(read_text, other):
    with pytest.raises(MoodwatchError, match="--columns text=description"):
        read_text(table({"created_at": WHEN, "description": TEXTS} | other))


@pytest.mark.parametrize(
    "content",
    [
        "".join(f"{WHEN},ann,{text}\n" for text in TEXTS),
        '"date"\t"text"\n' + "".join(f'"{n}"\t{WHEN}\t"{text}"\n' for n, text in enumerate(TEXTS)),
        table({"date": WHEN, "title": [f"Ann (@ann): {text}" for text in TEXTS], "text": TEXTS}),
        table({"at": WHEN, "version": "10.11.12", "text": TEXTS}),
        *(
            pd.DataFrame({"date": WHEN, "text": TEXTS}).to_json(orient=orient)
            for orient in ["split", "index", "columns", "table"]
        ),
        [{"time": WHEN, "data": [{"post": text}, {"x": 1}], "title": "A post"} for text in TEXTS],
        [{"date": WHEN, "content": {"rendered": text}} for text in TEXTS],
        {"videos": [{"create_time": WHEN, "video_description": text} for text in TEXTS]},
    ],
    ids=lambda content: json.dumps(content)[:40],
)
def test_layouts(read_text, content):
    assert found(read_text(content)) == TEXTS


@pytest.mark.parametrize(
    "written",
    [
        "13mar2024 10:05:00",
        "13MAR24:10:05:00",
        "2024年3月13日 10:05",
        "2024. 3. 13. 10:05",
        "13/03/2024 à 10h05",
        "mercoledì 13 marzo 2024 alle 10:05",
        "Mittwoch, 13. März 2024 um 10:05 Uhr",
        "2024-03-13T11:05:00+01:00[Europe/Rome]",
    ],
)
def test_times_in_other_words(read_text, written):
    assert found(read_text(table({"date": written, "text": TEXTS}))) == TEXTS


@pytest.mark.parametrize(
    "column",
    [
        {"MessageType": ["Twitter Retweet", *["Twitter Update"] * 5]},
        {"Relationship": ["Retweet", *["MentionsInRetweet"] * 5]},
        {"retweet_id": ["17", *"....."]},
    ],
)
def test_marks_of_a_repost(read_text, column):
    posts = read_text(table({"date": WHEN, "text": TEXTS} | column)).posts
    assert posts["repost"].to_list() == [True, *[False] * 5]


def test_sentiment140_below_a_header_that_someone_added(read_text):
    rows = [f"4,{n},Wed Mar 13 10:05:00 UTC 2024,q,ann,{text}" for n, text in enumerate(TEXTS)]
    batch = read_text("\n".join(["a,b,c,d,e,text", *rows]))
    assert (found(batch), set(batch.posts["author"])) == (TEXTS, {"ann"})


def test_people_who_share_a_name_are_told_apart(read_text):
    rows = {"date": WHEN, "text": TEXTS, "reviewer_name": "Ann", "reviewer_id": AUTHORS}
    assert read_text(table(rows)).posts["author"].to_list() == AUTHORS
    rows = [{"date": WHEN, "text": "hi", "author": {"games": 2, "steamid": own}} for own in AUTHORS]
    assert read_text(rows).posts["author"].to_list() == AUTHORS


EARLIER = [f"201{ord(author) % 9}-01-02 03:04:05" for author in AUTHORS]
HOURLY = [f"2024-03-13T1{number}:05:00Z" for number in range(6)]


def times_of(batch):
    return batch.posts["time"].dt.to_string("%FT%TZ").to_list()


@pytest.mark.parametrize(
    "columns",
    [
        {
            "post_created": EARLIER[0],
            "post_author": "zed",
            "Comment Date": HOURLY,
            "Commenter": AUTHORS,
        },
        {"Published At": EARLIER[0], "comment_published_at": HOURLY, "author": AUTHORS},
        {"created_at": EARLIER, "date": HOURLY, "screen_name": AUTHORS},
        {"timestamp": "2024-05-05 10:00:00", "date": HOURLY, "user": AUTHORS},
        {"updated_at": HOURLY, "author": AUTHORS},
        {"date": HOURLY, "User Name": ["x", "", "y", "x", "", "z"], "Page Name": AUTHORS},
    ],
)
def test_the_time_and_author_are_the_comments_own(read_text, caplog, columns):
    batch = read_text(table({"comment": TEXTS} | columns))
    assert (times_of(batch), batch.posts["author"].to_list()) == (HOURLY, AUTHORS)
    assert "WARNING" not in caplog.text


def test_two_times_that_nothing_tells_apart_get_a_warning(read_text, caplog):
    read_text(table({"text": TEXTS, "created_at": EARLIER, "date": HOURLY}))
    assert "For 'date', use --columns time=date" in caplog.text


def test_an_id_that_follows_the_author_is_no_posts(read_text):
    ids = [f"900000000{ord(author)}" for author in AUTHORS]
    batch = read_text(table({"id": ids, "user": AUTHORS, "date": HOURLY, "text": TEXTS}))
    assert batch.posts["key"].n_unique() == 6


def test_titles_are_kept_among_comments_that_have_none(read_text):
    columns = {"title": [*["Comment"] * 4, *TEXTS[4:]], "body": [*TEXTS[:4], "", ""], "date": WHEN}
    assert found(read_text(table(columns))) == TEXTS


@pytest.mark.parametrize("quote", ['"', '\\"'])
def test_quotes_that_a_tool_did_not_double(read_text, quote):
    row = f'{WHEN},"they said {quote}no{quote} to it, {quote}twice{quote}","Leeds, UK",ann\n'
    posts = read_text(f'date,text,region,user\n{row}{WHEN},"Hi" he said,"Bath, UK",bob\n').posts
    assert posts.select("text", "regions", "author").rows() == [
        ('they said "no" to it, "twice"', ["Leeds, UK"], "ann"),
        ('"Hi" he said', ["Bath, UK"], "bob"),
    ]


@pytest.mark.parametrize("save", [repr, lambda post: json.dumps(json.dumps(post))])
def test_lines_that_python_printed_or_encoded_twice(read_text, save):
    lines = [save({"date": WHEN, "text": text, "geo": None}) for text in TEXTS]
    assert found(read_text("\n".join(lines))) == TEXTS


def test_what_a_comment_is_on_is_not_counted(read_text):
    comments = [{"published": WHEN, "body": text} for text in TEXTS]
    post = {"published": WHEN, "body": "the post above them"}
    assert found(read_text([{"comment": own, "post": post} for own in comments])) == TEXTS
    video = {"published": WHEN, "title": "a ride on the bus"}
    assert found(read_text({"video": video, "comments": comments})) == TEXTS


TWEET_ID = (1_710_324_320_000 - 1_288_834_974_657) << 22  # Twenty seconds after WHEN.


@pytest.mark.parametrize(
    ("columns", "options", "time"),
    [
        ({"id": TWEET_ID, "date": "2024-03-13 10:05"}, {}, WHEN),
        ({"id": f"x{TWEET_ID}", "date": "3/13/2024 15:35"}, {}, WHEN),
        ({"created_utc": "2024-03-13 10:05:00"}, {"input_timezone": "Asia/Tokyo"}, WHEN),
        ({"id": TWEET_ID, "date": "2024-03-13 10:07"}, {}, "2024-03-13T10:07:00Z"),
        (
            {"id": TWEET_ID, "date": "2024-03-13 10:05"},
            {"input_timezone": "CET"},
            "2024-03-13T09:05:00Z",
        ),
    ],
)
def test_a_zone_is_taken_from_the_columns_name_or_a_tweets_id(read_text, columns, options, time):
    assert times_of(read_text(table({"text": TEXTS[:1]} | columns), **options)) == [time]


def test_counts_with_a_no_break_space(read_text):
    batch = read_text(table({"date": WHEN, "text": TEXTS, "likes": "1\u00a0554"}))
    assert batch.posts["like_count"].to_list() == [1554] * 6


def test_a_word_list_in_a_legacy_encoding_is_refused(tmp_path):
    (path := tmp_path / "words.tsv").write_text("bello\t1\ncaffè\t1\n", "cp1252")
    with pytest.raises(MoodwatchError, match="line 2 is not UTF-8"):
        read_lexicon(path)
