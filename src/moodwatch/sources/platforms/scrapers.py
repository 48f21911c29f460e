"""snscrape, and the objects of X's web client that Zeeschuimer saves."""

from moodwatch.sources.platforms import twitter_v1
from moodwatch.sources.platforms.post import (
    NOTICE,
    Count,
    Format,
    Found,
    Post,
    Shape,
    point,
    reposted,
)


class _User(Shape):
    username: str
    location: str | None = None


class _Place(Shape):
    fullName: str | None = None
    countryCode: str | None = None


class _Coordinates(Shape):
    longitude: float
    latitude: float


class _Scraped(Shape):
    id: int | str
    date: str | int
    user: _User
    content: str | None = None
    rawContent: str | None = None
    lang: str | None = None
    inReplyToUser: _User | None = None
    retweetedTweet: "_Scraped | None" = None
    coordinates: _Coordinates | None = None
    place: _Place | None = None
    likeCount: Count = None
    retweetCount: Count = None


def _read_scraped(tweet: _Scraped) -> Found:
    original = tweet.retweetedTweet or tweet
    if not (text := original.rawContent or original.content):
        return None
    post = Post(str(tweet.id), str(tweet.date), text, tweet.user.username, tweet.lang)
    post.profile, post.likes, post.reposts = (
        tweet.user.location,
        tweet.likeCount,
        tweet.retweetCount,
    )
    if tweet.inReplyToUser:
        post.reply_to = tweet.inReplyToUser.username
    if tweet.retweetedTweet:
        post.repost_of, post.text = original.user.username, reposted(original.user.username, text)
    if tweet.coordinates:
        post.coordinates = point([tweet.coordinates.longitude, tweet.coordinates.latitude])
    if tweet.place:
        post.place, post.country_code = tweet.place.fullName, tweet.place.countryCode
    return post


class _Node(Shape):
    """A user or a long text, under the layers that the web client wraps it in."""

    user_results: "_Node | None" = None
    note_tweet_results: "_Node | None" = None
    result: "_Node | None" = None
    text: str | None = None
    core: twitter_v1.User | None = None
    legacy: twitter_v1.User | None = None
    location: twitter_v1.User | None = None

    @property
    def inmost(self) -> "_Node":
        inner = self.user_results or self.note_tweet_results or self.result
        return inner.inmost if inner else self


class _Legacy(twitter_v1.Tweet):
    retweeted_status_result: "_Result | None" = None


class _Result(Shape):
    result: "_Result | None" = None
    tweet: "_Result | None" = None
    legacy: _Legacy | None = None
    core: _Node | None = None
    note_tweet: _Node | None = None


def _read_result(found: _Result) -> Post | None:
    if inner := found.result or found.tweet:
        return _read_result(inner)
    if not found.legacy:
        return None
    post = twitter_v1.as_post(found.legacy)
    user = found.core.inmost if found.core else _Node()
    for part in filter(None, [user.legacy, user.core, user.location]):
        post.author, post.profile = part.screen_name or post.author, part.location or post.profile
    if found.note_tweet:
        post.text = found.note_tweet.inmost.text or post.text
    if (shared := found.legacy.retweeted_status_result) and (original := _read_result(shared)):
        post.repost, post.repost_of = "true", original.author
        post.text = reposted(original.author, original.text) or post.text
    return post if post.text else NOTICE


FORMATS = (
    Format(_Scraped, _read_scraped, "id date user content", "id date user rawContent"),
    Format(_Result, _read_result, "rest_id legacy"),
)
