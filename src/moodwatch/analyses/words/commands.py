"""`words` and its questions."""

from datetime import date
from typing import TYPE_CHECKING, Any

import click

from moodwatch.interface import options

if TYPE_CHECKING:
    from moodwatch.config import Config

_vectors = click.option(
    "--vectors", metavar="FILE", help="A word2vec or fastText file, in place of the store's."
)


def _count(default: int, summary: str = "How many words.") -> options.Decorator:
    kind = click.IntRange(1, 1000)
    return click.option("--count", type=kind, default=default, show_default=True, help=summary)


@click.group()
def words() -> None:
    """Vet keywords with word vectors."""


@words.command()
@click.option("--out", metavar="FILE", help="Write a word2vec file, and leave the store's alone.")
@click.option("--method", type=click.Choice(["cbow", "skipgram"]), help="[default: cbow]")
@click.option("--dimensions", type=int, help="[default: 200]")
@click.option("--window", type=int, help="Words of context on each side.  [default: 8]")
@click.option("--epochs", type=int, help="[default: 20]")
@click.option("--min-count", type=int, help="Rarer words get no vector.  [default: 5]")
@click.option("--lang", metavar="CODE", help="Only the posts in this language.")
@options.days
@options.configured()
def train(config: "Config", **flags: Any) -> None:
    """Train word vectors on the archive."""
    from moodwatch.analyses.words.api import train_words

    count = train_words(
        config, **{name: value for name, value in flags.items() if value is not None}
    )
    click.echo(f"{count:,} words have vectors, in {flags['out'] or 'the store'}", err=True)


@words.command()
@click.argument("word")
@_count(25)
@_vectors
@options.configured()
def neighbours(config: "Config", word: str, count: int, vectors: str | None) -> None:
    """The words used most like WORD."""
    from moodwatch.analyses.words.api import load_vectors
    from moodwatch.interface.output import print_table

    print_table(load_vectors(config, vectors).neighbours(word, count))


@words.command()
@click.argument("given", nargs=3, metavar="A B C")
@_count(10)
@_vectors
@options.configured()
def analogy(config: "Config", given: tuple[str, str, str], count: int, vectors: str | None) -> None:
    """A is to B as C is to what?"""
    from moodwatch.analyses.words.api import load_vectors
    from moodwatch.interface.output import print_table

    print_table(load_vectors(config, vectors).analogies(*given, count))


@words.command()
@click.argument("word")
@_count(5, "The neighbours of each word.")
@click.option("--depth", type=click.IntRange(1), default=2, show_default=True, help="The steps.")
@_vectors
@options.configured()
def graph(config: "Config", word: str, count: int, depth: int, vectors: str | None) -> None:
    """WORD's neighbours, their neighbours and so on, as edges."""
    from moodwatch.analyses.words.api import load_vectors
    from moodwatch.interface.output import print_table

    print_table(load_vectors(config, vectors).graph(word, count, depth))


@words.command()
@click.argument("other")
@click.option("--word", "chosen", multiple=True, help="Only this word; repeatable.")
@_vectors
@options.configured()
def stability(config: "Config", other: str, chosen: tuple[str, ...], vectors: str | None) -> None:
    """How far the vectors in the file OTHER agree on each word's 25 neighbours."""
    from moodwatch.analyses.words.api import load_vectors
    from moodwatch.analyses.words.method.vectors import stability
    from moodwatch.interface.output import print_table

    table = stability(load_vectors(config, vectors), load_vectors(config, other), chosen)
    print_table(table)
    shares = table["stability"].to_numpy()
    summary = f"Stability: {shares.mean():.2f} (sd {shares.std():.2f}) over {len(shares):,} words"
    click.echo(summary, err=True)


@words.command()
@click.argument("topic")
@_count(15, "How many words to suggest.")
@_vectors
@options.days
@options.configured()
def vet(
    config: "Config",
    topic: str,
    count: int,
    vectors: str | None,
    first: date | None,
    last: date | None,
) -> None:
    """Flag TOPIC's off-topic, mixed and drifted keywords, and suggest others."""
    from moodwatch.analyses.words.api import load_vectors, vet_topic
    from moodwatch.interface.output import print_table
    from moodwatch.storage.workspace import open_workspace

    loaded = load_vectors(config, vectors)
    with open_workspace(config) as workspace:
        print_table(vet_topic(workspace, topic, loaded, count, first, last))


COMMANDS = [words]
