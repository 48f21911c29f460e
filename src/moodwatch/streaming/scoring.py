"""Sentiment for posts in any mix of languages: each gets its own model and lexicon."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache, lru_cache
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
from moodwatch.sources.lexicons import read_lexicon, read_vader
from moodwatch.storage.definitions import Definitions, Filter, Keep
from moodwatch.text.lexicon import Lexicon
from moodwatch.text.tokens import Tokens, tokenise

SCORES = (*LABELS, "lexicon_positive", "lexicon_negative")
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


class Scorer:
    """The shipped models and lexicons, overridden by the user's. Each loads on first use."""

    def __init__(self, models: Mapping[str, str], lexicons: Mapping[str, str]) -> None:
        self._paths = model_paths(models)
        self._fingerprints = {lang: model_fingerprint(it) for lang, it in self._paths.items()}
        self._models: dict[str, SentimentModel] = {}
        lists = {lang: read_lexicon(Path(file)) for lang, file in lexicons.items()}
        self._lexicons = {lang: Lexicon(entries) for lang, entries in lists.items()}
        self._loading = Lock()
        self.fingerprint = fingerprint(
            _METHOD_VERSION, self._fingerprints, {lang: it.rows() for lang, it in lists.items()}
        )

    def score(self, posts: pl.DataFrame, tokens: Tokens) -> pl.DataFrame:
        """Set `SCORES` and `scorer`. A language with no model gets nulls."""
        scores = np.full((posts.height, len(SCORES)), np.nan, np.float32)
        sharing = defaultdict(list)
        for lang in posts["lang"].drop_nulls().unique():
            sharing[self._tools(lang)].append(lang)
        for (model, lexicon), languages in sharing.items():
            if model or lexicon:
                rows = posts["lang"].is_in(languages).fill_null(False).to_numpy()
                texts = tokens.select(rows)
                if model:
                    scores[rows, : len(LABELS)] = model.predict(texts)
                if lexicon:
                    scores[rows, len(LABELS) :] = lexicon.score(texts)
        table = pl.from_numpy(scores, SCORES, orient="row").fill_nan(None)
        return posts.with_columns(*table, scorer=pl.lit(self.fingerprint))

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
