"""The served models: what they say, and that they say what the torch network says."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import moodwatch
from moodwatch.errors import MoodwatchError
from moodwatch.models.sentiment import (
    LABELS,
    SentimentModel,
    load_model,
    model_fingerprint,
    model_paths,
)
from moodwatch.models.sentiment.examples import standard_labels, to_examples
from moodwatch.models.sentiment.files import write_weights
from moodwatch.models.sentiment.forms import to_forms
from moodwatch.models.sentiment.metrics import emotion_f1, measure, without_neutral
from moodwatch.models.sentiment.recipe import Recipe
from moodwatch.text.tokens import tokenise

PIECES = [
    " ",
    "#SoSad",
    "@ann",
    "&amp;",
    "&lt;3",
    "don’t",
    "`",
    "…",
    "𝐁𝐚𝐝",
    "İ",
    "anon_0123456789ab",
]
PIECES += ["https://x.org", "😞", "e\u0301", "good"]


def predict(texts, lang="en"):
    return load_model(model_paths()[lang]).predict(tokenise(pl.Series(texts, dtype=pl.String)))


def random_texts(model, count):
    random = np.random.default_rng(0)
    words = [*model.words.head(3000), *["#BestDayEver", "unheardofish", "日本", "x" * 90] * 100]
    return [" ".join(random.choice(words, random.integers(1, 60))) for _ in range(count)]


@pytest.fixture(scope="module")
def english():
    return load_model(model_paths()["en"])


@pytest.mark.parametrize(
    ("lang", "text", "label"),
    [
        ("en", "What a wonderful day, I love it", "positive"),
        ("en", "The train leaves at 10 from platform 4", "neutral"),
        ("en", "this isn’t good", "negative"),
        ("en", "no buses today :(", "negative"),
        ("en", "back to work tomorrow :(", "negative"),
        ("en", "back to work tomorrow :)", "positive"),
        ("en", "#WorstDayEver", "negative"),
        ("it", "Che bella giornata, sono felice", "positive"),
        ("it", "Che schifo, è una vergogna", "negative"),
        ("es", "Qué día tan bonito, me encanta", "positive"),
        ("es", "Odio este servicio horrible", "negative"),
        ("de", "Was für ein schöner Tag, danke", "positive"),
        ("de", "Das ist eine schreckliche Katastrophe", "negative"),
        ("fr", "Merci, c'est une très bonne nouvelle", "positive"),
        ("fr", "C'est une honte, quelle catastrophe", "negative"),
        ("pt", "Que dia lindo, adorei", "positive"),
        ("pt", "Que ódio, programa horrível", "negative"),
    ],
)
def test_plain_cases(lang, text, label):
    assert LABELS[predict([text], lang).argmax()] == label


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("this isn’t good", "this isn't good"),
        ("THIS ISN'T GOOD", "This isn't good"),
        ("thanks @a1b2c3 and @name.bsky.social", "thanks @user and @user"),
        ("see https://example.org/awful?x=1 or www.example.org", "see http or http"),
        ("soooooo good!!!!!", "soo good!!"),
    ],
)
def test_spellings_of_one_text_score_the_same(one, other):
    np.testing.assert_array_equal(predict([one]), predict([other]))


def test_hashtags_are_split():
    forms = to_forms(tokenise(pl.Series(["#SoHappy2020 #no_way", "#ÉtéChaud #NHS 1000"])))
    words = forms.distinct.to_series().gather(forms.ids).to_list()
    assert " ".join(words) == "# so happy 2020 # no way # été chaud # nhs 1000"
    assert forms.offsets.tolist() == [0, 7, 13]


def test_empty_texts_are_neutral_and_empty_batches_work():
    assert predict(["", None, " ", "good"])[:3].tolist() == [[0, 1, 0]] * 3
    assert predict([""]).tolist() == [[0, 1, 0]]
    assert predict([]).shape == (0, 3)


def test_a_very_long_text_is_read_to_its_end():
    filler = "the train leaves at ten " * 20_000
    plain, angry = predict([filler, filler + "I hate this awful disgusting service"])
    assert angry[0] > plain[0] + 0.05
    assert angry.sum() == pytest.approx(1)


def test_a_score_does_not_depend_on_the_batch_or_the_thread(english):
    texts = [*random_texts(english, 100), ""]
    together = predict(texts)
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(lambda text: predict([text]), texts)))
    np.testing.assert_array_equal(together, alone)
    np.testing.assert_array_equal(together[::-3], predict(texts[::-3]))


@pytest.mark.parametrize("lang", ["en", "it"])
def test_kernels_agree_with_torch(lang):
    torch = pytest.importorskip("torch")
    from moodwatch.models.sentiment.network import Network

    model = load_model(model_paths()[lang])
    network = Network(model.weights.vocabulary, Recipe(), model.weights).eval()
    tokens = tokenise(pl.Series(random_texts(model, 200)))
    forms = to_forms(tokens)
    texts = [torch.tensor(ids[None]) for ids in np.split(forms.ids, forms.offsets[1:-1])]
    with torch.no_grad():
        logits = network(*network.encode(forms.distinct), texts)
    expected = torch.cat([logits[:, :3].softmax(dim=1), logits[:, 3:].sigmoid()], dim=1)
    np.testing.assert_allclose(model.predict(tokens, emotions=True), expected, atol=1e-3)
    exported = SentimentModel(network.export(model.languages))
    np.testing.assert_allclose(exported.predict(tokens), model.predict(tokens), atol=1e-4)


def test_a_processor_without_x86_vectors_gives_the_same_scores(english, tmp_path):
    texts = random_texts(english, 50)
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    output = subprocess.check_output(
        [sys.executable, "-m", "moodwatch", "score", "--lang", "en"],
        input="\n".join(texts).encode(),
        env=os.environ | settings,
    )
    np.testing.assert_allclose(pl.read_csv(output).select(LABELS), predict(texts), atol=1e-3)


def test_importing_is_light():
    code = "import sys, moodwatch.models.sentiment; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numba" in modules
    assert not {"torch", "pandas", "scipy.linalg"} & set(modules)


def test_shipped_models_cover_six_languages_in_30_mb(english):
    paths = model_paths()
    assert set(paths) == {"en", "it", "es", "de", "fr", "pt"}
    assert sum(path.stat().st_size for path in set(paths.values())) <= 30e6
    assert model_fingerprint(paths["en"]) == english.fingerprint
    assert "the" in english.words.head(10)
    assert model_paths({"en": "mine"})["en"].name == "mine"


def test_a_rewritten_file_is_loaded_again(english, tmp_path):
    path = tmp_path / "model"
    write_weights(english.weights, path)
    assert load_model(path) is load_model(path)
    layers = english.weights.layers | {"output.bias": np.float32([50, 0, 0])}
    write_weights(replace(english.weights, layers=layers), path)
    assert load_model(path).predict(tokenise(pl.Series(["lovely"]))).argmax() == 0


def test_bad_files_are_refused(english, tmp_path):
    shipped, path = model_paths()["en"], tmp_path / "model"
    with safe_open(shipped, "numpy") as file:
        tensors, metadata = load_file(shipped), file.metadata()

    def refused(message):
        with pytest.raises(MoodwatchError, match=message):
            load_model(path)

    refused("no sentiment model at")
    path.write_bytes(shipped.read_bytes()[:-100])
    refused("not a moodwatch sentiment model")
    save_file(tensors, path)
    refused("not a moodwatch sentiment model")
    save_file(tensors, path, metadata | {"version": "3"})
    refused("format version 3")
    save_file(tensors | {"output.bias": np.zeros(3, np.float32)}, path, metadata)
    refused("damaged")
    write_weights(replace(english.weights, vocabulary="too few"), path)
    refused("damaged")


@pytest.mark.parametrize(
    "given", [["NEG", " Neutral", "pos"], [0, 1, 2], [0, 2, 4], [-1, 0, 1], [-1.0, 0.0, 1.0]]
)
def test_label_spellings(given):
    assert tuple(standard_labels(pl.Series(given))) == LABELS


@pytest.mark.parametrize("given", [[0, 4], [0, 1], [-1, 1], ["neg", "POSITIVE"]])
def test_two_class_spellings(given):
    assert list(standard_labels(pl.Series(given))) == ["negative", "positive"]


def test_without_neutral_a_tie_leans_positive():
    polar = without_neutral(np.float32([[0.3, 0.6, 0.1], [0, 1, 0]]))
    np.testing.assert_allclose(polar, [[0.75, 0, 0.25], [0.5, 0, 0.5]], atol=1e-4)
    assert polar.argmax(axis=1).tolist() == [0, 2]


def test_examples_blend_labels_with_the_teacher_and_include_halves():
    table = pl.DataFrame({"text": ["a b c", "d"], "label": ["positive", None]})
    scores = {"": (50, 50, 0), "first_": (100, 0, 0), "second_": (0, 100, 0)}
    table = table.with_columns(
        pl.Series(part + label, [score, None])
        for part, three in scores.items()
        for label, score in zip(LABELS, three, strict=True)
    )
    examples = to_examples(table, Recipe(label_weight=0.5, label_repeats=2))
    assert examples.select("text", *LABELS, "repeats").rows() == [
        ("a b c", 0.25, 0.25, 0.5, 2),
        ("a b", 1, 0, 0, 2),
        ("c", 0, 1, 0, 2),
    ]


def test_measures_match_a_worked_example():
    probabilities = np.float32([[0.75, 0.25, 0], [0.25, 0.75, 0], [0, 1, 0], [0, 0, 1]])
    assert measure(np.array([0, 0, 1, 2]), probabilities) == pytest.approx(
        {
            "accuracy": 75,
            "macro_recall": 100 * (1 / 2 + 1 + 1) / 3,
            "macro_f1": 100 * (2 / 3 + 2 / 3 + 1) / 3,
            "calibration_error": 12.5,
            "share_error": 25,
            "mean_share_error": 25,
        }
    )


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=12).map("".join))
def test_one_text_scores_as_it_does_in_a_batch(text):
    batch = moodwatch.score(["good", text], "en", with_emotions=True)
    assert moodwatch.scorer("en", with_emotions=True)(text) == batch.iloc[1].to_dict()


def test_the_scorer_maps_over_a_column_with_gaps():
    rows = pd.Series(["lovely", None, float("nan"), "awful \ud83d"], dtype=object).map(
        moodwatch.scorer("en")
    )
    assert [row["label"] for row in rows] == ["positive", "neutral", "neutral", "negative"]
    assert list(rows[0]) == ["label", *LABELS]


@given(st.text(st.characters(categories=["Lu", "Ll", "Lt"], exclude_characters="Σ"), min_size=1))
def test_forms_are_in_unicodes_lower_case(word):
    tokens = tokenise(pl.Series([word]))
    expected = re.sub(r"([a-z])\1+", r"\1\1", "".join(tokens.lowercase.gather(tokens.ids)))
    forms = to_forms(tokens)
    assert "".join(forms.distinct.to_series().gather(forms.ids)) == expected.replace(" ", "")


def test_a_model_of_format_version_1_loads(english, tmp_path):
    layers = {
        name: value for name, value in english.weights.layers.items() if "emotion" not in name
    }
    write_weights(replace(english.weights, layers=layers, emotion_f1={}), path := tmp_path / "old")
    metadata = {"format": "moodwatch-sentiment", "version": "1", "languages": "en"}
    save_file(load_file(path), path, metadata | {"fingerprint": model_fingerprint(path)})
    texts = pl.Series(random_texts(english, 20))
    np.testing.assert_array_equal(load_model(path).predict_texts(texts), predict(texts))


def test_emotion_f1_matches_a_worked_example():
    labels = pl.DataFrame({"anger": [1, 1, 0, None], "joy": [0, 0, 0, 0]})
    probabilities = np.tile(np.float32([[0.5], [0.4], [0.9], [0.9]]), 8)
    assert emotion_f1(labels, probabilities) == {"anger": 0.5}
