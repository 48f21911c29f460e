"""Text as its author wrote it, from the forms in which tools save it."""

import ast
import html.entities
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import polars as pl

from moodwatch.text.editing import edit_some

_TAGS = "a|b|i|u|s|p|br|em|strong|span|div|del|sub|sup|ul|ol|li|h[1-6]|blockquote|code|pre|img|font"
_ANGLED = r"<(?:U\+((?:00(?:0[0-9A-F]|10))?[0-9A-F]{4})|([89a-f][0-9a-f]))>"
# Twitter's own three stay, as they do in its JSON, and the tokeniser reads them.
_ENTITY = r"&(?:#x?[0-9a-fA-F]+|(?:[b-fh-km-zA-Z]|a[a-ln-z]|[lg][a-su-z])[a-zA-Z0-9]+);"
# How Windows and the Mac show the first bytes of an accent, a quote, an emoji, or Cyrillic.
_LATER_BYTE = "[\x80-\xbfŒœŠšŸŽžƒˆ˜–-›€™]"
_MOJIBAKE = (
    rf"[Â-ÅÐÑØÙ]{_LATER_BYTE}|[à-ð]{_LATER_BYTE}{{2}}|Ã(?: |$)"
    r"|‚[Äúùòôû]|[√≈¬\uf8ff][^\x00-\x7f]|вЂ|рџ"
)


def _from_bytes(text: str) -> str:
    return str(ast.literal_eval(text).decode(errors="replace"))


def _from_escapes(text: str) -> str:
    from ftfy.fixes import decode_escapes

    return decode_escapes(text)


def _from_r(text: str) -> str:
    """R spells characters or their bytes, and on Windows may spell `<ed>` again as UTF-16."""
    import ftfy

    text = re.sub(
        r"<U\+([36].)3C><U\+3E([36].)>",
        lambda own: f"<{bytes.fromhex(own[1] + own[2]).decode()}>",
        text,
    )
    return ftfy.fix_encoding(re.sub(_ANGLED, lambda code: chr(int(code[1] or code[2], 16)), text))


def _from_html(text: str) -> str:
    text = re.sub(r"<br */?>|</(?:p|div|li|h\d|blockquote)>", "\n", text)
    return _from_entities(re.sub(rf"</?(?:{_TAGS})(?: +[a-z-]+=[^<>]*+)? */?>", "", text))


def _from_entities(text: str) -> str:
    """Whole names only: `html.unescape` alone would also rewrite the `&copy=1` of a link."""
    return re.sub(
        r"&(#\w+|\w+);",
        lambda found: (
            html.entities.html5.get(found[0][1:])
            or (html.unescape(found[0]) if found[1][0] == "#" else found[0])
        ),
        text,
    )


def _from_mojibake(text: str) -> str:
    """A wrong encoding spoils a whole text, so one that is only odd in part is left alone."""
    import ftfy

    return ftfy.fix_encoding(text, decode_inconsistent_utf8=False)


# Each form, outermost first, and the call that undoes it.
_FORMS: dict[str, Callable[[str], str]] = {
    r"""(?s:^b'.*'$|^b".*"$)""": _from_bytes,
    # A backslash after a drive's letter begins a path.
    r'(?s:^"RT @.*"$|^"(?:[^\\]*(?:[^\\:]|[^\\A-Z]:|[A-Z]{2}:))?\\.*"$)': json.loads,
    r"\\u[0-9a-fA-F]{4}|\\U000[0-9a-fA-F]{5}|(?:\\x[0-9a-f]{2}){2}": _from_escapes,
    r"<U\+[0-9A-F]{4,8}>|<(?:c[2-5]|[ef][0-9a-f]><[89ab][0-9a-f])><[89ab][0-9a-f]>": _from_r,
    # A tag that is only mentioned stands alone, as does the </s> that marks sarcasm.
    r"[^ ]<br>|<br>[^ .,]|<br ?/>|^<p>|<img src=|<a href=|<\w+(?: [^<>]*)?>[^<]*</\w+>": _from_html,
    _ENTITY: _from_entities,
    _MOJIBAKE: _from_mojibake,
}


def unescape(texts: pl.Series) -> pl.Series:
    """Undo Python's and JSON's quoting, R's `<U+2764>`, HTML and mojibake."""
    return edit_some(
        texts,
        _has_a_mark,
        lambda texts: edit_some(
            texts,
            lambda texts: texts.str.contains("|".join(_FORMS)),
            lambda texts: pl.Series(list(map(_plain, texts.to_list())), dtype=pl.String),
        ),
    )


def damage_in(texts: Sequence[str]) -> str | None:
    """What `unescape` cannot mend in a sample of texts, if that is more than a stray case."""
    odd = [text[:1000] for text in texts if not text.isascii()]
    if 20 * sum("\ufffd" in text for text in odd) > len(texts):
        return "have \ufffd where a conversion lost characters: export them again as UTF-8"
    if not odd and 5 * sum(" ??" in text for text in texts) > len(texts) > 9:
        return "have ?? where emoji were lost: save the original again as CSV UTF-8"
    if 20 * len(garbled := [text for text in odd if re.search(_MOJIBAKE, text)]) > len(texts):
        from ftfy.badness import is_bad

        if 20 * sum(is_bad(_from_mojibake(text)) for text in garbled) > len(texts):
            return "were saved in a wrong encoding, past mending: export them again as UTF-8"
    return None


def _has_a_mark(texts: pl.Series) -> pl.Series:
    """Whether a text has a few bytes that any form needs, which is far quicker to search for."""
    marks = [rf"[\\<]|{_ENTITY}", """^(?:b['"]|"RT)""", "‚|√|≈|¬|\uf8ff|вЂ|рџ"]
    is_accented = pl.first().cast(pl.Binary).bin.contains(b"\xc3")
    found = pl.any_horizontal(is_accented, *map(pl.first().str.contains, marks))
    return texts.to_frame().select(found).to_series()


def _plain(text: str) -> str:
    for form, undo in _FORMS.items():
        if re.search(form, text):
            with suppress(SyntaxError, ValueError, AttributeError, MemoryError, RecursionError):
                # Escapes spell an emoji as two halves.
                text = undo(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.strip()
