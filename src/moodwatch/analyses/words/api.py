"""`words`: word vectors from the archive, and the vetting of keywords."""

import os
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from moodwatch.analyses.words import stored as words
from moodwatch.analyses.words.method.vectors import Vectors, stability
from moodwatch.arguments import check_keywords
from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import DAY, with_local_time
from moodwatch.interface.results import returns_pandas
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.workspace import Workspace, open_workspace
from moodwatch.streaming.history import archived_posts, posts_by_utc_day
from moodwatch.text.languages import language_code

File: TypeAlias = "str | os.PathLike[str]"
TRAINING_POSTS = 2_000_000
VETTING_POSTS = 300_000
COUNTED_POSTS = 2_000_000


def train_words(
    config: Config | None = None,
    *,
    out: "File | None" = None,
    lang: str | None = None,
    first: date | None = None,
    last: date | None = None,
    **recipe: Any,
) -> int:
    """Train vectors on the archive, and return how many words have one.

    They are kept in the store, or with `out`, written as a word2vec file instead. The recipe
    may set `method` (cbow or skipgram), `dimensions`, `window`, `epochs` and `min_count`.
    """
    from moodwatch.analyses.words.method import word2vec

    path = None if out is None else Path(out).expanduser()
    if path and (path.is_dir() or not path.parent.is_dir()):
        raise MoodwatchError(f"{path} cannot be written: give a file in a folder that exists")
    with open_workspace(config or Config()) as workspace:
        vectors = train_vectors(workspace, lang, first, last, **recipe)
        if path:
            word2vec.write(vectors, path)
        else:
            words.save(workspace.store, vectors)
    return len(vectors.words)


@returns_pandas
def neighbours(
    word: str, config: Config | None = None, *, vectors: "File | None" = None, count: int = 25
) -> pl.DataFrame:
    """The words used most like this one, by the store's vectors or those in a file."""
    return load_vectors(config, vectors).neighbours(word, count)


@returns_pandas
def analogies(
    first: str,
    second: str,
    third: str,
    config: Config | None = None,
    *,
    vectors: "File | None" = None,
    count: int = 10,
) -> pl.DataFrame:
    """What is to `third` as `second` is to `first`."""
    return load_vectors(config, vectors).analogies(first, second, third, count)


@returns_pandas
def word_graph(
    word: str,
    config: Config | None = None,
    *,
    vectors: "File | None" = None,
    count: int = 5,
    depth: int = 2,
) -> pl.DataFrame:
    """Edges from a word to its neighbours, from each of those to theirs, and so on."""
    return load_vectors(config, vectors).graph(word, count, depth)


@returns_pandas
def word_stability(
    other: File,
    config: Config | None = None,
    *,
    vectors: "File | None" = None,
    words: Sequence[str] = (),
) -> pl.DataFrame:
    """For each word, the share of its 25 neighbours that the vectors in `other` agree on."""
    return stability(load_vectors(config, vectors), load_vectors(config, other), words)


@returns_pandas
def vet_keywords(
    topic: str,
    config: Config | None = None,
    *,
    vectors: "File | None" = None,
    count: int = 15,
    first: date | None = None,
    last: date | None = None,
) -> pl.DataFrame:
    """Advice on each of a topic's keywords, and up to `count` words to add."""
    loaded = load_vectors(config, vectors)
    with open_workspace(config or Config()) as workspace:
        return vet_topic(workspace, topic, loaded, count, first, last)


def load_vectors(config: Config | None, file: "File | None") -> Vectors:
    """The vectors in a file, or else the store's."""
    if file is not None:
        from moodwatch.analyses.words.method import word2vec

        return word2vec.read(Path(file).expanduser())
    with open_workspace(config or Config()) as workspace:
        if vectors := words.load(workspace.store):
            return vectors
    raise MoodwatchError(
        "there are no word vectors: run `moodwatch words train`, or give --vectors"
    )


def train_vectors(
    workspace: Workspace,
    lang: str | None = None,
    first: date | None = None,
    last: date | None = None,
    on_epoch: Callable[[int, int], object] = lambda done, total: None,
    **recipe: Any,
) -> Vectors:
    """Train vectors on a sample of the archive's distinct texts. Nothing is stored."""
    from moodwatch.analyses.words.method import word2vec

    check_keywords(recipe, word2vec.Recipe.__annotations__)
    settings = word2vec.Recipe(**recipe)
    posts = _distinct_posts(workspace, TRAINING_POSTS, first, last, lang and language_code(lang))
    return word2vec.train(posts, settings, on_epoch)


def vet_topic(
    workspace: Workspace,
    topic: str,
    vectors: Vectors,
    count: int = 15,
    first: date | None = None,
    last: date | None = None,
) -> pl.DataFrame:
    """Advice on each of a topic's keywords, and up to `count` words to add."""
    from moodwatch.analyses.words.method.vetting import vet

    definitions = current_definitions(workspace.store)
    query = definitions.topic(topic).query
    first = first or _first_of_latest(workspace, last)
    posts = _distinct_posts(workspace, VETTING_POSTS, first, last)
    posts = with_local_time(posts, definitions.timezone)
    texts = (batch["text"] for batch in archived_posts(workspace, ["text"], first, last))
    return vet(query.parse(), query.folding, posts, vectors, count, texts)


def _first_of_latest(workspace: Workspace, last: date | None) -> date | None:
    """Where a preview of a query begins too, so that both count the same posts."""
    counts, total = posts_by_utc_day(workspace.archive.contents()), 0
    days = sorted((day for day in counts if day <= (last or day)), reverse=True)
    for day in days:
        if (total := total + counts[day]) > COUNTED_POSTS:
            return min(day + DAY, days[0])
    return None


def _distinct_posts(
    workspace: Workspace, most: int, first: date | None, last: date | None, lang: str | None = None
) -> pl.DataFrame:
    """An even sample of the archive's texts in random order, each at its first appearance."""

    def sample(tables: list[pl.DataFrame]) -> pl.DataFrame:
        posts = pl.concat(tables).sort("text_key", "time", "key")  # The key is a hash.
        return posts.filter(pl.col("text_key").is_first_distinct()).head(most)

    columns, tables, rows = ["key", "time", "text", "text_key", "lang", "author"], [], 0
    for posts in archived_posts(workspace, columns, first, last):
        tables.append(posts.filter(lang=lang) if lang else posts)
        if (rows := rows + tables[-1].height) > 1.5 * most:
            # Going through Arrow lets go of the buffers of the texts that were not sampled.
            tables = [pl.DataFrame(sample(tables).to_arrow())]
            rows = tables[0].height
    if not rows:
        raise MoodwatchError("the archive has no such posts")
    return sample(tables)
