"""Text as its author wrote it, from the forms in which tools save it."""

import ast
import html
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import polars as pl

from moodwatch.text.editing import edit_some

# Each pattern only spares a library the texts that it would leave alone.
_LITERAL = r"""(?s)^b'.*'$|^b".*"$|^".*\\.*"$|^"RT @.*"$"""
_BACKSLASHED = r"\\u[0-9a-fA-F]{4}|\\U000[0-9a-fA-F]{5}|(?:\\x[0-9a-f]{2}){2}"
_ANGLED = r"<U\+(?:00(?:0[0-9A-F]|10))?[0-9A-F]{4}>|<[89a-f][0-9a-f]><"
_TAG = (
    r"</?(?:a|b|i|u|s|p|br|em|strong|span|div|del|sub|sup|ul|ol|li|h[1-6]|blockquote|code|pre|img|font)"
    r"(?: +[a-z-]+=[^<>]*)? */?>"
)
_BREAK = r"<br\s*/?>|</(?:p|div|li|h\d|blockquote)>"
# Twitter's own three stay, as they do in its JSON, and the tokeniser reads them.
_ENTITY = r"&(?:#x?[0-9a-fA-F]+|(?:[b-fh-km-zA-Z]|a[a-ln-z]|[lg][a-su-z])[a-zA-Z0-9]+);"
_MOJIBAKE = r"[Â-ô][\x80-\xbfŒœŠšŸŽžƒˆ˜–-›€™]|Ã(?: |$)|‚[Äúùòôû]|[√≈¬\uf8ff][^\x00-\x7f]|вЂ|рџ"
_ANY = "|".join([_LITERAL, _BACKSLASHED, _ANGLED, _TAG, _ENTITY, _MOJIBAKE])


def unescape(texts: pl.Series) -> pl.Series:
    """Undo Python's and JSON's quoting, R's `<U+2764>`, HTML and mojibake."""
    return edit_some(texts, _has_a_mark, lambda texts: _edit(texts, _ANY, _plain))


def mend_encoding(texts: pl.Series) -> pl.Series:
    """Undo a reading of UTF-8 as another encoding, which spreadsheets leave behind."""
    return _edit(texts, _MOJIBAKE, _fix_encoding)


def damage_in(texts: Sequence[str]) -> str | None:
    """What `unescape` cannot mend in a sample of texts, if that is more than a stray case."""
    if 20 * sum("\ufffd" in text for text in texts) > len(texts):
        return "have \ufffd where a conversion lost characters: export them again as UTF-8"
    if 5 * sum(" ??" in text for text in texts) > len(texts) > 9 and all(map(str.isascii, texts)):
        return "have ?? where emoji were lost: save the original again as CSV UTF-8"
    if garbled := [text for text in texts if not text.isascii() and re.search(_MOJIBAKE, text)]:
        from ftfy.badness import is_bad

        if 20 * sum(is_bad(_fix_encoding(text[:1000])) for text in garbled) > len(texts):
            return "were saved in a wrong encoding, past mending: export them again as UTF-8"
    return None


def _has_a_mark(texts: pl.Series) -> pl.Series:
    """Whether a text has a byte that `_ANY` needs. Several plain searches beat one pattern."""
    marks = [r"[\\<&]", """^(?:b['"]|"RT)""", "‚|√|≈|¬|\uf8ff|вЂ|рџ"]
    is_accented = pl.first().cast(pl.Binary).bin.contains(b"\xc3")
    found = pl.any_horizontal(is_accented, *map(pl.first().str.contains, marks))
    return texts.to_frame().select(found).to_series()


def _edit(texts: pl.Series, pattern: str, edit: Callable[[str], str]) -> pl.Series:
    return edit_some(
        texts,
        lambda texts: texts.str.contains(pattern),
        lambda texts: pl.Series([edit(text) for text in texts.to_list()], dtype=pl.String),
    )


def _fix_encoding(text: str) -> str:
    import ftfy

    return ftfy.fix_encoding(text)


def _plain(text: str) -> str:
    if re.match(_LITERAL, text):
        with suppress(SyntaxError, ValueError, MemoryError, RecursionError):
            value = ast.literal_eval(text) if text[0] == "b" else json.loads(text)
            value = value.decode(errors="replace") if isinstance(value, bytes) else value
            text = value if isinstance(value, str) else text
    elif re.search(_BACKSLASHED, text):
        from ftfy.fixes import decode_escapes

        with suppress(UnicodeDecodeError):
            text = decode_escapes(text)
    if re.search(_ANGLED, text):
        text = re.sub(
            r"<(?:U\+((?:00(?:0[0-9A-F]|10))?[0-9A-F]{4})|([89a-f][0-9a-f]))>",
            lambda code: chr(int(code[1] or code[2], 16)),
            text,
        )
    tags = "".join(re.findall(_TAG, text))
    is_html = re.search(r"<(?:br|p)\b|=\S|></", tags)  # A lone `</s>` marks sarcasm.
    if is_html:
        text = re.sub(_TAG, "", re.sub(_BREAK, "\n", text))
    if is_html or re.search(_ENTITY, text):
        text = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)
    # Escapes spell an emoji as two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return (_fix_encoding(text) if re.search(_MOJIBAKE, text) else text).strip()
