"""Making a teacher of a language model: adapt it to the posts, then fit it to labels."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import torch
import transformers
from torch import Tensor

from moodwatch.models.sentiment.recipe import Recipe, batch_size_for
from moodwatch.models.sentiment.teacher import (
    BATCH,
    OnProgress,
    Teacher,
    encode,
    load,
    load_tokenizer,
    with_placeholders,
)
from moodwatch.models.sentiment.training import best_device, mixed_precision, warm_then_decay
from moodwatch.models.sentiment.weights import LABELS

_ADAPTING_BATCH, _ADAPTING_RATE = 768, 5e-5
_FITTING_BATCH = 128
_WARM_UP = 0.06


def fine_tune(
    folder: Path, labelled: pl.DataFrame, posts: pl.Series, recipe: Recipe, on_progress: OnProgress
) -> Teacher:
    """A teacher from the model in `folder`, and a table of `text` and `label`."""
    torch.manual_seed(recipe.seed)
    tokenizer = load_tokenizer(folder)
    classes = [label for label in LABELS if label in labelled["label"]]
    texts = with_placeholders(labelled["text"])
    targets = torch.tensor(labelled["label"].cast(pl.Enum(classes)).to_physical().to_list())
    weights = len(targets) / len(classes) / targets.bincount()  # Each class counts alike.

    def loss(model: Any, rows: Tensor) -> Tensor:
        logits = model(**encode(tokenizer, texts.gather(rows.numpy()))).logits.float()
        wanted = targets[rows].to(logits.device)
        weight = weights.to(logits.device)
        return torch.nn.functional.cross_entropy(logits, wanted, weight, reduction="sum")

    settings, models = recipe.teacher, []
    size = batch_size_for(len(texts), _FITTING_BATCH)
    with TemporaryDirectory(prefix="moodwatch-") as scratch:
        posts = with_placeholders(posts.head(settings.adapt_posts))
        if len(posts) and _adapt(folder, Path(scratch), tokenizer, posts, on_progress):
            folder = Path(scratch)
        for number in range(1, settings.ensemble + 1):
            model, _ = load(
                folder,
                "AutoModelForSequenceClassification",
                id2label=dict(enumerate(classes)),
                ignore_mismatched_sizes=True,
            )
            batches = _batches(len(texts), size, settings.epochs)
            step = f"Fine-tuning teacher {number} of {settings.ensemble}"
            _optimise(model, loss, batches, settings.learning_rate, step, on_progress)
            models.append(model)
    return Teacher(tokenizer, models, classes)


def _adapt(
    folder: Path, out: Path, tokenizer: Any, posts: pl.Series, on_progress: OnProgress
) -> bool:
    """One pass of masked-word training, if the model has the layer for it."""
    if tokenizer.mask_token is None:
        return False
    model, untrained = load(folder, "AutoModelForMaskedLM")
    if untrained:
        return False
    masker: Any = transformers.DataCollatorForLanguageModeling(tokenizer)

    def loss(model: Any, rows: Tensor) -> Tensor:
        inputs = encode(tokenizer, posts.gather(rows.numpy()))
        masked, answers = masker.torch_mask_tokens(inputs["input_ids"].cpu())
        inputs |= {"input_ids": masked.to(best_device()), "labels": answers.to(best_device())}
        # With no word masked, the mean loss is not a number, and has no gradient.
        return model(**inputs).loss.nan_to_num() * len(rows)  # type: ignore[no-any-return]

    batches = _batches(len(posts), batch_size_for(len(posts), _ADAPTING_BATCH), epochs=1)
    _optimise(model, loss, batches, _ADAPTING_RATE, "Adapting to the posts", on_progress)
    model.save_pretrained(out)
    return True


def _batches(rows: int, size: int, epochs: int) -> list[Tensor]:
    return [batch for _ in range(epochs) for batch in torch.split(torch.randperm(rows), size)]


def _optimise(
    model: Any,
    summed_loss: Callable[[Any, Tensor], Tensor],
    batches: list[Tensor],
    rate: float,
    step: str,
    on_progress: OnProgress,
) -> None:
    optimiser = torch.optim.AdamW(model.train().parameters(), rate, fused=True)
    schedule = warm_then_decay(optimiser, len(batches), _WARM_UP)
    for done, batch in enumerate(batches, 1):
        for rows in torch.split(batch, BATCH):  # In parts, to bound the memory.
            with mixed_precision():
                loss = summed_loss(model, rows) / len(batch)
            torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        on_progress(step, done, len(batches))
    model.eval()
