"""`report`: the dashboard's charts and their data, in one HTML file that needs nothing else."""

import json
import posixpath
import re
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from hashlib import sha256
from importlib.metadata import version
from string import Template
from typing import Any

import msgspec
import polars as pl
from msgspec.structs import replace

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import DAY
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.responses import to_json
from moodwatch.interface.site import Site, period
from moodwatch.services.web import STATIC
from moodwatch.services.web.api import review, series, status, stories, topics
from moodwatch.sources.counts import RowCounts
from moodwatch.storage.workspace import open_workspace

_ENTRY = "js/report.js"
_IMPORT = re.compile(r'^((?:import .*|\}) from ")(\.[^"]+)(";)$', re.MULTILINE)
_SETTINGS = ("synthetic", "timezone", "min_posts", "events")
_MOST_EXPLAINED = 3  # Days, and as many bursts, for each topic.


def report(
    config: Config | None = None,
    *,
    topics: Sequence[str] = (),
    first: date | None = None,
    last: date | None = None,
) -> str:
    """A page of the indices and their alerts. It holds no post and names no author."""
    with open_workspace(config or Config()) as workspace:
        return _page(to_json(_contents(Site(workspace), topics, first, last)).decode())


def _contents(site: Site, names: Sequence[str], first: date | None, last: date | None) -> Any:
    figures = site.figures()
    first, last = period(figures, first, last)
    days = [day for day in figures.days if first <= day <= last]
    if not days or not figures.definitions.topics:
        raise MoodwatchError("there is nothing to report: the store has no posts on those days")
    overall, versions = status.status(site), {topic.name: topic for topic in topics.topics(site)}
    sections: list[dict[str, Any]] = [
        _topic(site, name, days[0], days[-1]) | {"definition": versions[name]}
        for name in dict.fromkeys(names or versions)
    ]
    has_regions = any(section["ranking"].regions.height for section in sections)
    return {
        "made": datetime.now(UTC).date(),
        "version": version("moodwatch"),
        # It is read on another day, so it has no today: an open day is one that is part collected.
        "status": {
            "first": days[0],
            "last": days[-1],
            **{name: getattr(overall, name) for name in _SETTINGS},
        },
        "account": str(sum((source.account for source in overall.sources), RowCounts())),
        "shapes": [site.shapes, msgspec.Raw(_read("vendor/atlas.json"))] if has_regions else [],
        "topics": sections,
    }


def _topic(site: Site, name: str, first: date, last: date) -> dict[str, Any]:
    index = series.series(site, name, ALL_REGIONS, first, last)
    alerts = review.alerts(site, name).filter(
        pl.col("day") <= last, pl.col("last_day") >= first, pl.col("state") != "withdrawn"
    )
    on_total = alerts.filter(pl.col("peak_day").is_between(first, last), region=pl.lit(ALL_REGIONS))
    # Bursts score far higher than days do, so each kind has its own ranking.
    rank = pl.col("score").abs().rank("ordinal", descending=True).over("rule")
    strongest, explanations = on_total.filter(rank <= _MOST_EXPLAINED), []
    periods = strongest.sort("peak_day", "start").select("peak_day", "measure", "start", "end")
    for day, measure, start, end in periods.rows():
        with suppress(MoodwatchError):  # Its posts have been erased, or are past retention.
            found = review.explanation(
                site, name, None if start else day, ALL_REGIONS, measure, start, end
            )
            explanations.append(found.without_people())
    recent = max(first, last - DAY * (series.REGION_DAYS - 1))
    return {
        "series": index,
        "ranking": series.regions(site, name, recent, last),
        "alerts": alerts,
        "stories": [
            replace(story, examples=(), example_keys=())  # An id leads to its post and author.
            for story in stories.stories(site, name, first, last)
        ],
        "explanations": explanations,
    }


def _page(data: str) -> str:
    modules = {name: _data_url("text/javascript", code) for name, code in _modules(_ENTRY).items()}
    inline = {
        "styles": _read("base.css") + _read("parts.css"),
        "modules": json.dumps({"imports": modules}),
        "start": f'import "{_ENTRY}";',
    }
    hashes = {
        f"{name}_hash": b64encode(sha256(text.encode()).digest()).decode()
        for name, text in inline.items()
    }
    # Escaped, no text in the data can end the element that holds it.
    return Template(_read("report.html")).substitute(
        inline, **hashes, data=data.replace("<", r"\u003c")
    )


def _modules(entry: str) -> dict[str, str]:
    """A module and all that it imports. Inline ones have no folder, so imports get full names."""
    found: dict[str, str] = {}

    def add(name: str) -> None:
        def full_name(match: re.Match[str]) -> str:
            imported = posixpath.normpath(posixpath.join(posixpath.dirname(name), match[2]))
            add(imported)
            return f"{match[1]}{imported}{match[3]}"

        if name not in found:
            found[name] = ""
            found[name] = _IMPORT.sub(full_name, _read(name))

    add(entry)
    return found


def _read(name: str) -> str:
    return (STATIC / name).read_text("utf-8")


def _data_url(kind: str, text: str) -> str:
    return f"data:{kind};base64,{b64encode(text.encode()).decode()}"
