"""The job's work: the latest window of the archive, a region at a time."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

import msgspec
import polars as pl

from moodwatch.analyses.superdiversity import stored
from moodwatch.analyses.superdiversity.method.sampling import Reservoir, ranks
from moodwatch.analyses.superdiversity.study import (
    GROUP,
    POST_COLUMNS,
    Community,
    Measurer,
    choose_language,
    communities,
    count_posts,
)
from moodwatch.index.tally import by_region
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.history import archived_posts

# Fixed, so that a region's figures can be compared from one window to the next.
DEFAULT_SAMPLE = 10_000


class _Part(msgspec.Struct, frozen=True, array_like=True):
    """What a worker is asked to do."""

    language: str
    first: date
    last: date
    region: str | None  # None stands for all the regions that are too small to be read.


def parts(workspace: Workspace, last: date | None = None) -> list[str]:
    """The parts of the window that ends on `last`, or else on the last day collected."""
    last = last or max(Figures(workspace.store).days, default=None)
    if last is None:
        return []
    first = last - timedelta(workspace.config.superdiversity.window_days - 1)
    census = count_posts(_window(workspace, ("regions", "lang"), first, last))
    language = choose_language(workspace.config, census)
    if language is None:
        return []
    large = census.filter(pl.col("posts") >= _size(workspace), lang=language)["region"].sort()
    asked = (_Part(language, first, last, region) for region in (*large, None))
    return [msgspec.json.encode(part).decode() for part in asked]


def run_part(workspace: Workspace, name: str) -> None:
    """Measure one part and store its results. Doing it again changes nothing."""
    part, size = msgspec.json.decode(name, type=_Part), _size(workspace)
    measurer = Measurer(workspace.config, part.language)
    found = _small(workspace, part) if part.region is None else _sampled(workspace, part, measurer)
    period = f"{workspace.config.superdiversity.window_days} days"
    outcomes = [measurer.measure(community, size, period) for community in found]
    stored.save_window(workspace.store, outcomes)


def _small(workspace: Workspace, part: _Part) -> list[Community]:
    """The regions with too few posts, those that no longer have any included."""
    census = count_posts(_window(workspace, ("regions", "lang"), part.first, part.last))
    gone = set(stored.regions(workspace.store)).difference(census["region"])
    return [Community(region, part.first, part.last, {}, None) for region in gone] + [
        community
        for community in communities(census, None)
        if community.languages.get(part.language, 0) < _size(workspace)
    ]


def _sampled(workspace: Workspace, part: _Part, measurer: Measurer) -> list[Community]:
    """One region. Only the posts that could still enter its sample are lemmatised."""
    reservoir = Reservoir(GROUP, _size(workspace))

    def offered() -> Iterator[pl.DataFrame]:
        for posts in _window(workspace, (*POST_COLUMNS, "text_key"), part.first, part.last):
            own = by_region(posts.select("regions").with_row_index()).filter(region=part.region)
            posts = posts[own["index"]]
            may_enter = ranks(posts["text_key"], measurer.settings.seed) <= reservoir.cutoff
            reservoir.add(measurer.prepare(posts.filter(may_enter)).filter(region=part.region))
            yield posts

    census = count_posts(offered()).filter(region=part.region)
    return list(communities(census, reservoir.posts()))


def _size(workspace: Workspace) -> int:
    settings = workspace.config.superdiversity
    return settings.sample or max(DEFAULT_SAMPLE, settings.min_sample)


def _window(
    workspace: Workspace, columns: Sequence[str], first: date, last: date
) -> Iterator[pl.DataFrame]:
    for posts in archived_posts(workspace, columns, first, last):
        yield posts.with_columns(first_day=first, last_day=last)
