"""Language codes as sources and people write them."""

from functools import lru_cache

import polars as pl

from moodwatch.errors import MoodwatchError

_SPELLINGS = {
    "en": "eng english inglese inglés inglês englisch anglais",
    "it": "ita italian italiano",
    "es": "spa spanish español espanol latam",
    "de": "deu ger german deutsch",
    "fr": "fra fre french français francais",
    "pt": "por portuguese português portugues brazilian",
    "id": "in indonesian",
    "ja": "japanese",
    "ru": "russian",
    "zh": "chinese schinese tchinese",
    None: "und unknown none null nan na n/a",
}
_CODES = {name: code for code, names in _SPELLINGS.items() for name in names.split()} | {"": None}


def language_codes(stated: pl.Series) -> pl.Series:
    """Two-letter codes where the language has one: `en-GB` and `English` are both `en`."""
    distinct = stated.drop_nulls().unique()
    if distinct.is_empty():
        return stated
    codes = distinct.str.strip_chars().str.to_lowercase().str.replace("[-_].*", "")
    return stated.replace(distinct, codes.replace(_CODES))


@lru_cache(maxsize=256)
def language_code(stated: str) -> str:
    """`language_codes` for one that the user typed."""
    code = language_codes(pl.Series([stated]))[0]
    if not (isinstance(code, str) and code.isalpha() and len(code) in (2, 3)):
        raise MoodwatchError(f"unknown language {stated!r}: use a code such as en or it")
    return code
