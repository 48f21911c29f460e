"""Comparing methods, and learning from transformers: real ones, but tiny and made here."""

import json
import shutil
import sys
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest

from moodwatch import MoodwatchError
from moodwatch.models.sentiment import LABELS, baselines, load_model
from moodwatch.models.sentiment.recipe import FineTuning, Recipe
from moodwatch.services.evaluation import evaluate
from moodwatch.services.sentiment import models_in_use, score
from moodwatch.services.training import distil, train
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.evaluations import last_evaluation
from moodwatch.storage.workspace import open_workspace

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from moodwatch.models.sentiment import fine_tuning, teacher, training  # noqa: E402
from moodwatch.models.sentiment.network import ConvNetwork  # noqa: E402

THINGS = ["bus", "park", "shop", "road", "school", "market", "bridge", "menu"]
TIMES = ["today", "now", "again", "here", "there", "lately", "tonight", "still"]
# Made-up words, whose meaning only training can teach.
WORDS = dict(zip(LABELS, ["blorp", "quexy", "zindle"], strict=True))
JARGON = pd.DataFrame(
    [
        (f"the {it} is {WORDS[label]} {at}", label)
        for it, at, label in product(THINGS, TIMES, WORDS)
    ],
    columns=["text", "label"],
)
TEXTS = pl.Series(JARGON["text"].to_list())
SMALL = Recipe(buckets=100, from_scratch=True, teacher=FineTuning(learning_rate=3e-3, epochs=12))


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Networks this small only lose time to more."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def language_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "is", *THINGS, *TIMES]
    vocabulary = {word: number for number, word in enumerate([*words, *WORDS.values()])}
    transformers.BertTokenizer(vocabulary).save_pretrained(folder)
    torch.manual_seed(0)
    shape = transformers.BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        initializer_range=0.1,
    )
    transformers.BertForMaskedLM(shape).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def trained(language_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("teacher")
    made = fine_tuning.fine_tune(
        language_model, pl.from_pandas(JARGON), TEXTS, SMALL, lambda *_: None
    )
    made.models[0].save_pretrained(folder)
    made.tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture
def edited(trained, tmp_path):
    """A copy of the teacher, with other settings."""

    def edit(**settings):
        folder = shutil.copytree(trained, tmp_path / "edited")
        file = folder / "config.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | settings))
        return folder

    return edit


def test_compared_methods_learn_from_the_training_rows_alone():
    swapped = JARGON.assign(label=np.roll(JARGON["label"], 1))
    data = pd.concat(
        [
            JARGON.assign(split="train", source="same"),
            JARGON[:30].assign(split="test", source="same"),
            *[swapped.assign(split="test", source="swapped")] * 2,
        ]
    )
    result = evaluate(data, "en", compare=True).set_index(["source", "method"])
    learners = ["naive Bayes", "logistic regression", "CNN", "LSTM"]
    assert list(result.loc["same"].index) == ["word list", *learners, "shipped LSTM"]
    assert list(result.loc["same"]["accuracy"][learners]) == [100] * 4
    assert list(result.loc["swapped"]["accuracy"][learners]) == [0] * 4
    assert result["accuracy"]["same", "word list"] == 33.33
    assert (result["posts_per_cpu_s"] > 0).all()


def test_copies_of_a_text_stay_on_one_side_and_torch_is_optional(monkeypatch, caplog):
    monkeypatch.setattr("moodwatch.services.evaluation.find_spec", lambda name: None)
    labels = np.random.default_rng(0).choice(LABELS, 600)
    noise = pd.DataFrame({"text": [f"w{n}x" for n in range(600)], "label": labels})
    result = evaluate(pd.concat([noise] * 5), "nl", compare=True)
    assert list(result["method"]) == ["naive Bayes", "logistic regression"]
    assert 600 < result["posts"][0] < 900
    assert result["accuracy"].max() < 50
    assert "pip install '.[train]'" in caplog.text


def test_the_word_list_counts_words():
    entries = pl.DataFrame({"word": ["ok", "vile"], "positive": [0.1, 0], "negative": [0.0, 1]})
    texts = pl.Series(["ok ok vile", "ok vile", "vile", "nothing", None])
    assert baselines.word_list(entries)(texts).argmax(axis=1).tolist() == [2, 1, 0, 1, 1]


def test_the_cnn_ignores_padding():
    network = ConvNetwork("the bus is", SMALL).eval()
    texts = pl.Series(["the", "the bus is late again today", ""])
    alone = np.concatenate([training.predict(network, texts[n : n + 1]) for n in range(3)])
    np.testing.assert_allclose(training.predict(network, texts), alone, atol=1e-6)


def test_sentiment140_is_judged_on_two_classes_and_can_be_saved(cli, config, tmp_path):
    rows = [(0, "I hate this café"), (4, "I love this"), (4, "The train leaves at 10, thanks")]
    file = tmp_path / "s140.csv"
    line = '"{}","1","Mon Apr 06 22:19:45 PDT 2009","NO_QUERY","someone","{}"\n'
    file.write_text("".join(line.format(*row) for row in rows), "latin-1")
    command = ["evaluate", file, "--lang", "en", "--encoding", "latin-1", "--save"]
    assert "there is no store" in cli(*command, ok=False).stderr
    cli("run", file, "--lang", "en", "--encoding", "latin-1", table=False)
    assert cli(*command).table.select("posts", "classes", "accuracy").row(0) == ("3", "2", "100.0")
    with open_workspace(config) as workspace:
        saved = last_evaluation(workspace.store)
    assert (saved.file, saved.rows[0]["accuracy"]) == ("s140.csv", 100)


def test_a_teacher_labels_the_archive_and_its_student_redefines_the_series(
    trained, cli, config, tmp_path
):
    posts, out, labels = tmp_path / "posts.csv", tmp_path / "mine", tmp_path / "labels.parquet"
    days = JARGON["label"].map(
        dict(zip(LABELS, pd.date_range("2024-03-01", periods=3), strict=True))
    )
    JARGON[["text"]].assign(time=days).to_csv(posts, index=False)
    cli("run", posts, "--lang", "en", table=False)
    before = cli("export", "index").table["mood"].cast(float)

    command = ["train", "--teacher", trained, "--lang", "en", "--out", out]
    agreement = cli(*command, "--sample", 150, "--labels-out", labels).table
    assert agreement["model", "posts"].rows() == [("starting model", "15"), ("new model", "15")]
    assert float(agreement["agreement"][0]) < 70 < float(agreement["agreement"][1])
    assert pl.read_parquet(labels)["text"].n_unique() == 150

    cli("run", posts, "--model", f"en={out}", table=False)
    after = cli("export", "index").table["mood"].cast(float)
    assert after[0] < -80 < before[0]
    assert after[2] > 80 > before[2]
    with open_workspace(config) as workspace:
        used = models_in_use(current_definitions(workspace.store).models)
    assert used.filter(shipped=False).select("lang", "file").rows() == [("en", "mine")]

    train(labels, tmp_path / "again", recipe=SMALL)
    assert evaluate(JARGON, model=tmp_path / "again")["accuracy"][0] == 100


def test_a_language_model_is_adapted_fine_tuned_and_distilled(language_model, tmp_path):
    steps = set()
    distil(
        str(language_model),
        tmp_path / "mine",
        "nl",
        posts=JARGON[["text"]],
        fine_tune=JARGON[JARGON["label"] != "neutral"],
        recipe=SMALL,
        on_progress=lambda step, done, total: steps.add(step),
    )
    assert steps == {"Adapting to the posts", "Fine-tuning teacher 1 of 1", "Labelling"}
    scores = score(["the bus is blorp", "the bus is zindle"], model=tmp_path / "mine")
    assert list(scores["label"]) == ["negative", "positive"]


@pytest.mark.parametrize(
    ("names", "given", "expected"),
    [
        (["POSITIVE", "Neutral", "Very Negative"], [], [2, 1, 0]),
        (["1 star", "4 stars", "5 stars"], [], [0, 2, 2]),
        (["LABEL_0", "LABEL_1", "LABEL_2"], ["neutral", "positive", "negative"], [1, 2, 0]),
    ],
)
def test_a_teachers_classes_are_read_from_their_names(edited, names, given, expected):
    loaded = teacher.load_teacher(edited(id2label=dict(enumerate(names))), given)
    probabilities = loaded.predict(TEXTS[:3])
    assert probabilities.argmax(axis=1).tolist() == expected
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)


def test_labels_cover_the_halves_and_hold_no_names(trained):
    texts = pl.Series(["the bus is blorp @a.bsky.social\nthe shop is zindle https://example.org/a"])
    row = teacher.load_teacher(trained).label(texts).row(0, named=True)
    assert row["text"] == "the bus is blorp @user the shop is zindle http"
    assert min(row["first_negative"], row["second_positive"]) > 0.8


def test_unclear_teachers_are_refused(edited, language_model):
    with pytest.raises(MoodwatchError, match="--teacher-classes"):
        teacher.load_teacher(edited(id2label={0: "LABEL_0", 1: "LABEL_1", 2: "LABEL_2"}))
    with pytest.raises(MoodwatchError, match="--fine-tune"):
        teacher.load_teacher(language_model)


def test_a_teachers_own_code_and_pickles_are_never_loaded(edited, tmp_path):
    classes = {"AutoConfig": "own.Config", "AutoModelForSequenceClassification": "own.Model"}
    folder = edited(model_type="own", auto_map=classes)
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with pytest.raises(MoodwatchError, match="cannot be loaded"):
        teacher.load_teacher(folder)
    assert not (tmp_path / "ran").exists()
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(MoodwatchError, match=r"no model\.safetensors"):
        teacher.fetch(str(folder))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "give one labelled file"),
        (["POSTS", "--sample", "20"], "--sample goes with --teacher"),
        (["POSTS", "--teacher", "x"], "--lang"),
        (["--teacher", "x", "--lang", "en"], "there is no store"),
        (["POSTS", "--teacher", "./no/such/folder", "--lang", "en"], "is no folder"),
        (["POSTS", "--teacher", "x", "--lang", "it"], "fewer than ten"),
        (["POSTS", "--teacher", "x", "--lang", "en", "--labels-out", "a.csv"], ".parquet"),
        (["POSTS", "--teacher", "x", "--lang", "en", "--fine-tune", "POSTS"], "two different"),
    ],
)
def test_train_refuses_before_the_work(cli, tmp_path, flags, message):
    JARGON.assign(lang="en", label="neutral").to_csv(posts := tmp_path / "posts.csv")
    flags = [posts if flag == "POSTS" else flag for flag in flags]
    assert message in cli("train", "--out", tmp_path / "mine", *flags, ok=False).stderr


def test_a_teacher_without_transformers_prints_the_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(MoodwatchError, match=r"\[train\]"):
        distil("any", "out", "en")


def test_a_word_encoder_lets_a_word_learn_from_its_like(language_model, tmp_path):
    """`lately` is seen once, and the encoder reads it as it reads `blorp`."""
    model = transformers.AutoModel.from_pretrained(language_model)
    tokenizer = transformers.AutoTokenizer.from_pretrained(language_model)
    table, (twin, original) = (
        model.get_input_embeddings().weight,
        (tokenizer.convert_tokens_to_ids(it) for it in ("lately", "blorp")),
    )
    table.data[twin] = table.data[original]
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "encoder")
    rare = pd.DataFrame({"text": ["lately quexy"], "label": "neutral"})
    data = pd.concat([JARGON[~JARGON["text"].str.contains("lately")], rare])
    recipe = Recipe(
        buckets=100,
        from_scratch=True,
        min_count=1,
        epochs=10,
        word_encoder=str(tmp_path / "encoder"),
        encoder_dropout=0.9,
    )
    out = tmp_path / "model.safetensors"
    train(data, out, "en", recipe=recipe)
    vectors = load_model(out)
    rows = vectors.weights.words.to_vectors()[1:]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    words = vectors.words.to_list()
    nearest = np.argsort(-rows @ rows[words.index("lately")])[:2]
    assert {words[it] for it in nearest} == {"lately", "blorp"}
    assert score(["the bus is lately now"], model=out)["negative"][0] > 0.9
