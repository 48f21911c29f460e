"""The `superdiversity` command."""

from datetime import date
from typing import TYPE_CHECKING, Any

import click

from moodwatch.errors import MoodwatchError
from moodwatch.interface import options

if TYPE_CHECKING:
    from moodwatch.analyses.superdiversity.api import Study
    from moodwatch.analyses.superdiversity.settings import Period
    from moodwatch.config import Config

_TABLES = ("index", "measures", "correlation", "lexicon", "differences", "grid", "svm")
_MOST_NAMES = 5


@click.command()
@click.argument("files", nargs=-1, metavar="[FILE...]")
@click.option("--show", type=click.Choice(_TABLES), default="index", help="The table to print.")
@click.option("--lexicon", metavar="FILE", help="The standard valences, such as ANEW.")
@click.option("--auxiliary", metavar="FILE", help="More seeds, such as SentiWordNet.")
@click.option("--method", type=click.Choice(["weighted", "paper"]), help="[default: weighted]")
@click.option("--period", type=click.Choice(["day", "week", "month", "quarter", "year"]))
@options.days
@click.option("--sample", type=int, help="Posts a region.  [default: the smallest region's]")
@click.option("--min-sample", type=int, help="Fewer usable posts give no figure.")
@click.option("--splits", type=int, help="Of the lexicon into seeds and tests.  [default: 10]")
@click.option("--seed", type=int, help="For the samples and the splits.  [default: 0]")
@click.option("--max-range", type=float, help="For --method paper.  [default: 3]")
@click.option("--max-entropy", type=float, help="For --method paper.  [default: 1.09; it: 2.19]")
@click.option("--rates", metavar="FILE", help="A table of regions, to compare with.")
@click.option("--rate-column", metavar="NAME", help="Its column of rates.")
@click.option("--labelled", metavar="FILE", help="Posts with a text and a label, for --show svm.")
@click.option("--top", type=click.IntRange(1), default=50, help="Words, for --show differences.")
@options.configured(options.reading)
def superdiversity(
    config: "Config",
    files: tuple[str, ...],
    show: str,
    period: "Period | None",
    first: date | None,
    last: date | None,
    labelled: str | None,
    top: int,
    **settings: Any,
) -> None:
    """Measure how far each region's word valences are from the standard ones.

    It reads the store, or else the files, which need no time column. The store keeps the index
    for the dashboard, in place of the last one; the other tables change nothing.
    """
    from msgspec.structs import replace

    from moodwatch.analyses.superdiversity.api import study_superdiversity
    from moodwatch.interface.output import print_table, print_tables
    from moodwatch.storage.workspace import open_workspace

    if (show == "svm") != bool(labelled):
        raise MoodwatchError("--show svm and --labelled go together")
    given = {name: value for name, value in settings.items() if value is not None}
    config = config.replace(superdiversity=replace(config.superdiversity, **given))
    study = study_superdiversity(files or None, config, period=period, first=first, last=last)
    if labelled:
        print_table(study.svm_table(labelled))
    elif show == "lexicon":
        print_tables(study.lexicon_tables())
    elif show == "differences":
        print_table(study.differences_table(top))
    else:
        print_table(getattr(study, f"{show}_table")())
    if show not in ("grid", "svm"):
        _summarise(study)
    if show == "index" and not files:
        with open_workspace(config) as workspace:
            study.save(workspace.store)
        click.echo("The dashboard now shows this study.", err=True)


def _summarise(study: "Study") -> None:
    """What the figures rest on, and how SI goes with the outside rates."""
    import polars as pl

    from moodwatch.analyses.superdiversity.method.checks import correlations
    from moodwatch.index.tally import ALL_REGIONS

    table, measurer = study.index_table(), study.measurer
    click.echo(study.summary(), err=True)
    if not measurer.settings.rates:
        return
    regions = table.filter(pl.col("si").is_not_null(), pl.col("region") != ALL_REGIONS)
    if unrated := regions.filter(pl.col("rate").is_null())["region"].unique().sort().to_list():
        names = ", ".join(map(repr, unrated[:_MOST_NAMES]))
        click.echo(f"Regions with no rate: {len(unrated):,} ({names}).", err=True)
    for period in regions.partition_by("last_day"):
        _, count, r, low, high, reason = correlations(period, ["si"]).row(0)
        found = reason or f"r = {r:.2f} ({low:.2f} to {high:.2f}) over {count} regions"
        ending = f" to {day}" if (day := period["last_day"][0]) else ""
        click.echo(f"SI{ending} against the rates: {found}.", err=True)


COMMANDS = [superdiversity]
