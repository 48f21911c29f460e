"""The words, tags and links that can name a story, as 32-bit codes."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

import numpy as np
import polars as pl
from numba import uint64
from numpy.typing import NDArray

from moodwatch.native import Ints, kernel, to_lists, to_utf8
from moodwatch.text.copies import hash_each
from moodwatch.text.grammar import GRAMMARS
from moodwatch.text.pseudonyms import Pseudonyms
from moodwatch.text.tokens import Tokens

NO_WORD = 0
_WORD = r"^#?(?:\p{L}\w|\d+\p{L})"  # Two characters or more, with a letter. No mention is one.
_HIDING = Pseudonyms(b"any key")  # It knows the links to accounts, should handles be kept.


def word_codes(tokens: Tokens) -> NDArray[np.uint32]:
    """A code for each of `tokens.words`, or `NO_WORD`. Case and a leading # make no difference."""
    words = tokens.lowercase
    codes = hash_each(*to_utf8(words.str.strip_prefix("#"))).astype(np.uint32)
    # A link with a pseudonym would have another code under each key.
    is_none = ~words.str.contains(_WORD) | words.str.contains("^(?:rt|#?anon)$|anon_")
    codes[is_none.to_numpy()] = NO_WORD
    return codes


def coded(tokens: Tokens, languages: pl.Series) -> pl.Series:
    """The list of each text's codes, without the function words of its language."""
    codes, known = word_codes(tokens), [lang for lang in GRAMMARS if (languages == lang).any()]
    tables = np.tile(codes, (len(known) + 1, 1))
    for table, lang in zip(tables[1:], known, strict=True):
        table[tokens.words.is_in(_function_words(lang)).to_numpy()] = NO_WORD
    places = languages.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int64)
    numbers = (places + 1).fill_null(0).to_numpy(writable=True)
    kept, offsets = _look_up(tables, numbers, tokens.ids, tokens.offsets)
    return to_lists(pl.Series(kept.copy()), offsets)


@cache
def _function_words(lang: str) -> list[str]:
    """As a sentence has them. In capitals they may be names, as WHO and US are."""
    words = GRAMMARS[lang].closed_words
    return [*words, *map(str.capitalize, words)]


@kernel()
def _look_up(
    tables: NDArray[np.uint32], numbers: Ints, ids: NDArray[np.int32], offsets: Ints
) -> tuple[NDArray[np.uint32], Ints]:
    """Each text's codes in the table of its number, without `NO_WORD`, and their bounds."""
    codes, bounds, count = np.empty(len(ids), np.uint32), np.zeros(len(offsets), np.int64), 0
    for text in range(len(numbers)):
        for at in range(offsets[text], offsets[text + 1]):
            codes[uint64(count)] = code = tables[uint64(numbers[text]), uint64(ids[uint64(at)])]
            count += code != NO_WORD
        bounds[text + 1] = count
    return codes[:count], bounds


def spellings(tokens: Tokens, codes: Iterable[int]) -> dict[int, str]:
    """The commonest spelling of some codes in some texts: in lower case, unless it is a link.

    A link to an account is left out, so that no story holds a handle.
    """
    own, uses = word_codes(tokens), np.bincount(tokens.ids, minlength=len(tokens.words))
    places, counts = np.flatnonzero(np.isin(own, list(codes))), Counter[tuple[str, int]]()
    for place in places.tolist():
        written = tokens.words[place]
        counts[written if "/" in written else written.lower(), int(own[place])] += uses[place]
    ranked = sorted(counts, key=lambda spelling: (counts[spelling], spelling))
    return {
        code: word for word, code in ranked if "@" not in word and _HIDING.in_text(word) == word
    }
