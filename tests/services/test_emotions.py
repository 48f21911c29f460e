"""Emotions, from the model's second head to the export and to Prometheus."""

from dataclasses import replace

import pandas as pd
import pytest

import moodwatch
from moodwatch.models.sentiment import load_model, model_paths
from moodwatch.models.sentiment.files import write_weights
from moodwatch.services.metrics import exposition
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming import scoring
from moodwatch.text.emotions import EMOTIONS

AFRAID, HAPPY = "I am terrified about the rent", "so happy and delighted with the rent"


def posts(texts, day="01", **columns):
    table = pd.DataFrame({"text": texts, "time": f"2024-03-{day} 12:00", **columns})
    return table.assign(id=[f"{day}-{number}" for number in range(len(texts))])


@pytest.fixture
def headless(tmp_path):
    """A model file with no emotion head, as release 0.2.0 wrote them."""
    weights = load_model(model_paths()["en"]).weights
    layers = {name: value for name, value in weights.layers.items() if "emotion" not in name}
    write_weights(replace(weights, layers=layers, emotion_f1={}), tmp_path / "old.safetensors")
    return tmp_path / "old.safetensors"


@pytest.mark.parametrize(
    ("lang", "text", "emotion"),
    [
        ("en", "This makes me so angry", "anger"),
        ("en", "I'm really worried about my dad", "fear"),
        ("en", "happy as can be", "joy"),
        ("en", "the lunch 🤮", "disgust"),
        ("es", "Qué tristeza, te echo de menos", "sadness"),
        ("de", "Das macht mich richtig wütend", "anger"),
        ("pt", "Estou muito feliz com a notícia", "joy"),
    ],
)
def test_plain_emotions_are_the_likeliest(lang, text, emotion):
    row = moodwatch.score([text], lang, with_emotions=True).iloc[0][list(EMOTIONS)].astype(float)
    assert (row.idxmax(), row.max() >= 0.5) == (emotion, True)


def test_plain_words_show_none():
    texts = ["Face masks are on aisle four", "Guidance for care homes and isolation", ""]
    assert (moodwatch.score(texts, "en", with_emotions=True)[list(EMOTIONS)] < 0.5).all(axis=None)


def test_score_gives_every_probability_even_where_the_index_does_not(cli):
    table = cli("score", "--lang", "it", "--with-emotions", input="che paura\n").table
    assert table.columns == ["label", "negative", "neutral", "positive", *EMOTIONS]
    assert not any(table.null_count().row(0))


def test_daily_shares(cli, config):
    first = posts([AFRAID, HAPPY, "terrified", f"RT @a: {AFRAID}"], region=list("NSNN"))
    config = config.replace(topics={"rent": "rent"}, min_posts=2)
    moodwatch.run(pd.concat([first, posts(["trains"], "03", region=["N"])]), config)
    day, *_, empty = moodwatch.export_emotions(config).to_dict("records")
    assert (day["posts"], day["fear_posts"], day["fear"], day["joy"]) == (2, 2, 0.5, 0.5)
    assert day["fear_low"] < 0.2 < 0.8 < day["fear_high"]
    assert (empty["posts"], pd.isna(empty["fear"])) == (0, True)
    assert cli("export", "emotions", "--region", "N").table["fear"][0] == "1.0"
    assert "no region" in cli("export", "emotions", "--region", "W", ok=False).stderr
    assert "no topic" in cli("export", "emotions", "--topic", "gas", ok=False).stderr
    with open_workspace(config) as workspace:
        metrics = exposition(workspace).decode()
    assert "moodwatch_emotion_share{" not in metrics  # The latest day has too few posts.


def test_the_latest_shares_are_gauges(config):
    moodwatch.run(posts([AFRAID, HAPPY]), config.replace(min_posts=2))
    with open_workspace(config) as workspace:
        metrics = exposition(workspace).decode()
    assert 'moodwatch_emotion_share{emotion="fear",topic="all"} 0.5' in metrics
    assert 'emotion="trust"' not in metrics


def test_one_authors_posts_widen_the_interval(config, tmp_path):
    texts = [f"{text} {number}" for text in (AFRAID, HAPPY) for number in range(40)]

    def width(authors):
        store = config.replace(data=str(tmp_path / str(len(set(authors)))))
        moodwatch.run(posts(texts, author=authors), store)
        day = moodwatch.export_emotions(store).iloc[0]
        return day.fear_high - day.fear_low

    assert width([f"a{n // 20}" for n in range(80)]) > 2 * width([f"a{n}" for n in range(80)])


def test_an_untested_or_weak_emotion_is_blank_and_says_why(config, caplog):
    moodwatch.run(posts([AFRAID, HAPPY, "ho tanta paura"], lang=["en", "en", "it"]), config)
    day = moodwatch.export_emotions(config).iloc[0]
    assert (day.posts, day.fear_posts, day.trust_posts, pd.isna(day.trust)) == (3, 2, 0, True)
    assert "trust: the model's F1 is 0." in caplog.text
    assert "surprise, trust: there are no labelled posts" in caplog.text
    assert "Posts in de" not in caplog.text


def test_the_limit_is_an_f1_of_four_tenths():
    assert set(EMOTIONS) - {*scoring.why_blank({"joy": 0.4, "fear": 0.399})} == {"joy"}


def test_a_word_list_stands_in_for_the_model_in_its_language(cli, config, tmp_path):
    moodwatch.run(posts([AFRAID, "l'affitto", "il treno"], lang=["en", "it", "it"]), config)
    (tmp_path / "nrc.txt").write_text("affitto\tfear\t1\ntreno\ttrust\t1\n")
    day = cli("export", "emotions", "--emotions", f"it={tmp_path / 'nrc.txt'}").table.row(
        0, named=True
    )
    assert (float(day["fear"]), day["trust"]) == (pytest.approx(2 / 3), "0.5")
    (tmp_path / "old.toml").write_text('[bots]\nemotions = { it = "nrc.txt" }\n')
    assert cli("export", "emotions", "--config", tmp_path / "old.toml").table["trust"][0] == "0.5"


def test_a_model_with_no_emotion_head_still_scores(cli, config, headless, caplog):
    moodwatch.run(posts([AFRAID]), config.replace(models={"en": str(headless)}))
    assert moodwatch.export_index(config).mood[0] < -50
    assert moodwatch.export_emotions(config).fear.isna().all()
    assert "its model has no emotions" in caplog.text
    refusal = cli("score", "--model", headless, "--with-emotions", input="x", ok=False)
    assert "this model has no emotions" in refusal.stderr


def test_an_upgraded_store_gets_emotions_from_its_archive(config, headless, monkeypatch):
    (words := headless.with_name("words.txt")).write_text("rent\t-1\nhappy\t2\n")
    with monkeypatch.context() as earlier:
        earlier.setattr(scoring, "model_paths", lambda custom: {"en": headless})
        moodwatch.run(posts([AFRAID, HAPPY]), config)
        # The archive's scores are now older still than the series.
        moodwatch.topics(config.replace(lexicons={"en": str(words)}))
    assert moodwatch.export_emotions(config).fear[0] == 0.5
    moodwatch.topics(config)
    assert moodwatch.export_emotions(config).fear[0] == 0.5
