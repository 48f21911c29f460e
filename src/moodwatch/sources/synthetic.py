"""Invented posts with planted events, as a feed for the demo."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from threading import Event

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.index.coverage import Spans
from moodwatch.index.days import day_of, days_from, start_of
from moodwatch.sources import synthetic_phrases as phrases
from moodwatch.sources.feed import Delivery
from moodwatch.sources.rows import Rows

NAME = "synthetic demo"  # Of the feed. Pages say so when a store has a source of this name.
TOPICS = {name: theme.query for name, theme in phrases.THEMES.items()}
START_HOUR = 15  # When the demo starts to stream, in UTC.
SPEED = 60  # Of the demo's clock, until it has caught up with the real one.

# Each region's share of the authors, how much happier than the rest it is, and how often its
# people use a word for a feeling in the opposite sense.
REGIONS = pl.DataFrame(
    [
        ("United Kingdom", 0.22, -0.1, 0.24),
        ("Germany", 0.17, 0.05, 0.18),
        ("France", 0.15, -0.25, 0.3),
        ("Spain", 0.14, 0.3, 0.12),
        ("Italy", 0.12, 0.1, 0.08),
        ("Poland", 0.09, 0.2, 0.02),
        ("Ireland", 0.08, 0.15, 0.21),
        ("Netherlands", 0.03, 0.35, 0.15),
    ],
    ["region", "share", "cheer", "slang"],
    orient="row",
)
# Authors are numbered: bots, then the prominent and the other debaters of migration, then the rest.
_BOTS, _PROMINENT, _DEBATERS, _AUTHORS = 6, 200, 12_000, 200_000
_HOUSING, _MIGRATION = map(list(TOPICS).index, ("housing", "migration"))
_HOMES = REGIONS[np.random.default_rng(0).choice(REGIONS.height, _AUTHORS, p=REGIONS["share"])]
_HOURS = 1.15 - np.cos((np.arange(24) - 3) * np.pi / 12)
_CHATS = 30  # A day, by the prominent. With opinions alone they would look like templates.
_NEWS_POSTS, _NEWS_FADES_S = 130, 3600
_DAY_S = 86_400
_TICK_S = 1.0


@dataclass(frozen=True)
class Scenario:
    """The planted events, counted back from the day on which the demo starts to stream."""

    today: date

    @property
    def outage(self) -> date:
        """Collection stops at 15:00 on the day before this, for three days."""
        return self.today - timedelta(41)

    @property
    def viral(self) -> date:
        """One angry text about transport is copied hundreds of times."""
        return self.today - timedelta(19)

    @property
    def shift(self) -> date:
        """From this day on, many people are unhappier about housing."""
        return self.today - timedelta(6)

    def news(self, day: date) -> tuple[int, int] | None:
        """Which of the `NEWS` breaks on a day, and at what second. From today on there is one a
        day, and today's breaks 40 minutes before the stream starts.
        """
        days = (day - self.today).days
        if days < 0 and days not in (-3, -12, -29):
            return None
        hour = 8 + (START_HOUR - 9 + 7 * days) % 12
        return days % len(phrases.NEWS), _seconds(day) + hour * 3600 + 1200

    def moods(self, day: date) -> NDArray[np.float64]:
        """Each topic's log odds of a positive post: its own level and season, and the shift."""
        places = np.arange(len(TOPICS))
        usual = np.array([theme.usual_mood for theme in phrases.THEMES.values()])
        season = 0.16 * np.sin(day.toordinal() / (16 + 3 * places) + 2 * places)
        shift = -0.7 * (places == _HOUSING) * (day >= self.shift)
        return np.array(usual + season + shift + 0.06 * (day.weekday() >= 5))

    def outside_series(self, days: int) -> pl.DataFrame:
        """Daily figures to correlate with: one that follows housing, and two that are noise."""
        calendar = days_from(self.today - timedelta(days), self.today)
        random = np.random.default_rng(self.today.toordinal())
        return pl.DataFrame({"day": calendar}).with_columns(
            eviction_searches=random.poisson(
                [60 - 70 * self.moods(day)[_HOUSING] for day in calendar]
            ),
            rainfall_mm=random.exponential(3, len(calendar)).round(1),
            fuel_price=(160 + random.normal(0, 0.6, len(calendar)).cumsum()).round(1),
        )

    def labelled(self) -> pl.DataFrame:
        """A day's opinions, each with the `label` of the feeling that it was written from."""
        drawn = _draw_day(self, self.today - timedelta(1)).filter(kind="opinion")
        labels = pl.Series(["negative", "neutral", "positive"]).gather(drawn["feeling"])
        return _word(drawn).select("text", "lang", label=labels)

    def covered(self, start: float, end: float) -> Spans:
        """When posts were collected, between two times in seconds since 1970."""
        stopped = _seconds(self.outage) - 9 * 3600
        spans = np.array([[start, min(end, stopped)], [max(start, stopped + 3 * _DAY_S), end]])
        return np.array(spans[spans[:, 0] < spans[:, 1]], np.int64)

    def posts(self, start: float, end: float) -> pl.DataFrame:
        """The posts collected between two times. A moment always has the same posts."""
        days = days_from(day_of(start, "UTC"), day_of(end, "UTC"))
        posts = _word(pl.concat(_draw_day(self, day) for day in days))
        moment = pl.col("second")
        spans = ((moment >= begin) & (moment < stop) for begin, stop in self.covered(start, end))
        return (
            posts.filter(pl.any_horizontal(False, *spans))
            .sort("second", "id")
            .with_columns(time=moment.cast(pl.String))
            .drop("second")
        )


@dataclass
class SyntheticFeed:
    """History up to the clock's time in one delivery, then whatever the clock passes."""

    scenario: Scenario
    days: int
    clock: Callable[[], float]
    name: str = NAME

    def read(self, cursor: str, stop: Event) -> Iterator[Delivery]:
        start = int(cursor or _seconds(self.scenario.today - timedelta(self.days)))
        while not stop.is_set():
            end = max(start, int(self.clock()))
            table = self.scenario.posts(start, end).with_columns(
                line=pl.int_range(1, pl.len() + 1), problem=pl.lit(None, pl.String)
            )
            rows = Rows(table, lambda line: b"")
            yield Delivery(rows, self.scenario.covered(start, end), end, str(end))
            start = end
            stop.wait(_TICK_S)


def fast_clock(start: float) -> Callable[[], float]:
    """A clock that runs from `start` at `SPEED`, but never passes the real one."""
    began = time.monotonic()
    return lambda: min(time.time(), start + SPEED * (time.monotonic() - began))


def _seconds(day: date) -> int:
    return int(start_of(day, "UTC").timestamp())


@lru_cache(2)
def _draw_day(scenario: Scenario, day: date) -> pl.DataFrame:
    """The numbers behind a day's posts: who says what kind of thing, and when."""
    random = np.random.default_rng(day.toordinal())
    is_weekend = day.weekday() >= 5
    themes = list(phrases.THEMES.values())
    places = np.arange(len(themes))
    usual = np.array([theme.posts_a_day for theme in themes]) * (0.8 if is_weekend else 1)
    topic = places.repeat(random.poisson(usual))
    # A debater's side is the parity of their number. Each side has its seasons.
    circle = np.where(random.random(len(topic)) < 0.06, _PROMINENT, _DEBATERS)
    is_odd = random.random(len(topic)) < 0.5 + 0.07 * np.sin(day.toordinal() / 14)
    debater = 2 * random.integers(_BOTS // 2, circle // 2) + is_odd
    author = np.where(
        topic == _MIGRATION, debater, random.integers(_DEBATERS, _AUTHORS, len(topic))
    )
    shifted = (topic == _HOUSING) & (day >= scenario.shift)
    mood = scenario.moods(day)[topic] + _HOMES["cheer"].to_numpy()[author]
    odds = np.column_stack([-mood, np.zeros(len(mood)), mood])
    feeling = (odds + random.gumbel(size=odds.shape)).argmax(axis=1)
    opinions = pl.DataFrame(
        {"topic": topic, "author": author, "feeling": feeling, "shifted": shifted}
    ).with_columns(kind=pl.lit("opinion"))
    copies = 260 if day == scenario.viral else 0
    others = pl.DataFrame(
        {
            "author": np.r_[
                random.integers(_DEBATERS, _AUTHORS, copies),
                np.arange(_BOTS).repeat(5),
                random.integers(_BOTS, _PROMINENT, _CHATS),
            ],
            "kind": ["viral"] * copies + ["advert"] * (5 * _BOTS) + ["chat"] * _CHATS,
        }
    )
    drawn = pl.concat([opinions, others], how="diagonal")
    hours = random.choice(24, drawn.height, p=_HOURS / _HOURS.sum())
    seconds = _seconds(day) + hours * 3600 + random.integers(3600, size=drawn.height)
    drawn = drawn.with_columns(second=seconds, news=pl.lit(0, pl.Int64))
    if news := scenario.news(day):
        delays = random.exponential(_NEWS_FADES_S, _NEWS_POSTS).astype(np.int64) % (4 * 3600)
        authors = random.integers(_DEBATERS, _AUTHORS, _NEWS_POSTS)
        told = {"author": authors, "kind": "news", "second": news[1] + delays, "news": news[0]}
        drawn = pl.concat([drawn, pl.DataFrame(told)], how="diagonal_relaxed")
    return drawn.with_columns(serial=day.toordinal() * 100_000 + pl.int_range(pl.len()))


def _word(drawn: pl.DataFrame) -> pl.DataFrame:
    """Turn drawn numbers into posts."""
    author, kind = pl.col("author"), pl.col("kind")

    def number(below: int, salt: int) -> pl.Expr:
        return (pl.col("serial").hash(salt) % below).cast(pl.Int64)

    def pick(options: Sequence[str], salt: int) -> pl.Expr:
        return pl.lit(pl.Series(options)).gather(number(len(options), salt))

    def pick_for(group: pl.Expr, groups: Sequence[Sequence[str]], salt: int) -> pl.Expr:
        return pl.coalesce(
            pl.when(group == n).then(pick(own, salt)) for n, own in enumerate(groups)
        )

    def fill(phrase: pl.Expr, word: pl.Expr) -> pl.Expr:
        parts = phrase.str.split_exact("{}", 1).struct
        return pl.concat_str(parts[0], word, parts[1])

    topic, themes = pl.col("topic"), phrases.THEMES.values()
    named = pick_for(topic, [theme.subjects for theme in themes], 8)
    related, other = (
        "the " + pick_for(topic, [theme.related for theme in themes], n) for n in (19, 20)
    )
    subject = (
        pl.when(number(10, 21) == 0)
        .then(related + " and " + other)
        .when(number(10, 21) < 5)
        .then(named + " and " + related)
        .otherwise(named)
    )
    debates, slogans = topic == _MIGRATION, list(phrases.SLOGANS.values())
    # Debaters mostly speak for, and to, their own side.
    side = (author + (number(12, 1) == 0)) % 2
    peer = pl.format("invented{}", _BOTS + 2 * (number(90, 2) * number(90, 3) // 90) + side)
    complains = pl.col("shifted") & (pl.col("feeling") == 0) & (number(3, 4) > 0)
    is_slang = number(100, 15) < 100 * pl.lit(_HOMES["slang"]).gather(author)
    tone = pl.col("feeling") // 2
    feels = (
        pick_for(tone, phrases.FEELINGS, 16),
        pick_for(tone ^ is_slang.cast(pl.Int64), phrases.FEELINGS, 17),
    )
    opinion = pl.concat_str(
        pl.when(debates & (number(3, 5) == 0))
        .then(pl.format("RT @{}: ", peer))
        .when(debates & (number(3, 5) == 1))
        .then(pl.format("@{} ", peer))
        .otherwise(pick(phrases.OPENINGS, 6)),
        fill(pick_for(pl.col("feeling"), phrases.PHRASES, 7), subject),
        pick(phrases.ENDINGS, 9),
        pl.when(complains)
        .then(pick(phrases.COMPLAINTS, 10))
        .when(debates)
        .then(pl.format(", {}, {}", pick_for(side, slogans, 11), pick_for(side, slogans, 22)))
        .when((pl.col("feeling") != 1) & (number(3, 18) > 0))
        .then(pl.format(". In short: {} and {}", *feels))
        .otherwise(pick(phrases.ASIDES, 12)),
    )
    return drawn.select(
        "second",
        id=pl.format("synthetic-{}", "serial"),
        author=pl.format("invented{}", author),
        text=pl.when(kind == "viral")
        .then(pl.lit(phrases.VIRAL_TEXT))
        .when(kind == "news")
        .then(
            pl.concat_str(
                pick(phrases.OPENINGS, 6),
                pick_for(pl.col("news"), phrases.NEWS, 25),
                pick(phrases.ASIDES, 12),
            )
        )
        .when(kind == "advert")
        .then(fill(pick(phrases.ADVERTS, 13), number(9999, 14)))
        .when(kind == "chat")
        .then(
            pl.concat_str(
                pl.when(number(3, 23) > 0).then("@" + peer),
                pick(phrases.CHAT, 24),
                separator=" ",
                ignore_nulls=True,
            )
        )
        .otherwise(opinion),
        lang=pl.lit("en"),
        region=pl.lit(_HOMES["region"]).gather(author),
    )
