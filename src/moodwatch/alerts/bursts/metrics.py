"""Bursts and stories for Prometheus. No label holds a story's words, of which there is no end."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from moodwatch.alerts.bursts.series import MINUTE
from moodwatch.alerts.bursts.timeline import timeline
from moodwatch.alerts.stories.stored import going_on
from moodwatch.storage.alerts import ALERTS
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.figures import Figures

_MINUTES = 15
_GAUGES = {
    "recent_posts": "The posts of the last 15 minutes.",
    "recent_posts_expected": "How many posts are usual in the last 15 minutes.",
    "recent_mood": "The mood of the last minutes with 20 posts or more.",
    "stories": "Stories that are going on.",
    "story_posts": "The posts of the largest story that is going on.",
}


def metrics(workspace: Workspace) -> Iterator[Metric]:
    """What is happening where live collection has reached. Without any, there are no samples."""
    store, figures = workspace.store, Figures(workspace.store)
    gauges = [
        GaugeMetricFamily(f"moodwatch_{name}", about, labels=["topic"])
        for name, about in _GAUGES.items()
    ]
    bursts = GaugeMetricFamily(
        "moodwatch_bursts",
        "Bursts that are going on, and threshold rules that are met.",
        labels=["topic", "measure", "rule"],
    )
    if figures.reached:
        now = datetime.fromtimestamp(figures.reached, UTC)
        for name in figures.definitions.topics:
            last = timeline(store, figures, name, figures.reached, MINUTE, _MINUTES)
            stories = going_on(store, name, now)
            values = (
                *(last[it].sum() if last[it].count() else None for it in ("posts", "expected")),
                last["mood"][-1],
                len(stories),
                max((story.posts for story in stories), default=0),
            )
            for gauge, value in zip(gauges, values, strict=True):
                if value is not None:
                    gauge.add_metric([name], float(value))
        recent = ALERTS.all(store, (now - timedelta(days=3)).date().isoformat()).values()
        going = (it for it in recent if it.end and it.announced and it.state == "provisional")
        for labels, count in Counter((it.topic or "", it.measure, it.rule) for it in going).items():
            bursts.add_metric(labels, count)
    yield from gauges
    yield bursts
