"""The lexicons that a study uses: the user's, or else the language's defaults."""

from functools import lru_cache
from pathlib import Path

import polars as pl

from moodwatch.analyses.superdiversity.method.index import Method
from moodwatch.analyses.superdiversity.method.lemmas import lemmatiser
from moodwatch.analyses.superdiversity.method.spreading import Thresholds
from moodwatch.analyses.superdiversity.valence import from_sides, read_valences, swear_words
from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.models.sentiment import LABELS, SentimentModel, load_model, model_paths
from moodwatch.sources.lexicons import read_vader
from moodwatch.text.tokens import tokenise

_ENTROPY, _ITALIAN_ENTROPY = 1.09, 2.19
_MODEL_WORDS = 40_000
_MODEL_THRESHOLD = 0.5


def load_method(config: Config, language: str) -> tuple[Method, str]:
    """The method that the settings describe, and the name of its standard lexicon."""
    settings, lemmas = config.superdiversity, lemmatiser(language)
    if settings.lexicon:
        path = Path(settings.lexicon).expanduser()
        standard, name = read_valences(path, config.encoding), path.name
    else:
        standard = _default(config, language)
        name = "VADER" if language == "en" else f"model-labelled ({language})"
    if settings.auxiliary:
        path = Path(settings.auxiliary).expanduser()
        auxiliary = read_valences(path, config.encoding, as_auxiliary=True)
    else:
        auxiliary = _default(config, language)
    standard, auxiliary = lemmas.of_entries(standard), lemmas.of_entries(auxiliary)
    if standard["valence"].n_unique() < 2:
        raise MoodwatchError(f"{name} needs single words, and more than one valence")
    thresholds = None
    if settings.method == "paper":
        entropy = settings.max_entropy
        if entropy is None:
            entropy = _ITALIAN_ENTROPY if language == "it" else _ENTROPY
        thresholds = Thresholds(settings.max_range, entropy)
        both = pl.concat([lemmas.of_entries(swear_words(language)), auxiliary])
        auxiliary = both.unique("word", keep="first").sort("word")
    return Method(standard, auxiliary, thresholds, settings.splits, settings.seed), name


def _default(config: Config, language: str) -> pl.DataFrame:
    if language == "en":
        return from_sides(read_vader())
    path = model_paths({lang: file for lang, file in config.models.items() if file}).get(language)
    if path is None:
        raise MoodwatchError(f"there is no model for '{language}': give --lexicon and --auxiliary")
    return _model_labelled(load_model(path), language)


@lru_cache(maxsize=6)
def _model_labelled(model: SentimentModel, language: str) -> pl.DataFrame:
    """The language's common words that the model finds polar when they stand alone."""
    words = model.words.head(_MODEL_WORDS)
    entries = pl.from_numpy(model.predict(tokenise(words)), LABELS, orient="row")
    is_polar = pl.max_horizontal("positive", "negative") > _MODEL_THRESHOLD
    entries = entries.with_columns(word=words).filter(is_polar)
    return from_sides(entries.filter(list(map(lemmatiser(language).knows, entries["word"]))))
