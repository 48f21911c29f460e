"""Rows in one form, whichever tool wrote them: nulls for blanks, one time, and whole texts."""

import polars as pl

from moodwatch.sources.choice import MAY_BE_NA, WHOLE_TEXT
from moodwatch.sources.columns import CARRIED
from moodwatch.sources.evidence import EMPTY_MARKERS, NO
from moodwatch.sources.languages import detect_languages
from moodwatch.sources.rows import NOT_A_POST
from moodwatch.sources.times import ONLY_CLOCK
from moodwatch.sources.unescape import unescape
from moodwatch.text.editing import edit_some

_ALWAYS = ["id", "time", "date", "text", "author", "lang", "region"]
_ALWAYS += ["repost", "repost_of", "reply_to"]
_NAMES = ("author", "region", "country", "place", "profile")
_NOT_CELLS = ["text", "title", "likes", "reposts", "problem", "file", "uri"]
_NOT_CELLS += ["deleted_post", "deleted_author"]
_PLACEHOLDERS = ["", "[deleted]", "[removed]", "[deleted by user]", "[ Removed by Reddit ]"]
_PLACEHOLDERS += ["<Media omitted>", "This message was deleted", "#NAME?"]
# pandas writes a whole user or place into one cell.
_NAME_IN_OBJECT = (
    r"""(?s)^\{.*?['"](?:screen_name|username|handle|acct|full_?[nN]ame)['"]: ?['"]([^'"]+)"""
)
_MARKERS = pl.Series(sorted(EMPTY_MARKERS)).implode()
_MARKERS_BUT_NA = pl.Series(sorted(EMPTY_MARKERS - {"NA"})).implode()
_REPOST = r"^(RT @[\w.@-]+: )"


def tidy(table: pl.DataFrame) -> pl.DataFrame:
    """Give a table the common roles, trimmed, with nulls for empty markers, and one time."""
    cells = [
        column.name
        for column in table
        if column.dtype == pl.String
        and column.name not in _NOT_CELLS
        and not column.name.startswith(CARRIED)
        and column.null_count() < table.height
    ]
    absent = {role: pl.lit(None, pl.String) for role in _ALWAYS if role not in table}
    exact = pl.col("exact").fill_null(False) if "exact" in table else False
    table = table.with_columns(pl.col(cells).str.strip_chars(), **absent, exact=exact)
    blanked = {name: _MARKERS_BUT_NA if name in MAY_BE_NA else _MARKERS for name in cells}
    table = table.with_columns(
        pl.when(~pl.col(name).is_in(own)).then(name) for name, own in blanked.items()
    )
    time, date = pl.col("time"), pl.col("date")
    # A float column writes 123.0, and a careful spreadsheet user '123 or ="123".
    changes = {"id": pl.col("id").str.strip_chars("'=\"").str.strip_suffix(".0")}
    if "link" in table:
        changes |= {"id": pl.coalesce(changes["id"], "link"), "is_link": pl.col("id").is_null()}
    if table["date"].null_count() < table.height:
        is_clock = date.is_not_null() & time.str.contains(ONLY_CLOCK)
        day = date.str.replace(r"[ T]00:00:00$", "")
        changes["time"] = (
            pl.when(is_clock).then(day + " " + time).otherwise(pl.coalesce(time, date))
        )
    return table.with_columns(**changes)


def with_whole_texts(table: pl.DataFrame) -> pl.DataFrame:
    """Mend and join the texts of a tidy table. A blank or a placeholder becomes null."""
    wholes = [name for name in table.columns if name.startswith(WHOLE_TEXT)]
    is_exact = table["exact"]
    table = table.with_columns(
        *(_mended(table[name], is_exact) for name in ("text", "title", *wholes) if name in table),
        *(_mended_name(table[name]) for name in _NAMES if name in table and not is_exact.all()),
    )
    text = pl.col("text")
    for name in wholes:
        table = table.with_columns(text=_completed(text, pl.col(name)))
    if "title" in table:
        # Some tools make a title from the start of the text, perhaps after the author's name.
        start = pl.col("title").str.replace(r"^[^:]*@\S+: ", "").str.strip_chars_end(".… ")
        is_copy = text.str.contains(start.str.head(40), literal=True).fill_null(False)
        title = pl.when(~is_copy).then("title")
        table = table.with_columns(
            text=pl.concat_str(title, text, separator="\n", ignore_nulls=True).replace("", None)
        )
    if "matched" in table:
        is_context = pl.col("matched").str.to_lowercase().is_in(NO)
        table = table.with_columns(
            problem=pl.coalesce("problem", pl.when(is_context).then(pl.lit(NOT_A_POST)))
        )
    return table


def one_language(stated: pl.Series, texts: pl.Series) -> pl.Series:
    """Of several, as in `en,pt`, the one that the text is in, or else the first."""
    rows = stated.str.contains(r"[^\-_A-Za-z]").arg_true()
    if rows.is_empty():
        return stated
    listed = stated[rows].str.normalize("NFKC").str.to_lowercase()
    listed = listed.str.replace_all(r"-\w+", "").str.extract_all(r"\w\w+")
    if (listed.list.len() == 1).all():
        return stated.clone().scatter(rows, listed.list.first())
    table = pl.DataFrame({"listed": listed, "found": detect_languages(texts[rows])})
    is_listed = pl.col("listed").list.contains(pl.col("found"))
    chosen = table.select(pl.when(is_listed).then("found").otherwise(pl.col("listed").list.first()))
    return stated.clone().scatter(rows, chosen.to_series())


def as_counts(table: pl.DataFrame, role: str) -> pl.Expr | pl.Series:
    """A column of counts, written as 1234, 1234.0, 1,234 or 1.2K."""
    if role not in table:
        return pl.lit(None, pl.Int64)
    counts = table[role].cast(pl.Int64, strict=False)
    if counts.null_count() == table[role].null_count():
        return counts
    written = (
        pl.col(role)
        .str.strip_chars()
        .str.to_lowercase()
        .str.replace_all(r"[,.'’\s](\d{3})\b", "$1")
    )
    number = written.str.replace_many([",", "k", "m"], [".", "e3", "e6"])
    return number.cast(pl.Float64, strict=False).round().cast(pl.Int64, strict=False)


def _mended(texts: pl.Series, is_exact: pl.Series) -> pl.Series:
    """A platform's own JSON has nothing escaped."""
    texts = texts.str.strip_chars()
    texts = edit_some(texts, lambda _: ~is_exact, unescape) if is_exact.any() else unescape(texts)
    short = (texts.str.len_bytes() < 30).arg_true()
    blank = short.filter(texts.gather(short).is_in(_PLACEHOLDERS))
    return texts.clone().scatter(blank, None) if len(blank) else texts


def _mended_name(names: pl.Series) -> pl.Series:
    """One spelling for a name, so that it makes one region or author."""

    def mended(names: pl.Series) -> pl.Series:
        inner = names.str.extract(_NAME_IN_OBJECT).fill_null(names)
        return unescape(inner).str.normalize("NFC")

    return edit_some(names, lambda names: names.str.contains(r"^\{|^b'|[<\x80-\x{10FFFF}]"), mended)


def _completed(text: pl.Expr, whole: pl.Expr) -> pl.Expr:
    """A text that was cut short, from a column that begins with the same words and goes on."""
    prefix = text.str.extract(_REPOST).fill_null("")
    kept = text.str.replace(_REPOST, "").str.replace(r"\s*(?:…|\.\.\.)\s*(?:https?://\S*)?$", "")
    goes_on = whole.str.starts_with(kept.str.head(40)) & (
        whole.str.len_bytes() > kept.str.len_bytes()
    )
    return pl.when(goes_on).then(prefix + whole).otherwise(text)
