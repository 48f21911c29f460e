"""Recording and previewing verdicts."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime

import polars as pl
from msgspec.structs import replace

from moodwatch.alerts.measures import COLUMNS
from moodwatch.alerts.monitor import check
from moodwatch.alerts.staleness import day_state, refuse_if_stale
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import DAY
from moodwatch.index.review import IMPUTED_FROM_DAYS, imputed_values
from moodwatch.index.series import figures as figures_of
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage import bots, tallies
from moodwatch.storage.alerts import Alert, Measure
from moodwatch.storage.reviews import Reviews
from moodwatch.storage.store import Change, ConflictError
from moodwatch.storage.verdicts import VERDICTS, DayState, Verdict
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.history import read_posts
from moodwatch.streaming.pipeline import stored_pipeline
from moodwatch.streaming.recount import recount
from moodwatch.streaming.settle import RECOUNT_COLUMNS, counted_cells, settle
from moodwatch.text.copies import text_keys
from moodwatch.text.tokens import tokenise

_TEXT_KEY = re.compile(r"-?[0-9]{1,19}")
_SHOWN = ("posts", "mood", "mood_low", "mood_high")
_MOST_SHOWN = 50


def preview(workspace: Workspace, verdict: Verdict) -> pl.DataFrame:
    """The day's total `now` and `after` a verdict, in the column `version`. Nothing is stored."""
    figures = Figures(workspace.store)
    return _effect(workspace, figures, _checked(workspace, figures, verdict))


def effect(workspace: Workspace, number: int) -> pl.DataFrame:
    """As `preview`, for a verdict that has been recorded."""
    verdict = VERDICTS.read(workspace.store)[number]
    after = _week(Figures(workspace.store), verdict.topic, verdict.day).tail(1).select(_SHOWN)
    seen = verdict.before or DayState()
    before = pl.DataFrame([{name: getattr(seen, name) for name in _SHOWN}], after.schema)
    return _versions(before, after)


def record(workspace: Workspace, verdict: Verdict, seen: DayState | None = None) -> int:
    """Add a verdict to the log, recompute its day, and give its number.

    It is refused if the day is no longer as its reviewer has `seen` it. Sent again, it gets the
    number that it already has.
    """
    if not (verdict.who.strip() and verdict.why.strip()):
        raise MoodwatchError("a verdict needs a name and a reason: give --who and --why")
    number = None
    while number is None:
        with suppress(ConflictError):  # Another verdict came first: judge this one again.
            number = _append(workspace, verdict, seen)
    settle(workspace, verdict.day + DAY)
    check(workspace)
    return number


def undo(workspace: Workspace, number: int, who: str, why: str) -> int:
    """Reverse a verdict with another one. The log keeps both."""
    undone = VERDICTS.read(workspace.store).get(number)
    if undone is None or undone.undoes:
        raise MoodwatchError(f"there is no verdict {number} in force")
    if undone.action == "exclude":
        _check_archived(Figures(workspace.store), undone)
    reversal = Verdict(topic=undone.topic, day=undone.day, action="undo", undoes=number)
    return record(workspace, replace(reversal, who=who, why=why))


def topic_alert(workspace: Workspace, key: str) -> tuple[Alert, str]:
    """The alert with an id, and its topic. An outage has none, and is refused."""
    alert = Reviews(workspace.store).alerts.get(key)
    if alert is None or alert.topic is None:
        raise MoodwatchError(f"no topic has an alert '{key}': `export alerts` gives the ids")
    return alert, alert.topic


def acceptance_of(workspace: Workspace, key: str) -> Verdict:
    """The verdict that accepts an alert: a burst alone, or all the days of a daily one."""
    alert, topic = topic_alert(workspace, key)
    burst = None if alert.is_daily else key
    return Verdict(topic=topic, day=alert.peak, action="accept", burst=burst)


def excluded_posts(workspace: Workspace, number: int) -> pl.DataFrame:
    """The commonest `text`s that a verdict excludes, with their `posts`, while they are kept."""
    figures = Figures(workspace.store)
    verdict = VERDICTS.read(workspace.store).get(number)
    if verdict is None or verdict.action != "exclude":
        raise MoodwatchError(f"there is no exclusion {number}")
    _check_archived(figures, verdict)
    everything, left = _cells(workspace, figures, verdict, [[], [verdict]], "text")
    texts = everything.join(left, "key", "anti").group_by("text_key")
    counts = texts.agg(pl.col("text").min(), posts=pl.len()).drop("text_key")
    return counts.sort("posts", "text", descending=[True, False]).head(_MOST_SHOWN)


def _append(workspace: Workspace, verdict: Verdict, seen: DayState | None) -> int:
    store, change = workspace.store, Change()
    VERDICTS.append(store, change)  # What follows holds only while the log stays as it is now.
    figures = Figures(store)
    reviews = figures.reviews
    verdict = _checked(workspace, figures, verdict)
    state = day_state(figures, reviews, verdict.topic, verdict.day)
    if number := _already_given(reviews, verdict, state):
        return number
    refuse_if_stale(figures, reviews, verdict, seen, state)
    verdict = replace(verdict, time=datetime.now(UTC), before=state)
    if verdict.action != "undo":
        posts, mood = _effect(workspace, figures, verdict).select("posts", "mood").row(1)
        verdict = replace(verdict, posts_after=posts, mood_after=mood)
    number = VERDICTS.append(store, change, verdict)
    if verdict.action in ("exclude", "undo"):
        tallies.mark_unsettled(change, [verdict.day])
    store.apply(change)
    return number


def _already_given(reviews: Reviews, verdict: Verdict, state: DayState) -> int | None:
    """The number of the same verdict by the same person, unless there is now more to accept."""
    entries = reviews.log if verdict.undoes else reviews.in_force
    unknown = dict.fromkeys(("time", "before", "posts_after", "mood_after"))
    for number, entry in reversed(entries.items()):
        if replace(entry, **unknown) == verdict:
            has_more = verdict.action == "accept" and not verdict.burst
            return None if has_more and any(map(reviews.is_open, state.alerts)) else number
    return None


def _checked(workspace: Workspace, figures: Figures, verdict: Verdict) -> Verdict:
    """The verdict with its texts as keys, its authors as they are stored, and what it imputes."""
    figures.definitions.topic(verdict.topic)
    if verdict.day not in figures.days:
        raise MoodwatchError(f"{verdict.day} is outside the days collected")
    if (verdict.action == "exclude") != bool(verdict.texts or verdict.authors):
        raise MoodwatchError("an exclusion, and only that, names texts or authors")
    if verdict.measures and verdict.action != "impute":
        raise MoodwatchError("only an imputation names a measure")
    if not COLUMNS.keys() >= set(verdict.measures):
        raise MoodwatchError(f"the measure is one of {', '.join(COLUMNS)}")
    if verdict.burst or verdict.action == "impute":
        alerts = figures.reviews.on(verdict.topic, verdict.day)
        bursts = [key for key, alert in alerts.items() if not alert.is_daily]
        if verdict.burst and (verdict.action != "accept" or verdict.burst not in bursts):
            raise MoodwatchError(f"there is no burst '{verdict.burst}' to accept on {verdict.day}")
        if verdict.action == "impute":
            alerted: set[Measure] = {alert.measure for alert in alerts.values() if alert.is_daily}
            measures = set(verdict.measures) or alerted or {"mood"}
            return replace(verdict, measures=tuple(sorted(measures)))
    if verdict.action != "exclude":
        return verdict
    _check_archived(figures, verdict)
    pseudonyms = workspace.pseudonyms()
    keys = [text for text in verdict.texts if _TEXT_KEY.fullmatch(text) and abs(int(text)) < 2**63]
    typed = pl.Series(sorted(set(verdict.texts) - set(keys)), dtype=pl.String)
    # Format 1 hid fewer names in a text, so its key may be that of either form.
    forms = pl.concat([pseudonyms.in_texts(typed), pseudonyms.hide_known_names(typed)])
    texts = dict.fromkeys([*keys, *map(str, text_keys(tokenise(forms)))])
    authors = pseudonyms.of_names(pl.Series(verdict.authors, dtype=pl.String))
    return replace(verdict, texts=tuple(texts), authors=tuple(authors))


def _check_archived(figures: Figures, verdict: Verdict) -> None:
    if verdict.day < figures.definitions.archived_from:
        raise MoodwatchError(
            f"the posts of {verdict.day} are past retention: it cannot be recounted"
        )


def _effect(workspace: Workspace, figures: Figures, verdict: Verdict) -> pl.DataFrame:
    week = _week(figures, verdict.topic, verdict.day)
    now = after = week.tail(1).select(_SHOWN)
    for measure in verdict.measures:
        if (value := imputed_values(week, measure, "topic")[-1]) is None:
            raise MoodwatchError(
                f"there is no {measure} in the week before {verdict.day} to impute from"
            )
        if measure == "mood":
            after = after.select("posts", mood=pl.lit(value))
        elif measure == "volume":
            after = after.with_columns(posts=pl.lit(value))
    if verdict.action == "exclude":
        after = _without(workspace, figures, verdict)
    return _versions(now, after)


def _versions(now: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    versions = pl.Series("version", ["now", "after"])
    return pl.concat([now, after], how="diagonal_relaxed").insert_column(0, versions)


def _week(figures: Figures, topic: str, day: date) -> pl.DataFrame:
    return figures.daily(topic, [ALL_REGIONS], day - DAY * IMPUTED_FROM_DAYS, day)


def _without(workspace: Workspace, figures: Figures, verdict: Verdict) -> pl.DataFrame:
    others = list(figures.reviews.in_force.values())
    before, after = _cells(workspace, figures, verdict, [others, [*others, verdict]])
    if after.height == before.height:
        raise MoodwatchError(
            f"no post that counts in '{verdict.topic}' on {verdict.day} has that text or author"
        )
    counted = recount(after, bots.suspected(workspace.store))
    total = figures_of(counted.filter(pl.col("hour").is_null(), region=ALL_REGIONS))
    return total.select(_SHOWN) if total.height else pl.DataFrame({"posts": [0]})


def _cells(
    workspace: Workspace, figures: Figures, verdict: Verdict, cases: list[list[Verdict]], *more: str
) -> list[pl.DataFrame]:
    """The posts that count on a verdict's day and topic, under each of some lists of verdicts."""
    series = figures.definitions.topic(verdict.topic).series
    pipeline = stored_pipeline(workspace.store, figures.definitions)
    snapshot, columns = workspace.archive.snapshot(), (*RECOUNT_COLUMNS, *more)
    posts = pl.concat(read_posts(snapshot, pipeline, columns, verdict.day, verdict.day))
    return [counted_cells(posts, pipeline, verdicts).filter(series=series) for verdicts in cases]
