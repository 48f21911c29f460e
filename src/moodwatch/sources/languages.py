"""The language of posts that state none, by fastText's small identification model.

The model is often wrong about a word or two. Where it is unsure, its guesses are weighed by the
languages of the author's other posts and of the rest of the batch.
"""

import re
from collections import Counter, defaultdict
from functools import cache
from importlib.resources import files
from typing import Any

import polars as pl

from moodwatch.sources.lexicons import read_vader

_ENOUGH_CHARACTERS = 80  # More costs in proportion, and is no more accurate.
_NOT_WORDS = r"^RT @[\w.@-]+:?|https?://\S*|@[\w.@-]+|&\w+;|[#\p{Cc}\p{So}\p{Sk}\p{Cf}\x{FE0F}]"
_SURE = 0.85
_LIKELY = 0.6  # Enough in a text that is not short.
_SHORT = 3  # Words. Past this, the context counts for less and less.
_UNLISTED = 0.02  # The chance of a language in Latin letters that is not among the guesses.
_LISTED = 0.3  # The least chance of English for its words of opinion, which are often said alone.
_GUESSES = 4
# The share of each language before anything is known, and that of any other.
_USUAL, _RARE = {"en": 0.04, **dict.fromkeys(("it", "es", "de", "fr", "pt"), 0.01)}, 0.002


def detect_languages(
    texts: pl.Series, authors: pl.Series | None = None, stated: pl.Series | None = None
) -> pl.Series:
    """Each text's language code: the `stated` one, if it has one, or else the likeliest.

    A text with no words takes the language of most of its author's posts, or of the batch, and
    is null if there is no such language.
    """
    table = texts.to_frame("text").with_columns(
        author=pl.lit(authors, pl.String), lang=pl.lit(stated, pl.String)
    )
    if not table["lang"].has_nulls():
        return table["lang"]
    words = pl.when(pl.col("lang").is_null()).then("text").str.head(1000)
    words = words.str.replace_all(_NOT_WORDS, " ").str.strip_chars()
    words = words.str.head(_ENOUGH_CHARACTERS).str.to_lowercase()
    table = table.with_columns(words=words).with_columns(
        pl.when(pl.col("words").str.contains(r"\p{L}{2}")).then("words")
    )
    table = table.join(_best_guesses(table["words"]), "words", how="left", maintain_order="left")
    is_sure = (pl.col("chance") >= _SURE) | (pl.col("length") > _SHORT)
    table = table.with_columns(lang=pl.coalesce("lang", pl.when(is_sure).then("guess")))
    rows = table["lang"].is_null().arg_true()
    return table["lang"].scatter(rows, _in_context(table[rows], table.drop_nulls("lang")))


def _best_guesses(words: pl.Series) -> pl.DataFrame:
    distinct = words.drop_nulls().unique()
    predict = _model().predict
    found = [predict(text, threshold=_LIKELY) for text in distinct.to_list()]
    guesses = pl.Series([labels[0] if labels else None for labels, _ in found], dtype=pl.String)
    return distinct.to_frame().with_columns(
        guess=guesses.str.strip_prefix("__label__"),
        chance=pl.Series(
            [chances[0] if labels else 0 for labels, chances in found], dtype=pl.Float64
        ),
        length=distinct.str.count_matches(r"\p{L}+"),
    )


def _in_context(doubtful: pl.DataFrame, known: pl.DataFrame) -> pl.Series:
    """The likeliest language of each doubtful text, given the posts whose language is known."""
    batch = _shares(Counter(dict(known["lang"].value_counts().rows())))
    by_author = defaultdict[str, Counter[str]](Counter)
    theirs = known.filter(pl.col("author").is_in(doubtful["author"].drop_nulls().implode()))
    for author, lang, posts in theirs.group_by("author", "lang").len().rows():
        by_author[author][lang] = posts
    latins = pl.col("words").str.contains("[a-z]{2}").alias("latin")
    languages = []
    for words, length, latin, author in doubtful.select("words", "length", latins, "author").rows():
        shares = _shares(by_author[author], batch) if author in by_author else batch
        if words is None:
            languages.append(next((lang for lang in shares if shares[lang] > 0.5), None))
        else:
            languages.append(_likeliest(words, length, shares, latin=latin))
    return pl.Series(languages, dtype=pl.String)


def _shares(posts: Counter[str], before: dict[str, float] | None = None) -> dict[str, float]:
    """Each language's share of some posts. The shares from `before` count as one post more."""
    weights = Counter[str](before) + posts if before else posts
    total = weights.total()
    return {lang: weight / total for lang, weight in weights.items()}


def _likeliest(words: str, length: int, shares: dict[str, float], *, latin: bool) -> str | None:
    labels, chances = _model().predict(words, k=_GUESSES, threshold=_UNLISTED)
    trust = min(1, _SHORT / length) ** 1.5
    guesses = dict.fromkeys(_USUAL, _UNLISTED * trust) if latin else {}
    guesses |= zip((label.removeprefix("__label__") for label in labels), chances, strict=True)
    if _english_opinions().issuperset(re.findall(r"\w+", words)):
        guesses["en"] = max(guesses.get("en", 0), _LISTED)

    def posterior(lang: str) -> float:
        return float(guesses[lang] * (shares.get(lang, 0) + _USUAL.get(lang, _RARE)) ** trust)

    return max(guesses, key=posterior, default=None)


@cache
def _english_opinions() -> frozenset[str]:
    return frozenset(read_vader()["word"])


@cache
def _model() -> Any:
    import fasttext

    return fasttext.load_model(str(files(__package__) / "data" / "lid.176.ftz"))
