"""The last evaluation of sentiment models that was saved, for the dashboard."""

from datetime import datetime

from msgspec import Struct

from moodwatch.storage.records import Records
from moodwatch.storage.store import Store


class Evaluation(Struct, frozen=True):
    """The rows that `evaluate` gave for a labelled file."""

    time: datetime
    file: str
    rows: list[dict[str, str | int | float | None]]


_EVALUATIONS = Records("evaluations", Evaluation)


def last_evaluation(store: Store) -> Evaluation | None:
    """The one that was saved last, if any."""
    return _EVALUATIONS.get(store, "last")


def save_evaluation(store: Store, evaluation: Evaluation) -> None:
    """Replace the saved evaluation."""
    _EVALUATIONS.save(store, "last", evaluation)
