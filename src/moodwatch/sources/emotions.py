"""The user's copy of NRC EmoLex, in any of its published layouts."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from moodwatch.errors import MoodwatchError
from moodwatch.sources.blocks import read_chunks
from moodwatch.text.languages import language_code, language_codes

_MAX_BYTES = 100_000_000


def read_emotions(files: Mapping[str, str], emotions: Sequence[str]) -> dict[str, pl.DataFrame]:
    """For each language, a table of `word` and `emotion`."""
    paths = {language_code(lang): Path(file).expanduser() for lang, file in files.items()}
    return {lang: _read_emolex(path, lang, emotions) for lang, path in paths.items()}


def _read_emolex(path: Path, lang: str, emotions: Sequence[str]) -> pl.DataFrame:
    """Lines of word, emotion and 0 or 1; or a table with a column for each emotion."""
    if path.stat().st_size > _MAX_BYTES:
        raise MoodwatchError(f"{path}: an emotion lexicon has at most {_MAX_BYTES:,} bytes")
    data = b"".join(read_chunks(path))
    lines = pl.Series(data.decode(errors="replace").splitlines(), dtype=pl.String)
    separator = "\t" if b"\t" in data else ","
    cells = lines.str.replace_all('"', "").str.split(separator).to_frame("cells")

    def column(place: int) -> pl.Expr:
        return pl.col("cells").list.get(place, null_on_oob=True).str.strip_chars()

    header = [name.strip().lower() for name in cells.item(0, 0)] if cells.height else []
    if named := [name for name in emotions if name in header and len(header) > 3]:
        word = column(_word_column(path, header, lang))
        table = pl.concat(
            cells.select(word=word, emotion=pl.lit(name), flag=column(header.index(name)))
            for name in named
        )
    else:  # The sense-level edition writes `word--synonyms`.
        word = column(0).str.replace("--.*", "")
        table = cells.select(word=word, emotion=column(1).str.to_lowercase(), flag=column(2))
    table = table.filter(pl.col("emotion").is_in(emotions), pl.col("word") != "", flag="1")
    if table.is_empty():
        raise MoodwatchError(f"{path}: expected NRC EmoLex, with lines such as 'abandon fear 1'")
    return table.select("word", "emotion")


def _word_column(path: Path, header: list[str], lang: str) -> int:
    """The column headed with the language's name or code, as in `Italian Word` or `Italian`."""
    names = pl.Series(header).str.replace(r"[ (].*", "")
    codes = language_codes(names).to_list()
    if lang in codes:
        return codes.index(lang)
    words = [place for place, name in enumerate(header) if name.endswith("word")]
    if not words or (lang != "en" and codes[words[-1]] == "en"):
        raise MoodwatchError(f"{path}: no column of words for '{lang}': head one with that code")
    return words[-1]
