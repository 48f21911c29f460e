"""Tables and documents in the shapes that other tools give them."""

import json

import pandas as pd
import pytest

from moodwatch import MoodwatchError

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
