"""The `superdiversity` command."""

from typing import TYPE_CHECKING, Any

import click

from moodwatch.errors import MoodwatchError
from moodwatch.interface import options
from moodwatch.interface.results import print_result

if TYPE_CHECKING:
    from moodwatch.analyses.superdiversity.api import Study
    from moodwatch.config import Config

_TABLES = ("index", "measures", "correlation", "lexicon", "differences", "grid", "svm")
_MOST_NAMES = 5


def _setting(flag: str, **details: Any) -> options.Decorator:
    return click.option(flag, "superdiversity__" + flag[2:].replace("-", "_"), **details)


@click.command()
@click.argument("files", nargs=-1, metavar="[FILE...]")
@click.option("--show", type=click.Choice(_TABLES), default="index", help="The table to print.")
@click.option("--period", type=click.Choice(["day", "week", "month", "quarter", "year"]))
@options.days
@click.option("--labelled", metavar="FILE", help="Posts with a text and a label, for --show svm.")
@click.option("--top", type=click.IntRange(1), default=50, help="Words, for --show differences.")
@options.configured(
    _setting("--lexicon", metavar="FILE", help="The standard valences, such as ANEW."),
    _setting("--auxiliary", metavar="FILE", help="More seeds, such as SentiWordNet."),
    _setting("--method", type=click.Choice(["weighted", "paper"]), help="[default: weighted]"),
    _setting("--sample", type=int, help="Posts a region.  [default: the smallest region's]"),
    _setting("--min-sample", type=int, help="Fewer usable posts give no figure."),
    _setting("--splits", type=int, help="Of the lexicon into seeds and tests.  [default: 10]"),
    _setting("--seed", type=int, help="For the samples and the splits.  [default: 0]"),
    _setting("--max-range", type=float, help="For --method paper.  [default: 3]"),
    _setting("--max-entropy", type=float, help="For --method paper.  [default: 1.09; it: 2.19]"),
    _setting("--rates", metavar="FILE", help="A table of regions, to compare with."),
    _setting("--rate-column", metavar="NAME", help="Its column of rates."),
    options.reading,
)
def superdiversity(
    config: "Config", files: tuple[str, ...], show: str, labelled: str | None, top: int, **days: Any
) -> None:
    """Measure how far each region's word valences are from the standard ones.

    It reads the store, or else the files, which need no time column. The store keeps the index
    for the dashboard, in place of the last one; the other tables change nothing.
    """
    from moodwatch.analyses.superdiversity.api import Study, study_superdiversity
    from moodwatch.storage.workspace import open_workspace

    if (show == "svm") != bool(labelled):
        raise MoodwatchError("--show svm and --labelled go together")
    study = study_superdiversity(files or None, config, **days)
    arguments = [labelled] if labelled else [top] if show == "differences" else []
    print_result(getattr(Study, show), study, *arguments)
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
