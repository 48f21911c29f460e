"""Model files: safetensors, which hold numbers and strings and run no code on loading."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import xxhash
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from moodwatch.errors import MoodwatchError, check_version
from moodwatch.models.sentiment.simd import WIDEST_LANES, WIDEST_TILE
from moodwatch.models.sentiment.weights import LABELS, Table, Weights
from moodwatch.text.emotions import EMOTIONS

FORMAT, VERSION = "moodwatch-sentiment", 2  # Version 2 may have an emotion head.
_SHIPPED = Path(__file__).with_name("shipped")


def model_paths(custom: Mapping[str, str | Path] = {}) -> dict[str, Path]:
    """The model file for each language: the shipped ones, overridden by `custom`."""
    return _shipped() | {language: Path(path) for language, path in custom.items()}


@cache
def _shipped() -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for path in sorted(_SHIPPED.glob("*.safetensors")):
        with _opened(path) as file:
            paths |= dict.fromkeys(file.metadata()["languages"].split(), path)
    return paths


def model_fingerprint(path: Path) -> str:
    """A short hash of the weights, read from the file's header."""
    with _opened(path) as file:
        return str(file.metadata()["fingerprint"])


def model_emotion_f1(path: Path) -> dict[str, dict[str, float]]:
    """For each language, the F1 of each emotion that had test rows, from the file's header."""
    with _opened(path) as file:
        return _emotion_f1(file.metadata())


def _emotion_f1(metadata: Mapping[str, str]) -> dict[str, dict[str, float]]:
    return msgspec.json.decode(metadata.get("emotion_f1", "{}"), type=dict[str, dict[str, float]])


def fingerprint(weights: Weights) -> str:
    """A short hash that changes if any score could."""
    digest = xxhash.xxh3_64()
    for _, tensor in sorted(_to_tensors(weights).items()):
        digest.update(tensor.data)
    if weights.emotion_f1:
        digest.update(msgspec.json.encode(weights.emotion_f1, order="sorted"))
    return digest.hexdigest()[:12]


def write_weights(weights: Weights, path: Path) -> None:
    """Write a model file, which appears whole or not at all."""
    metadata = {
        "format": FORMAT,
        "version": str(VERSION),
        "languages": " ".join(weights.languages),
        "emotion_f1": msgspec.json.encode(weights.emotion_f1).decode(),
        "fingerprint": fingerprint(weights),
    }
    partial = path.with_name(path.name + ".partial")
    partial.write_bytes(save(_to_tensors(weights), metadata))
    partial.replace(path)


def read_weights(path: Path) -> Weights:
    """Read a model file, and check it: the compiled layers trust its shapes."""
    with _opened(path) as file:
        metadata = file.metadata()
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (no dict)
        weights = Weights(
            tuple(metadata["languages"].split()),
            tensors.pop("vocabulary").tobytes().decode(),
            Table(tensors.pop("words.values"), tensors.pop("words.scales")),
            Table(tensors.pop("grams.values"), tensors.pop("grams.scales")),
            tensors,
            _emotion_f1(metadata),
        )
        if not _is_consistent(weights) or fingerprint(weights) != metadata["fingerprint"]:
            raise MoodwatchError(f"the sentiment model {path} is damaged")
    return weights


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    if not path.is_file():
        raise MoodwatchError(f"there is no sentiment model at {path}")
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata["format"] != FORMAT:
                raise KeyError(FORMAT)
            check_version(f"the sentiment model {path}", int(metadata["version"]), VERSION)
            yield file
    except (SafetensorError, KeyError, ValueError, IndexError, TypeError) as error:
        raise MoodwatchError(f"{path} is not a moodwatch sentiment model") from error


def _to_tensors(weights: Weights) -> dict[str, NDArray[Any]]:
    return {
        "vocabulary": np.frombuffer(weights.vocabulary.encode(), np.uint8),
        "words.values": weights.words.values,
        "words.scales": weights.words.scales,
        "grams.values": weights.grams.values,
        "grams.scales": weights.grams.scales,
        **weights.layers,
    }


def _is_consistent(weights: Weights) -> bool:
    vector, hidden, head = weights.sizes
    words = weights.vocabulary.count(" ") + 2
    buckets = max(len(weights.grams.scales), 1)
    shapes = {
        "words.values": (words, vector),
        "words.scales": (words,),
        "grams.values": (buckets, vector),
        "grams.scales": (buckets,),
    }
    for prefix, outputs in (("", LABELS), ("emotion_", EMOTIONS))[: 1 + weights.has_emotions]:
        shapes[f"{prefix}head.weight"] = (head, 4 * hidden)
        shapes[f"{prefix}head.bias"] = (head,)
        shapes[f"{prefix}output.weight"] = (len(outputs), head)
        shapes[f"{prefix}output.bias"] = (len(outputs),)
    for lstm in ("rightward", "leftward"):
        shapes[f"{lstm}.weight_ih_l0"] = (4 * hidden, vector)
        shapes[f"{lstm}.weight_hh_l0"] = (4 * hidden, hidden)
        shapes[f"{lstm}.bias_ih_l0"] = shapes[f"{lstm}.bias_hh_l0"] = (4 * hidden,)
    tensors = _to_tensors(weights)
    return vector % WIDEST_LANES == hidden % WIDEST_LANES == head % WIDEST_TILE == 0 and all(
        tensors[name].shape == shape
        and tensors[name].dtype == (np.int8 if name.endswith(".values") else np.float32)
        for name, shape in shapes.items()
    )
