import pandas as pd
import polars as pl
import pytest
from accounts import make_accounts
from polars.testing import assert_frame_equal

import moodwatch
from moodwatch import MoodwatchError
from moodwatch.analyses.bots import by_author, stored
from moodwatch.analyses.bots.api import bots, features, prune_features, train_bots
from moodwatch.analyses.bots.job import jobs
from moodwatch.analyses.bots.settings import Bots
from moodwatch.storage import tallies
from moodwatch.storage.bots import suspected
from moodwatch.storage.store import Change
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming import erasure

POSTS = make_accounts()


def test_files_need_no_time_and_few_posts_get_no_score(cli, tmp_path):
    few = pd.DataFrame({"author": "Quiet", "text": ["hello"] * 9})
    pd.concat([POSTS[["author", "text"]], few]).to_csv(tmp_path / "posts.csv", index=False)
    table = cli("bots", tmp_path / "posts.csv").table
    assert table.row(-1) == ("Quiet", "9", None, None, None)
    suspected = table.filter(suspected="true")
    assert set(suspected["author"]) == {f"Bot{number}" for number in range(12)}
    assert suspected["reasons"].str.contains("its posts").all()
    assert table["reasons"].count() == 12
    assert table["bot_score"].cast(pl.Float64)[12:].max() < 0.5
    assert cli("bots", tmp_path / "posts.csv", "--min-posts", 5).table["bot_score"].count() == 25


def test_the_store_gives_the_scores_of_the_files(config):
    moodwatch.run(POSTS, config)
    from_files, from_store = bots([POSTS, POSTS]), bots(None, config)
    assert from_store.author.str.startswith("anon_").all()
    columns = ["posts", "bot_score", "reasons"]
    assert from_store[columns].equals(from_files[columns])


def test_scoring_takes_suspects_out_of_mood_clean(config):
    moodwatch.run(POSTS, config)
    before = moodwatch.export_index(config)
    bots(None, config)
    after = moodwatch.export_index(config)
    assert after.mood.tolist() == before.mood.tolist()
    assert after.clean_posts.sum() <= before.clean_posts.sum() - 200


def test_the_job_unsettles_only_the_days_of_changed_authors(config):
    late = POSTS.assign(time=POSTS.time.where(POSTS.label == "human", "2024-03-09T23:30:00Z"))
    moodwatch.run(late, config.replace(timezone="Europe/Rome"))
    (job,) = jobs(config)
    with open_workspace(config) as workspace:
        assert stored.scores(workspace.store).is_empty()
        for _ in range(2):
            job.run(workspace, "")
        assert {str(day): n for day, n in tallies.unsettled(workspace.store).items()} == {
            "2024-03-10": 1
        }
        change, suspects = Change(), suspected(workspace.store)
        stored.forget(workspace.store, change, [suspects[0]])
        workspace.store.apply(change)
        assert suspected(workspace.store).to_list() == suspects[1:].to_list()
        assert stored.scores(workspace.store).height == 23
    assert jobs(config.replace(bots=Bots(every_hours=0))) == []


def test_an_author_whose_erasure_is_pending_is_not_scored_again(config):
    moodwatch.run(POSTS, config)
    with open_workspace(config) as workspace:
        erasure.request(workspace, ["Bot0"])
        jobs(config)[0].run(workspace, "")
        assert stored.scores(workspace.store).height == 23


def test_regrouping_through_files_changes_nothing(monkeypatch):
    posts = pl.from_pandas(POSTS).with_row_index("key").sample(fraction=1, shuffle=True, seed=0)
    monkeypatch.setattr(by_author, "GROUP_POSTS", 30)
    groups = list(by_author.by_author(posts.iter_slices(25)))
    assert len(groups) > 4
    assert sum(group["author"].n_unique() for group in groups) == 24
    joined = pl.concat(groups).sort("author", maintain_order=True)
    assert_frame_equal(joined, posts.sort("author", "time"))


def test_retraining_learns_the_users_labels(cli, config, tmp_path):
    moodwatch.run(POSTS, config)
    opposite = POSTS.assign(label=POSTS.label == "human")[["author", "label"]].drop_duplicates()
    opposite.to_csv(tmp_path / "labels.csv", index=False)
    cli("train-bots", "--labels", tmp_path / "labels.csv", "--out", tmp_path / "model.json")
    scores = bots(POSTS, config.replace(bots=Bots(model=str(tmp_path / "model.json"))))
    assert ((scores.bot_score > 0.5) == scores.author.str.startswith("Person")).all()


@pytest.mark.parametrize(
    ("posts", "message"),
    [
        (POSTS[:260], "needs 10 bots and 10 people"),
        (POSTS.assign(label="maybe"), "bot or human"),
        (POSTS.assign(label=["bot", "human"] * 240), "both bot and human"),
        (POSTS.assign(label=""), "needs 10 bots and 10 people"),
        (POSTS.drop(columns="label"), "no label column"),
    ],
)
def test_unusable_labels_are_refused(tmp_path, posts, message):
    with pytest.raises(MoodwatchError, match=message):
        train_bots(posts, tmp_path / "model.json")
    assert not (tmp_path / "model.json").exists()


def test_a_script_that_the_model_never_saw_gets_no_score():
    posts = pd.DataFrame(
        {"author": "a", "text": [f"今日はいい天気ですね ok {n}" for n in range(20)]}
    )
    assert bots(posts).bot_score.isna().all()


def test_posts_with_no_author_are_refused():
    with pytest.raises(MoodwatchError, match="--columns author"):
        bots(POSTS[["text"]])


def test_features_by_post_and_by_author(config):
    texts = ["I love this joy, love it https://x.org/a #win @bo", "so afraid", "!!!", "paura"]
    posts = pd.DataFrame({"author": "Ann", "text": texts, "lang": ["en", "en", "en", "xx"]})
    table = features(posts, config)
    first = table.iloc[0]
    assert (first.token_count, first.links, first.hashtags, first.mentions) == (9, 1, 1, 1)
    assert (first.link_ratio, first.ttr) == (1 / 9, 6 / 7)
    assert (first.joy, first.fear, first.sentiment_positive) == (1, 0, 1)
    assert table.ttr.isna().tolist() == [False, False, True, False]
    assert table.loc[3, ["fear", "sentiment_neutral", "bot_topic_share"]].isna().all()
    (author,) = features(posts, config, per="author").itertuples()
    assert (author.author, author.posts, author.fear, author.ttr) == ("Ann", 4, 1 / 3, 9 / 10)
    assert author.ratio_negative + author.ratio_neutral + author.ratio_positive == pytest.approx(1)


def test_pruning_from_the_command_line_and_from_python(cli, config):
    moodwatch.run(POSTS, config)
    result = cli("features", "--prune")
    assert "Dropped corrected_ttr" in result.stderr
    assert result.table.columns == list(prune_features(features(None, config)).columns)
    assert cli("features", "--per", "author").table.height == 24
