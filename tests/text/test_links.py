"""Names in links of any shape are hidden, and an article's link still opens it."""

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import moodwatch as mw
from moodwatch.text.pseudonyms import Pseudonyms

PSEUDONYMS = Pseudonyms(b"key")


@pytest.mark.parametrize(
    "text",
    [
        "thanks \uff20Secret",
        "\ufe6bsecret",
        "\uff20\uff53\uff45\uff43\uff52\uff45\uff54",
        "https://twitter.com/#!/secret",
        "twitter.com/#!/secret/status/12",
        "https://twitter.com/intent/user?screen_name=secret",
        "https://www.instagram.com/stories/secret/3141592653/",
        "https://www.facebook.com/people/Jo-Ann-Van-Secret/100012/",
        "https://facebook.com/profile.php?id=secret",
        "t.me/s/secret",
        "(see fxtwitter.com/secret/status/1712345678901234567).",
        "https://mirror.example/secret/a-long-headline-of-many-words",
        "https://mirror.example/en/secret?lang=en#secret",
        "https://mirror.example/news/author/secret",
        "https://mirror.example/watch?v=1&by=secret",
        "https://mirror.example?secret",
        "https://www.linkedin.com/posts/secret_on-the-rent-of-today-activity-71",
        "https://secret.blogs.example/2024/03/01/the-rent",
        "www.secret.blogs.co.uk",
        "https://secret:secret@files.example/",
        "https://t.co/Ab1 https://mirror.example/%40secret",
    ],
)
def test_a_name_is_hidden_wherever_it_stands(text):
    hidden = PSEUDONYMS.in_text(text)
    assert "secret" not in hidden.lower()
    assert "\uff53" not in hidden
    assert PSEUDONYMS.in_text(hidden) == hidden


@pytest.mark.parametrize(
    "text",
    [
        "https://www.bbc.co.uk/news/uk-51234567",
        "https://www.theguardian.com/society/2020/mar/23/rents-rise-again",
        "https://www.nytimes.com/2020/03/23/nyregion/rents.html",
        "https://paper.example/rents-rise-again-in-march/",
        "https://roma.repubblica.it/cronaca/2022/09/25/news/affitti-367/",
        "https://www.youtube.com/watch?v=aB3dE5fG7hI",
        "https://t.co/AbC123 and bit.ly/3xYz",
        "https://example.org",
        "https://www.paper.example/amp/articles/rents-1",
        "https://paper.example/city-pages/news/rents-rise-again-in-march",
        "https://t.co/AbC123\u3067\u3059",
        "and/or 3.5/10, 24/7",
    ],
)
def test_articles_and_plain_words_stay(text):
    assert PSEUDONYMS.in_text(text) == text


def test_a_full_width_mention_is_the_same_mention():
    assert PSEUDONYMS.in_text("hi \uff20Ann!") == PSEUDONYMS.in_text("hi @ann!")


_PIECES = ["https://", "www.", "a.example", "/", "/", "news", "Ab", "?", "=", "&", "#", " ", "."]


@given(st.lists(st.lists(st.sampled_from(_PIECES), max_size=12).map("".join), unique=True))
def test_ids_stay_distinct_and_hiding_twice_changes_nothing(ids):
    hidden = PSEUDONYMS.in_texts(pl.Series(ids, dtype=pl.String))
    assert hidden.n_unique() == len(ids)
    assert PSEUDONYMS.in_texts(hidden).equals(hidden)


def test_the_link_rules_have_no_part_in_a_posts_key(config, monkeypatch):
    post = {"time": ["2024-03-01T10:00:00Z"], "text": ["see mirror.example/secret"]}
    mw.run(pd.DataFrame(post), config)
    assert "secret" not in mw.export_posts(config).text[0]
    monkeypatch.setattr(Pseudonyms, "hide_possible_names", lambda self, texts: texts)
    assert mw.run(pd.DataFrame(post | {"other": [1]}), config).account.repeated == 1
