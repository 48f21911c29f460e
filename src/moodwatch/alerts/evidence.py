"""Why a day is as it is, worked out from the archive whenever it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from moodwatch.alerts.attribution import Group, Shift, reading, stream_rescaled
from moodwatch.alerts.measures import COLUMNS, score
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import DAY, with_local_time
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage import bots
from moodwatch.storage.alerts import Measure
from moodwatch.storage.verdicts import in_force
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.define import stored_pipeline
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.history import read_posts
from moodwatch.streaming.settle import RECOUNT_COLUMNS, counted_cells
from moodwatch.text.tokens import Tokens, tokenise

_USUAL_DAYS = 7
_LOOK_BACK = 21 * DAY
_ENOUGH_POSTS = 30_000  # More days of ordinary posts than this add cost, and no insight.
_CACHED_POSTS = 300_000
_WORDS, _LEADERS, _EXAMPLES = 20, 10, 8
_VALUES = {
    "mood": {"value": 100 * pl.col("signed"), "weight": pl.col("weight")},
    "volume": {"value": pl.lit(1.0), "weight": pl.lit(0.0)},
    "tendency": {"value": pl.col("tendency_signed"), "weight": pl.col("tendency_weight")},
}


@dataclass(frozen=True)
class Explanation:
    """One day of one series, against what was expected of it."""

    topic: str
    region: str
    measure: Measure
    day: date
    status: str
    posts: int
    observed: float
    expected: float
    score: float | None
    reading: str
    top_text: Group
    top_authors: Group
    suspected_bots: Group
    copied_text: str | None  # A post with the top text.
    words: pl.DataFrame  # word, contribution, uses, usual_uses; they add up to the shift.
    hashtags: pl.DataFrame  # hashtag, posts
    links: pl.DataFrame  # link, posts
    examples: pl.DataFrame  # id, time, author, text, text_key, copies, contribution


class Evidence:
    """Looks into days. Asking about them in order reads each from the archive about once."""

    def __init__(self, workspace: Workspace, figures: Figures, *, with_text: bool) -> None:
        self._figures = figures
        self._snapshot = workspace.archive.snapshot()
        self._pipeline = stored_pipeline(workspace.store, figures.definitions)
        self._verdicts = in_force(workspace.store).values()
        self._columns = (*RECOUNT_COLUMNS, *(("id", "text") if with_text else ()))
        self._days: dict[date, tuple[pl.DataFrame, pl.Series]] = {}

    def shift(
        self, topic: str, region: str, measure: Measure, day: date, expected: float | None
    ) -> tuple[Shift, bool]:
        """A day's posts beside those of ordinary days before it, and whether collection changed.

        With nothing `expected`, the ordinary days say what was.
        """
        history = self._figures.daily(topic, [ALL_REGIONS], day - _LOOK_BACK, day)
        if day not in history["day"]:
            raise MoodwatchError(f"{day} is outside the days collected")
        is_usual = pl.col("status").is_in(["ok", "thin"]) & pl.col("review").is_null()
        earlier = history.filter(is_usual, pl.col("day") < day).reverse().head(_USUAL_DAYS)
        enough = pl.col("posts").cum_sum().shift(fill_value=0) < _ENOUGH_POSTS
        usual_days = earlier.filter(enough)["day"].to_list()
        self._load([day, *usual_days])

        def posts_of(days: Sequence[date]) -> pl.DataFrame:
            series = self._figures.definitions.topics[topic].series
            cells = pl.concat([self._days[it][0] for it in days], how="diagonal").filter(
                series=series
            )
            if region != ALL_REGIONS:
                cells = cells.filter(pl.col("regions").list.contains(region))
            if measure == "tendency" and "tendency_weight" not in cells:
                raise MoodwatchError(f"'{topic}' has no attitudes on {day}")
            return cells.with_columns(**_VALUES[measure]).drop_nulls("value")

        # An open day is compared with the same hours of the others.
        open_hour = self._figures.open_hour(day)
        last_hour = 23 if open_hour is None else open_hour
        posts = posts_of([day])
        usual = (
            posts_of(usual_days).filter(pl.col("hour") <= last_hour)
            if usual_days
            else posts.clear()
        )
        is_count = measure == "volume"
        if expected is None:
            ordinary = Shift(posts, usual, 0, is_count).value_of(usual if usual.height else posts)
            expected = (ordinary or 0) / (max(len(usual_days), 1) if is_count else 1)
        # A change of collection is abrupt: it shows against the last day as well as the week.
        today, *before = (self._days[it][1] for it in (day, *usual_days))
        rescaled = bool(before) and all(
            stream_rescaled(today, pl.concat(days), len(days), open_hour)
            for days in (before, before[:1])
        )
        changed = rescaled or not self._figures.is_whole(topic, day)
        return Shift.of(posts, usual, expected, is_count=is_count), changed

    def reading(
        self, topic: str, region: str, measure: Measure, day: date, expected: float | None
    ) -> str:
        """The one-line reading alone."""
        shift, changed = self.shift(topic, region, measure, day, expected)
        return reading(shift.top_text(), shift.top_authors(), collection_changed=changed)

    def _load(self, days: Sequence[date]) -> None:
        """Have each day's counted posts, and the hours of all its posts, at hand."""
        if sum(len(hours) for _, hours in self._days.values()) > _CACHED_POSTS:
            self._days = {day: self._days[day] for day in days if day in self._days}
        if not (absent := sorted(set(days) - self._days.keys())):
            return
        zone = self._figures.definitions.timezone
        parts = read_posts(self._snapshot, self._pipeline, self._columns, absent[0], absent[-1])
        posts = pl.concat(parts)
        cells = counted_cells(posts, self._pipeline, self._verdicts)
        times = with_local_time(posts.select("time"), zone)
        for day in absent:
            self._days[day] = cells.filter(day=day), times.filter(day=day)["hour"]


def explain(
    workspace: Workspace,
    topic: str,
    day: date,
    region: str = ALL_REGIONS,
    measure: Measure = "mood",
) -> Explanation:
    """Explain any day, whether or not it raised an alert."""
    figures = Figures(workspace.store)
    if measure not in COLUMNS:
        raise MoodwatchError(f"the measure is one of {', '.join(COLUMNS)}")
    if region not in figures.regions(topic):
        raise MoodwatchError(f"there is no region '{region}'")
    if day not in figures.days:
        raise MoodwatchError(f"{day} is outside the days collected")
    series = figures.daily(topic, [region], last=day, spreads=True)
    expected, day_score = _forecast(figures, series, measure)
    evidence = Evidence(workspace, figures, with_text=True)
    shift, changed = evidence.shift(topic, region, measure, day, expected)
    observed = shift.value_of(shift.day)
    if observed is None or series["posts"][-1] is None:
        raise MoodwatchError(f"'{topic}' has no archived posts to explain its {measure} on {day}")
    text, authors = shift.top_text(), shift.top_authors()
    copies = shift.day.filter(pl.col("text_key").cast(pl.String).is_in(text.members))["text"]
    tokens = tokenise(pl.concat([shift.day["text"], shift.usual["text"]]))
    return Explanation(
        topic=topic,
        region=region,
        measure=measure,
        day=day,
        status=series["status"][-1],
        posts=series["posts"][-1],
        observed=observed,
        expected=shift.expected,
        score=day_score,
        reading=reading(text, authors, collection_changed=changed),
        top_text=text,
        top_authors=authors,
        suspected_bots=shift.group("author", _present(bots.suspected(workspace.store), shift)),
        copied_text=copies[0] if len(copies) else None,
        words=shift.words(tokens, _WORDS),
        hashtags=_leaders("hashtag", tokens, tokens.lowercase, r"^#.", shift.day.height),
        links=_leaders("link", tokens, tokens.words, r"^(?i:https?://|www\.)", shift.day.height),
        examples=_examples(shift),
    )


def _forecast(
    figures: Figures, series: pl.DataFrame, measure: Measure
) -> tuple[float | None, float | None]:
    """What was expected of the last day of a series, and its score; for an open day, so far."""
    last = series.row(-1, named=True)
    if last["region"] == ALL_REGIONS and (hour := figures.open_hour(last["day"])):
        span = last["topic"], series["day"][0], last["day"]
        series = figures.until_hour(*span, hour + 1)
        if measure == "volume":
            # The running hour is not whole yet: expect the share of it that has passed.
            before = figures.until_hour(*span, hour)["posts"]
            share = figures.reached % 3600 / 3600 if figures.reached else 0
            series = series.with_columns(posts=before + share * (pl.col("posts") - before))
    forecasts = score(series, measure, series["day"].to_list()).forecasts
    known = pl.Series([forecasts.expected[0, -1], forecasts.score[0, -1]]).fill_nan(None)
    return known[0], known[1]


def _present(authors: pl.Series, shift: Shift) -> pl.Series:
    return authors.filter(authors.is_in(shift.day["author"].implode()))


def _leaders(name: str, tokens: Tokens, words: pl.Series, pattern: str, posts: int) -> pl.DataFrame:
    """The words of one kind that the most of the first `posts` texts use."""
    ids = tokens.ids[: tokens.offsets[posts]]
    chosen = words.str.contains(pattern).to_numpy()[ids]
    uses = pl.DataFrame(
        {name: words.gather(ids[chosen]), "post": tokens.owners[: len(ids)][chosen]}
    )
    counts = uses.group_by(name).agg(posts=pl.col("post").n_unique())
    return counts.sort("posts", name, descending=[True, False]).head(_LEADERS)


def _examples(shift: Shift) -> pl.DataFrame:
    """One post for each of the texts that push hardest in the direction of the shift."""
    side = -1 if shift.size < 0 and not shift.is_count else 1
    texts = shift.day.group_by("text_key").agg(
        key=pl.col("key").min(), copies=pl.len(), contribution=pl.col("contribution").sum()
    )
    top = texts.top_k(_EXAMPLES, by=[side * pl.col("contribution"), "key"])
    return (
        top.join(shift.day.select("key", "id", "time", "author", "text"), "key")
        .sort(side * pl.col("contribution"), "key", descending=True)
        .select(
            "id",
            "time",
            "author",
            "text",
            pl.col("text_key").cast(pl.String),
            "copies",
            "contribution",
        )
    )
