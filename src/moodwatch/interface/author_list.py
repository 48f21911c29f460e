"""Long tables of authors, as the dashboard pages through, searches and downloads them."""

import io
from contextlib import suppress
from typing import Annotated

import polars as pl
from fastapi import Response
from msgspec import Struct
from pydantic import Field

from moodwatch.errors import MoodwatchError
from moodwatch.interface.responses import attachment, columns
from moodwatch.interface.tables import write_csv
from moodwatch.storage.workspace import Workspace

PAGE_ROWS = 25

Search = Annotated[str, Field(max_length=1000)]
Offset = Annotated[int, Field(ge=0, le=10**9)]


class AuthorPage(Struct):
    """Up to 25 of the authors `found`, from `offset` on."""

    found: int
    offset: int
    rows: Annotated[pl.DataFrame, columns(author=str, posts=int)]


def page_of(workspace: Workspace, authors: pl.DataFrame, search: str, offset: int) -> AuthorPage:
    """A search finds part of a stored name, or the pseudonym of a whole handle."""
    if name := search.strip().removeprefix("@").lower():
        is_found = pl.col("author").str.contains(name, literal=True)
        with suppress(MoodwatchError):  # A server need not have the key.
            is_found |= pl.col("author") == workspace.pseudonyms().of_name(name)
        authors = authors.filter(is_found)
    offset = offset if offset < authors.height else 0
    return AuthorPage(authors.height, offset, authors.slice(offset, PAGE_ROWS))


def download(name: str, authors: pl.DataFrame) -> Response:
    """The whole table as CSV."""
    write_csv(authors, file := io.BytesIO())
    return attachment(name, file.getvalue())
