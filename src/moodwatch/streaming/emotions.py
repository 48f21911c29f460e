"""Daily shares of emotions, the posts behind them, and why some are blank."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

import polars as pl

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.index.tally import ALL_REGIONS, shows
from moodwatch.models.sentiment import model_paths
from moodwatch.models.sentiment.files import model_emotion_f1
from moodwatch.sources.emotions import read_emotions
from moodwatch.storage.definitions import Definitions, current_definitions
from moodwatch.storage.verdicts import in_force
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.history import local_days_with_posts, read_posts, spans_of
from moodwatch.streaming.pipeline import Pipeline, stored_pipeline
from moodwatch.streaming.recount import recount
from moodwatch.streaming.scoring import SCORES, why_blank
from moodwatch.streaming.settle import RECOUNT_COLUMNS, counted_cells
from moodwatch.text.emotions import EMOTIONS, Emotions
from moodwatch.text.languages import language_code
from moodwatch.text.tokens import tokenise


def emotions_of(config: Config) -> Emotions:
    """The user's own word lists, if any."""
    return Emotions(read_emotions(config.emotions, EMOTIONS))


def daily_emotions(
    workspace: Workspace,
    topics: Sequence[str] = (),
    region: str = ALL_REGIONS,
    first: date | None = None,
    last: date | None = None,
) -> pl.DataFrame:
    """For each topic and day, the share of posts with each emotion, and its 95% interval.

    The shares come from the tallies, unless `needs_archive`: then the posts are counted afresh.
    """
    figures = Figures(workspace.store)
    definitions = figures.definitions
    names = list(dict.fromkeys(topics)) or sorted(definitions.topics)
    if not names:
        raise MoodwatchError("the store has no topics yet: fill it with `moodwatch run`")
    if not any(region in figures.regions(name) for name in definitions.topics):
        raise MoodwatchError(f"there is no region '{region}'")
    is_unknown, recounted = pl.lit(False), None
    if needs_archive(workspace):
        nobody = pl.Series(dtype=pl.String)
        counts = (recount(cells, nobody) for cells in _cells(workspace, first, last))
        recounted = pl.concat(counts).filter(pl.col("hour").is_null()).drop("hour")
        is_unknown = pl.col("day") < definitions.archived_from
    table = figures.emotions(names, region, first, last, recounted)
    # An imputation replaces a day's mood, and says that its posts are not to be trusted.
    is_known = ~is_unknown & (pl.col("status") != "imputed")
    shares = [*EMOTIONS, *(f"{name}_{end}" for name in EMOTIONS for end in ("low", "high"))]
    uncounted = 0 if definitions.reposts_in_mood else pl.col("reposts")
    return table.select(
        "day",
        "topic",
        "region",
        pl.when(~is_unknown).then(pl.col("posts") - uncounted),
        pl.when(is_unknown).then(pl.lit("missing")).otherwise("status").alias("status"),
        pl.when(is_known).then(pl.col(*shares, *(f"{name}_posts" for name in EMOTIONS))),
        "review",
    )


def needs_archive(workspace: Workspace) -> bool:
    """Whether the tallies lack the emotions that are wanted.

    That is so with the user's own word lists, and after an upgrade until the topics are rebuilt.
    """
    return bool(workspace.config.emotions) or _is_outdated(stored_pipeline(workspace.store))


def example_posts(
    workspace: Workspace, topic: str, region: str, day: date, most: int = 3
) -> pl.DataFrame:
    """A random few of a day's different texts that show each `emotion`: `text`, `probability`.

    Those in which it is the strongest come first.
    """
    series = current_definitions(workspace.store).topic(topic).series
    cells = pl.concat(_cells(workspace, day, day)).filter(series=series)
    if region != ALL_REGIONS:
        cells = cells.filter(pl.col("regions").list.contains(pl.lit(region)))
    cells = cells.sort(pl.col("key").hash()).unique("text_key", keep="first", maintain_order=True)
    examples = []
    for name in EMOTIONS:  # Anger and disgust often go together, and each should get its own.
        own = cells.filter(shows(name))
        own = own.sort(pl.col(name) < pl.max_horizontal(EMOTIONS), maintain_order=True).head(most)
        examples.append(own.select("text", emotion=pl.lit(name), probability=name))
    return pl.concat(examples)


def blank_emotions(definitions: Definitions, lexicons: Mapping[str, str] = {}) -> pl.DataFrame:
    """Each `lang` and `emotion` that is left out of the shares, with the `reason`."""
    rows = [
        (lang, name, reason)
        for lang, path in sorted(model_paths(definitions.models).items())
        if lang not in map(language_code, lexicons)
        for name, reason in why_blank(model_emotion_f1(path).get(lang)).items()
    ]
    schema = dict.fromkeys(("lang", "emotion", "reason"), pl.String)
    return pl.DataFrame(rows, schema, orient="row")


def _is_outdated(pipeline: Pipeline) -> bool:
    return not pipeline.counts_scores_of(pipeline.scorer.fingerprint)


def _cells(workspace: Workspace, first: date | None, last: date | None) -> Iterator[pl.DataFrame]:
    """The posts that count, with the emotions that are wanted, a few whole days at a time."""
    pipeline, snapshot = stored_pipeline(workspace.store), workspace.archive.snapshot()
    lexicons = emotions_of(workspace.config)
    verdicts, parts = in_force(workspace.store).values(), snapshot.contents.values()
    days = [day for day in local_days_with_posts(parts) if (first or day) <= day <= (last or day)]
    rescore = _is_outdated(pipeline)
    stored = (name for name in RECOUNT_COLUMNS if not (rescore and name in SCORES))
    columns = [*stored, "text", "lang"]
    for span in list(spans_of(days, parts)) or [[first or last or date(1970, 1, 1)]]:
        posts = pl.concat(read_posts(snapshot, pipeline, columns, span[0], span[-1]))
        if workspace.config.emotions or rescore:
            tokens = tokenise(posts["text"])
            if rescore:
                posts = pipeline.scorer.score(posts, tokens)
            posts = lexicons.override(posts, tokens)
        yield counted_cells(posts, pipeline, verdicts)
