"""Twitter's API v1.1, personal archives, and Gnip's Activity Streams."""

from msgspec import Raw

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


class Point(Shape):
    coordinates: tuple[float | str, ...] = ()


class Place(Shape):
    full_name: str | None = None
    country_code: str | None = None


class User(Shape):
    screen_name: str | None = None
    id_str: str | None = None
    location: str | None = None


class _Extended(Shape):
    full_text: str


class _Deleted(Shape):
    id: int | str


class _Deletion(Shape):
    status: _Deleted | None = None


class Tweet(Shape):
    id_str: str | None = None
    id: int | float | str | None = None
    created_at: str | None = None
    text: str | None = None
    full_text: str | None = None
    extended_tweet: _Extended | None = None
    retweeted_status: "Tweet | None" = None
    user: User | None = None
    lang: str | None = None
    in_reply_to_screen_name: str | None = None
    coordinates: Point | None = None
    place: Place | None = None
    region: str | None = None
    favorite_count: Count = None
    retweet_count: Count = None
    entities: Raw = Raw()  # Only its presence matters: an archive's tweets have no user.
    delete: _Deletion | None = None


def whole_text(tweet: Tweet) -> str | None:
    return tweet.extended_tweet.full_text if tweet.extended_tweet else tweet.full_text or tweet.text


def as_post(tweet: Tweet) -> Post:
    """The row of a tweet. Whatever it quotes or replies to is another post."""
    post = Post(
        tweet.id_str or (None if tweet.id is None else str(tweet.id)),
        tweet.created_at,
        whole_text(tweet),
        None,
        tweet.lang,
        tweet.in_reply_to_screen_name,
        region=tweet.region,
        likes=tweet.favorite_count,
        reposts=tweet.retweet_count,
    )
    if user := tweet.user:
        post.author, post.profile = user.screen_name or user.id_str, user.location
    if original := tweet.retweeted_status:
        post.repost, post.repost_of = "true", original.user.screen_name if original.user else None
        post.text = reposted(post.repost_of, whole_text(original)) or post.text
    if tweet.coordinates:
        post.coordinates = point(tweet.coordinates.coordinates)
    if tweet.place:
        post.place, post.country_code = tweet.place.full_name, tweet.place.country_code
    return post


def _read_tweet(tweet: Tweet) -> Found:
    if tweet.delete:
        return deletion(tweet.delete.status.id) if tweet.delete.status else NOTICE
    user = tweet.user
    is_tweet = (user.screen_name or user.id_str) if user else (tweet.entities and tweet.id_str)
    return as_post(tweet) if is_tweet and tweet.created_at else None


class _Notice(Shape, forbid_unknown_fields=True):
    limit: Raw = Raw()
    scrub_geo: Raw = Raw()
    status_withheld: Raw = Raw()
    user_withheld: Raw = Raw()
    disconnect: Raw = Raw()
    warning: Raw = Raw()
    info: Raw = Raw()


class _Named(Shape):
    displayName: str | None = None
    twitter_country_code: str | None = None
    link: str = ""


class _Actor(Shape):
    preferredUsername: str | None = None
    location: _Named | None = None


class _Object(Shape):
    id: str = ""
    body: str | None = None
    long_object: "_Object | None" = None
    actor: _Actor | None = None

    @property
    def text(self) -> str | None:
        return (self.long_object or self).body


class _Activity(_Object, kw_only=True):
    verb: str
    object: _Object
    postedTime: str | None = None
    twitter_lang: str | None = None
    inReplyTo: _Named | None = None
    location: _Named | None = None
    geo: Point | None = None
    favoritesCount: Count = None
    retweetCount: Count = None


def _read_activity(activity: _Activity) -> Found:
    if activity.verb == "delete":
        return deletion(activity.object.id.rpartition(":")[2])
    if activity.verb not in ("post", "share") or not activity.actor:
        return NOTICE
    post = Post(
        activity.id.rpartition(":")[2],
        activity.postedTime,
        activity.text,
        activity.actor.preferredUsername,
        activity.twitter_lang,
        profile=activity.actor.location.displayName if activity.actor.location else None,
        likes=activity.favoritesCount,
        reposts=activity.retweetCount,
    )
    if activity.inReplyTo:
        post.reply_to = activity.inReplyTo.link.partition("/statuses/")[0].rpartition("/")[2]
    if activity.verb == "share" and activity.object.actor:
        post.repost_of = activity.object.actor.preferredUsername
        post.text = reposted(post.repost_of, activity.object.text) or post.text
    if activity.geo:  # This format puts the latitude first.
        post.coordinates = point(activity.geo.coordinates[::-1])
    if place := activity.location:
        post.place, post.country_code = place.displayName, place.twitter_country_code
    return post


FORMATS = (
    Format(Tweet, _read_tweet, "created_at user", "created_at id_str entities", "delete"),
    Format(
        _Notice, lambda notice: None if notice == _Notice() else NOTICE, *_Notice.__struct_fields__
    ),
    Format(_Activity, _read_activity, "verb object"),
)
