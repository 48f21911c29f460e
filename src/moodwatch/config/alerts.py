"""The `[alerts]` table."""

from typing import Annotated

from msgspec import Meta

from moodwatch.config.rules import Rule
from moodwatch.section import Section

FALSE_ALERTS_PER_YEAR = 2.0


class Route(Section, frozen=True):
    """Where some alerts go."""

    # An Apprise URL. `${NAME}` is taken from the environment, which is the place for secrets.
    url: str
    # The topics whose alerts it gets; by default, all.
    topics: tuple[str, ...] | None = None
    # Whether it hears of outages: by default, if it is not limited to some topics.
    outages: bool | None = None

    def takes(self, topic: str | None) -> bool:
        """Whether it gets a topic's alerts or, for None, outages."""
        if topic is None:
            return self.topics is None if self.outages is None else self.outages
        return self.topics is None or topic in self.topics


class Alerts(Section, frozen=True):
    """When to alert, and whom."""

    # Daily alerts expected on ordinary days, over all the series together. A store remembers
    # the last rate that it was given; at first it is `FALSE_ALERTS_PER_YEAR`.
    false_alerts_per_year: Annotated[float, Meta(gt=0, le=365)] | None = None
    # The same for bursts, but for each topic's volume, and again for its mood.
    false_bursts_per_month: Annotated[float, Meta(gt=0, le=30)] = 4
    # A feed that is silent for this long is an outage.
    outage_minutes: Annotated[float, Meta(gt=0)] = 10
    # Where readers reach the dashboard, for the link in a notification.
    dashboard_url: str | None = None
    routes: tuple[Route, ...] = ()
    rules: tuple[Rule, ...] = ()
