"""Posts put into the languages that have few. A post keeps its labels."""

import subprocess

import numpy as np
import polars as pl
import torch
from emotion_teacher import ENCODER
from wordfreq import top_n_list, word_frequency

from moodwatch.models.sentiment import teacher
from moodwatch.models.sentiment.forms import to_forms
from moodwatch.native import to_lists
from moodwatch.text.tokens import tokenise

_APERTIUM = {("es", "fr"): "es-fr", ("es", "pt"): "es-pt_BR", ("es", "it"): "spa-ita"}
_WORDS, _CHOICES, _LEAST_LIKENESS, _TEMPERATURE = 20_000, 6, 0.58, 0.035
_GRAMMAR = 120  # The commonest words translate badly, and stay as they are.


def translated(posts, source, target):
    """By Apertium where it has the pair, and otherwise word by word."""
    if pair := _APERTIUM.get((source, target)):
        texts = _by_apertium(posts["text"], pair)
    else:
        texts = _word_by_word(posts["text"], target)
    return posts.with_columns(text=texts, lang=pl.lit(target))


def _by_apertium(texts, pair):
    # Words never move across a full stop.
    lines = texts.str.replace_all(r"[\s\p{Cc}]+", " ") + " .\n"
    command = ["apertium", "-u", pair]
    done = subprocess.run(command, input="".join(lines).encode(), capture_output=True, check=True)
    return pl.Series(done.stdout.decode().split("\n")[:-1]).str.strip_suffix(" .")


def _directions(words):
    meanings = teacher.word_meanings(teacher.fetch(ENCODER), words)
    return torch.nn.functional.normalize(meanings - meanings.mean(dim=0))


def _own_words(lang):
    """A language's common words, without the English ones that stray into it."""
    words = filter(str.isalpha, top_n_list(lang, _WORDS))
    return [word for word in words if 3 * word_frequency(word, lang) > word_frequency(word, "en")]


def _word_by_word(texts, lang):
    """A word becomes one of the common words that the encoder reads most like it, and that are
    about as common. The grammar is lost, but the model meets words that it would not otherwise.
    """
    forms = to_forms(tokenise(texts))
    spellings = forms.distinct.to_series()
    is_word = spellings.str.contains(r"^\p{L}+$")
    counts = np.bincount(forms.ids) * is_word.to_numpy()
    sources = np.argsort(-counts, kind="stable")[_GRAMMAR : min((counts > 1).sum(), _WORDS)]
    targets = pl.Series(_own_words(lang))
    theirs, ours = _directions(spellings.gather(sources)), _directions(targets)
    ranks = torch.arange(_WORDS).add(20).log()
    choices = np.repeat(np.arange(len(spellings))[:, None], _CHOICES, axis=1)
    scores = np.zeros(choices.shape, np.float32)
    for rows in torch.arange(len(sources)).split(2000):
        distance = (ranks[rows + _GRAMMAR, None] - ranks[: len(targets)]).abs()
        likeness, nearest = (theirs[rows] @ ours.T - 0.03 * distance).topk(_CHOICES)
        found = (likeness[:, 0] > _LEAST_LIKENESS).numpy()
        choices[sources[rows][found]] = len(spellings) + nearest[found].numpy()
        scores[sources[rows][found]] = likeness[found].numpy() / _TEMPERATURE
    noise = np.random.default_rng(0).gumbel(size=(len(forms.ids), _CHOICES))
    picked = choices[forms.ids, (scores[forms.ids] + noise).argmax(axis=1)]
    words = pl.concat([spellings, targets]).gather(picked)
    return to_lists(words, forms.offsets).list.join(" ")
