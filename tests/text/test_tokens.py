import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodwatch.text.copies import text_keys
from moodwatch.text.lexicon import Lexicon
from moodwatch.text.pseudonyms import Pseudonyms
from moodwatch.text.scanner import HANDLE_PATTERN
from moodwatch.text.tokens import tokenise


def cut(*texts):
    return tokenise(pl.Series(texts, dtype=pl.String))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("this isn’t good", "this isn't good"),
        ("l’inflazione covid-19", "l inflazione covid 19"),
        ("no buses :( :-))) <3 at 10:30", "no buses :( :-))) <3 at 10 : 30"),
        ("#Tag @a.bsky.social. @b.Thanks", "#Tag @a.bsky.social . @b . Thanks"),
        ("see https://t.co/x?y=1 &amp; go!!!", "see https://t.co/x?y=1 & go !!!"),
        ("物価が高い", "物 価 が 高 い"),
        ("👍🏽❤️🇮🇹🇬🇧", "👍 ❤ 🇮🇹 🇬🇧"),
        ("cafe\u0301 𝗯𝗼𝗹𝗱", "café bold"),
    ],
)
def test_tokens(text, words):
    assert cut(text).to_lists() == [words.split()]


@given(st.lists(st.text(max_size=40) | st.none(), max_size=8))
def test_a_text_is_cut_the_same_in_any_batch(texts):
    assert cut(*texts).to_lists() == [cut(text).to_lists()[0] for text in texts]


def test_a_batch_with_very_many_distinct_words():
    words = [f"w{number}" for number in range(50_000)]
    tokens = cut(" ".join(words[:100]), " ".join(words), "w7")
    assert tokens.to_lists() == [words[:100], words, ["w7"]]
    assert len(tokens.words) == len(words)


@given(st.text("aB1_.-@ ", max_size=25))
def test_the_scanner_and_the_pattern_agree_on_handles(tail):
    text = f"@a{tail}"
    assert (
        cut(text).to_lists()[0][0] == re.match("@" + HANDLE_PATTERN.replace("?-u", "?a"), text)[0]
    )


def test_copies_share_a_key():
    keys = text_keys(
        cut("Rent is up http://t.co/1", "RT @a: rent is UP http://t.co/2", "rent is ok")
    )
    assert keys[0] == keys[1] != keys[2]


def test_lexicon_takes_the_mean_of_the_longest_matches():
    entries = {"word": ["good", "not good", "Bad", "bad"], "positive": [0.8, 0, 0, 0]}
    lexicon = Lexicon(pl.DataFrame(entries | {"negative": [0, 0.5, 0.4, 0.6]}, strict=False))
    scores = lexicon.score(cut("GOOD, not good", "bad #good bad", "not", "good"))
    np.testing.assert_allclose(
        scores, [[0.4, 0.25], [0.8 / 3, 1 / 3], [np.nan] * 2, [0.8, 0]], 1e-6
    )


@pytest.mark.parametrize(
    "text",
    [
        "hi @Secret!",
        "@secret.bsky.social",
        "@secret@mastodon.example",
        "https://twitter.com/Secret/status/1",
        "https://X.com/secret",
        "https://bsky.app/profile/secret.bsky.social/post/3k",
        "https://mastodon.example/@secret/1",
        "https://mastodon.example/users/secret/statuses/1",
        "at://did:plc:secret/app.bsky.feed.post/3k",
    ],
)
def test_names_are_hidden_once(text):
    pseudonyms = Pseudonyms(b"key")
    hidden = pseudonyms.in_text(text)
    assert "secret" not in hidden.lower()
    assert pseudonyms.in_text(hidden) == hidden != Pseudonyms(b"other").in_text(text)


def test_an_author_and_a_mention_get_one_pseudonym():
    pseudonyms = Pseudonyms(b"key")
    name = pseudonyms.of_name("Ann")
    texts = pl.Series(["@ANN. x.com/ann", None, "netflix.com at 5 @ home x.com/i/web"])
    assert pseudonyms.in_texts(texts).to_list() == [f"@{name}. x.com/{name}", None, texts[2]]


@given(st.lists(st.text("abXY_9 'é#@:/.\u2019", max_size=30), max_size=6))
def test_a_text_is_cut_the_same_alone_and_in_any_batch(texts):
    together = tokenise(pl.Series(texts, dtype=pl.String)).to_lists()
    assert together == [tokenise(pl.Series([text])).to_lists()[0] for text in texts]


def test_words_that_differ_in_one_byte_are_told_apart():
    words = ["a" * size + "b" + "a" * rest for size in range(26) for rest in range(10)]
    tokens = tokenise(pl.Series([" ".join(words), ",".join(words)]))
    assert tokens.to_lists()[0] == words
    assert len(tokens.words) == len(words) + 1


def test_no_word_that_is_scored_depends_on_the_key():
    texts = pl.Series(["see bit.ly/a-b-c#mary now", "example.org/u/mary, example.org/?by=mary"])
    first, second = (tokenise(Pseudonyms(key).in_texts(texts)).to_lists() for key in (b"a", b"b"))
    assert first == second
    assert "#anon" in first[0]
