"""The user's lexicon of word categories, in LIWC's .dic format."""

import re
from pathlib import Path

import polars as pl

from moodwatch.errors import MoodwatchError
from moodwatch.sources.plain_text import read_text

MOST_BYTES = 10_000_000
MOST_CATEGORIES = 1000
_SCHEMA = pl.Schema({"word": pl.String, "category": pl.String})
# `(02 134)125/464` and `<of>131/125` choose by the words around; the usual choice is after the /.
_CONDITIONAL = re.compile(r"[(<][^()<>]*[)>] *\d+/?")
_FIRST_CODE = re.compile(r"\t| (?=\d+(?:\s|$))")


def read_dic(path: Path, encoding: str | None = None) -> pl.DataFrame:
    """A table of `word` and `category`. Entries that depend on their context are left out."""
    if path.is_file() and path.stat().st_size > MOST_BYTES:
        raise MoodwatchError(f"{path}: a .dic file may have up to {MOST_BYTES:,} bytes")
    lines = list(enumerate(map(str.strip, read_text(path, encoding).splitlines()), 1))
    marks = [number for number, line in lines if line == "%"]
    if len(marks) < 2:
        raise MoodwatchError(
            f"{path}: a LIWC .dic file lists its categories between two lines of %"
        )
    names = {}
    for number, line in lines[marks[0] : marks[1] - 1]:
        if match := re.match(r"(\d{1,9})\s+([^(]+)", line):
            names[int(match[1])] = match[2].strip()
        elif line:
            raise MoodwatchError(f"{path}: line {number}: expected a category's number and name")
    rows = []
    for number, line in lines[marks[1] :]:
        word, *rest = _FIRST_CODE.split(line, maxsplit=1)
        for code in _CONDITIONAL.sub(" ", "".join(rest)).split():
            if not (code.isdecimal() and len(code) < 10 and int(code) in names):
                raise MoodwatchError(f"{path}: line {number}: there is no category {code[:20]!r}")
            if "(" not in word:
                rows.append((word.strip(), names[int(code)]))
    if not rows or len(names) > MOST_CATEGORIES:
        raise MoodwatchError(f"{path}: it needs words, in at most {MOST_CATEGORIES:,} categories")
    return pl.DataFrame(rows, _SCHEMA, orient="row")
