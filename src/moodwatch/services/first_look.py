"""`run --preview`: how the start of each file would be read. Nothing is stored."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from moodwatch.config import Config
from moodwatch.interface.inputs import Inputs, open_inputs
from moodwatch.interface.loose_posts import passing_pseudonyms
from moodwatch.sources.posts import PostFile, reading_of
from moodwatch.storage.definitions import kept_by
from moodwatch.streaming.define import DEFAULT_TOPICS
from moodwatch.streaming.queries import check_queries, make_filter, stated_keep
from moodwatch.text.matcher import Matcher
from moodwatch.text.tokens import tokenise

if TYPE_CHECKING:
    import pandas as pd

ROWS = 10
_SHOWN = ("id", "time", "author", "lang", "region", "repost", "topics", "text", "rejected")


def preview_posts(inputs: Inputs, config: Config | None = None, rows: int = ROWS) -> "pd.DataFrame":
    """The first rows of each file as `run` would read them, with the topics that they match."""
    return first_rows(inputs, config or Config(), rows).to_pandas()


def first_rows(inputs: Inputs, config: Config, rows: int = ROWS) -> pl.DataFrame:
    """`preview_posts`, for the command line."""
    check_queries(config)
    pseudonyms, zone = passing_pseudonyms(config), config.timezone or "UTC"
    topics = config.topics or DEFAULT_TOPICS
    queries = [make_filter(query, config, pseudonyms).parse() for query in topics.values()]
    matcher = Matcher([kept_by(stated_keep(config, pseudonyms)), *queries])
    reading, names, tables = reading_of(config), pl.Series(list(topics)), []
    with open_inputs(inputs) as files:
        for file in files:
            source = PostFile(file, reading, pseudonyms, zone)
            with file.blamed():
                for start in source.rows():
                    batch = source.decoder.decode(start.head(rows))
                    matches = matcher.match(tokenise(batch.posts["text"])).T
                    found = ["|".join(names.filter(row[1:] & row[0])) for row in matches]
                    posts = batch.posts.with_columns(
                        pl.col("time").dt.convert_time_zone(zone),
                        region=pl.col("regions").list.first(),
                        topics=pl.Series(found, dtype=pl.String),
                    )
                    bad = batch.rejected.select(rejected=pl.format("line {}: {}", "line", "reason"))
                    both = pl.concat([posts, bad], how="diagonal")
                    tables.append(both.select(pl.lit(Path(file.name).name).alias("file"), *_SHOWN))
                    break
    return pl.concat(tables) if tables else pl.DataFrame(schema=["file", *_SHOWN])
