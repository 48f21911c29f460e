"""Finding many words and phrases in a batch at once."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.native import running_total
from moodwatch.text.editing import edit_some, is_beyond_ascii
from moodwatch.text.tokens import Tokens, tokenise

Numbers = NDArray[np.int64]


class Folding(NamedTuple):
    """Which differences in spelling are ignored."""

    case: bool = True
    accents: bool = True

    def apply(self, words: pl.Series) -> pl.Series:
        """Words in the form in which they are compared."""
        return self._unaccent(words.str.to_lowercase() if self.case else words)

    def words_of(self, tokens: Tokens) -> pl.Series:
        """`apply` for the words of a batch, reusing their lower case."""
        return self._unaccent(tokens.lowercase if self.case else tokens.words)

    def _unaccent(self, words: pl.Series) -> pl.Series:
        return edit_some(words, is_beyond_ascii, _without_accents) if self.accents else words


def _without_accents(words: pl.Series) -> pl.Series:
    # Umlauts stay: `schön` and `schon` are different words, and nobody types one for the other.
    marked = r"([aouAOU]\x{308})|([\p{Latin}\p{Greek}])[\x{300}-\x{36F}]+"
    plain = words.str.normalize("NFD").str.replace_all(marked, "${1}${2}")
    return plain.str.replace_all("ß", "ss", literal=True).str.normalize("NFC")


FOLD_ALL = Folding()
FOLD_CASE = Folding(accents=False)
FOLD_NOTHING = Folding(case=False, accents=False)


class Term(NamedTuple):
    """Consecutive words, already folded. With `prefix`, the last may go on."""

    words: tuple[str, ...]
    folding: Folding = FOLD_ALL
    prefix: bool = False


def spell(texts: Sequence[str] | pl.Series, folding: Folding = FOLD_ALL) -> list[Term]:
    """The term that each text spells."""
    tokens = tokenise(pl.Series(texts, dtype=pl.String))
    folded = Tokens(folding.words_of(tokens), tokens.ids, tokens.offsets)
    return [Term(tuple(words), folding) for words in folded.to_lists()]


class Matches(NamedTuple):
    """For each match, its term, its text, and where it starts and ends among the tokens."""

    term: Numbers
    text: Numbers
    start: Numbers
    end: Numbers


class _Lookup(NamedTuple):
    """How a word is made ready for comparison with some of the trie's edges."""

    folding: Folding
    is_tag: bool
    width: int  # The length of a prefix, or 0 for the whole word.


class _Edges:
    """Forms, each with a node that it leads into. A search costs nothing for the forms it lacks."""

    def __init__(self, forms: Sequence[str], nodes: Sequence[int]) -> None:
        keys = pl.Series(forms).hash().to_numpy()
        order = np.argsort(keys)
        self._keys, self._nodes = keys[order], np.array(nodes)[order]
        # Most words are turned away by the first bits of their hash.
        self._shift = np.uint64(60 - len(keys).bit_length())
        self._may_hold = np.zeros(16 << len(keys).bit_length(), np.bool_)
        self._may_hold[keys >> self._shift] = True

    def of(self, forms: pl.Series) -> tuple[Numbers, Numbers]:
        """The places of some forms, each paired with every node that it leads into."""
        keys = forms.hash().to_numpy()
        places = np.flatnonzero(self._may_hold[keys >> self._shift])
        first = np.searchsorted(self._keys, keys[places])
        counts = np.searchsorted(self._keys, keys[places], "right") - first
        return places.repeat(counts), self._nodes[_ranges(first, counts)]


def _ranges(starts: Numbers, counts: Numbers) -> Numbers:
    """`counts[n]` consecutive numbers from each `starts[n]`, all joined."""
    numbers: Numbers = (starts + counts - np.cumsum(counts)).repeat(counts)
    return numbers + np.arange(len(numbers))


class TermSet:
    """A trie of distinct terms, walked for all the tokens of a batch together.

    A plain word also matches the same word as a hashtag.
    """

    def __init__(self, terms: Sequence[Term]) -> None:
        edges: dict[tuple[_Lookup, str, int], int] = {}
        ends = []
        for term in terms:
            node = 0
            for place, word in enumerate(term.words, 1):
                width = len(word) if term.prefix and place == len(term.words) else 0
                lookup = _Lookup(term.folding, word.startswith("#"), width)
                node = edges.setdefault((lookup, word, node), len(edges) + 1)
            ends.append(node)
        self._term_at = np.full(len(edges) + 1, -1)
        self._term_at[ends] = np.arange(len(terms))
        self._parent = np.array([-1, *(node for _, _, node in edges)])
        self._goes_on = np.isin(np.arange(len(edges) + 1), self._parent)
        rows = defaultdict(list)
        for (lookup, word, _), target in edges.items():
            rows[lookup].append((word, target))
        self._edges = {lookup: _Edges(*zip(*pairs, strict=True)) for lookup, pairs in rows.items()}

    def find(self, tokens: Tokens) -> Matches:
        """Every match, the shorter ones first."""
        words, nodes = self._arrivals(tokens)
        if not len(words):
            return Matches(words, words, words, words)
        bounds = running_total(np.bincount(words, minlength=len(tokens.words)))
        can_start = np.zeros(len(tokens.words), np.bool_)
        can_start[words[self._parent[nodes] == 0]] = True
        start = np.flatnonzero(can_start.take(tokens.ids))
        # Each walk is its node, its text, its first token and its next.
        walks = np.column_stack([np.zeros_like(start), tokens.owners[start], start, start])
        found = [walks[:0]]
        while len(walks):
            word = tokens.ids[walks[:, 3]]
            choices = bounds[word + 1] - bounds[word]
            walks = walks.repeat(choices, axis=0)
            target = nodes[_ranges(bounds[word], choices)]
            follows = self._parent[target] == walks[:, 0]
            walks[:, 0] = target
            walks[:, 3] += 1
            found.append(walks.compress(follows & (self._term_at[target] >= 0), axis=0))
            has_room = walks[:, 3] < tokens.offsets[walks[:, 1] + 1]
            walks = walks.compress(follows & has_room & self._goes_on[target], axis=0)
        node, *places = np.concatenate(found).T
        return Matches(self._term_at[node], *places)

    def _arrivals(self, tokens: Tokens) -> tuple[Numbers, Numbers]:
        """The words of the batch, in order, paired with each node that they lead into."""
        folded = {
            folding: folding.words_of(tokens) for folding in {key.folding for key in self._edges}
        }
        pairs = [(np.empty(0, np.int64), np.empty(0, np.int64))]
        for (folding, is_tag, width), edges in self._edges.items():
            forms = folded[folding] if is_tag else folded[folding].str.strip_prefix("#")
            pairs.append(edges.of(forms.str.head(width) if width else forms))
        word, node = map(np.concatenate, zip(*pairs, strict=True))
        order = np.lexsort([node, word])
        return word[order], node[order]
