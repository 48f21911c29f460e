"""Each topic's level as corrected from a labelled sample. It holds aggregates only."""

from datetime import date

import polars as pl
from msgspec import Struct

from moodwatch.storage.definitions import Definitions
from moodwatch.storage.records import Records, as_table
from moodwatch.storage.store import Store


class Validation(Struct, frozen=True, kw_only=True):
    """A topic's mood over some days, by the model and as corrected."""

    topic: str
    mood: float | None = None
    corrected: float | None = None
    corrected_low: float | None = None
    corrected_high: float | None = None
    labels: int
    labels_mood: float | None = None
    accuracy: float | None = None
    macro_recall: float | None = None
    kappa: float | None = None
    margin: float
    more_labels: int | None = None
    random: str | None = None
    scored: int
    first_day: date
    last_day: date
    definition: str


VALIDATIONS = Records("validations", Validation)  # By topic.


def saved(store: Store, definitions: Definitions) -> pl.DataFrame:
    """The saved validations. One expires when its topic's query, model or zone changes."""
    current = {(name, topic.series) for name, topic in definitions.topics.items()}
    records = VALIDATIONS.all(store).values()
    return as_table(
        Validation, (found for found in records if (found.topic, found.definition) in current)
    )
