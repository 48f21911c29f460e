"""The words, tags and links that can name a story, as 32-bit codes."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.native import to_lists, to_utf8
from moodwatch.text.copies import hash_each
from moodwatch.text.pseudonyms import Pseudonyms
from moodwatch.text.tokens import Tokens

NO_WORD = 0
_WORD = r"^#?(?:\p{L}\w|\d+\p{L})"  # Two characters or more, with a letter. No mention is one.
_HIDING = Pseudonyms(b"any key")  # It knows the links to accounts, should handles be kept.


def word_codes(tokens: Tokens) -> NDArray[np.uint32]:
    """A code for each of `tokens.words`, or `NO_WORD`. Case and a leading # make no difference."""
    words = tokens.lowercase
    codes = hash_each(*to_utf8(words.str.strip_prefix("#"))).astype(np.uint32)
    codes[(~words.str.contains(_WORD) | words.is_in(["rt", "anon"])).to_numpy()] = NO_WORD
    return codes


def coded(tokens: Tokens) -> pl.Series:
    """The list of each text's codes."""
    return to_lists(pl.Series(word_codes(tokens).take(tokens.ids)), tokens.offsets)


def spellings(tokens: Tokens, codes: Iterable[int]) -> dict[int, str]:
    """The commonest spelling of some codes in some texts: in lower case, unless it is a link.

    A link to an account is left out, so that no story holds a handle.
    """
    uses = np.bincount(tokens.ids, minlength=len(tokens.words))
    columns = {"code": word_codes(tokens), "written": tokens.words, "lower": tokens.lowercase}
    table = pl.DataFrame(columns | {"uses": uses}).filter(pl.col("code").is_in(list(codes)))
    is_link = pl.col("written").str.contains("/", literal=True)
    word = pl.when(is_link).then("written").otherwise("lower")
    ranked = table.group_by("code", word=word).agg(pl.sum("uses")).sort("uses", "word")
    words = ranked["word"]
    is_safe = ~words.str.contains("@|anon_")
    if words.str.contains(r"[^\w#'-]").any():  # Plain words need no look.
        is_safe &= _HIDING.in_texts(words) == words
    return dict(ranked.filter(is_safe).select("code", "word").rows())
