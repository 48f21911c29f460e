"""Transformers as teachers. Only safetensors are loaded, and a model's own code is never run."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl
import torch
import transformers
from huggingface_hub import snapshot_download
from torch import Tensor

from moodwatch.errors import MoodwatchError
from moodwatch.models.sentiment.examples import halves
from moodwatch.models.sentiment.training import best_device, mixed_precision
from moodwatch.models.sentiment.weights import LABELS, Matrix

OnProgress: TypeAlias = Callable[[str, int, int], object]

MAX_TOKENS = 128
BATCH = 32  # Texts that go through a transformer at once.
_FILES = ["*.json", "*.txt", "*.model", "*.codes", "model*.safetensors"]
_CLASS_NAME = re.compile(r"(?:very[ _])?(neg|neu|pos)(?:ative|tral|itive)?|([1-5]) stars?")
_MEANINGS = {label[:3]: label for label in LABELS} | {
    str(stars): LABELS[number] for stars, number in enumerate((0, 0, 1, 2, 2), 1)
}


@dataclass(frozen=True)
class Teacher:
    """One classifier or an ensemble, whose output `n` means `classes[n]`, one of `LABELS`."""

    tokenizer: Any
    models: Sequence[Any]
    classes: Sequence[str]

    @torch.inference_mode()
    def predict(self, texts: pl.Series, on_progress: OnProgress = lambda *_: None) -> Matrix:
        """Each text's probabilities, in the order of `LABELS`."""
        merge = np.array([[name == label for label in LABELS] for name in self.classes])
        probabilities = np.zeros((len(texts), len(LABELS)), np.float32)
        texts = with_placeholders(texts)
        lengths = texts.str.len_bytes().to_numpy().astype(np.int64)
        order, done = np.argsort(lengths), 0  # Texts of like length need little padding.
        for start in range(0, len(order), BATCH):
            rows = order[start : start + BATCH]
            inputs = encode(self.tokenizer, texts.gather(rows))
            with mixed_precision():
                votes = [model(**inputs).logits.float().softmax(dim=1) for model in self.models]
            probabilities[rows] = torch.stack(votes).mean(dim=0).cpu().numpy() @ merge
            done += int(lengths[rows].sum())
            on_progress("Labelling", done, int(lengths.sum()))
        return probabilities

    def label(self, texts: pl.Series, on_progress: OnProgress = lambda *_: None) -> pl.DataFrame:
        """Each `text` with the columns of `TEACHER_COLUMNS`: for the whole, and for its halves."""
        table = with_placeholders(texts).to_frame("text")
        parts = {"": pl.col("text")} | halves(pl.col("text"))
        pieces = pl.concat([table.select(text=part) for part in parts.values()])["text"]
        scores = np.split(self.predict(pieces, on_progress), len(parts))
        return table.with_columns(
            pl.Series(prefix + label, column)
            for prefix, part in zip(parts, scores, strict=True)
            for label, column in zip(LABELS, part.T, strict=True)
        )


def fetch(name: str) -> Path:
    """The folder `name`, or else a copy of the Hugging Face model `NAME` or `NAME@REVISION`."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        model, _, revision = name.partition("@")
        with _blamed(f"{name} is no folder, and could not be fetched from Hugging Face"):
            folder = Path(
                snapshot_download(
                    model, revision=revision or None, allow_patterns=_FILES, ignore_patterns="*/*"
                )
            )
    if not any(folder.glob("model*.safetensors")):
        raise MoodwatchError(
            f"{name} has no model.safetensors, and other formats can run code: "
            "name a revision that has one, as NAME@REVISION"
        )
    return folder


def load_teacher(folder: Path, classes: Sequence[str] = ()) -> Teacher:
    """A model that is already a sentiment classifier. `classes` overrides its outputs' names."""
    model, untrained = load(folder, "AutoModelForSequenceClassification")
    if untrained:
        raise MoodwatchError("the teacher is not a classifier yet: add --fine-tune LABELLED_FILE")
    names = [name for _, name in sorted(model.config.id2label.items())]
    found = [_CLASS_NAME.fullmatch(name.strip().lower()) for name in classes or names]
    meanings = [_MEANINGS[match[1] or match[2]] for match in found if match]
    if not (len(meanings) == len(found) == len(names) and {"negative", "positive"} <= {*meanings}):
        raise MoodwatchError(
            f"say what each of the teacher's classes {names[:10]} means, "
            "as in --teacher-classes negative,neutral,positive"
        )
    return Teacher(load_tokenizer(folder), [model], meanings)


def word_meanings(folder: Path, words: pl.Series) -> Tensor:
    """For each word, the mean of a sentence encoder's last states when it reads the word alone."""
    tokenizer, (model, _) = load_tokenizer(folder), load(folder, "AutoModel")
    meanings = torch.empty(len(words), model.config.hidden_size)
    lengths = torch.tensor([len(ids) for ids in tokenizer(words.to_list())["input_ids"]])
    with torch.no_grad(), mixed_precision():
        for rows in torch.split(lengths.argsort(stable=True), 8 * BATCH):
            inputs = encode(tokenizer, words.gather(rows.numpy()))
            mask = inputs["attention_mask"][..., None]
            states = model(**inputs).last_hidden_state.float()
            meanings[rows] = ((states * mask).sum(dim=1) / mask.sum(dim=1)).cpu()
    return meanings


def load(folder: Path, kind: str, **settings: Any) -> tuple[Any, bool]:
    """The model as a `kind` of transformers' own, and whether the folder lacked part of it."""
    with _blamed("the teacher cannot be loaded"):
        model, report = getattr(transformers, kind).from_pretrained(
            folder,
            use_safetensors=True,
            trust_remote_code=False,
            attn_implementation="eager",  # A configuration could name one to be downloaded.
            dtype=torch.float32,
            output_loading_info=True,
            **settings,
        )
    return model.to(best_device()).eval(), bool(report["missing_keys"])


def load_tokenizer(folder: Path) -> Any:
    """The tokenizer that goes with a model."""
    with _blamed("the teacher's tokenizer cannot be loaded"):
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if tokenizer.pad_token is None or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise MoodwatchError("the teacher's tokenizer has no vocabulary, or no padding token")
    return tokenizer


def with_placeholders(texts: pl.Series) -> pl.Series:
    """Mentions as `@user` and links as `http`, as in the shipped models' training data."""
    return (
        texts.fill_null("")
        .str.replace_all(r"(?i)\b(?:https?://|www\.)\S+", "http")
        .str.replace_all(r"\B@\w+(?:[.@-]\w+)*", "@user")
        .str.replace_all(r"\s+", " ")
        .str.strip_chars()
    )


def encode(tokenizer: Any, texts: pl.Series) -> dict[str, Tensor]:
    """A batch of texts as a model's arguments."""
    inputs = tokenizer(
        texts.to_list(), padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
    )
    return dict(inputs.to(best_device()))


@contextmanager
def _blamed(what: str) -> Iterator[None]:
    """The libraries fail on a bad name or folder in many ways, and at length."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except Exception as error:
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise MoodwatchError(f"{what}: {cause[:200]}") from error
