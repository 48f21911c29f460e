"""Alerts in words that are safe to forward: they hold no post and no handle."""

import shlex
from collections.abc import Sequence
from itertools import accumulate
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage.alerts import BURST, DAILY, Alert

_FORMATS = {"volume": ",.0f", "mood": "+.1f", "tendency": "+.3f"}
_HEADLINE = 60  # Characters.


def show(measure: str, value: float | None) -> str:
    """A value with the digits that suit its measure."""
    return "nothing" if value is None else format(value, _FORMATS[measure])


def many(count: int, noun: str) -> str:
    """A count with its noun, in the plural unless it is one."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def series_name(topic: str, region: str) -> str:
    """A topic, with its region unless that is the total."""
    return topic if region == ALL_REGIONS else f"{topic} in {region}"


def headline(words: Sequence[str]) -> str:
    """As many of a story's first words and phrases as fit in a title, with no link."""
    plain = [word for word in words if "/" not in word] or list(words)
    lengths = accumulate(len(word) + 2 for word in plain)
    return ", ".join(plain[: max(1, sum(length <= _HEADLINE for length in lengths))])


def message(alert: Alert, zone: str, dashboard_url: str | None) -> tuple[str, str]:
    """The title and the body of an alert's notification."""
    link = f"{dashboard_url.rstrip('/')}/#/" if dashboard_url else ""
    if alert.topic is None and not alert.is_outage:
        return f"moodwatch: collection {alert.direction}, {alert.day}", (
            f"{show('volume', alert.observed)} posts were collected, on any topic or none, against "
            f"{show('volume', alert.expected)} expected. Check the source.\n{link}".strip()
        )
    if alert.topic is None:
        length = f" for {alert.observed:.0f} minutes" if alert.observed else ""
        body = f"Nothing was collected from {alert.region}{length}, from {alert.day}.\n{link}"
        return f"moodwatch outage: {alert.region}", body.strip()
    which = {"topic": alert.topic, "region": alert.region, "measure": alert.measure}
    when, period = str(alert.peak), {"day": str(alert.peak)}
    if alert.start and alert.end:
        start, end = (moment.astimezone(ZoneInfo(zone)) for moment in (alert.start, alert.end))
        when = f"from {start:%Y-%m-%d %H:%M %Z}"
        period = {"from": start.isoformat("T", "seconds"), "to": end.isoformat("T", "seconds")}
    flags = [part for name, value in (period | which).items() for part in (f"--{name}", value)]
    command = shlex.join(["moodwatch", "explain", *flags[1 if "day" in period else 0 :]])
    about = ", ".join(alert.words)
    lines = [
        _figures(alert),
        f"Rule: {alert.rule}." if alert.rule not in (DAILY, BURST) else "",
        f"{'Story' if alert.story else 'Leading words'}: {about}." if about else "",
        f"Reading: {alert.reading}." if alert.reading else "",
        _collection(alert) if alert.is_daily else "",
        f"Evidence: {link}day?{urlencode(which | period)}" if link else f"Evidence: {command}",
    ]
    name = series_name(alert.topic, alert.region)
    title = f"moodwatch: {alert.measure} {alert.direction} on {name}, {when}"
    if alert.story and about:
        title += f": {headline(alert.words)}"
    return title, "\n".join(filter(None, lines))


def _figures(alert: Alert) -> str:
    parts = [f"Observed {show(alert.measure, alert.observed)}"]
    if alert.minutes:
        parts.append(f" in {alert.minutes} minutes")
    if alert.expected is not None:
        parts.append(f" against {show(alert.measure, alert.expected)} expected")
    if alert.posts and alert.measure != "volume":
        parts.append(f", from {alert.posts:,} posts")
    if alert.score is not None:
        parts.append(f" (score {alert.score:+.1f})")
    return "".join(parts) + "."


def _collection(alert: Alert) -> str:
    if alert.state == "provisional":
        return "The day is still open; there has been no gap in collection so far."
    return "The whole day was collected."
