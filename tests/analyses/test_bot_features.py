import json
import math
import random

import numpy as np
import polars as pl
import pytest
from accounts import WORDS, make_accounts
from hypothesis import given
from hypothesis import strategies as st
from lexicalrichness import LexicalRichness
from polars.testing import assert_frame_equal
from sklearn.decomposition import NMF

from moodwatch import MoodwatchError
from moodwatch.analyses.bots.method.classifier import SHIPPED, BotModel
from moodwatch.analyses.bots.method.diversity import diversity
from moodwatch.analyses.bots.method.features import prune
from moodwatch.analyses.bots.method.reasons import reasons
from moodwatch.analyses.bots.method.style import style
from moodwatch.analyses.bots.method.timelines import Timelines
from moodwatch.analyses.bots.method.topics import BotTopics, factorise
from moodwatch.sources.emotions import read_emotions
from moodwatch.text.emotions import EMOTIONS, Emotions
from moodwatch.text.pseudonyms import Pseudonyms
from moodwatch.text.tokens import tokenise


def accounts_of(texts, authors="a"):
    table = pl.DataFrame({"text": texts}, {"text": pl.String})
    author = pl.lit(authors) if isinstance(authors, str) else pl.Series(authors)
    return Timelines(table.with_columns(author=author, repost=False, reply_to=None))


@given(st.lists(st.lists(st.integers(0, 25), min_size=2, max_size=70), min_size=1, max_size=3))
def test_diversity_agrees_with_the_reference_library(texts):
    ours = diversity(np.concatenate(texts, dtype=np.int32), np.cumsum([0, *map(len, texts)]))
    for number, text in enumerate(texts):
        theirs = LexicalRichness(list(map(str, text)), preprocessor=None, tokenizer=None)
        expected = {
            "ttr": theirs.ttr,
            "root_ttr": theirs.rttr,
            "corrected_ttr": theirs.cttr,
            "log_ttr": theirs.Herdan,
            "uber": theirs.Dugast if len(set(text)) < len(text) else math.nan,
            "yule_k": theirs.yulek,
            "mtld": theirs.mtld(0.72),
            "hdd": theirs.hdd(42) if len(text) >= 42 else math.nan,
        }
        found = {name: values[number] for name, values in ours.items()}
        assert found == pytest.approx(expected, nan_ok=True, abs=1e-8)


def test_style_counts_pairs_of_posts():
    texts = ["RT @a: red fox", "@b red hen", "red fox https://x.org/1", "blue owl #z"]
    found = style(accounts_of(texts)).row(0, named=True)
    assert found["repost_share"] == found["reply_share"] == found["link_share"] == 0.25
    assert found["same_start"] == 3 / 6
    assert found["word_overlap"] == (3 * 2 + 2 * 1) / (8 * 3)
    assert found["word_reuse"] == 5 / 8
    assert found["copy_share"] == 0.5


_PIECES = [
    "@Ann",
    "@ann",
    "@bo.bsky.social",
    "RT @Cy:",
    "x.com/Dee",
    "https://x.com/Dee/1",
    "a@b.io",
]
_PIECES += ["hi", "Hi", "#t", "é", ".", " ", " ", "\n", "🙂", "7", ""]


@given(
    st.lists(st.lists(st.sampled_from(_PIECES), max_size=8).map("".join), min_size=1, max_size=6)
)
def test_pseudonyms_and_order_make_no_difference(texts):
    hidden = Pseudonyms(b"any key").in_texts(pl.Series(texts)).reverse()
    features = style(accounts_of(texts))
    assert_frame_equal(style(accounts_of(hidden)), features, abs_tol=1e-6)
    assert np.isfinite(features.to_numpy()).all()


def test_an_author_does_not_depend_on_the_batch():
    posts = make_accounts(2, 2)
    together = accounts_of(list(posts.text), list(posts.author))
    alone = accounts_of(list(posts.text[20:40]))
    assert_frame_equal(style(together)[1], style(alone))
    topics = BotTopics([], [WORDS[:20], WORDS[20:40]])
    assert topics.jaccard(together)[1] == topics.jaccard(alone)[0] > 0


@pytest.mark.filterwarnings("ignore")
def test_factorisation_fits_as_well_as_scikit_learns():
    rng = np.random.default_rng(0)
    matrix = rng.random((60, 90)) * (rng.random((60, 90)) < 0.08)
    rows, columns = map(np.ascontiguousarray, matrix.nonzero())
    left, right = factorise(rows, columns, matrix[rows, columns], *matrix.shape)
    assert min(left.min(), right.min()) >= 0
    reference = NMF(10, random_state=0).fit(matrix).reconstruction_err_
    assert np.linalg.norm(matrix - left @ right.T) < 1.02 * reference


def test_overlap_with_bot_topics_counts_every_topic():
    rng = random.Random(0)
    long = [word for word in WORDS if len(word) > 2]
    themes = {name: long[30 * n : 30 * n + 30] for n, name in enumerate("abc")}
    authors = [f"{name}{number}" for name in themes for number in range(4) for _ in range(30)]
    accounts = accounts_of([" ".join(rng.sample(themes[it[0]], 6)) for it in authors], authors)
    topics = BotTopics.fit(accounts, np.arange(12) < 8)
    overlap = topics.jaccard(accounts)
    assert overlap[:8].min() > 0.05
    assert overlap[8:].max() == 0
    known = BotTopics(["the"], [["cheap", "deal"], ["jobs"]])
    assert known.share(accounts_of(["the cheap jobs are gone"])).tolist() == [0.5]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("buy our new shoes today", "100% of its posts repeat another of its posts"),
        ("https://shop.org/{n} #sale{n}", "hardly any words"),
        ("The river is {word} high at the old bridge", "fill in the same wording"),
    ],
)
def test_reasons_name_habits_that_the_posts_show(text, reason):
    texts = [text.format(n=n, word="abcdefghijkl"[n] * 2) for n in range(12)]
    assert reason in reasons(style(accounts_of(texts, ["a"] * 12)))[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "upgrade"),
        ({"output": [1.0]}, "sizes"),
        ({"bias": "x"}, "not a bot model"),
    ],
)
def test_a_bad_model_is_refused(tmp_path, change, message):
    (tmp_path / "m").write_text(json.dumps(json.loads(SHIPPED.read_bytes()) | change))
    with pytest.raises(MoodwatchError, match=message):
        BotModel.load(tmp_path / "m")


@pytest.mark.parametrize(
    ("lang", "content"),
    [
        ("en", "A title\n\ngelo\tfear\t1\r\ngelo\tjoy\t0\r\ngelo\tnegative\t1\r\n"),
        ("en", "gelo--frost, ice\tfear\t1\n"),
        ("it", "English Word\tanger\tfear\tjoy\tItalian Word\nfrost\t0\t1\t0\tgelo\n"),
        ("it", "English Word\tfear\tjoy\tItalian\tSpanish\nfrost\t1\t0\tgelo\thelada\n"),
        ("nl", "English Word\tanger\tfear\tjoy\tDutch Word\nfrost\t0\t1\t0\tgelo\n"),
    ],
)
def test_emolex_is_read_in_its_published_forms(tmp_path, lang, content):
    (tmp_path / "nrc.txt").write_bytes(content.encode())
    emotions = Emotions(read_emotions({lang: str(tmp_path / "nrc.txt")}, EMOTIONS))
    flags = emotions.flags(
        tokenise(pl.Series(["#Gelo!", "x", "gelo"])), pl.Series([lang, lang, "xx"])
    )
    assert flags["fear"].to_list() == [1, 0, None]
    assert flags["joy"].to_list() == [0, 0, None]


@pytest.mark.parametrize(
    "content", ["", "word,score\na,1\n", "English Word\tfear\tjoy\ttrust\na\t1\t0\t0"]
)
def test_a_file_with_no_emotions_for_the_language_is_refused(tmp_path, content):
    (tmp_path / "nrc.txt").write_text(content)
    with pytest.raises(MoodwatchError, match=r"nrc\.txt"):
        read_emotions({"it": str(tmp_path / "nrc.txt")}, EMOTIONS)


def test_pruning_ignores_units():
    x, y = np.random.default_rng(0).random((2, 500))
    table = pl.DataFrame({"name": "a", "x": x, "tiny": y / 1e6, "twin": 5 - 3 * x, "flat": 7})
    dropped = prune(table.with_columns(rare=pl.col("x").gt(0.995) * 1000), 0.01, 0.9)
    assert dropped.keys() == {"twin", "flat", "rare"}
    assert dropped["twin"] == "correlation 1.00 with x"
