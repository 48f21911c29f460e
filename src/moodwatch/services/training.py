"""`train`: a sentiment model from labels, or from a transformer's reading of one's own posts."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from moodwatch.config import Config
from moodwatch.errors import MissingExtraError, MoodwatchError
from moodwatch.interface.inputs import Inputs
from moodwatch.interface.labelled import (
    NO_LANGUAGE,
    File,
    Labelled,
    check_classes,
    keep_languages,
    keep_split,
    read_labelled,
)
from moodwatch.interface.loose_posts import passing_pseudonyms, read_loose_posts
from moodwatch.models.sentiment import LABELS, SentimentModel, load_model, model_paths
from moodwatch.models.sentiment.examples import to_examples, with_known_answers
from moodwatch.models.sentiment.files import write_weights
from moodwatch.models.sentiment.metrics import emotion_f1, without_neutral
from moodwatch.models.sentiment.recipe import Recipe, read_recipe
from moodwatch.models.sentiment.weights import Weights
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.history import read_posts
from moodwatch.streaming.pipeline import stored_pipeline
from moodwatch.text.copies import text_keys
from moodwatch.text.emotions import EMOTIONS
from moodwatch.text.languages import language_code
from moodwatch.text.tokens import tokenise

if TYPE_CHECKING:
    import pandas as pd
    from torch import Tensor

SAMPLE = 100_000
_HELD_OUT = 2_000  # At most, and at most a tenth of the posts.
_ANSWERS = "|".join(("label", "negative", *EMOTIONS))
_NO_TESTS = pl.DataFrame(schema={"lang": pl.String, "text": pl.String})
_LABEL_ROLES = ("label", "split")
log = logging.getLogger(__name__)


def train(
    data: Labelled,
    out: File,
    lang: str | None = None,
    model: File | None = None,
    *,
    recipe: Recipe | File | None = None,
    from_scratch: bool = False,
    columns: Mapping[str, str] = {},
    encoding: str | None = None,
) -> "pd.DataFrame":
    """Write a model to `out`, and return each epoch's loss.

    `data` is a labelled table, or the folder that holds a recipe's files. If there is a `split`
    column, only `train` rows are used. Training starts from `model`, or from the shipped model
    for the language if there is one, unless `from_scratch` or the recipe says otherwise.
    """
    _require("torch")
    out, settings = _writable(out), _recipe(recipe)
    sources: list[Labelled] = [data]
    ties: list[str] = []
    if isinstance(data, str | Path) and Path(data).is_dir():
        sources = [Path(data) / name for name in settings.files] or sources
        if settings.ties:
            ties = (Path(data) / settings.ties).read_text(encoding="utf-8").split("\n")
    elif settings.ties:
        raise MoodwatchError("a recipe with `ties` needs the folder that holds its files")
    tables = [read_labelled(source, columns, encoding, answer=_ANSWERS) for source in sources]
    parts = [keep_split(table, "train") for table in tables]
    tests = [table.filter(split="test") for table in tables if "split" in table]
    wanted = [language_code(lang)] if lang else settings.languages
    table = keep_languages(pl.concat(parts, how="diagonal_relaxed"), wanted)
    languages = tuple(wanted or table["lang"].drop_nulls().unique().sort())
    if not languages:
        raise MoodwatchError(NO_LANGUAGE)
    student = _student(languages, settings, model, from_scratch)
    losses = student.learn(table, out, tests, [line for line in ties if line.strip()])
    return pl.DataFrame({"epoch": range(1, len(losses) + 1), "loss": losses}).to_pandas()


def distil(
    teacher: str,
    out: File,
    lang: str | None = None,
    config: Config | None = None,
    *,
    posts: "Inputs | None" = None,
    sample: int = SAMPLE,
    fine_tune: "Labelled | None" = None,
    teacher_classes: Sequence[str] = (),
    labels_out: File | None = None,
    model: File | None = None,
    recipe: Recipe | File | None = None,
    from_scratch: bool = False,
    columns: Mapping[str, str] = {},
    encoding: str | None = None,
    on_progress: Callable[[str, int, int], object] = lambda *_: None,
) -> "pd.DataFrame":
    """Have a transformer label a sample of `posts`, or of the archive, and train on its labels.

    `teacher` is a Hugging Face name or a folder; with `fine_tune`, it is first fitted to that
    labelled table. The result is each student's agreement with it on posts that were held out.
    """
    _require("torch", "transformers")
    config = config or Config()
    if not (lang := lang or config.lang):
        raise MoodwatchError("name the language to train for, as in --lang en")
    if fine_tune is not None and teacher_classes:
        raise MoodwatchError("give --fine-tune or --teacher-classes, not both")
    if labels_out and _writable(labels_out).suffix != ".parquet":
        raise MoodwatchError("--labels-out takes a file whose name ends in .parquet")
    code, out, settings = language_code(lang), _writable(out), _recipe(recipe)
    student = _student((code,), settings, model, from_scratch)
    labelled = None
    if fine_tune is not None:
        named = {role: name for role, name in columns.items() if role in _LABEL_ROLES}
        labelled = read_labelled(fine_tune, named, encoding).drop_nulls("label")
        check_classes(labelled := keep_languages(keep_split(labelled, "train"), [code]))
    named = {role: name for role, name in columns.items() if role not in _LABEL_ROLES}
    config = config.replace(
        lang=code, columns=config.columns | named, encoding=encoding or config.encoding
    )
    texts = _sample(_batches_of(posts, config), code, sample)

    from moodwatch.models.sentiment import fine_tuning
    from moodwatch.models.sentiment.teacher import fetch, load_teacher

    if labelled is None:
        labeller = load_teacher(fetch(teacher), teacher_classes)
    else:
        labeller = fine_tuning.fine_tune(fetch(teacher), labelled, texts, settings, on_progress)
    log.info("Labelling %s posts and their halves", f"{len(texts):,}")
    table = labeller.label(texts, on_progress).with_columns(lang=pl.lit(code))
    if labels_out:
        table.write_parquet(Path(labels_out))
    held_out = table.head(min(_HELD_OUT, table.height // 10))
    lessons = [table.slice(held_out.height)]
    if labelled is not None:
        lessons.append(labelled.select("text", "label", "lang"))
    student.learn(pl.concat(lessons, how="diagonal"), out)
    students = {"starting model": student.base} if student.base else {}
    return _agreement(students | {"new model": load_model(out).weights}, held_out).to_pandas()


@dataclass(frozen=True)
class _Student:
    languages: tuple[str, ...]
    recipe: Recipe
    base: Weights | None
    origin: str

    def learn(
        self,
        table: pl.DataFrame,
        out: Path,
        tests: Sequence[pl.DataFrame] = (),
        ties: Sequence[str] = (),
    ) -> list[float]:
        """Write the model, with the F1 of its emotions on `tests`, and return each epoch's loss."""
        from moodwatch.models.sentiment.network import Network
        from moodwatch.models.sentiment.training import fit

        examples, losses = to_examples(table, self.recipe), []
        log.info("Training on %s examples, from %s", f"{examples.height:,}", self.origin)
        if examples["neutral"].count() and not examples["neutral"].sum():
            log.warning("No example is neutral, so the model will call neutral posts polar.")
        if self.base:
            examples = with_known_answers(examples, SentimentModel(self.base))
        elif examples.height and not examples["neutral"].count():
            raise MoodwatchError("a model from scratch needs sentiment labels as well as emotions")

        def record(epoch: int, loss: float) -> None:
            log.info("Epoch %d of %d: loss %.4f", epoch, self.recipe.epochs, loss)
            losses.append(loss)

        meanings = _meanings(self.recipe)
        network = fit(Network, examples, self.recipe, self.base, record, meanings, ties)
        taught = [name for name in EMOTIONS if examples[name].count()]
        weights = network.export(self.languages, taught)
        if taught:
            weights = replace(weights, emotion_f1=self._emotion_f1(weights, tests, table.columns))
        write_weights(weights, out)
        return losses

    def _emotion_f1(
        self, weights: Weights, tests: Sequence[pl.DataFrame], relabelled: Sequence[str]
    ) -> dict[str, dict[str, float]]:
        """An emotion for which the table has no column keeps the F1 of the starting model."""
        model, scores = SentimentModel(weights), {}
        inherited = self.base.emotion_f1 if self.base else {}
        rows = pl.concat([*tests, _NO_TESTS], how="diagonal_relaxed")
        for lang in self.languages:
            own = rows.filter(pl.col("lang").fill_null(self.languages[0]) == lang)
            emotions = model.predict_texts(own["text"], emotions=True)[:, len(LABELS) :]
            kept = {k: f1 for k, f1 in inherited.get(lang, {}).items() if k not in relabelled}
            scores[lang] = kept | emotion_f1(own, emotions)
        return scores


def _meanings(recipe: Recipe) -> Callable[[pl.Series], "Tensor"] | None:
    if not recipe.word_encoder:
        return None
    _require("transformers")
    from moodwatch.models.sentiment.teacher import fetch, word_meanings

    return partial(word_meanings, fetch(recipe.word_encoder))


def _student(
    languages: tuple[str, ...], recipe: Recipe, model: File | None, from_scratch: bool
) -> _Student:
    if model and from_scratch:
        raise MoodwatchError("give --model or --from-scratch, not both")
    if not (model or from_scratch or recipe.from_scratch):
        shipped = {path for lang, path in model_paths().items() if lang in languages}
        if len(shipped) > 1:
            raise MoodwatchError(
                f"no shipped model covers {', '.join(languages)}: "
                "use --lang, --model or --from-scratch"
            )
        model = next(iter(shipped), None)
    if not model:
        return _Student(languages, recipe, None, "scratch")
    return _Student(languages, recipe, load_model(Path(model)).weights, Path(model).name)


def _require(*packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise MissingExtraError("train")


def _writable(file: File) -> Path:
    path = Path(file)
    if path.is_dir() or not path.parent.is_dir():
        raise MoodwatchError(f"cannot write {path}: name a file in a folder that exists")
    return path


def _recipe(recipe: Recipe | File | None) -> Recipe:
    return read_recipe(Path(recipe)) if isinstance(recipe, str | Path) else recipe or Recipe()


def _batches_of(posts: "Inputs | None", config: Config) -> Iterator[pl.DataFrame]:
    """Posts with their `text`, `lang` and `text_key`, from files or else from the archive."""
    if posts is not None:
        for batch in read_loose_posts(posts, config, passing_pseudonyms(config)):
            yield batch.select("text", "lang", text_key=text_keys(tokenise(batch["text"])))
        return
    with open_workspace(config) as workspace:
        pipeline = stored_pipeline(workspace.store)
        yield from read_posts(workspace.archive.snapshot(), pipeline, ["text", "lang", "text_key"])


def _sample(batches: Iterator[pl.DataFrame], lang: str, most: int) -> pl.Series:
    """An even sample of the texts, without copies, in random order: the key is a hash."""
    kept = None
    for batch in batches:
        found = batch.filter(lang=lang).select("text_key", "text").drop_nulls()
        found = (found if kept is None else pl.concat([kept, found])).sort("text_key", "text")
        found = found.filter(pl.col("text_key").is_first_distinct()).head(most)
        kept = pl.DataFrame(found.to_arrow())  # Lets go of the buffers of the other texts.
    if kept is None or kept.height < 10:
        raise MoodwatchError(f"there are fewer than ten different posts in '{lang}' to label")
    return kept["text"]


def _agreement(students: Mapping[str, Weights], held_out: pl.DataFrame) -> pl.DataFrame:
    """How often, in percent, each student's likeliest class is the teacher's."""
    taught, rows = held_out.select(LABELS).to_numpy(), []
    for name, weights in students.items():
        probabilities = SentimentModel(weights).predict_texts(held_out["text"])
        if not held_out["neutral"].sum():
            probabilities = without_neutral(probabilities)
        agreement = 100 * (probabilities.argmax(axis=1) == taught.argmax(axis=1)).mean()
        rows.append({"model": name, "posts": held_out.height, "agreement": round(agreement, 2)})
    return pl.DataFrame(rows)
