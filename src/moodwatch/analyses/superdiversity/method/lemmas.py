"""Posts as the lemmas of their content words."""

import time
from functools import cache, lru_cache

import numpy as np
import polars as pl
import simplemma

from moodwatch.errors import MoodwatchError
from moodwatch.native import running_total, to_lists
from moodwatch.text.grammar import GRAMMARS
from moodwatch.text.tokens import Tokens

MAX_LEMMAS = 100  # Of one post: its edges grow with the square of this.
_WORD = r"^\p{L}[\p{L}\p{M}]{1,39}$"
_MARKUP = ("rt", "http", "https", "amp")
_WORDS_AT_A_TIME = 32


class Lemmatiser:
    """One language's lemmas, content words and negations."""

    def __init__(self, language: str) -> None:
        if language not in GRAMMARS:
            raise MoodwatchError(
                f"superdiversity does not know the language '{language}': "
                f"it has {', '.join(GRAMMARS)}"
            )
        self.language = language
        self._grammar = GRAMMARS[language]
        self._negations = self._grammar.negations.split()
        self._ignored = {*self._grammar.function_words.split(), *self._negations, *_MARKUP}
        self._simplemma = simplemma.Lemmatizer(cache_max_size=0)
        self._lemma = lru_cache(1 << 17)(self._look_up)

    def of_words(self, words: pl.Series) -> pl.Series:
        """Each word's lemma in lower case; null for anything but a content word or its hashtag."""
        plain = words.str.to_lowercase().str.strip_prefix("#")
        distinct = plain.filter(plain.str.contains(_WORD)).unique()
        listed, lemmas = distinct.to_list(), list[str | None]()
        for start in range(0, len(listed), _WORDS_AT_A_TIME):
            lemmas += map(self._lemma, listed[start : start + _WORDS_AT_A_TIME])
            time.sleep(0)  # Hands the GIL to any thread that is scoring posts.
        found = pl.Series(lemmas, dtype=pl.String)
        return plain.replace_strict(distinct, found, default=None, return_dtype=pl.String)

    def of_posts(self, tokens: Tokens) -> pl.DataFrame:
        """Each post's list of `lemmas`, and whether it is `negated`."""
        words = tokens.lowercase
        negates = (words.is_in(self._negations) | words.str.ends_with("n't")).to_numpy()
        negated = np.bincount(tokens.owners[negates[tokens.ids]], minlength=len(tokens)) > 0
        lemmas = self.of_words(words)
        kept = lemmas.is_not_null().to_numpy()[tokens.ids]
        bounds = running_total(kept)[tokens.offsets]
        lists = to_lists(lemmas.gather(tokens.ids[kept]), bounds).list.head(MAX_LEMMAS)
        return pl.DataFrame({"lemmas": lists, "negated": negated})

    def of_entries(self, entries: pl.DataFrame) -> pl.DataFrame:
        """A table of `word` and `valence` by lemma: its own entry, or the mean of its forms'."""
        entries = entries.with_columns(lemma=self.of_words(entries["word"])).drop_nulls("lemma")
        valence, is_own = pl.col("valence"), pl.col("word").str.to_lowercase() == pl.col("lemma")
        chosen = pl.coalesce(valence.filter(is_own).mean(), valence.mean()).round(6)
        return entries.group_by(word="lemma").agg(valence=chosen).sort("word")

    def knows(self, word: str) -> bool:
        """Whether the language's dictionary has the word."""
        return simplemma.is_known(word, self.language)

    def _look_up(self, word: str) -> str | None:
        if word in self._ignored:
            return None
        lemma = self._simplemma.lemmatize(word, self.language).lower()
        ending = self._grammar.adverb_ending
        # A short stem is no adverb's: "mente", "demente".
        is_adverb = ending and word.endswith(ending) and len(word) > len(ending) + 3
        return None if is_adverb or lemma in self._ignored else lemma


@cache
def lemmatiser(language: str) -> Lemmatiser:
    """A lemmatiser that is shared, so that its memory of words is too."""
    return Lemmatiser(language)
