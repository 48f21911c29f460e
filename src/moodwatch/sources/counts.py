"""What became of the rows that were read."""

from msgspec import Struct, structs


class RowCounts(Struct, frozen=True):
    """Each row is counted under exactly one of the first five."""

    kept: int = 0
    filtered: int = 0
    repeated: int = 0
    rejected: int = 0
    not_a_post: int = 0
    # Worth a note to the user.
    unscored: int = 0
    ruined_ids: int = 0
    zoneless: int = 0

    @property
    def read(self) -> int:
        """All the rows."""
        return self.kept + self.filtered + self.repeated + self.rejected + self.not_a_post

    def __add__(self, other: "RowCounts") -> "RowCounts":
        pairs = zip(structs.astuple(self), structs.astuple(other), strict=True)
        return RowCounts(*(mine + theirs for mine, theirs in pairs))

    def __sub__(self, other: "RowCounts") -> "RowCounts":
        return self + RowCounts(*(-count for count in structs.astuple(other)))

    def __str__(self) -> str:
        return (
            f"{self.read:,} read = {self.kept:,} kept + {self.filtered:,} filtered + "
            f"{self.repeated:,} repeated + {self.rejected:,} rejected + "
            f"{self.not_a_post:,} not a post"
        )
