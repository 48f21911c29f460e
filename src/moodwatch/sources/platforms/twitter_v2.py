"""The X API v2: pages, stream lines, twarc's flattened tweets and compliance results."""

from msgspec import Raw, field

from moodwatch.sources.platforms.post import (
    NOTICE,
    Count,
    Format,
    Found,
    Post,
    Shape,
    deletion,
    point,
    reposted,
)
from moodwatch.sources.platforms.twitter_v1 import Point

SNOWFLAKE_EPOCH_MS = 1_288_834_974_657
SNOWFLAKE_DIGITS = range(15, 20)


class _User(Shape):
    id: str | None = None
    username: str | None = None
    location: str | None = None


class _Geo(Shape):
    """A tweet's `geo`, or a place. Flattening merges the two."""

    id: str | None = None
    place_id: str | None = None
    coordinates: Point | None = None
    full_name: str | None = None
    country_code: str | None = None


class _Note(Shape):
    text: str | None = None


class _Metrics(Shape):
    like_count: Count = None
    retweet_count: Count = None
    repost_count: Count = None


class _Tweet(Shape):
    id: str | int | None = None
    type: str | None = None  # In a reference.
    created_at: str | None = None
    text: str | None = None
    note_tweet: _Note | None = None
    note_post: _Note | None = None
    lang: str | None = None
    author_id: str | None = None
    author: _User | None = None
    in_reply_to_user_id: str | None = None
    in_reply_to_user: _User | None = None
    referenced_tweets: "list[_Tweet] | None" = None
    referenced_posts: "list[_Tweet] | None" = None
    edit_history_tweet_ids: list[str] | None = None
    edit_history_post_ids: list[str] | None = None
    geo: _Geo | None = None
    region: str | None = None
    public_metrics: _Metrics | None = None
    twarc: Raw = field(default=Raw(), name="__twarc")

    @property
    def whole_text(self) -> str | None:
        note = self.note_tweet or self.note_post
        return note.text if note and note.text else self.text

    @property
    def references(self) -> "list[_Tweet]":
        return self.referenced_tweets or self.referenced_posts or []

    @property
    def versions(self) -> list[str]:
        return self.edit_history_tweet_ids or self.edit_history_post_ids or []


class _Includes(Shape):
    users: tuple[_User, ...] = ()
    tweets: tuple[_Tweet, ...] = ()
    posts: tuple[_Tweet, ...] = ()
    places: tuple[_Geo, ...] = ()


class _Context:
    """What a page includes beside its own tweets. None of it is counted."""

    def __init__(self, includes: _Includes) -> None:
        self._users = {user.id: user for user in includes.users}
        self._tweets = {tweet.id: tweet for tweet in includes.tweets + includes.posts}
        self._places = {place.id: place for place in includes.places}

    def post(self, tweet: _Tweet) -> Post:
        if tweet.text is None:
            return NOTICE
        author = self._user(tweet.author, tweet.author_id)
        post = Post(
            None if tweet.id is None else str(tweet.id),
            tweet.created_at or _time_in(str(tweet.id)),
            tweet.whole_text,
            author.username or tweet.author_id,
            tweet.lang,
            self._user(tweet.in_reply_to_user, tweet.in_reply_to_user_id).username
            or tweet.in_reply_to_user_id,
            region=tweet.region,
            profile=author.location,
        )
        if metrics := tweet.public_metrics:
            post.likes, post.reposts = metrics.like_count, metrics.retweet_count
            if post.reposts is None:
                post.reposts = metrics.repost_count
        if len(tweet.versions) > 1:  # Each edit gets a new id.
            post.uri = tweet.versions[0]
        for reference in tweet.references:
            if reference.type in ("retweeted", "reposted"):
                original = self._tweets.get(reference.id, reference)
                name = self._user(original.author, original.author_id).username
                if not name and tweet.text.startswith("RT @"):
                    name = tweet.text[4:].partition(":")[0]
                post.repost, post.repost_of = "true", name
                post.text = reposted(name, original.whole_text) or post.text
        if geo := tweet.geo:
            place = self._places.get(geo.place_id, geo)
            post.place, post.country_code = place.full_name, place.country_code
            post.coordinates = point(geo.coordinates.coordinates) if geo.coordinates else None
        return post

    def _user(self, expanded: _User | None, id: str | None) -> _User:
        return expanded or self._users.get(id) or _NOBODY


_NOBODY = _User()
_NO_CONTEXT = _Context(_Includes())


def _time_in(id: str) -> str | None:
    """An id holds its time, which the API leaves out unless asked."""
    is_snowflake = id.isdecimal() and len(id) in SNOWFLAKE_DIGITS
    return str(((int(id) >> 22) + SNOWFLAKE_EPOCH_MS) // 1000) if is_snowflake else None


class _Page(Shape):
    data: list[_Tweet] | _Tweet | None = None
    includes: _Includes | None = None
    meta: dict[str, Raw] = field(default_factory=dict)
    errors: Raw = Raw()
    matching_rules: Raw = Raw()
    twarc: Raw = field(default=Raw(), name="__twarc")


def _read_page(page: _Page) -> Found:
    tweets = [page.data] if isinstance(page.data, _Tweet) else page.data or []
    is_api = page.includes or page.matching_rules or page.twarc or (page.errors and not tweets)
    has_count = page.meta.keys() & {"result_count", "total_tweet_count"}
    if not (is_api or has_count or any(map(_is_tweet, tweets))):
        return None
    context = _Context(page.includes) if page.includes else _NO_CONTEXT
    return [context.post(tweet) for tweet in tweets] or NOTICE


def _is_tweet(tweet: _Tweet) -> bool:
    is_long = tweet.text and (tweet.note_tweet or tweet.note_post)
    return bool(tweet.twarc or tweet.versions or tweet.references or is_long) or bool(
        tweet.author_id and tweet.author and tweet.author.username
    )


class _Compliance(Shape):
    id: str
    action: str
    reason: str


def _read_compliance(event: _Compliance) -> Found:
    return (
        deletion(event.id) if event.action == "delete" and event.reason != "scrub_geo" else NOTICE
    )


FORMATS = (
    Format(_Page, _read_page, "data", "meta", "errors"),
    Format(
        _Tweet,
        lambda tweet: _NO_CONTEXT.post(tweet) if _is_tweet(tweet) else None,
        "id __twarc",
        "id author_id",
        "id referenced_tweets",
        "id edit_history_tweet_ids",
        "id note_tweet",
        "id referenced_posts",
        "id edit_history_post_ids",
        "id note_post",
    ),
    Format(_Compliance, _read_compliance, "id action reason"),
)
