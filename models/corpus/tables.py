"""The tables of model-labelled text: names to tie, emoji, and templates to write texts from."""

import random
import re
import tomllib
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from moodwatch.models.sentiment import LABELS
from moodwatch.text.emotions import EMOTIONS

TONES = {
    "negative": (0.9, 0.08, 0.02),
    "neutral": (0.04, 0.91, 0.05),
    "positive": (0.02, 0.1, 0.88),
    "unfavourable": (0.66, 0.3, 0.04),
    "favourable": (0.05, 0.35, 0.6),
}
_ADJECTIVES = {"fine": "positive", "poor": "negative", "plain": "neutral"}
_CHOICE = re.compile(r"\(([^()]*\|[^()]*)\)")
_SLOT = re.compile(r"\{(\w+)\}")
_TRENDS = [("good", True, "positive"), ("good", False, "negative")]
_TRENDS += [("bad", True, "negative"), ("bad", False, "positive")]


@cache
def read(name):
    return tomllib.loads((Path(__file__).parent / "tables" / f"{name}.toml").read_text("utf-8"))


@cache
def names(lang):
    """A language's words for each kind of name: `group`, `place` and `subject`."""
    table = read(lang)
    groups = [
        stem + ending.strip("-")
        for endings, stems in table["groups"].items()
        for stem in stems.split()
        for ending in endings.split()
    ]
    places, subjects = (table["names"][kind].split() for kind in ("places", "subjects"))
    return {"group": groups, "place": places, "subject": subjects}


def pictographs():
    """The emoji and flags that are in no class of the table."""
    points = pl.int_range(0x2300, 0x1FB00, dtype=pl.UInt32, eager=True)
    signs = points.filter(~points.is_between(0xD800, 0xDFFF)).str.from_code_point()
    is_plain = signs == signs.str.normalize("NFKC")
    signs = signs.filter(signs.str.contains(r"\p{Extended_Pictographic}") & is_plain)
    letters = [chr(point) for point in range(0x1F1E6, 0x1F200)]
    flags = [first + second for first in letters for second in letters]
    classed = {sign for kind in read("emoji").values() for sign in kind["signs"].split()}
    return [sign for sign in (*signs, *flags) if sign not in classed]


def expand(template, slots, chance):
    """One text of a template: `{name}` is one of a slot's values, and `(a|b)` is a or b."""
    while True:
        text = _CHOICE.sub(lambda match: chance.choice(match[1].split("|")), template)
        if text == template:
            text = _SLOT.sub(lambda match: chance.choice(slots[match[1]]), template)
        if text == template:
            return " ".join(text.split())
        template = text


@cache
def slots_of(lang):
    """The values of each slot. A third of the adjectives drawn are the common ones."""
    slots = {name: _values(values) for name, values in read(lang)["slots"].items()}
    for name, stems in read(f"{lang}_phrases")["adjectives"].items():
        common, rare = slots.get(name, []), _words(stems, lang)
        slots[name] = rare + common * (len(rare) // (len(common) * 2 + 1))
    words = {kind: [word.rstrip("*") for word in some] for kind, some in names(lang).items()}
    words["subject"] += ["coronavirus", "covid", "covid-19", "COVID19", "CoronaVirus"] * 2
    counts = {"hour": range(1, 13), "number": range(2, 100)}
    return slots | words | {name: list(map(str, some)) for name, some in counts.items()}


def written(lang, times, seed):
    """Texts from a language's templates, each `times` as often as its line says."""
    chance, table, slots = random.Random(seed), read(lang), slots_of(lang)
    kinds = [(key, lines, slots) for key, lines in table["texts"].items()]
    for measure, rises, label in _TRENDS:
        moves, change = ("up", "rise") if rises else ("down", "fall")
        bound = {"measure": slots[measure], "moves": slots[moves], "change": slots[change]}
        kinds.append((label, table["trends"]["frames"], slots | bound))
    return _labelled(
        lang,
        (
            (key, expand(template, values, chance))
            for key, lines, values in kinds
            for count, template in (line.split("* ", 1) for line in lines.strip().splitlines())
            for _ in range(round(int(count) * times))
        ),
    )


def phrases(lang, times, seed):
    """A language's words and phrases, `times` each, and more often where they have variants."""
    chance, table, slots = random.Random(seed), read(f"{lang}_phrases"), slots_of(lang)
    entries = [(key, _words(stems, lang)) for key, stems in table["words"].items()]
    entries += [(key, _values(values)) for key, values in table["phrases"].items()]
    entries += [
        (_ADJECTIVES[name], _words(stems, lang)) for name, stems in table["adjectives"].items()
    ]
    return _labelled(
        lang,
        (
            (key, expand(template, slots, chance))
            for key, templates in entries
            for template in templates
            for _ in range(round(times * (1 + template.count("|")) ** 0.5))
        ),
    )


def _values(text):
    """What stands between bars or on a line. A bar with no space around it belongs to a value."""
    return [value.strip() for value in re.split(r"(?:^|\s)\|(?=\s)|\n", text.rstrip())]


def _words(stems, lang):
    """A template for each word. A sign of `[endings]` stands for any of its endings."""
    endings = read(f"{lang}_phrases").get("endings", {})
    choices = {
        sign: f"({'|'.join(some.split()).replace('-', '')})" for sign, some in endings.items()
    }
    return stems.translate(str.maketrans(choices)).split()


def _labelled(lang, texts):
    """Rows from pairs of a key, which names a tone and any emotions, and a text."""

    @cache
    def targets(key):
        tone, *emotions = key.split()
        # A polar text for which no emotion is named says nothing about them.
        known = emotions or tone == "neutral"
        felt = [(0.92 if name in emotions else 0.01) if known else None for name in EMOTIONS]
        return *TONES[tone], *felt

    schema = {"text": pl.String} | dict.fromkeys((*LABELS, *EMOTIONS), pl.Float32)
    rows = [(text, *targets(key)) for key, text in texts]
    return pl.DataFrame(rows, schema, orient="row").with_columns(lang=pl.lit(lang))


def emoji_effects():
    """Each class's signs, its tone, and its probability of each emotion."""
    for kind in read("emoji").values():
        felt = [kind["emotions"].get(name, 0) for name in EMOTIONS]
        yield kind["signs"].split(), np.array(kind["tone"]), np.array(felt)
