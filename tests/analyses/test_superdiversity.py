"""The command, the API and the job, on generated communities whose diversity is known."""

from datetime import date, timedelta
from itertools import product

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import moodwatch
from moodwatch.analyses.superdiversity import rolling, stored
from moodwatch.analyses.superdiversity.api import study_superdiversity, superdiversity
from moodwatch.analyses.superdiversity.job import jobs
from moodwatch.analyses.superdiversity.lexicons import load_method
from moodwatch.analyses.superdiversity.settings import Superdiversity
from moodwatch.errors import MoodwatchError
from moodwatch.storage.records import as_table
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.jobs import JOB_STATES, run_job

WORDS = np.array(["zq" + "".join(it) + "x" for it in product("bcfhjkm", repeat=3)])[:300]
VALENCES = np.linspace(1, 9, len(WORDS))
SHARES = {"a": 0, "b": 0.3, "c": 0.5, "d": 0.7, "e": 0.9}


def community(region, count, share=0.0, words=WORDS):
    """A post uses words of like valence, unless it is among the `share` that mix them up."""
    random = np.random.default_rng(list(region.encode()))
    centres = random.integers(len(words), size=(count, 1))
    places = (centres + random.normal(0, len(words) / 15, (count, 4))).clip(0, len(words) - 1)
    meanings = np.random.default_rng(0).permutation(words)
    places, is_mixed = places.astype(int), random.random((count, 1)) < share
    texts = list(map(" ".join, np.where(is_mixed, meanings[places], words[places])))
    times = [f"{date(2024, 1, 1) + timedelta(number % 60)} 12:00" for number in range(count)]
    return pd.DataFrame({"text": texts, "region": region, "time": times})


def changed(config, **settings):
    return config.replace(superdiversity=replace(config.superdiversity, **settings))


@pytest.fixture
def config(config, tmp_path):
    pd.DataFrame({"word": WORDS, "valence": VALENCES}).to_csv(tmp_path / "norms.csv")
    rates = pd.DataFrame({"region": [*"ABCDE"], "rate": SHARES.values(), "population": 10_000})
    rates.to_csv(tmp_path / "rates.csv")
    settings = Superdiversity(lexicon="norms.csv", rates="rates.csv", min_sample=400)
    return config.replace(superdiversity=settings.located(tmp_path))


@pytest.fixture(scope="module")
def posts():
    regions = [community(name, 1200, share) for name, share in SHARES.items()]
    return pd.concat([*regions, community("thin", 50)], ignore_index=True)


@pytest.fixture
def flags(config):
    return "--lexicon", config.superdiversity.lexicon, "--lang", "en", "--min-sample", 400


def test_si_rises_with_diversity_and_a_thin_region_gets_a_reason(posts, config):
    table = superdiversity(posts.drop(columns="time"), config).set_index("region")
    regions = table.loc[list(SHARES)]
    assert regions["si"].is_monotonic_increasing
    assert ((regions["si_low"] < regions["si"]) & (regions["si"] < regions["si_high"])).all()
    assert table["sample"].nunique() == 1
    assert set(table["lexicon"]) == {"norms.csv"}
    assert table.loc["thin", ["si", "si_low", "si_high"]].isna().all()
    assert table.loc["thin", "posts"] == 50
    assert table.loc["thin", "reason"] == "too few posts: 50 usable in en, and 400 are needed"


def test_a_table_of_states_need_not_qualify_georgia(config):
    assert superdiversity(community("b (US state)", 10), config)["rate"][1] == 0.3


def test_size_alone_makes_no_difference(config):
    posts = pd.concat([community("small", 500, 0.4), community("large", 5000, 0.4)])
    table = superdiversity(posts, config)
    assert table["si_low"].max() < table["si_high"].min()


def test_the_seed_decides_and_the_order_does_not(posts, config):
    config = changed(config, sample=500)
    table = superdiversity(posts, config)
    assert table.equals(superdiversity(posts.sample(frac=1, random_state=0), config))
    assert not table["si"].equals(superdiversity(posts, changed(config, seed=1))["si"])


def test_copies_reposts_negations_and_other_languages_are_left_out(config):
    own, other = community("a", 500).assign(lang="en"), community("b", 300).assign(region="a")
    extras = [
        own.assign(text=own["text"] + " 123 @someone"),
        other.assign(text="RT @someone: " + other["text"]),
        other.assign(text="never " + other["text"]),
        other.assign(lang="it"),
    ]
    alone, among = (superdiversity(it, config) for it in (own, pd.concat([own, *extras])))
    assert among.drop(columns="posts").equals(alone.drop(columns="posts"))


def test_periods_are_measured_on_one_sample_size(posts, config):
    table = superdiversity(posts, config, period="month", last=date(2024, 2, 25))
    table = table[table["region"] == "a"]
    assert table["last_day"].astype(str).tolist() == ["2024-01-31", "2024-02-25"]
    assert table["posts"].tolist() == [620, 500]
    assert table["sample"].nunique() == 1


def test_si_correlates_with_the_rates_and_the_null_model_is_flat(posts, config):
    mixed = pd.concat([posts, community("italian", 1200).assign(region="a", lang="it")])
    study = study_superdiversity(mixed, config)
    measures = study.measures().set_index("region")
    assert list(measures.index) == list(SHARES)
    assert measures["null_si"].std() < measures["si"].std() / 3
    rivals = measures.loc["a", "language_posts":"type_token_ratio"].tolist()
    assert rivals == pytest.approx([1200, 0.12, 2, np.log(2), 300 / 4 / study.size], rel=0.01)
    found = study.correlation().set_index("measure").loc["si"]
    assert found["r"] == pytest.approx(np.corrcoef(measures["si"], measures["rate"])[0, 1])
    assert 0 < found["r_low"] < found["r"] < found["r_high"]


def test_a_word_used_against_the_standard_is_the_one_that_differs_most(config):
    posts = community("a", 3000)
    posts.loc[posts["text"].str.contains("|".join(WORDS[:10])), "text"] += f" {WORDS[-5]} newword"
    study = study_superdiversity(posts.drop(columns="region"), config)
    assert study.differences(1)[["region", "word"]].to_numpy().tolist() == [["all", WORDS[-5]]]
    new = study.lexicon().set_index("word").loc["newword"]
    assert new["valence"] < 3
    assert pd.isna(new["standard"])


def test_the_command_prints_each_table(cli, posts, flags, config, tmp_path):
    posts.drop(columns="time").to_csv(file := tmp_path / "posts.csv")
    command = "superdiversity", file, *flags, "--rates", config.superdiversity.rates
    result = cli(*command, "--method", "paper")
    assert result.table.columns[:6] == ["region", "posts", "si", "si_low", "si_high", "words"]
    assert float(result.table.filter(region="a")["si"][0]) < 0.1
    assert "SI against the rates" in result.stderr
    for show in ("measures", "correlation", "lexicon", "differences"):
        assert cli(*command, "--show", show).table.height >= 5
    grid = cli(*command, "--show", "grid", "--splits", 2).table.cast({"words": float})
    assert grid.height == 54
    assert grid["words"][0] < grid["words"][-1]


def test_the_svm_finds_the_spread_lexicon_as_good_as_the_standard(config):
    posts, valence = community("a", 1000), dict(zip(WORDS, VALENCES, strict=True))
    means = posts["text"].map(lambda text: np.mean([valence[word] for word in text.split()]))
    labels = pd.cut(means, 3, labels=["negative", "neutral", "positive"])
    study = study_superdiversity(posts, config)
    table = study.svm(posts.assign(label=labels).head(300))
    assert table.query("metric == 'accuracy'")["mean"].gt(0.8).tolist() == [True, True]
    with pytest.raises(MoodwatchError, match="give more labelled posts"):
        study.svm(posts.assign(label=labels).head(12))


@pytest.mark.parametrize(("lang", "name"), [("en", "VADER"), ("it", "model-labelled (it)")])
def test_it_needs_no_lexicon(config, lang, name):
    config = changed(config, lexicon=None).replace(lang=lang)
    words = load_method(config, lang)[0].standard.sort("valence")["word"].to_numpy()
    posts = community("a", 2000, words=words[:: max(1, len(words) // 300)])
    total = superdiversity(posts, config).iloc[0]
    assert (total["lexicon"], total["si"] < 0.2) == (name, True)


def test_a_lexicon_that_reaches_nothing_gives_no_figure(posts, config):
    table = superdiversity(posts, changed(config, lexicon=None))
    assert table["si"].isna().all()
    assert table["reason"][0].startswith("too few test words reached: 0")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--lang", "ja"], "does not know the language 'ja'"),
        (["--lang", "en", "--lexicon", "absent.csv"], "no such file"),
        (["--lang", "en", "--show", "lexicon"], "no region has a figure (too few posts"),
        (["--lang", "en", "--show", "correlation"], "give --rates"),
        (["--period", "month"], "need a time column"),
        (["--sample", 10], "no usable interval"),
        (["--splits", 0], "splits must be from 1"),
        (["--show", "svm"], "--labelled"),
    ],
)
def test_bad_requests_get_one_line(cli, tmp_path, arguments, message):
    (file := tmp_path / "posts.csv").write_text("text\nhappy cats\n")
    result = cli("superdiversity", file, *arguments, ok=False)
    assert message in result.stderr.splitlines()[-1]


def test_files_the_store_and_the_job_agree(posts, config):
    config = changed(config, sample=500, window_days=60)
    moodwatch.run(posts, config)
    columns = ["region", "posts", "si", "si_low", "si_high", "words", "rate"]
    expected = superdiversity(posts, config)[columns]
    assert superdiversity(None, config)[columns].equals(expected)
    with open_workspace(config) as workspace:
        by_command = stored.all_periods(workspace.store, "command")
        (job,) = jobs(config)
        assert len(job.parts(workspace)) == 7  # The total, five regions, and the thin ones.
        for _ in range(2):
            run_job(workspace, job)
        assert JOB_STATES.get(workspace.store, job.name).error is None
        by_job = stored.all_periods(workspace.store, "job")
        words = stored.valences(workspace.store, "job", "a", by_job["last_day"][0])
    assert by_job["definition"][0] != by_command["definition"][0]
    assert by_job.select(columns).equals(by_command.select(columns))
    assert by_job["region"].to_list()[:: len(by_job) - 1] == ["e", "thin"]
    assert np.corrcoef(words["valence"], words["standard"])[0, 1] > 0.8


def test_the_store_keeps_every_period_of_the_index_and_no_other_table(cli, posts, config, flags):
    moodwatch.run(posts, config)
    printed = cli("superdiversity", *flags, "--period", "month").table
    cli("superdiversity", *flags, "--show", "differences")
    with open_workspace(config) as workspace:
        kept = stored.all_periods(workspace.store, "command")
        first = kept.drop_nulls("si").row(0, named=True)
        assert stored.valences(
            workspace.store, "command", first["region"], first["last_day"]
        ).height
    assert (kept.height, kept["last_day"].n_unique()) == (printed.height, 2)


def test_the_job_keeps_a_history_of_one_definition_and_no_stale_figure(posts, config):
    def roll(config, *days):
        with open_workspace(config) as workspace:
            for part in (part for day in days for part in rolling.parts(workspace, day)):
                rolling.run_part(workspace, part)
            store = workspace.store
            latest = as_table(stored.Result, stored.latest(store, "job")).filter(region="a")
            history = stored.all_periods(store, "job").filter(region="a").drop_nulls("si")
            return latest, history, stored.valences(store, "job", "a", max(days, default=None))

    config, days = changed(config, sample=400), [date(2024, 1, 31), date(2024, 2, 29)]
    moodwatch.run(posts, config)
    assert all(table.is_empty() for table in roll(config))
    assert roll(config, *days)[1]["last_day"].to_list() == days
    latest, history, words = roll(config, date(2024, 6, 1))
    assert (latest["si"][0], latest["posts"][0], history.height, words.height) == (None, 0, 2, 0)
    assert roll(changed(config, seed=1), days[1])[1].height == 1
    assert jobs(changed(config, every_hours=0)) == []
