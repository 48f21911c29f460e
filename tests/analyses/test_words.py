import random
import re
import shutil
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from accounts import WORDS
from hypothesis import given
from hypothesis import strategies as st

import moodwatch
from moodwatch import Config, MoodwatchError
from moodwatch.analyses.words import api as words
from moodwatch.analyses.words.method import queries
from moodwatch.analyses.words.method.vectors import Vectors, stability
from moodwatch.text.query import parse
from moodwatch.text.terms import FOLD_ALL

pytest.importorskip("gensim", reason="the words extra needs Python 3.11 to 3.13")

from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model

from moodwatch.analyses.words.method import word2vec

CLIMATE = ["climate", "carbon", "solar", "emissions", *WORDS[100:125]]
VIRUS = ["vaccine", "dose", *WORDS[130:155]]
SPORT = ["goal", "match", *WORDS[160:185]]
OTHERS = [WORDS[start : start + 25] for start in range(200, 300, 25)]
CHANGE = date(2021, 7, 21)
QUERY = "(climate OR carbon OR solar OR green OR goal OR unheard) NOT spam"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Posts on several themes. From one day on, most uses of `green` are in `green pass`."""
    rng, posts = random.Random(0), []
    for _ in range(9000):
        day = date(2021, 7, 1) + timedelta(rng.randrange(40))
        theme = rng.choice([CLIMATE, VIRUS, SPORT, *OTHERS])
        text = rng.sample(theme, 6) + rng.sample(WORDS[:30], 3) + ["@name https://x.org"]
        if theme is CLIMATE and rng.random() < 0.3:
            text.append("#Green")
        if theme is VIRUS and day >= CHANGE and rng.random() < 0.5:
            text.append("green pass")
        if theme is OTHERS[1] and rng.random() < 0.1:
            text.append("solar plexus")
        text = " ".join(rng.sample(text, len(text)))
        posts.append({"time": day, "text": text, "author": f"u{rng.randrange(3000)}"})
    for number in range(120):  # One account's template, and its plain copies.
        text = f"carbon {' '.join(OTHERS[0][:8])} {WORDS[30 + number % 60]} {WORDS[number % 7]}"
        posts += [{"time": date(2021, 8, 9), "text": text, "author": f"shop{n}"} for n in (0, 1)]
    config = Config(data=str(tmp_path_factory.mktemp("data")), lang="xx")
    moodwatch.run(pd.DataFrame(posts), config.replace(topics={"all": "*", "climate": QUERY}))
    words.train_words(config, dimensions=32, epochs=10)
    return config


@pytest.fixture
def config(stored):
    return stored


def test_neighbours_share_a_theme_and_are_never_names(cli, config):
    assert set(cli("words", "neighbours", "#Climate", "--count", 10).table["word"]) <= set(CLIMATE)
    everything = words.neighbours("goal", config, count=1000)
    assert not everything.word.str.contains("anon|name|http|@").any()
    assert "has no vector" in cli("words", "neighbours", "unheard", ok=False).stderr


def test_the_graph_closes_on_a_theme(cli):
    edges = cli("words", "graph", "goal", "--count", 3, "--depth", 50).table
    assert edges.filter(step="1")["source"].to_list() == ["goal"] * 3
    assert set(edges["source"]) == {"goal", *edges["target"]} <= set(SPORT)


def test_vetting_finds_the_green_pass_the_stray_and_words_to_add(cli):
    rows = {row["word"]: row for row in cli("words", "vet", "climate").table.to_dicts()}
    advice = [
        rows[it]["advice"] for it in ("climate", "carbon", "solar", "green", "goal", "unheard")
    ]
    assert advice == ["keep", "keep", "mixed", "drifted", "off topic", "rare"]
    green = rows["green"]
    assert (green["since"], green["phrase"]) == (str(CHANGE), "green pass")
    assert set(green["neighbours"].split()) <= {*VIRUS, "pass"}
    assert int(green["posts_change"]) < 0
    assert parse(green["query"]) == parse(QUERY.replace("green", '(green NOT "green pass")'))
    assert parse(rows["goal"]["query"]) == parse(QUERY.replace(" OR goal", ""))
    added = [row for row in rows.values() if row["advice"] == "add"]
    assert len(added) == 15
    assert all(row["word"] in CLIMATE[3:] and row["query"].endswith("NOT spam") for row in added)


def test_a_keywords_uses_are_listed_and_those_off_topic_excluded(config):
    solar = words.vet_keywords("climate", config).set_index("word").loc["solar"]
    assert re.fullmatch(r"solar plexus \d\d% \(off topic\)", solar.uses)
    assert parse(solar["query"]) == parse(QUERY.replace("solar", '(solar NOT "solar plexus")'))


def test_the_change_in_posts_is_what_the_preview_finds(config):
    for row in words.vet_keywords("climate", config, count=1).dropna(subset="query").itertuples():
        preview = moodwatch.preview_topic("climate", row.query, config)
        assert row.posts_change == preview.gained - preview.lost


def test_the_proposed_query_clears_the_flag(config):
    proposed = words.vet_keywords("climate", config).set_index("word").loc["green", "query"]
    moodwatch.topics(config.replace(topics={"mended": proposed}))
    assert words.vet_keywords("mended", config).set_index("word").advice["green"] == "keep"
    with pytest.raises(MoodwatchError, match="keywords"):
        words.vet_keywords("all", config)


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.vec.gz"])
def test_files_round_trip(config, tmp_path, name):
    vectors = words.load_vectors(config, None)
    word2vec.write(vectors, tmp_path / name)
    again = word2vec.read(tmp_path / name)
    assert again.words.equals(vectors.words)
    assert again.matrix == pytest.approx(vectors.matrix, abs=1e-6)


def test_skipgram_is_compared_with_the_stores_vectors(cli, tmp_path):
    flags = ["--method", "skipgram", "--dimensions", 16, "--epochs", 3]
    cli("words", "train", "--out", tmp_path / "sg.bin", *flags)
    table = cli("words", "stability", tmp_path / "sg.bin", "--word", "Goal").table
    assert table["word"].to_list() == ["goal"]
    assert float(table["stability"][0]) > 0.8


def test_fasttext_binary_answers_as_gensim_does(cli, tmp_path):
    model = FastText([CLIMATE, SPORT] * 20, vector_size=8, bucket=100, epochs=1, workers=1)
    save_facebook_model(model, str(tmp_path / "ft.bin"))
    known = KeyedVectors(8)
    known.add_vectors(model.wv.index_to_key, model.wv.vectors)
    ours = cli("words", "analogy", "goal", "match", "solar", "--vectors", tmp_path / "ft.bin").table
    assert ours["word"].to_list() == [
        it for it, _ in known.most_similar(["match", "solar"], ["goal"])
    ]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\x80\x04pickle",
        b"3 2\na 1 2\n",
        b"1 99999999\n",
        b"1 2\na nan 1\n",
        b"\xba\x16O/\x0c",
    ],
)
def test_a_bad_file_gets_one_line(tmp_path, content):
    (tmp_path / "v").write_bytes(content)
    with pytest.raises(MoodwatchError, match="not a word2vec or fastText file"):
        word2vec.read(tmp_path / "v")


def test_stability_ignores_rotation_and_unshared_words():
    rng = np.random.default_rng(0)
    matrix, names = rng.normal(size=(300, 10)), pl.Series(WORDS[:300])
    turned = Vectors(names[50:], matrix[50:] @ np.linalg.qr(rng.normal(size=(10, 10)))[0])
    assert stability(Vectors(names, matrix), turned)["stability"].to_list() == [1] * 250
    chance = stability(Vectors(names, rng.normal(size=(300, 10))), turned)["stability"].mean()
    assert chance == pytest.approx(25 / 249, abs=0.02)


_TERMS = ["a", "#b", "lock*", '"or"', '"green pas*"', "=AI", "covid-19", "don't", '":)"', "*"]


@given(
    st.recursive(
        st.sampled_from(_TERMS),
        lambda part: st.tuples(part, st.sampled_from(["OR", "AND", "NOT"]), part).map(
            lambda pieces: f"({' '.join(pieces)})"
        ),
        max_leaves=6,
    )
)
def test_a_written_query_reads_back_the_same(text):
    assert parse(queries.write(parse(text), FOLD_ALL)) == parse(text)


def test_an_erased_authors_own_words_lose_their_vectors(config, tmp_path):
    config = config.replace(data=str(shutil.copytree(config.data, tmp_path / "data")))
    signed = [f"{word} goal match, by zbigniewska" for word in WORDS[:9]]
    moodwatch.run(pd.DataFrame({"time": CHANGE, "text": signed, "author": "zb"}), config)
    words.train_words(config, dimensions=8, epochs=1)
    before = set(words.load_vectors(config, None).words)
    moodwatch.forget(["zb"], config)
    assert before - set(words.load_vectors(config, None).words) == {"zbigniewska", "by"}
