"""One keyed function for account names, wherever they appear."""

import hashlib
import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
import polars as pl

from moodwatch.errors import MoodwatchError
from moodwatch.native import from_utf8, join_spans, to_utf8
from moodwatch.text.editing import Step, edit_some, splice
from moodwatch.text.links import LINK, SHORTENERS, hide_names
from moodwatch.text.scanner import HANDLE_PATTERN

# Longer than any handle on X, so a real name is never taken for a pseudonym.
_PSEUDONYM = re.compile(r"anon_[0-9a-f]{12}")
_PROFILE_LINK = (
    r"(?-u:\b)(?i-u:twitter\.com|x\.com|instagram\.com|facebook\.com|t\.me|linkedin\.com/in"
    r"|reddit\.com/u(?:ser)?|youtube\.com/(?:user|c)|bsky\.app/profile)/|/users/|at://"
)
_NOT_ACCOUNTS = ("i", "p", "reel", "tv", "hashtag", "search", "intent", "explore", "watch")
_SHORT_LINK = rf"https?://(?:{'|'.join(map(re.escape, sorted(SHORTENERS)))})/[0-9A-Za-z]*"
_WIDE_AT = "[\uff20\ufe6b]"
# East Asian keyboards write a handle in full-width letters too.
_WIDE_HANDLE = rf"(?:{HANDLE_PATTERN}|[\uff10-\uff19\uff21-\uff3a\uff3f\uff41-\uff5a])+"
_REMEMBERED = 200_000
_CUT = "\x00"


class Pseudonyms:
    """Replaces names with `anon_` and twelve hex digits. Without a key, names stay as they are.

    A pseudonym is left alone, so posts can pass through twice.
    """

    def __init__(self, key: bytes | None) -> None:
        self._hash = None
        if key is not None:
            self._hash = hashlib.blake2s(key=hashlib.blake2s(key).digest(), digest_size=6)
        self._recent_name = lru_cache(_REMEMBERED)(self.of_name)

    @property
    def fingerprint(self) -> str | None:
        """Tells keys apart without giving them away."""
        return self.of_name("key fingerprint") if self._hash else None

    def check_key(self) -> None:
        """Raise `MoodwatchError` if real names cannot be given their pseudonyms."""
        self.of_name("any name")

    def of_names(self, names: pl.Series) -> pl.Series:
        """The pseudonym of each name."""
        if names.null_count() == len(names):
            return names
        return edit_some(names, pl.Series.is_not_null, _each(self._recent_name))

    def of_name(self, name: str) -> str:
        """Case and a leading @ make no difference."""
        return self._hide(name.removeprefix("@").lower())

    def in_texts(self, texts: pl.Series) -> pl.Series:
        """Texts or ids, with whatever may be an account's name in a mention or a link replaced."""
        return self.hide_possible_names(self.hide_known_names(texts))

    def in_text(self, text: str) -> str:
        """`in_texts` for one text."""
        may_have_name = re.search(rf"[@/]|www\.|{_WIDE_AT}", text)
        return str(self.in_texts(pl.Series([text]))[0]) if may_have_name else text

    def hide_known_names(self, texts: pl.Series) -> pl.Series:
        """The first step of `in_texts`: mentions, and the profile links of the large platforms.

        Posts' keys are made from its result, so it must stay as it is.
        """
        if self._hash is None:
            return texts
        texts = edit_some(
            texts,
            lambda texts: texts.str.contains("/", literal=True),
            lambda texts: edit_some(texts, _may_link_to_profile, self._hide_profiles),
        )
        return edit_some(
            texts,
            lambda texts: texts.str.contains("@", literal=True),
            lambda texts: _replace(texts, f"@{HANDLE_PATTERN}", lambda at: "@" + self.of_names(at)),
        )

    def hide_possible_names(self, texts: pl.Series) -> pl.Series:
        """The second step of `in_texts`: full-width mentions, and links of any other shape."""
        if self._hash is None:
            return texts
        texts = edit_some(
            texts,
            lambda texts: texts.str.contains(_WIDE_AT),
            lambda texts: _replace(texts, _WIDE_AT + _WIDE_HANDLE, _each(self._of_wide_mention)),
        )
        return edit_some(
            texts,
            lambda texts: texts.str.contains_any(["/", "www."]),
            lambda texts: _replace(texts, LINK, self._hide_in_links),
        )

    def _hide(self, name: str) -> str:
        if self._hash is None or (name.startswith("anon_") and _PSEUDONYM.fullmatch(name)):
            return name
        return "anon_" + self._digest(self._hash, name)

    def _digest(self, keyed: "hashlib.blake2s", name: str) -> str:
        keyed = keyed.copy()
        keyed.update(name.encode())
        return keyed.hexdigest()

    def _of_wide_mention(self, mention: str) -> str:
        return "@" + self.of_name(unicodedata.normalize("NFKC", mention))

    def _of_link_part(self, part: str) -> str:
        """Case is kept apart, since ids may differ in nothing else."""
        return part if _PSEUDONYM.fullmatch(part.removeprefix("@")) else self._hide(part)

    def _hide_profiles(self, texts: pl.Series) -> pl.Series:
        def of_link(link: str) -> str:
            site, slash, name = link.rpartition("/")
            return link if name in _NOT_ACCOUNTS else site + slash + self._recent_name(name)

        return _replace(texts, rf"(?:{_PROFILE_LINK})(?-u:[\w:.-]*\w)", _each(of_link))

    def _hide_in_links(self, links: pl.Series) -> pl.Series:
        """Most links are a shortener's, and need no look."""
        hide = _each(cache(lambda link: hide_names(link, self._of_link_part)))
        return edit_some(links, lambda links: ~links.str.contains(f"^{_SHORT_LINK}$"), hide)


class WithoutKey(Pseudonyms):
    """For a store whose key is not at hand: pseudonyms pass, and a real name is refused."""

    def __init__(self, problem: str) -> None:
        super().__init__(b"")
        self.problem = problem

    def _digest(self, keyed: "hashlib.blake2s", name: str) -> str:
        raise MoodwatchError(self.problem)


def _each(change: Callable[[str], str]) -> Step:
    """A function of one text, as a step."""
    return lambda texts: pl.Series(list(map(change, texts.to_list())), dtype=pl.String)


def _replace(texts: pl.Series, pattern: str, hide: Step) -> pl.Series:
    """The texts, with `hide` applied to the matches of a pattern."""
    marked = texts.str.replace_all(_CUT, " ", literal=True)
    data, bounds = to_utf8(marked.str.replace_all(pattern, f"{_CUT}${{0}}{_CUT}"))
    cuts = np.flatnonzero(data[: bounds[-1]] == ord(_CUT))
    starts, ends = cuts[::2], cuts[1::2] + 1
    hidden = hide(from_utf8(*join_spans(data, starts + 1, ends - 1)))
    return from_utf8(*splice(data, bounds, starts, ends, *to_utf8(hidden)))


def _may_link_to_profile(texts: pl.Series) -> pl.Series:
    return texts.str.contains(r"(?i-u:\.com|\.app|t\.me|/users|at:/)/")
