"""Commands for the sentiment models."""

from typing import IO, TYPE_CHECKING, Any

import click

from moodwatch.interface import options

if TYPE_CHECKING:
    from moodwatch.config import Config

lang_option = click.option("--lang", metavar="L", help="The language of the texts, such as en.")
model_option = click.option("--model", metavar="FILE", help="A model in place of the shipped one.")
encoding_option = click.option(
    "--encoding", metavar="NAME", help="The file's encoding.  [default: UTF-8]"
)
columns_option = options.pairs(
    "--columns", "columns", "ROLE=NAME,...", "Column names, as in text=body,label=y.", commas=True
)


@click.command()
@click.argument("file", type=click.File("rb"), default="-")
@lang_option
@model_option
@encoding_option
@click.option("--with-emotions", is_flag=True, help="Add the probability of each emotion.")
def score(file: IO[bytes], **settings: Any) -> None:
    """Score each line of FILE, or of standard input."""
    from moodwatch.interface.output import print_tables
    from moodwatch.services.sentiment import score_lines

    print_tables(score_lines(file, **settings))


@click.command()
@click.argument("files", nargs=-1)
@click.option("--out", metavar="FILE", required=True, help="Where to write the model.")
@lang_option
@click.option(
    "--model", metavar="FILE", help="The model to start from.  [default: the shipped one]"
)
@click.option("--from-scratch", is_flag=True, help="Start from no model.")
@click.option("--recipe", metavar="FILE", help="A TOML file of training settings.")
@click.option("--teacher", metavar="NAME", help="A Hugging Face model, or a folder, to learn from.")
@click.option("--fine-tune", metavar="FILE", help="Fit the teacher to these labelled texts first.")
@click.option(
    "--teacher-classes",
    metavar="LABEL,...",
    callback=lambda _, __, value: value and value.split(","),
    help="What the teacher's outputs mean, if their names do not say.",
)
@click.option(
    "--sample", type=click.IntRange(10), help="Posts for the teacher to label.  [default: 100000]"
)
@click.option("--labels-out", metavar="FILE", help="Keep the teacher's labels, as Parquet.")
@columns_option
@encoding_option
@options.configured()
def train(config: "Config", files: tuple[str, ...], teacher: str | None, **settings: Any) -> None:
    """Train a sentiment model, on a GPU if there is one.

    Give one CSV, TSV, JSON Lines or Parquet file with text and label columns, or the folder that
    holds a recipe's files. With --teacher, give files of posts for it to label, or none to use
    the archive.
    """
    import polars as pl

    from moodwatch.interface.output import print_table
    from moodwatch.interface.progress import progress
    from moodwatch.services import training

    given = {name: value for name, value in settings.items() if value is not None}
    if teacher:
        with progress() as on_progress:
            agreement = training.distil(
                teacher, config=config, posts=files or None, on_progress=on_progress, **given
            )
        print_table(pl.from_pandas(agreement))
    elif stray := given.keys() & {"fine_tune", "teacher_classes", "sample", "labels_out"}:
        raise click.ClickException(f"--{min(stray).replace('_', '-')} goes with --teacher")
    elif len(files) != 1:
        raise click.ClickException("give one labelled file, or a --teacher")
    else:
        training.train(files[0], **given)
    click.echo(f"Wrote {settings['out']}", err=True)


@click.command()
@click.argument("file")
@lang_option
@model_option
@click.option(
    "--compare",
    is_flag=True,
    help="Add a word list, and train naive Bayes, logistic regression, a CNN and an LSTM.",
)
@click.option("--lexicon", metavar="FILE", help="The word list.  [default: VADER's, for English]")
@click.option(
    "--split", metavar="NAME", help="Which rows, if there is a split column.  [default: test]"
)
@click.option("--save", is_flag=True, help="Keep the result in the store, for the dashboard.")
@columns_option
@encoding_option
@options.configured()
def evaluate(config: "Config", file: str, save: bool, **settings: Any) -> None:
    """Measure a sentiment model on labelled texts, or compare methods.

    FILE is a CSV, TSV, JSON Lines or Parquet file with text and label columns. Measures are in
    percent, for each language and source that it has.
    """
    import polars as pl

    from moodwatch.interface.output import print_table
    from moodwatch.services import evaluation

    result = evaluation.evaluate(file, save_in=config if save else None, **settings)
    print_table(pl.from_pandas(result))


COMMANDS = [score, train, evaluate]
