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


def passing_pseudonyms(config: Config) -> Pseudonyms:
    """Pseudonyms under the key in the environment, or else under one that is thrown away."""
    key = os.environ.get(KEY_VARIABLE, "").strip() or secrets.token_hex(32)
    return Pseudonyms(None if config.keep_handles else key.encode())


def read_loose_posts(
    inputs: Inputs, config: Config, pseudonyms: Pseudonyms
) -> Iterator[pl.DataFrame]:
    """Batches of posts, each post once. The row account is logged at the end."""
    total, seen = RowCounts(), set[int]()
    reading, zone = reading_of(config), config.timezone or "UTC"
    with open_inputs(inputs) as files:
        sources = [PostFile(file, reading, pseudonyms, zone, timed=False) for file in files]
        for source in sources[:TRIED_FILES]:
            source.check()
        for pieces in read_files(map(Unread, sources), spread=map_in_order):
            batch = Batch.join([piece.batch for piece in pieces])
            keys = batch.posts["key"]
            is_new = pl.Series([key not in seen for key in keys.to_list()], dtype=pl.Boolean)
            posts = batch.posts.filter(is_new & keys.is_first_distinct()).rechunk()
            seen.update(keys.to_list())
            total += batch.account + RowCounts(kept=posts.height, repeated=len(keys) - posts.height)
            yield posts
    log.info("Rows: %s", total)
