"""Reading posts straight from files, with no store and no need of a time."""

import logging
import os
import secrets
from collections.abc import Iterator

import polars as pl

from moodwatch.config import Config
from moodwatch.interface.inputs import Inputs, open_inputs
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import Batch
from moodwatch.sources.posts import TRIED_FILES, PostFile, reading_of
from moodwatch.sources.reader import Unread, read_files
from moodwatch.storage.workspace import KEY_VARIABLE
from moodwatch.streaming.parallel import map_in_order
from moodwatch.text.pseudonyms import Pseudonyms

log = logging.getLogger(__name__)


class _AsSpelt(Pseudonyms):
    def of_name(self, name: str) -> str:
        return name


def passing_pseudonyms(config: Config) -> Pseudonyms:
    """Pseudonyms under the key in the environment, or else under one that is thrown away."""
    key = os.environ.get(KEY_VARIABLE, "").strip() or secrets.token_hex(32)
    return Pseudonyms(None if config.keep_handles else key.encode())


def joinable_names(config: Config) -> Pseudonyms:
    """The input's own names; or, with a key in the environment, the pseudonyms of its store."""
    has_key = bool(os.environ.get(KEY_VARIABLE, "").strip())
    return passing_pseudonyms(config) if has_key else Pseudonyms(None)


def read_loose_posts(
    inputs: Inputs, config: Config, pseudonyms: Pseudonyms, *, distinct: bool = True
) -> Iterator[pl.DataFrame]:
    """Batches of posts, each post once if `distinct`. The row account is logged at the end.

    `name` is the author as the input spells it, unless there are pseudonyms. Only a frame keeps a
    leading @, which a spreadsheet would take for a formula.
    """
    total, seen = RowCounts(), set[int]()
    reading, zone = reading_of(config), config.timezone or "UTC"
    names = pseudonyms if pseudonyms.fingerprint else _AsSpelt(None)
    name = pl.col("author").str.strip_prefix("" if hasattr(inputs, "columns") else "@")
    with open_inputs(inputs) as files:
        sources = [PostFile(file, reading, names, zone, timed=False) for file in files]
        for source in sources[:TRIED_FILES]:
            source.check()
        for pieces in read_files(map(Unread, sources), spread=map_in_order):
            batch = Batch.join([piece.batch for piece in pieces])
            posts, keys = batch.posts, batch.posts["key"]
            if distinct:
                is_new = pl.Series([key not in seen for key in keys.to_list()], dtype=pl.Boolean)
                posts = posts.filter(is_new & keys.is_first_distinct())
                seen.update(keys.to_list())
            total += batch.account + RowCounts(kept=posts.height, repeated=len(keys) - posts.height)
            folded = map(pseudonyms.of_names, posts.select("author", "repost_of", "reply_to"))
            yield posts.with_columns(*folded, name=name).rechunk()
    log.info("Rows: %s", total)
