"""The columns that their names propose for each role, the likeliest first."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from moodwatch.sources.evidence import Column
from moodwatch.sources.names import SUGGESTED, is_elsewhere, ranks_of, unwrapped, words_of


class Candidates:
    """Names are read as seen from the `text`, once that is known.

    Beside `a.text`, `a.id` is an `id`. Beside `comment`, a `post_date` is its parent's.
    """

    def __init__(self, columns: Sequence[Column], text: Column | None = None) -> None:
        self.ranks: dict[str, dict[Column, int]] = defaultdict(dict)
        self.distance: dict[Column, tuple[int, int]] = {}  # By its words, and by its keys.
        *parents, leaf = unwrapped(text.name if text else "").split(".")
        for column in columns:
            name, depth = unwrapped(column.name), 0
            while depth < len(parents) and name.startswith(parents[depth] + "."):
                name, depth = name.partition(".")[2], depth + 1
            words = words_of(name) if "comment" in leaf.lower() else ""
            self.distance[column] = ("post " in words) - ("comment" in words), -depth
            for role, rank in (ranks_of(name) or ranks_of(column.name)).items():
                self.ranks[role][column] = rank
            keys, _, key = name.rpartition(".")
            if keys and "text" in ranks_of(key) and not is_elsewhere(keys):
                self.ranks["text"].setdefault(column, SUGGESTED + 3 + keys.count("."))

    def named(self, roles: Collection[str]) -> list[Column]:
        """Those of any of the roles. Among usual names, those of an earlier role come first."""
        ranked = [
            ((self.distance[own][0], rank >= SUGGESTED, order, rank, self.distance[own][1]), own)
            for order, role in enumerate(roles)
            for own, rank in self.ranks[role].items()
        ]
        return list(dict.fromkeys(own for _, own in sorted(ranked, key=lambda pair: pair[0])))

    def is_usual(self, column: Column, *roles: str) -> bool:
        """Whether its name does more than suggest one of the roles."""
        return any(self.ranks[role].get(column, SUGGESTED) < SUGGESTED for role in roles)
