"""Sources that do not end. Each loads its own network library."""

import sys
from pathlib import Path

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.sources.feed import Feed
from moodwatch.sources.live.folder import FolderFeed
from moodwatch.sources.live.network import NetworkFeed
from moodwatch.sources.live.pipe import PipeFeed
from moodwatch.sources.posts import reading_of

LiveSource = Feed | FolderFeed


def open_feed(source: str, config: Config) -> LiveSource:
    """`bluesky`, `mastodon`, `x`, a folder, or `-` for standard input. Nothing connects yet."""
    feed = _feed(source, config)
    if not isinstance(feed, FolderFeed):
        feed.is_prompt = config.cluster.enabled
    return feed


def _feed(source: str, config: Config) -> NetworkFeed | PipeFeed | FolderFeed:
    if source == "bluesky":
        from moodwatch.sources.live.bluesky import BlueskyFeed

        return BlueskyFeed(config.live, config.carry)
    if source == "mastodon":
        from moodwatch.sources.live.mastodon import MastodonFeed

        return MastodonFeed(config.live, config.carry)
    if source == "x":
        from moodwatch.sources.live.x import XFeed

        queries = [config.keep] if config.keep else list(config.topics.values())
        return XFeed(config.live, queries, config.carry)
    reading = reading_of(config)
    if source == "-":
        # Unbuffered where it can be: a thread that waits inside a buffer would block the exit.
        return PipeFeed(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer), reading)
    if (folder := Path(source).expanduser()).is_dir():
        return FolderFeed(folder.resolve(), reading)
    advice = (
        "for a file, use `run`" if folder.exists() else "use bluesky, mastodon, x, a folder or -"
    )
    raise MoodwatchError(f"'{source}' is not a live source: {advice}")
