"""Bursts and stories for Prometheus. No label holds a story's words, of which there is no end."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from moodwatch.alerts.bursts.series import MINUTE
from moodwatch.alerts.bursts.timeline import timeline
from moodwatch.alerts.stories.stored import going_on
from moodwatch.storage.alerts import ALERTS, BURST
from moodwatch.storage.store import Store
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
    """What is happening at the time that live collection has reached."""
    store, figures = workspace.store, Figures(workspace.store)
    names = list(figures.definitions.topics)
    values = {name: _recent(store, figures, name) for name in names}
    for gauge, summary in _GAUGES.items():
        family = GaugeMetricFamily(f"moodwatch_{gauge}", summary, labels=["topic"])
        for name in names:
            if (value := values[name].get(gauge)) is not None:
                family.add_metric([name], value)
        yield family
    counts = Counter(
        {(name, measure, BURST): 0 for name in names for measure in ("volume", "mood")}
    )
    since = (datetime.now(UTC) - timedelta(days=3)).date().isoformat()
    counts.update(
        (alert.topic, alert.measure, alert.rule)
        for alert in ALERTS.all(store, since).values()
        if alert.topic and alert.end and alert.announced and alert.state == "provisional"
    )
    family = GaugeMetricFamily(
        "moodwatch_bursts",
        "Bursts that are going on, and threshold rules that are met.",
        labels=["topic", "measure", "rule"],
    )
    for labels, count in counts.items():
        family.add_metric(labels, count)
    yield family


def _recent(store: Store, figures: Figures, topic: str) -> dict[str, Any]:
    if not figures.reached:
        return {"stories": 0, "story_posts": 0}
    steps = timeline(store, figures, topic, figures.reached, MINUTE, _MINUTES)
    collected = steps.drop_nulls("posts")
    stories = going_on(store, topic, datetime.fromtimestamp(figures.reached, UTC))
    return {
        "recent_posts": collected["posts"].sum() if collected.height else None,
        "recent_posts_expected": collected["expected"].sum()
        if collected["expected"].count()
        else None,
        "recent_mood": steps["mood"][-1],
        "stories": len(stories),
        "story_posts": max((story.posts for story in stories), default=0),
    }
