"""The emotions, and the user's word lists that can stand in for the model."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from moodwatch.text.terms import FOLD_CASE, TermSet, spell
from moodwatch.text.tokens import Tokens

EMOTIONS = ("anger", "anticipation", "disgust", "fear", "joy", "sadness", "surprise", "trust")
SHOWN = 0.5  # A post shows an emotion from this probability on.


class Emotions:
    """A lexicon for each language, from tables of `word` and `emotion`."""

    def __init__(self, entries: Mapping[str, pl.DataFrame]) -> None:
        self._lexicons = {}
        for lang, table in entries.items():
            terms = spell(table["word"], FOLD_CASE)
            numbers = {term: number for number, term in enumerate(dict.fromkeys(terms))}
            bits = np.zeros(len(numbers), np.int64)
            places = [1 << EMOTIONS.index(name) for name in table["emotion"]]
            np.bitwise_or.at(bits, [numbers[term] for term in terms], places)
            self._lexicons[lang] = TermSet(list(numbers)), bits

    def flags(self, tokens: Tokens, languages: pl.Series) -> pl.DataFrame:
        """A column of 0 and 1 for each emotion; null for a language with no lexicon."""
        marks, known = np.zeros(len(tokens), np.int64), np.zeros(len(tokens), np.bool_)
        for lang, (terms, bits) in self._lexicons.items():
            rows = languages.eq_missing(lang).to_numpy()
            found = terms.find(tokens.select(rows))
            np.bitwise_or.at(marks, np.flatnonzero(rows)[found.text], bits[found.term])
            known |= rows
        flags = pl.DataFrame({name: marks >> place & 1 for place, name in enumerate(EMOTIONS)})
        return flags.select(pl.when(pl.Series(known)).then(pl.all().cast(pl.Int8)))

    def override(self, posts: pl.DataFrame, tokens: Tokens) -> pl.DataFrame:
        """Scored posts, with flags in place of the model's emotions where there is a lexicon."""
        if not self._lexicons:
            return posts
        flags = self.flags(tokens, posts["lang"]).cast(pl.Float32)
        return posts.with_columns(flags[name].fill_null(posts[name]) for name in EMOTIONS)
