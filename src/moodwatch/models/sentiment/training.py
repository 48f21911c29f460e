"""Fitting the network to examples, on a GPU if there is one."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torch.nn import functional

from moodwatch.errors import MoodwatchError
from moodwatch.models.sentiment.forms import Forms, Indices, Vocabulary, to_forms
from moodwatch.models.sentiment.network import Classifier
from moodwatch.models.sentiment.recipe import Recipe, batch_size_for
from moodwatch.models.sentiment.simd import HAS_BFLOAT16
from moodwatch.models.sentiment.weights import LABELS, Matrix, Weights
from moodwatch.text.emotions import EMOTIONS
from moodwatch.text.tokens import tokenise

_MAX_LENGTH = 128  # Training reads this many forms of a text; scoring reads them all.
_WARM_UP = 0.02
_LARGEST_BATCH = 4096
_BLOCK = 256  # Texts whose states fit in a processor's cache.

Kind = TypeVar("Kind", bound=Classifier)


def best_device() -> torch.device:
    """An NVIDIA or AMD GPU if torch has one, or else the processor."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision() -> torch.autocast:
    """A context in which a GPU or processor that is able to works in 16 bits."""
    has_gpu = torch.cuda.is_available()
    enabled = torch.cuda.is_bf16_supported(including_emulation=False) if has_gpu else HAS_BFLOAT16
    return torch.autocast(best_device().type, torch.bfloat16, enabled=enabled)


def warm_then_decay(
    optimiser: torch.optim.Optimizer, steps: int, warm_up: float = _WARM_UP
) -> torch.optim.lr_scheduler.LambdaLR:
    """A rate that rises over the first share of the steps, and falls to zero by the last."""
    return torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (warm_up * steps), 1 - step / steps)
    )


def fit(
    kind: type[Kind],
    examples: pl.DataFrame,
    recipe: Recipe,
    base: Weights | None = None,
    on_epoch: Callable[[int, float], None] = lambda epoch, loss: None,
    meanings: Callable[[pl.Series], Tensor] | None = None,
    ties: Sequence[str] = (),
) -> Kind:
    """Train on the output of `to_examples`, from `base` or from nothing.

    `meanings` gives a vector for each word, from the recipe's `word_encoder`. Each of `ties`
    is words, with spaces between them, that are to share one vector.
    """
    torch.manual_seed(recipe.seed)
    device = best_device()
    forms = to_forms(tokenise(examples["text"]))
    sizes = np.diff(forms.offsets).clip(max=_MAX_LENGTH)
    repeats = examples["repeats"].to_numpy() * (sizes > 0)
    if repeats.sum() < 1:
        raise MoodwatchError("there is no labelled text to train on")
    ties = [_single_forms(words) for words in ties]
    vocabulary = _choose_vocabulary(forms, repeats, recipe, base, ties)
    network = kind(vocabulary, recipe, base, ties)
    if meanings:
        network.add_meanings(meanings(network.vocabulary.spellings.to_series()))
    network.to(device)

    rows, grams = network.encode(forms.distinct)
    targets = torch.tensor(examples.select(*LABELS, *EMOTIONS).to_numpy(), device=device)
    chance = np.random.default_rng(recipe.seed)
    batch_size = recipe.batch_size or batch_size_for(int(repeats.sum()), _LARGEST_BATCH)
    epochs = [_batches(repeats, sizes, batch_size, chance) for _ in range(recipe.epochs)]
    inherited = {*base.layers, "grams.weight"} if base else set()
    groups: list[dict[str, Any]] = [
        {"params": [value], "lr": recipe.learning_rate * recipe.adaptation ** (name in inherited)}
        for name, value in network.named_parameters()
    ]
    optimiser = torch.optim.AdamW(
        groups, recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
    )
    schedule = warm_then_decay(optimiser, sum(map(len, epochs)))
    for epoch, batches in enumerate(epochs, 1):
        total = torch.zeros((), device=device)
        for batch in batches:
            with mixed_precision():
                logits = network(rows, grams, [_ids(forms, block, device) for block in batch])
            loss = _loss(logits.float(), targets[np.concatenate(batch)], recipe.emotion_weight)
            optimiser.zero_grad()
            torch.autograd.backward(loss / batch_size)
            optimiser.step()
            schedule.step()
            total += loss.detach()
        on_epoch(epoch, total.item() / float(repeats.sum()))
    return network.eval()


@torch.no_grad()
def predict(network: Classifier, texts: pl.Series) -> Matrix:
    """Probabilities from a network that is still in torch. A text with no token is neutral."""
    forms = to_forms(tokenise(texts))
    sizes = np.diff(forms.offsets).clip(max=_MAX_LENGTH)
    rows, grams = network.encode(forms.distinct)
    probabilities = torch.tensor([0.0, 1, 0], device=rows.device).repeat(len(texts), 1)
    for block in _blocks(np.flatnonzero(sizes), sizes, _BLOCK):
        logits = network(rows, grams, [_ids(forms, block, rows.device)])
        probabilities[block] = logits[:, : len(LABELS)].softmax(dim=1)
    return probabilities.cpu().numpy()


def _loss(logits: Tensor, targets: Tensor, emotion_weight: float) -> Tensor:
    """The summed cross-entropy of the class and of each emotion, where a target is known."""
    known, targets, split = ~targets.isnan(), targets.nan_to_num(), len(LABELS)
    classes = functional.cross_entropy(logits[:, :split], targets[:, :split], reduction="sum")
    return classes + emotion_weight * functional.binary_cross_entropy_with_logits(
        logits[:, split:], targets[:, split:], known[:, split:].float(), reduction="sum"
    )


def _single_forms(words: str) -> str:
    """The form of each word, with spaces between them."""
    written = pl.Series(words.split(), dtype=pl.String)
    forms = to_forms(tokenise(written))
    if len(broken := written.filter(np.diff(forms.offsets) != 1)):
        raise MoodwatchError(f"{broken[0]!r} cannot be tied: it is not one token")
    return " ".join(forms.distinct.to_series())


def _ids(forms: Forms, block: Indices, device: torch.device) -> Tensor:
    """A row of forms for each text of a block."""
    starts = forms.offsets[block]
    length = min(forms.offsets[block[0] + 1] - starts[0], _MAX_LENGTH)
    return torch.as_tensor(forms.ids[starts[:, None] + np.arange(length)], device=device)


def _choose_vocabulary(
    forms: Forms, repeats: np.ndarray, recipe: Recipe, base: Weights | None, ties: Sequence[str]
) -> str:
    """The words of `base`, if any, then the commonest of the other forms, then the tied ones."""
    inherited = base.vocabulary.split(" ") if base else []
    size = len(forms.distinct)
    weighted = np.bincount(forms.ids, np.repeat(repeats, np.diff(forms.offsets)), size)
    counts = np.bincount(forms.ids, minlength=size)
    eligible = counts >= min(recipe.min_count, counts.max())
    if base:
        eligible &= Vocabulary(base.vocabulary).rows(forms.distinct) == 0
    ranked = np.argsort(-weighted, kind="stable")
    chosen = ranked[eligible[ranked]][: recipe.words]
    new = [*forms.distinct.take(chosen).to_series(), *" ".join(ties).split()]
    return " ".join(dict.fromkeys([*inherited, *new]))


def _blocks(texts: Indices, sizes: Indices, most: int) -> list[Indices]:
    """The texts in groups of one length."""
    texts = texts[np.argsort(sizes[texts].astype(np.uint8), kind="stable")]
    runs = np.split(texts, np.flatnonzero(np.diff(sizes[texts])) + 1)
    return [
        block for run in runs if len(run) for block in np.array_split(run, -(-len(run) // most))
    ]


def _batches(
    repeats: np.ndarray, sizes: Indices, size: int, chance: np.random.Generator
) -> list[list[Indices]]:
    """One epoch: in random order, batches of at most `size` texts, each made of blocks."""
    times = (repeats + chance.random(len(repeats))).astype(int)
    texts = chance.permutation(np.repeat(np.arange(len(times)), times))
    blocks, count = _blocks(texts, sizes, min(size, _BLOCK)), max(size // _BLOCK, 1)
    blocks = [blocks[number] for number in chance.permutation(len(blocks))]
    return [blocks[start : start + count] for start in range(0, len(blocks), count)]
