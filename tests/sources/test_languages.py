"""Detecting the language of posts, short ones above all."""

import polars as pl
import pytest

from moodwatch.sources.languages import detect_languages

ENGLISH = ["The rent went up again and I am furious", "The council meets at ten on Monday"]
ITALIAN = ["L'affitto è aumentato ancora una volta", "Il consiglio comunale si riunisce lunedì"]


def detect(texts, authors=None, stated=None):
    columns = (None if values is None else pl.Series(values) for values in (texts, authors, stated))
    return detect_languages(*columns).to_list()


@pytest.mark.parametrize("text", ["I love this ❤️", "Brilliant!", "So lovely ❤❤", "wow", "😀"])
def test_a_short_text_takes_the_language_of_its_file(text):
    assert detect([*ENGLISH, text]) == ["en"] * 3


def test_an_english_word_alone_is_english_unless_its_file_is_not():
    assert [detect([word]) for word in ("Brilliant", "Terrible!", "Grazie")] == [
        ["en"],
        ["en"],
        ["it"],
    ]
    assert detect([*ITALIAN, "Stupendo", "Idiota"]) == ["it"] * 4


def test_the_author_counts_for_more_than_the_file():
    texts = [*ENGLISH * 3, *ITALIAN, "Bravo", "Bravo", "👏", "👏"]
    found = detect(texts, ["ann"] * 6 + ["ugo"] * 2 + ["ann", "ugo"] * 2)
    assert found[-4:] == ["en", "it", "en", "it"]


def test_stated_languages_stand_and_inform_the_rest():
    assert detect(["ok", "sì", "Bravo"], stated=["it", "it", None]) == ["it"] * 3


def test_a_clear_minority_keeps_its_language():
    others = {
        "Grazie mille": "it",
        "привет": "ru",
        "Dit is een mooie dag": "nl",
        "物価が高い": "ja",
    }
    assert detect([*ENGLISH * 20, *others])[40:] == list(others.values())


def test_no_words_and_no_main_language_is_no_language():
    assert detect([*ENGLISH, *ITALIAN, "😀 123"])[-1] is None
    assert detect(["😀"]) == [None]
