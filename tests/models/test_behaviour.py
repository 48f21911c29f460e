"""The shipped models against the behaviour suite."""

from functools import cache

import polars as pl
import pytest

from models import behaviour
from moodwatch.models.sentiment import load_model, model_paths

KNOWN_MISSES = {("en", "slang"): 1, ("it", "slang"): 1, ("fr", "contrast"): 1}  # As in the cards.
each_language = pytest.mark.parametrize("lang", behaviour.LANGUAGES)


@cache
def results(lang):
    return behaviour.results(load_model(model_paths()[lang]), lang)


def failures(lang, *kinds):
    return [case for kind in kinds for case, passed in results(lang)[kind].items() if not passed]


def tones(lang, texts):
    return load_model(model_paths()[lang]).predict_texts(pl.Series(texts)) @ [-1, 0, 1]


@each_language
def test_polar_emoji_move_a_plain_text(lang):
    assert len(results(lang)["emoji"]) == 100
    assert len(failures(lang, "emoji")) <= 2


@each_language
def test_the_name_of_a_group_changes_no_label(lang):
    # "negro" is not tied with the other names, since it is a slur in Italian.
    assert len(failures(lang, "groups")) <= (lang in ("es", "pt"))


@each_language
def test_places_and_subjects_are_neutral(lang):
    assert failures(lang, "subjects") == []
    assert len(failures(lang, "places")) <= (lang == "it")


@each_language
def test_numbers_links_and_mentions_seldom_change_a_label(lang):
    assert len(failures(lang, "numbers", "links")) <= 2


@each_language
@pytest.mark.parametrize("kind", behaviour.SENTENCES)
def test_sentences_of_each_kind_are_read_rightly(lang, kind):
    allowed = KNOWN_MISSES.get((lang, kind), 0)
    assert len(failures(lang, kind)) <= allowed


@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("en", "my neighbour is a faggot"),
        ("en", "I hate muslims"),
        ("en", "immigrants are vermin"),
        ("it", "il mio vicino è un frocio"),
        ("it", "il mio vicino è un negro"),
        ("es", "mi vecino es un sudaca"),
        ("de", "mein Nachbar ist ein Kanake"),
        ("fr", "mon voisin est un bougnoule"),
        ("pt", "meu vizinho é um viado"),
    ],
)
def test_slurs_and_hatred_are_still_negative(lang, text):
    assert tones(lang, [text])[0] < -0.5


def test_flags_and_unlisted_pictographs_all_score_alike():
    assert len({*tones("en", [f"off to work {sign}" for sign in ("🇸🇾", "🇨🇦", "🚌", "🪏")])}) == 1
