"""The words, tags and links that can name a story, as 32-bit codes."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.native import to_lists, to_utf8
from moodwatch.text.copies import hash_each
from moodwatch.text.pseudonyms import Pseudonyms
from moodwatch.text.tokens import Tokens

NO_WORD = 0
# Two characters or more, one of them a letter. A mention is left out, and so is a link to an
# account, so that no story holds a handle.
_WORD = r"^#?(?:\p{L}\w|\w+\p{L})"
_NAMES_ACCOUNT = r"@|anon_|^anon$|^rt$"
_HIDING = Pseudonyms(b"any key")  # It knows the links to accounts, should handles be kept.


def word_codes(tokens: Tokens) -> NDArray[np.uint32]:
    """A code for each of `tokens.words`, or `NO_WORD`. Case and a leading # make no difference."""
    words = tokens.lowercase
    codes = hash_each(*to_utf8(words.str.strip_prefix("#"))).astype(np.uint32)
    codes[(~words.str.contains(_WORD) | words.str.contains(_NAMES_ACCOUNT)).to_numpy()] = NO_WORD
    links = words.str.contains("/", literal=True).arg_true()
    names_account = _HIDING.in_texts(words.gather(links)) != words.gather(links)
    codes[links.filter(names_account).to_numpy()] = NO_WORD
    return codes


def coded(tokens: Tokens) -> pl.Series:
    """The list of each text's codes."""
    return to_lists(pl.Series(word_codes(tokens).take(tokens.ids)), tokens.offsets)


def spellings(tokens: Tokens) -> dict[int, str]:
    """The commonest spelling of each code in some texts: in lower case, unless it is a link."""
    is_link = tokens.words.str.contains("/", literal=True)
    words = tokens.words.zip_with(is_link, tokens.lowercase)
    uses = np.bincount(tokens.ids, minlength=len(words))
    table = pl.DataFrame({"code": word_codes(tokens), "word": words, "uses": uses})
    ranked = table.group_by("code", "word").sum().sort("uses", "word")
    return dict(ranked.select("code", "word").rows())
