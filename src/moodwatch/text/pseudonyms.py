"""One keyed function for account names, wherever they appear."""

import hashlib
import re

import numpy as np
import polars as pl

from moodwatch.native import from_utf8, to_utf8
from moodwatch.text.editing import edit_some
from moodwatch.text.scanner import HANDLE_PATTERN

# Longer than any handle on X, so a real name is never taken for a pseudonym.
_PSEUDONYM = re.compile(r"anon_[0-9a-f]{12}")
_PROFILE_LINK = (
    r"(?-u:\b)(?i-u:twitter\.com|x\.com|instagram\.com|facebook\.com|t\.me|linkedin\.com/in"
    r"|reddit\.com/u(?:ser)?|youtube\.com/(?:user|c)|bsky\.app/profile)/|/users/|at://"
)
_NOT_ACCOUNTS = ("i", "p", "reel", "tv", "hashtag", "search", "intent", "explore", "watch")
_REMEMBERED = 100_000
_CUT = "\x00"


class Pseudonyms:
    """Replaces names with `anon_` and twelve hex digits. Without a key, names stay as they are.

    A pseudonym is left alone, so posts can pass through twice.
    """

    def __init__(self, key: bytes | None) -> None:
        self._hash = None
        if key is not None:
            self._hash = hashlib.blake2s(key=hashlib.blake2s(key).digest(), digest_size=6)
        self._known: dict[str, str] = {}

    @property
    def fingerprint(self) -> str | None:
        """Tells keys apart without giving them away."""
        return self.of_name("key fingerprint") if self._hash else None

    def of_names(self, names: pl.Series) -> pl.Series:
        """The pseudonym of each name."""
        if names.null_count() == len(names):
            return names
        if len(self._known) > _REMEMBERED:
            self._known = {}
        known, distinct = self._known, names.drop_nulls().unique()
        hidden = [
            known.get(it) or known.setdefault(it, self.of_name(it)) for it in distinct.to_list()
        ]
        return names.replace_strict(distinct, hidden, default=None, return_dtype=pl.String)

    def of_name(self, name: str) -> str:
        """Case and a leading @ make no difference."""
        name = name.removeprefix("@").lower()
        if self._hash is None or (name.startswith("anon_") and _PSEUDONYM.fullmatch(name)):
            return name
        keyed = self._hash.copy()
        keyed.update(name.encode())
        return "anon_" + keyed.hexdigest()

    def in_texts(self, texts: pl.Series) -> pl.Series:
        """Texts or ids, with the names in their mentions and profile links replaced."""
        if self._hash is None:
            return texts
        texts = edit_some(
            texts,
            lambda texts: texts.str.contains("/", literal=True),
            lambda texts: edit_some(texts, _may_link_to_profile, self._replace_in_links),
        )
        return edit_some(
            texts,
            lambda texts: texts.str.contains("@", literal=True),
            lambda texts: self._replace(texts, "@", HANDLE_PATTERN),
        )

    def in_text(self, text: str) -> str:
        """`in_texts` for one text."""
        return str(self.in_texts(pl.Series([text]))[0]) if {"@", "/"} & {*text} else text

    def _replace_in_links(self, texts: pl.Series) -> pl.Series:
        return self._replace(texts, _PROFILE_LINK, r"(?-u:[\w:.-]*\w)", _NOT_ACCOUNTS)

    def _replace(
        self, texts: pl.Series, before: str, name: str, spared: tuple[str, ...] = ()
    ) -> pl.Series:
        # Cut each text around its names, so that every second piece is a name.
        cut = (
            texts.str.replace_all(_CUT, " ", literal=True)
            .str.replace_all(f"({before})({name})", f"${{1}}{_CUT}${{2}}{_CUT}")
            .str.split(_CUT)
        )
        counts = cut.list.len().to_numpy().astype(np.int64)
        firsts = np.r_[0, np.cumsum(counts)]
        pieces = cut.explode()
        is_name = (np.arange(len(pieces)) - firsts[:-1].repeat(counts)) % 2 == 1
        if spared:
            is_name &= ~pieces.is_in(spared).to_numpy()
        names = self.of_names(pieces.filter(is_name))
        data, bounds = to_utf8(pieces.scatter(np.flatnonzero(is_name), names))
        return from_utf8(data, bounds[firsts])


def _may_link_to_profile(texts: pl.Series) -> pl.Series:
    return texts.str.contains(r"(?i-u:\.com|\.app|t\.me|/users|at:/)/")
