"""`words` and its questions."""

from typing import TYPE_CHECKING, Any

import click

import moodwatch
from moodwatch.interface import options
from moodwatch.interface.results import polars_result, print_result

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

    count = moodwatch.train_words(config, **options.given(flags))
    click.echo(f"{count:,} words have vectors, in {flags['out'] or 'the store'}", err=True)


@words.command()
@click.argument("word")
@_count(25)
@_vectors
@options.configured()
def neighbours(config: "Config", word: str, **flags: Any) -> None:
    """The words used most like WORD."""
    print_result(moodwatch.neighbours, word, config, **flags)


@words.command()
@click.argument("given", nargs=3, metavar="A B C")
@_count(10)
@_vectors
@options.configured()
def analogy(config: "Config", given: tuple[str, str, str], **flags: Any) -> None:
    """A is to B as C is to what?"""
    print_result(moodwatch.analogies, *given, config, **flags)


@words.command()
@click.argument("word")
@_count(5, "The neighbours of each word.")
@click.option("--depth", type=click.IntRange(1), default=2, show_default=True, help="The steps.")
@_vectors
@options.configured()
def graph(config: "Config", word: str, **flags: Any) -> None:
    """WORD's neighbours, their neighbours and so on, as edges."""
    print_result(moodwatch.word_graph, word, config, **flags)


@words.command()
@click.argument("other")
@click.option("--word", "words", multiple=True, help="Only this word; repeatable.")
@_vectors
@options.configured()
def stability(config: "Config", other: str, **flags: Any) -> None:
    """How far the vectors in the file OTHER agree on each word's 25 neighbours."""
    from moodwatch.interface.output import print_table

    table = polars_result(moodwatch.word_stability, other, config, **flags)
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
def vet(config: "Config", topic: str, **flags: Any) -> None:
    """Flag TOPIC's off-topic, mixed and drifted keywords, and suggest others."""
    print_result(moodwatch.vet_keywords, topic, config, **flags)


COMMANDS = [words]
