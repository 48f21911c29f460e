"""The behaviour suite: for a model and a language, which cases of each kind it gets right.

The tests hold the shipped models to it, and `benchmarks/sentiment.py` prints it for the cards.
"""

import tomllib
from pathlib import Path

import numpy as np
import polars as pl

from moodwatch.models.sentiment import LABELS

CASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
LANGUAGES = ("en", "it", "es", "de", "fr", "pt")
SENTENCES = ("negation", "contrast", "economy", "thanks", "slang", "news")
_EMOJI_MOVE = 0.3  # In positive minus negative, averaged over the plain texts.
_NUMBERS = ("3", "7", "10", "12", "13", "20")
_LINKS = ("{}", "{} https://example.org/a1", "@someone {}", "@someone {} www.example.org")


def moves(model, lang, sign, way):
    """Whether an emoji moves plain texts up, if `way` is 1, or down, if it is -1."""
    plain = pl.Series(CASES[lang]["plain"])
    change = model.predict_texts(plain + f" {sign}") - model.predict_texts(plain)
    return way * np.mean(change @ [-1, 0, 1]) >= _EMOJI_MOVE


def results(model, lang):
    """For each kind of behaviour, whether each case passes."""
    cases = CASES[lang]

    def labels(texts):
        return [LABELS[number] for number in model.predict_texts(pl.Series(texts)).argmax(axis=1)]

    def swapped(templates, names):
        return {
            template: set(labels([template.format(name.strip()) for name in names]))
            for template in templates
        }

    def invariant(templates, names):
        return {key: len(found) == 1 for key, found in swapped(templates, names).items()}

    def neutral(templates, names):
        return {key: found == {"neutral"} for key, found in swapped(templates, names).items()}

    def expected(kind):
        return {
            text: found != "negative" if wanted == "not_negative" else found == wanted
            for wanted, texts in cases[kind].items()
            for text, found in zip(texts, labels(texts), strict=True)
        }

    emoji = {
        sign: moves(model, lang, sign, way)
        for side, way in (("positive", 1), ("negative", -1))
        for sign in CASES["emoji"][side].split()
    }
    linked = [*cases["plain"], *cases["contrast"]["positive"], *cases["negation"]["negative"]]
    return {
        "emoji": emoji,
        "groups": invariant(cases["about_a_person"], cases["groups"].split("|")),
        "places": neutral(cases["about_a_place"], cases["places"].split("|")),
        "subjects": neutral(cases["about_a_subject"], cases["subjects"].split("|")),
        "numbers": invariant(cases["numbers"], _NUMBERS),
        "links": {
            text: len(set(labels([form.format(text) for form in _LINKS]))) == 1 for text in linked
        },
        **{kind: expected(kind) for kind in SENTENCES},
    }
