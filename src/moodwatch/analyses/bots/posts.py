"""The posts that `bots` and `features` work on: those of some files, or else the store's."""

from collections.abc import Iterator

import polars as pl

from moodwatch.analyses.bots.by_author import by_author
from moodwatch.analyses.bots.job import COLUMNS
from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.interface.inputs import Inputs, open_inputs
from moodwatch.interface.loose_posts import joinable_names, read_loose_posts
from moodwatch.sources.columns import POST_ROLES, Roles
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.history import archived_posts
from moodwatch.text.pseudonyms import Pseudonyms

_COLUMNS = (*COLUMNS, "id", "lang")
_LABEL_NAMES = "label is_bot bot class account_type user_type"
_LABELS = dict.fromkeys(("bot", "1", "1.0", "true", "yes"), True) | dict.fromkeys(
    ("human", "person", "0", "0.0", "false", "no"), False
)


def posts_of(inputs: "Inputs | None", config: Config) -> Iterator[pl.DataFrame]:
    """Batches of posts. `name` is the author as the file or the store spells it."""
    if inputs is None:
        with open_workspace(config) as workspace:
            for posts in archived_posts(workspace, _COLUMNS):
                yield posts.with_columns(name="author")
        return
    columns = {role: name for role, name in config.columns.items() if role != "label"}
    config = config.replace(columns=columns)
    for posts in read_loose_posts(inputs, config, joinable_names(config), distinct=False):
        yield posts.select(*_COLUMNS, "name")


def authors_of(inputs: "Inputs | None", config: Config) -> Iterator[pl.DataFrame]:
    """The distinct posts, in batches that each hold all the posts of their authors."""
    untimed = pl.col("time").is_null()
    identity = pl.struct("key", pl.when(untimed).then(pl.col("id", "text")))
    # With neither a time nor an id, the same text twice is two posts.
    is_new = identity.is_first_distinct() | (untimed & pl.col("id").is_null())
    found = False
    for posts in by_author(posts_of(inputs, config)):
        found = True
        yield posts.filter(is_new).with_columns(author=pl.col("name").min().over("author"))
    if not found:
        raise MoodwatchError("no post has an author: name the column with --columns author=NAME")


def read_labels(inputs: Inputs, config: Config) -> pl.DataFrame:
    """Each `author` of a table with a column of labels, and whether they are a `bot`."""
    synonyms = {"author": POST_ROLES["author"], "label": _LABEL_NAMES}
    named = {role: name for role, name in config.columns.items() if role in synonyms}
    roles, tables = Roles(synonyms, list(synonyms), named), []
    with open_inputs(inputs) as files:
        for file in files:
            with file.blamed():
                tables += [_labels(rows.table) for rows in file.rows(roles, config.encoding)]
    if not tables:
        raise MoodwatchError("there are no labels")
    labels = pl.concat(tables)
    labels = labels.with_columns(Pseudonyms(None).of_names(labels["author"])).unique()
    for author in labels.filter(pl.col("author").is_duplicated())["author"][:1]:
        raise MoodwatchError(f"{author!r} is labelled both bot and human")
    return labels


def _labels(table: pl.DataFrame) -> pl.DataFrame:
    table = table.filter(pl.col("problem").is_null()).select(
        "line", pl.col("author", "label").str.strip_chars().replace("", None)
    )
    bot = pl.col("label").str.to_lowercase().replace_strict(_LABELS, default=None)
    table = table.drop_nulls().with_columns(bot=bot.cast(pl.Boolean))
    for line, label in table.filter(pl.col("bot").is_null()).select("line", "label")[:1].rows():
        raise MoodwatchError(f"line {line}: a label is bot or human, or 1 or 0, not {label[:30]!r}")
    return table.select("author", "bot").unique()
