"""What scoring needs of the attitude fits: which is current for each topic, and its weights."""

from datetime import date

from msgspec import Struct

from moodwatch.errors import MoodwatchError
from moodwatch.models.term_weights import TermWeights
from moodwatch.storage.records import Records
from moodwatch.storage.store import Store, get

CURRENT_FITS, WEIGHTS = "attitudes/current", "attitudes/weights"


class FitId(Struct, frozen=True, kw_only=True):
    """The part of a fit's record that scoring needs."""

    id: str  # Of its weights.
    # The fit before, whose weights are kept for readers that have not yet seen this one.
    previous: str | None = None
    since: date = date.min  # Earlier days may keep the figures that `previous` gave them.


def current_fits(store: Store) -> dict[str, FitId]:
    """The fit in force for each topic name that has one. This is one small read."""
    return Records(CURRENT_FITS, FitId).all(store)


def load_weights(store: Store, topic: str, fit_id: str) -> TermWeights:
    """The weights of a topic's current fit, or of the one before."""
    data = get(store, (WEIGHTS, f"{topic}/{fit_id}"))
    if data is None:
        raise MoodwatchError(f"the attitude fit {fit_id} of '{topic}' has been replaced")
    return TermWeights.from_bytes(data)
