"""Sentiment for posts in any mix of languages: each gets its own model and lexicon."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from threading import Lock

import msgspec
import numpy as np
import polars as pl
import xxhash

from moodwatch.errors import MoodwatchError
from moodwatch.models.sentiment import (
    LABELS,
    SentimentModel,
    load_model,
    model_fingerprint,
    model_paths,
)
from moodwatch.models.sentiment.weights import Matrix
from moodwatch.sources.lexicons import read_lexicon, read_vader
from moodwatch.storage.definitions import Definitions, Filter, Keep
from moodwatch.text.emotions import EMOTIONS
from moodwatch.text.lexicon import Lexicon
from moodwatch.text.tokens import Tokens, tokenise

_LEXICON = ("lexicon_positive", "lexicon_negative")
SCORES = (*LABELS, *EMOTIONS, *_LEXICON)
MIN_EMOTION_F1 = 0.4  # An emotion that a model reads worse than this is left out of the index.
# Raise it when the same files would give other scores, so that stored series are rebuilt.
_METHOD_VERSION = 1
_DERIVED_CANDIDATES = 30_000
_DERIVED_THRESHOLD = 0.7


def fingerprint(*parts: object) -> str:
    """A short name for a definition."""
    return xxhash.xxh3_64_hexdigest(msgspec.json.encode(parts, order="sorted"))[:12]


def series_of(name: str, query: Filter, within: Keep, settings: Definitions, scorer: str) -> str:
    """The fingerprint of a topic's figures, where `scorer` is that of the models and lexicons."""
    return fingerprint(name, query, within, settings.timezone, settings.reposts_in_mood, scorer)


def why_blank(f1: Mapping[str, float] | None) -> dict[str, str]:
    """Why each emotion is left out, given a model's F1 in one language, or None if it has none."""
    if f1 is None:
        return dict.fromkeys(EMOTIONS, "its model has no emotions")
    return {
        name: f"the model's F1 is {f1[name]:.3f}, under {MIN_EMOTION_F1}"
        if name in f1
        else "there are no labelled posts to test the model on"
        for name in EMOTIONS
        if f1.get(name, 0) < MIN_EMOTION_F1
    }


class Scorer:
    """The shipped models and lexicons, overridden by the user's. Each loads on first use."""

    def __init__(self, models: Mapping[str, str], lexicons: Mapping[str, str]) -> None:
        self._paths = model_paths(models)
        self._fingerprints = {lang: model_fingerprint(path) for lang, path in self._paths.items()}
        self._models: dict[str, SentimentModel] = {}
        lists = {lang: read_lexicon(Path(file)) for lang, file in lexicons.items()}
        self._lexicons = {lang: Lexicon(entries) for lang, entries in lists.items()}
        self._loading = Lock()
        self.fingerprint = fingerprint(
            _METHOD_VERSION, self._fingerprints, {lang: rows.rows() for lang, rows in lists.items()}
        )

    def score(self, posts: pl.DataFrame, tokens: Tokens) -> pl.DataFrame:
        """Set `SCORES` and `scorer`. A language with no model gets nulls.

        So does an emotion for which `why_blank` has a reason. The others are cut to two decimals.
        """
        scores = np.full((len(SCORES), posts.height), np.nan, np.float32)
        sharing = defaultdict(list)
        for lang in posts["lang"].drop_nulls().unique():
            sharing[self._tools(lang)].append(lang)
        for (model, lexicon), languages in sharing.items():
            if model or lexicon:
                rows = posts["lang"].is_in(languages).fill_null(False).to_numpy()
                texts, places = tokens.select(rows), slice(None) if rows.all() else rows
                if model:
                    predicted = _predict(model, texts, posts["lang"].filter(rows), languages)
                    scores[: len(predicted), places] = predicted
                if lexicon:
                    scores[-len(_LEXICON) :, places] = lexicon.score(texts).T
        columns = map(partial(pl.Series, nan_to_null=True), SCORES, scores)
        return posts.with_columns(*columns, scorer=pl.lit(self.fingerprint))

    def _tools(self, lang: str) -> tuple[SentimentModel | None, Lexicon | None]:
        with self._loading:
            if lang in self._paths and lang not in self._models:
                model = load_model(self._paths[lang])
                if model.fingerprint != self._fingerprints[lang]:
                    raise MoodwatchError(f"{self._paths[lang]} has changed: start moodwatch again")
                self._models[lang] = model
                if lang not in self._lexicons:
                    self._lexicons[lang] = _english_lexicon() if lang == "en" else _derived(model)
            return self._models.get(lang), self._lexicons.get(lang)


def _predict(
    model: SentimentModel, texts: Tokens, languages: pl.Series, distinct: Sequence[str]
) -> Matrix:
    """A row for each class and, if the model has them, for each emotion."""
    predicted = model.predict(texts, emotions=model.weights.has_emotions).T.copy()
    if model.weights.has_emotions:
        emotions = predicted[len(LABELS) :]
        emotions[:] = np.floor(emotions * 100) / 100  # Down, so that none reaches one half anew.
        for lang in distinct:
            rows = (languages == lang).to_numpy()
            for name in why_blank(model.weights.emotion_f1.get(lang)):
                emotions[EMOTIONS.index(name), rows] = np.nan
    return predicted


@cache
def _english_lexicon() -> Lexicon:
    return Lexicon(read_vader())


@lru_cache(maxsize=4)
def _derived(model: SentimentModel) -> Lexicon:
    """Model-labelled entries: the common words that the model finds polar when they stand alone."""
    words = model.words.head(_DERIVED_CANDIDATES)
    entries = pl.from_numpy(model.predict(tokenise(words)), LABELS, orient="row")
    is_polar = pl.max_horizontal("positive", "negative") > _DERIVED_THRESHOLD
    return Lexicon(entries.with_columns(word=words).filter(is_polar))
