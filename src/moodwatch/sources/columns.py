"""Which column plays which role, from the names that tools and people give them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache

from moodwatch.errors import MoodwatchError

# Names are compared without case, spaces or punctuation. An earlier name wins.
POST_ROLES = {
    "id": "id_str tweet_id id_tweet status_id post_id message_id comment_id uri id",
    "time": "created_at timestamp datetime created created_utc created_time published "
    "published_at posted posted_at time timestamp_ms",
    "date": "date day tweet_date post_date date_created fecha datum data",
    "text": "full_text raw_content text tweet_text post_text content tweet tweets message body "
    "post comment testo texto texte",
    "author": "author screen_name user_screen_name author_username author_handle handle username "
    "user account author_id user_id",
    "lang": "lang language langs language_code",
    "region": "region region_name area state province county borough city country",
    "repost": "repost is_repost is_retweet retweet retweet_id retweeted_tweet "
    "referenced_tweets.retweeted.id",
    "repost_of": "repost_of retweet_screen_name retweeted_username retweeted_user_id",
    "reply_to": "reply_to in_reply_to_screen_name in_reply_to_username in_reply_to_user_id",
    "latitude": "latitude lat",
    "longitude": "longitude lon lng long",
    "coordinates": "coordinates geo.coordinates.coordinates",
    "place": "place place_full_name place_name geo.full_name",
    "country_code": "country_code place_country_code geo.country_code",
    "profile": "profile_location user_location author_location location",
    "likes": "likes favorites like_count likes_count favorite_count favourites_count num_likes "
    "public_metrics.like_count",
    "reposts": "reposts repost_count retweet_count retweets_count retweets shares share_count "
    "reblogs_count public_metrics.retweet_count",
}
CARRIED = "carried."  # Before the name of a user's own column, makes it a role.
_LONGEST_NAME = 80  # A longer cell is no usual name, however it is padded.


@lru_cache(maxsize=4096)
def simplify(name: str) -> str:
    """A column's name as it is compared."""
    return re.sub(r"[\W_]", "", name.casefold())


@cache
def _simplified(names: str) -> list[str]:
    return list(map(simplify, names.split()))


@dataclass(frozen=True)
class Roles:
    """What to look for in a table."""

    synonyms: Mapping[str, str]
    # Each entry is a role, or `a|b` where either will do.
    required: Sequence[str]
    # Columns that the user named. An empty name leaves the role unfilled.
    named: Mapping[str, str] = field(default_factory=dict)
    # The user's own columns, to keep as they are. One may fill a role as well.
    carried: Sequence[str] = ()

    def __post_init__(self) -> None:
        if unknown := self.named.keys() - self.synonyms.keys():
            raise MoodwatchError(
                f"--columns has no role '{min(unknown)}': use {', '.join(self.synonyms)}"
            )

    def assign(self, header: Sequence[str]) -> dict[str, int]:
        """The position of each role that the header has."""
        is_named = self.named or self.carried
        cells = [it for it in enumerate(header) if is_named or len(it[1]) <= _LONGEST_NAME][::-1]
        exact = {name: place for place, name in cells}
        simple = {simplify(name): place for place, name in cells}
        if not is_named and self._known.isdisjoint(simple):
            return {}  # As for most of the rows that are tried as a header.
        found = {
            role: place
            for role, name in self.named.items()
            if name and (place := exact.get(name, simple.get(simplify(name)))) is not None
        }
        taken = set(found.values())
        for role, names in self.synonyms.items():
            # A named time is the whole time, unless its date is named too.
            if role in self.named or (role == "date" and "time" in self.named):
                continue
            places = [simple[name] for name in _simplified(names) if name in simple]
            if free := [place for place in places if place not in taken]:
                found[role] = free[0]
        for name in self.carried:
            if (place := exact.get(name, simple.get(simplify(name)))) is not None:
                found[CARRIED + name] = place
        return found

    @cached_property
    def stated(self) -> dict[str, str]:
        """Every column that the user named, by role."""
        return {**self.named, **{CARRIED + name: name for name in self.carried}}

    @cached_property
    def _known(self) -> set[str]:
        return {name for names in self.synonyms.values() for name in _simplified(names)}

    def problem(self, header: Sequence[str]) -> str | None:
        """What the header lacks, if anything."""
        found = self.assign(header)
        shown = ", ".join(repr(name[:30]) for name in header[:25])
        for role, name in self.stated.items():
            if name and role not in found:
                return f"there is no column '{name}' (found {shown})"
        for choice in self.required:
            if not found.keys() & (roles := choice.split("|")):
                return f"no {roles[0]} column among {shown}: name it with --columns {roles[0]}=NAME"
        return None


def post_roles(
    named: Mapping[str, str], carried: Sequence[str] = (), *, timed: bool = True
) -> Roles:
    """The roles of a table of posts."""
    return Roles(POST_ROLES, ["text", "time|date"] if timed else ["text"], named, carried)
