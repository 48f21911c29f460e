import re
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import date

import networkx as nx
import numpy as np
import polars as pl
import pytest
from attitude_samples import SIDES, corpus_of, planted_posts
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.nonparametric.smoothers_lowess import lowess as reference_lowess

from moodwatch import MoodwatchError
from moodwatch.analyses.attitudes.lexicons import read_dic
from moodwatch.analyses.attitudes.method import corpus as corpora
from moodwatch.analyses.attitudes.method.analysis import analyse
from moodwatch.analyses.attitudes.method.categories import category_scores
from moodwatch.analyses.attitudes.method.corpus import FEELINGS
from moodwatch.analyses.attitudes.method.gexf import write_gexf
from moodwatch.analyses.attitudes.method.model import fit
from moodwatch.analyses.attitudes.method.network import networks
from moodwatch.analyses.attitudes.method.seeds import Seeds
from moodwatch.analyses.attitudes.method.trend import lowess
from moodwatch.analyses.attitudes.settings import TABLES, sides_of

POSTS = planted_posts()
CORPUS = corpus_of(POSTS)
# `family` has an entry of its own, so `fam*` must not count it too.
ENTRIES = [
    ("family", "kin"),
    ("fam*", "kin"),
    ("fam*", "fame"),
    ("tax*", "cash"),
    ("money", "cash"),
]
LEXICON = pl.DataFrame(ENTRIES, ["word", "category"], orient="row")


@pytest.fixture(scope="module")
def model():
    return fit(CORPUS, Seeds(sides_of(SIDES)))


@pytest.fixture(scope="module")
def tables(model):
    return analyse(CORPUS, model, LEXICON)


def test_every_table_is_made_and_accounts_for_everybody(tables):
    assert set(tables) == set(TABLES)
    assert tables["authors"]["posts"].sum() == len(POSTS)
    assert tables["distributions"]["authors"].sum() == 2 * 120
    assert tables["trend"]["posts"].sum() == sum(not it["text"].startswith("RT") for it in POSTS)


@given(
    st.lists(
        st.tuples(st.sampled_from("uvwxyz"), st.lists(st.sampled_from(["a", "b", "c", "@x", "!"]))),
        max_size=8,
    ),
    st.sampled_from(["default", "paper"]),
)
def test_any_tiny_corpus_gives_finite_results_or_a_message(posts, how):
    posts = [("x", ["a"]), ("y", ["b"]), *posts]
    corpus = corpus_of([{"author": who, "text": " ".join(words)} for who, words in posts])
    with warnings.catch_warnings(action="error"), suppress(MoodwatchError):
        model = fit(corpus, Seeds(sides_of({"one": ["a"], "two": ["b"]})), how)
        assert np.isfinite(model.weights.sides).all()
        assert analyse(corpus, model, LEXICON)["authors"]["tendency"].is_finite().all()


def test_an_author_with_no_known_term_is_on_neither_side():
    corpus = corpus_of([*POSTS, {"author": "stranger", "text": "zzz"}])
    tables = analyse(corpus, fit(corpus, Seeds(sides_of(SIDES))), LEXICON)
    assert tables["authors"].filter(author="stranger")["tendency", "side"].row(0) == (0, None)
    assert tables["distributions"]["authors"].sum() == 2 * 120


def test_top_terms_and_suggestions_belong_to_their_side(tables):
    assert "family" in tables["terms"].filter(side="for")["term"][:12]
    assert "crime" in tables["terms"].filter(side="against")["term"][:12]
    suggested = tables["suggestions"]
    assert suggested["side"].n_unique() == 2
    assert (suggested["own_side"] > suggested["other_side"]).all()
    assert not suggested["term"].str.contains("#welcome|open arms|#closed|go home").any()


@pytest.mark.parametrize(("kind", "pattern"), [("repost", r"RT @(\w+)"), ("mention", r"@(\w+)")])
def test_networks_and_assortativity_equal_networkx(tables, kind, pattern, tmp_path):
    found = ((it["author"], re.match(pattern, it["text"])) for it in POSTS)
    links = Counter((who, match[1]) for who, match in found if match and match[1] != who)
    graph = nx.DiGraph(list(links))
    core = graph.subgraph(max(nx.strongly_connected_components(graph), key=len))
    summary = tables["networks"].row(by_predicate=pl.col("network") == kind, named=True)
    assert (summary["nodes"], summary["links"]) == (len(graph), len(links))
    assert (summary["core_nodes"], summary["core_links"]) == (len(core), core.size())
    assert 10 < len(core) < len(graph)
    for side in ("first", "second"):
        nx.set_node_attributes(graph, dict(tables["authors"].select("author", side).rows()), side)
        expected = nx.numeric_assortativity_coefficient(core, side)
        assert summary[f"assortativity_{side}"] == pytest.approx(expected)
        assert expected > 0.3

    write_gexf(tables["authors"], tables["links"].filter(network=kind), tmp_path / "net.gexf")
    written = nx.read_gexf(tmp_path / "net.gexf")
    assert {(a, b): weight for a, b, weight in written.edges(data="weight")} == links
    assert {node for node, is_core in written.nodes(data="core") if is_core} == set(core)
    assert dict(written.nodes(data="first")) == dict(graph.nodes(data="first"))


def test_a_reply_is_one_mention_and_a_chain_has_no_core():
    posts = [
        {"author": "a", "text": "@B @b yes @stranger @a", "reply_to": "b"},
        {"author": "b", "text": "no", "reply_to": "c"},
        {"author": "c", "text": "RT @stranger: hello @a", "reply_to": None},
    ]
    summary, links = networks(corpus_of(posts), np.ones((3, 2)))
    assert links.rows() == [("mention", "a", "b", 1, False), ("mention", "b", "c", 1, False)]
    assert summary.row(1) == ("mention", 3, 2, 0, 0, None, None)


def test_category_scores_follow_the_formula(model, monkeypatch):
    monkeypatch.setattr(corpora, "_SLICE_TOKENS", 1000)
    table = analyse(CORPUS, model, LEXICON, reposts=True)["categories"]
    words = [it["text"].replace(":", "").split() for it in POSTS]
    side = np.where(model.weights.score(CORPUS.tokens)[:, 0] > 0, "for", "against")
    members = {"kin": {"family"}, "cash": {"taxes", "money"}, "fame": set()}
    assert table.height == 3 * 2 * 3
    for row in table.iter_rows(named=True):
        share = np.array(
            [np.mean([it in members[row["category"]] for it in post]) for post in words]
        )
        during = np.array([row["month"] in ("all", it["time"][:7]) for it in POSTS])
        group, spread = share[during & (side == row["side"])], share[during].std()
        assert row["posts"] == len(group)
        z = pytest.approx((group.mean() - share[during].mean()) / spread) if spread else None
        assert row["z"] == z


def test_with_no_lexicon_the_profile_is_of_the_feelings_that_were_scored():
    scores = dict.fromkeys(FEELINGS, pl.lit(None, pl.Float32)) | {
        "anger": pl.Series([0.9, 0.7, 0.1, None])
    }
    corpus = corpus_of([{"author": "a", "text": "x"}] * 4)
    corpus = replace(corpus, posts=corpus.posts.with_columns(**scores))
    sides = pl.DataFrame({"month": date(2024, 3, 1), "side": ["one", "one", "two", "two"]})
    table = category_scores(corpus, sides, None).filter(month="all")
    values = np.array([0.9, 0.7, 0.1])
    assert table["side", "category", "posts"].rows() == [("one", "anger", 2), ("two", "anger", 1)]
    assert table["z"].to_list() == pytest.approx(([0.8, 0.1] - values.mean()) / values.std())


@given(st.integers(0, 10**6), st.integers(7, 40))
def test_lowess_equals_statsmodels(seed, nearest):
    rng = np.random.default_rng(seed)
    x, y = np.cumsum(rng.integers(1, 4, 40)).astype(float), rng.normal(size=40)
    expected = reference_lowess(y, x, (nearest + 0.01) / 40.01, it=0, return_sorted=False)
    assert lowess(x, y, np.ones(40), nearest) == pytest.approx(expected)


@pytest.mark.parametrize("days", [0, 1, 2, 3])
def test_lowess_keeps_a_line_however_short(days):
    x = np.arange(days, dtype=float)
    assert lowess(x, 2 * x, np.ones(days), 7) == pytest.approx(2 * x)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1", "utf-16"])
def test_a_dic_file_is_read_with_its_quirks(tmp_path, encoding):
    lines = ["%", "1\taffect (Affect)", "\t\t02\tmoney", "%", "alegría\t1", "kind of\t2\t1\t"]
    lines += ["pay* 2", "like\t(02 1)1/2\t(02 1)1", "(to) like\t1", ""]
    (tmp_path / "a.dic").write_bytes("\r\n".join(lines).encode(encoding))
    assert read_dic(tmp_path / "a.dic", encoding if encoding == "latin-1" else None).rows() == [
        ("alegría", "affect"),
        ("kind of", "money"),
        ("kind of", "affect"),
        ("pay*", "money"),
        ("like", "money"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,category", "two lines of %"),
        ("%\nmoney\n%\n", "line 2"),
        ("%\n1\tmoney\n%\npay\t7", "line 4: there is no category '7'"),
        ("%\n1\tmoney\n%\n", "needs words"),
    ],
)
def test_a_bad_dic_file_is_refused(tmp_path, text, message):
    (tmp_path / "a.dic").write_text(text)
    with pytest.raises(MoodwatchError, match=message):
        read_dic(tmp_path / "a.dic")
