"""Where each day and each alert stands with its reviewers. Nothing else decides that."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

import polars as pl

from moodwatch.storage.alerts import ALERTS, Alert
from moodwatch.storage.store import Store
from moodwatch.storage.verdicts import REVIEWED, VERDICTS, Verdict, standing

PROVISIONAL = "provisional"


class Reviews:
    """A store's alerts and verdicts, read once."""

    def __init__(self, store: Store) -> None:
        self.log = VERDICTS.read(store)
        self.in_force = standing(self.log)
        self.alerts = ALERTS.all(store)
        self._by_day: dict[tuple[str | None, date], list[Verdict]] = defaultdict(list)
        self._by_alert: dict[str, list[Verdict]] = defaultdict(list)
        for verdict in self.in_force.values():
            for day in self.days_of(verdict):
                self._by_day[verdict.topic, day].append(verdict)
            seen = verdict.before.alerts if verdict.before else ()
            for key in [verdict.burst] if verdict.burst else seen:
                self._by_alert[key].append(verdict)

    def days_of(self, verdict: Verdict) -> set[date]:
        """The days that a verdict decides. To accept one day of an alert is to accept them all."""
        if verdict.burst:
            return set()
        if verdict.action != "accept":
            return {verdict.day}
        if verdict.before:
            return {verdict.day, *verdict.before.days}
        alerts = self.on(verdict.topic, verdict.day).values()
        return {verdict.day, *(day for alert in alerts if alert.is_daily for day in alert.days)}

    def on(self, topic: str, day: date) -> dict[str, Alert]:
        """The alerts of a topic that stand on a day, by id."""
        return {
            key: alert
            for key, alert in self.alerts.items()
            if alert.topic == topic and day in alert.days and alert.state != "withdrawn"
        }

    def of_day(self, topic: str | None, day: date) -> str | None:
        """`accepted`, `excluded` or `imputed`, if there is a verdict on a day."""
        return _strongest(self._by_day.get((topic, day), ()))

    def undecided(self, alert: Alert) -> list[date]:
        """The days of a daily alert that have no verdict."""
        return [day for day in alert.days if not self.of_day(alert.topic, day)]

    def of_alert(self, key: str) -> str | None:
        """An alert's review: that of its days, once each has a verdict.

        A burst is decided by a verdict that was given when it had been raised.
        """
        alert = self.alerts[key]
        if not alert.is_daily:
            return _strongest(self._by_alert.get(key, ()))
        if self.undecided(alert):
            return None
        return _strongest(found for day in alert.days for found in self._by_day[alert.topic, day])

    def is_open(self, key: str) -> bool:
        """Whether an alert waits for a verdict or, for an outage, goes on."""
        alert = self.alerts[key]
        if alert.topic is None:
            return alert.state == "provisional"
        return alert.state != "withdrawn" and not self.of_alert(key)

    def mark(self, series: pl.DataFrame) -> pl.DataFrame:
        """Add to rows of the index their `review`, and the measures that are `imputed`.

        A day of a daily alert is `provisional` in that alert's regions until it has a verdict.
        """
        outliers = [
            f"{alert.topic}/{day}/{region}"
            for alert in self.alerts.values()
            if alert.is_daily and alert.state != "withdrawn"
            for day in alert.days
            for region in (alert.region, *alert.regions)
        ]
        review = imputed = pl.lit(None, pl.String)
        if outliers:
            is_outlier = pl.format("{}/{}/{}", "topic", "day", "region").is_in(outliers)
            review = pl.when(is_outlier).then(pl.lit(PROVISIONAL))
        if self._by_day:
            days = {f"{topic}/{day}": found for (topic, day), found in self._by_day.items()}
            review, imputed = (
                pl.format("{}/{}", "topic", "day").replace_strict(
                    {key: decide(verdicts) for key, verdicts in days.items()},
                    default=default,
                    return_dtype=pl.String,
                )
                for decide, default in ((_strongest, review), (_imputed, imputed))
            )
        return series.with_columns(review=review, imputed=imputed)


def _strongest(verdicts: Iterable[Verdict]) -> str | None:
    """An imputation or exclusion changes the figure, so no `accept` hides it."""
    actions = {verdict.action for verdict in verdicts}
    return next((REVIEWED[action] for action in reversed(REVIEWED) if action in actions), None)


def _imputed(verdicts: Iterable[Verdict]) -> str | None:
    imputations = (verdict for verdict in verdicts if verdict.action == "impute")
    measures = {measure for verdict in imputations for measure in verdict.measures or ["mood"]}
    return "|".join(sorted(measures)) or None
