"""A model file changes under a store, as in an upgrade. No series may mix two models."""

from dataclasses import replace
from datetime import date

import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from samples import make_posts, write_posts

import moodwatch as mw
from moodwatch.models.sentiment import load_model, model_paths
from moodwatch.models.sentiment.files import write_weights
from moodwatch.streaming.scoring import Scorer
from moodwatch.text.tokens import tokenise

POSTS = make_posts(600)
OLD = load_model(model_paths()["en"]).weights
NEW = replace(OLD, layers=OLD.layers | {"output.bias": OLD.layers["output.bias"] + [0, 0, 3]})
NEW.layers["output.bias"] = NEW.layers["output.bias"].astype("float32")


@pytest.fixture
def model(tmp_path):
    write_weights(OLD, path := tmp_path / "model.safetensors")
    return path


@pytest.fixture
def before(tmp_path, config, model):
    """The index of a store whose model has since been replaced."""
    mw.run(write_posts(tmp_path / "posts.csv", POSTS), config.replace(models={"en": str(model)}))
    index = mw.export_index(config)
    write_weights(NEW, model)
    return index


def test_a_recount_keeps_the_scores_that_define_the_series(config, before):
    author = POSTS[0]["author"]
    day = date.fromisoformat(POSTS[0]["time"][:10])
    mw.review(day, "exclude", config, authors=[author], who="me", why="test")
    mw.undo_verdict(1, config, who="me", why="test")
    assert_frame_equal(mw.export_index(config), before)
    total = before.query("region == 'all'").set_index("day")["mood"]
    assert mw.explain(day, config).observed == pytest.approx(total[str(day)], abs=0.01)
    assert mw.forget(author, config) > 0
    assert (mw.export_index(config)["mood"] - before["mood"]).abs().max() < 10


def test_a_release_never_names_a_model_that_it_did_not_use(config, before):
    with pytest.raises(mw.MoodwatchError, match="other models"):
        mw.release(config)
    assert "other models" in mw.doctor(config).to_csv()


def test_rebuilding_says_why_and_gives_a_new_definition(config, before, caplog):
    mw.topics(config)
    assert "'all' now has other models" in caplog.text
    after = mw.export_index(config)
    assert (after["mood"] > before["mood"] + 1).all()
    assert set(after["definition"]).isdisjoint(before["definition"])
    assert mw.release(config) == 1


def test_the_old_file_keeps_the_old_series(tmp_path, config, before):
    write_weights(OLD, kept := tmp_path / "kept.safetensors")
    mw.topics(config.replace(models={"en": str(kept)}))
    assert_frame_equal(mw.export_index(config), before)


def test_a_running_scorer_never_changes_its_model(model):
    posts = pl.DataFrame({"text": ["a note"], "lang": "en"})
    tokens = tokenise(posts["text"])
    running, unused = (Scorer({"en": str(model)}, {}) for _ in range(2))
    scores = running.score(posts, tokens)
    write_weights(NEW, model)
    assert running.score(posts, tokens).equals(scores)
    with pytest.raises(mw.MoodwatchError, match="has changed"):
        unused.score(posts, tokens)


def test_an_empty_name_in_a_file_goes_back_to_the_shipped_model(tmp_path):
    (tmp_path / "my.toml").write_text('models = { en = "" }\nlexicons = { it = "" }')
    config = mw.Config.load(tmp_path / "my.toml")
    assert (config.models, config.lexicons) == ({"en": ""}, {"it": ""})
