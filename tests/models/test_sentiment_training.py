"""Tied forms and the emotion head, through `train`."""

from itertools import product

import pandas as pd
import pytest

from moodwatch import MoodwatchError, score, train
from moodwatch.models.sentiment import LABELS, load_model, model_paths
from moodwatch.models.sentiment.recipe import Recipe, read_recipe

pytest.importorskip("torch")

THINGS = ["bus", "park", "shop", "road", "school", "market", "bridge", "menu"]
WORDS = dict(zip(LABELS, ["blorp", "quexy", "zindle"], strict=True))
JARGON = pd.DataFrame(
    [
        (f"the {thing} is {WORDS[label]} {hour}", label, int(label == "negative"), split)
        for thing, label, (hour, split) in product(
            THINGS, LABELS, enumerate(["train"] * 7 + ["test"])
        )
    ],
    columns=["text", "label", "anger", "split"],
)


def trained(folder, table=JARGON, model=None, **settings):
    table.to_csv(folder / "rows.csv", index=False)
    recipe = Recipe(files=("rows.csv",), buckets=100, from_scratch=True, **settings)
    train(folder, out := folder / f"{bool(model)}.safetensors", "en", model, recipe=recipe)
    return out


def test_tied_words_score_alike_and_stay_tied_in_later_training(tmp_path):
    (tmp_path / "ties").write_text("bus Blorp unseen\n\n")
    first = trained(tmp_path, ties="ties", epochs=1)
    for model in (first, trained(tmp_path, model=first, epochs=1)):
        rows = score(["a bus", "a blorp", "a unseen", "a park"], model=model).positive
        assert rows[0] == rows[1] == rows[2] != rows[3]


def test_emotions_are_learnt_and_measured_on_the_test_rows(tmp_path):
    model = trained(tmp_path, epochs=15)
    rows = score(["a blorp day", "a zindle day"], model=model, with_emotions=True)
    assert rows.anger[0] > 0.5 > rows.anger[1]
    assert (rows.joy < 0.1).all()  # Nothing taught it.
    assert load_model(model).weights.emotion_f1 == {"en": {"anger": 1.0}}


def test_sentiment_labels_alone_keep_the_emotions_of_the_starting_model(tmp_path):
    shipped = model_paths()["en"]
    model = trained(tmp_path, JARGON.drop(columns="anger"), shipped, epochs=1)
    assert load_model(model).weights.emotion_f1 == load_model(shipped).weights.emotion_f1
    assert score(["I am terrified"], model=model, with_emotions=True).fear[0] > 0.5


def test_odds_multiply_what_was_trained(tmp_path):
    def odds(**settings):
        row = score(["menu"], model=trained(tmp_path, epochs=1, **settings)).iloc[0]
        return row.negative / row.neutral

    assert odds(odds={"negative": 3}) == pytest.approx(3 * odds(), rel=1e-3)


def test_sources_are_weighed_and_can_be_left_out(tmp_path):
    contrary = JARGON.assign(label=JARGON.label[::-1].to_numpy(), source="contrary")
    table = pd.concat([JARGON.assign(source="plain"), contrary])
    for repeats, label in (({"contrary": 0}, "negative"), ({"plain": 0.2}, "positive")):
        model = trained(tmp_path, table, epochs=8, source_repeats=repeats)
        assert score(["the bus is blorp 3"], model=model).label[0] == label
    with pytest.raises(MoodwatchError, match="'plan', which no row has"):
        trained(tmp_path, table, source_repeats={"plan": 2})


def test_bad_emotions_ties_and_odds_are_named(tmp_path):
    with pytest.raises(MoodwatchError, match="anger is '7'"):
        trained(tmp_path, JARGON.assign(anger=7))
    with pytest.raises(MoodwatchError, match="needs sentiment labels"):
        trained(tmp_path, JARGON.drop(columns="label"))
    (tmp_path / "ties").write_text("covid-19 corona")
    with pytest.raises(MoodwatchError, match="'covid-19' cannot be tied"):
        trained(tmp_path, ties="ties")
    (tmp_path / "recipe.toml").write_text("odds = { glee = 2 }")
    with pytest.raises(MoodwatchError, match="'glee', which is no class or emotion"):
        read_recipe(tmp_path / "recipe.toml")
