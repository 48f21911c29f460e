"""Reading posts straight from files, with no store and no need of a time."""

import logging
import os
import secrets
from collections.abc import Iterator

import polars as pl

from moodwatch.config import Config
from moodwatch.interface.inputs import Inputs, open_inputs
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.owners import Owners
from moodwatch.sources.pieces import decode, in_groups, pieces_of
from moodwatch.sources.posts import TRIED_FILES, PostFile, check_mostly_good, reading_of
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
        groups = in_groups(piece for source in sources for piece in pieces_of(source))
        account = RowCounts()  # Of the file that is being read.
        for group, batches in map_in_order(lambda group: (group, decode(group)), groups):
            posts = pl.concat([batch.posts for batch in batches], rechunk=True)
            keys = posts["key"]
            is_new = pl.Series([key not in seen for key in keys.to_list()], dtype=pl.Boolean)
            is_new &= keys.is_first_distinct()
            seen.update(keys.to_list())
            kept = Owners([batch.posts.height for batch in batches]).count(is_new)
            for piece, batch, count in zip(group, batches, kept, strict=True):
                if piece.error:
                    raise piece.error
                with piece.file.file.blamed():
                    check_mostly_good(batch, account)
                account += batch.account + RowCounts(
                    kept=count, repeated=batch.posts.height - count
                )
                if piece.is_last:
                    total, account = total + account, RowCounts()
            yield posts.filter(is_new)
    log.info("Rows: %s", total)
