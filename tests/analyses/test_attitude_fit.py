from collections import Counter
from itertools import pairwise

import msgspec
import numpy as np
import polars as pl
import pytest
from attitude_samples import SIDES, corpus_of, is_for, planted_posts
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from moodwatch import MoodwatchError
from moodwatch.analyses.attitudes.method import ngrams
from moodwatch.analyses.attitudes.method.model import fit
from moodwatch.analyses.attitudes.method.nmf import factorise
from moodwatch.analyses.attitudes.method.seeds import UNLABELLED, Seeds
from moodwatch.analyses.attitudes.page import steadiness
from moodwatch.analyses.attitudes.settings import sides_of
from moodwatch.models.term_weights import SIDE_LIMIT, TermWeights, term_keys, word_keys
from moodwatch.text.tokens import tokenise

METHODS = ["default", "paper"]
POSTS = planted_posts()
small_posts = st.lists(
    st.tuples(st.sampled_from("xyz"), st.lists(st.sampled_from("abcA,"), max_size=9)), min_size=1
)


def fitted(posts=POSTS, sides=SIDES, method="default"):
    return fit(corpus_of(posts), Seeds(sides_of(sides)), method)


def score(model, *texts):
    return model.weights.score(tokenise(pl.Series(texts, dtype=pl.String)))


def phrases(tokens):
    words = [token.lower() for token in tokens if token != ","]
    return [" ".join(words[at : at + n]) for n in range(1, 5) for at in range(len(words) - n + 1)]


@pytest.fixture(scope="module")
def model():
    return fitted()


@given(small_posts)
def test_counts_and_post_scores_equal_a_plain_count_of_ngrams(posts):
    corpus = corpus_of([{"author": who, "text": " ".join(words)} for who, words in posts], batch=3)
    spellings, table = ngrams.count_ngrams(corpus)
    terms = ngrams.spell(spellings, corpus.tokens.words)
    plain = Counter((who, term) for who, words in posts for term in phrases(words))
    users = Counter(term for _, term in plain)
    found = {(corpus.authors[int(r)], terms[c]): n for (r, c), n in table.todok().items()}
    assert found == {(who, term): n for (who, term), n in plain.items() if users[term] >= 2}

    sides = np.random.default_rng(0).random((len(terms), 2), np.float32) / 4
    weights = TermWeights(term_keys(spellings, word_keys(corpus.tokens.words)), sides)
    scores = weights.score(tokenise(pl.Series([" ".join(words) for _, words in posts])))
    for (_, words), result in zip(posts, scores, strict=True):
        first, second = sides[[terms.index(it) for it in phrases(words) if it in terms]].sum(axis=0)
        assert result == pytest.approx([first - second, first + second], abs=1e-5)


def test_a_larger_corpus_needs_more_uses_of_a_term(monkeypatch):
    corpus = corpus_of(POSTS)
    all_uses = ngrams.count_ngrams(corpus)[1].sum(axis=0)
    monkeypatch.setattr(ngrams, "RAREST", len(corpus.tokens.ids) // 5 + 1)
    assert sorted(ngrams.count_ngrams(corpus)[1].sum(axis=0)) == sorted(all_uses[all_uses >= 5])


@given(st.integers(0, 10**6), st.integers(2, 3))
def test_the_objective_never_rises_and_the_mask_holds(seed, rank):
    rng = np.random.default_rng(seed)
    table = sparse.random_array((30, 40), density=0.2, format="csc", rng=rng)
    mask, weights = rng.random((30, rank)) < 0.7, rng.uniform(1, 9, 30)
    documents, topics, objective = factorise(table, mask, rng.random((rank, 40)), weights)
    assert all(later <= earlier + 1e-9 for earlier, later in pairwise(objective))
    assert objective[-1] < objective[0]
    residual = table.toarray() - documents @ topics
    assert objective[-1] == pytest.approx(weights @ (residual**2).sum(axis=1))
    assert not documents[~mask].any()
    assert min(documents.min(), topics.min()) >= 0


@pytest.mark.parametrize("method", METHODS)
def test_planted_sides_are_recovered_for_authors_who_use_no_seed(method):
    model, authors = fitted(method=method), corpus_of(POSTS).authors
    truth, (first, second) = np.array([is_for(it) for it in authors]), model.authors.T
    unlabelled = model.labels == UNLABELLED
    assert unlabelled.mean() > 0.75
    assert ((first > second) == truth)[unlabelled].mean() > 0.95
    assert (first > second)[model.labels == 0].all()
    assert (first < second)[model.labels == 1].all()
    assert (first + second).std() > 0.01
    assert np.diff(model.objective).max() <= 1e-6 * model.objective[0]


def test_swapping_the_sides_negates_tendency(model):
    swapped = fitted(sides=dict(reversed(SIDES.items())))
    assert swapped.authors[:, ::-1] == pytest.approx(model.authors, abs=1e-5)


def test_an_author_who_quotes_the_other_side_is_not_labelled_with_it():
    posts = [*POSTS, {"author": "person100", "text": 'they shout "go home"'}]
    model, place = fitted(posts), corpus_of(posts).authors.index_of("person100")
    assert model.labels[place] != 1
    assert model.authors[place, 0] > model.authors[place, 1]


def test_a_seed_on_the_wrong_side_is_outvoted_and_reported():
    model = fitted(sides={"for": [*SIDES["for"], "family", "queue"], "against": ["crime", "taxes"]})
    truth = np.array([is_for(name) for name in corpus_of(POSTS).authors])
    assert ((model.authors @ [1, -1] > 0) == truth).mean() > 0.95
    assert model.seed_report.filter(pl.col("on_its_side") < 0.5)["seed"].to_list() == ["queue"]


def test_a_fit_says_whether_it_hangs_on_one_seed(model):
    assert steadiness(model.seed_report)[0]
    lone = fitted(sides={"for": ["#welcome", "go home"], "against": ["#closed", "word1"]})
    is_steady, sentence = steadiness(lone.seed_report)
    assert not is_steady
    assert "hangs on the seed '#" in sentence
    assert steadiness(fitted(method="paper").seed_report) is None


def test_a_crowd_that_copies_one_text_does_not_become_a_side():
    copied = "sign the petition for more buses migration word1 word2"
    posts = [*POSTS, *({"author": f"crowd{n}", "text": copied} for n in range(600))]
    authors, model = corpus_of(posts).authors, fitted(posts)
    is_person = authors.str.starts_with("person").to_numpy()
    truth = [is_for(name) for name in authors.filter(is_person)]
    assert ((model.authors @ [1, -1] > 0)[is_person] == truth).mean() > 0.95


def test_a_refit_on_other_posts_keeps_the_sign_and_the_scale(model):
    texts = [post["text"] for post in planted_posts(seed=2)]
    before, after = score(model, *texts), score(fitted(planted_posts(240, seed=1)), *texts)
    assert score(model, *(post["text"] for post in POSTS))[:, 1].mean() == pytest.approx(1)
    assert np.corrcoef(before[:, 0], after[:, 0])[0, 1] > 0.85
    assert after[:, 1].mean() == pytest.approx(before[:, 1].mean(), abs=0.1)
    is_first = np.arange(len(texts)) % 2 == 0
    for lean in (before[:, 0], after[:, 0]):
        assert lean[is_first].mean() > 0 > lean[~is_first].mean()


def test_scores_are_bounded_and_independent_of_the_batch(model):
    texts = ["family help", "CAFE, kindness!", "café kindness", "", "unheard", "crime " * 9000]
    scores = score(model, *texts)
    assert (scores == np.vstack([score(model, text) for text in texts])).all()
    assert scores[0, 0] > 0
    assert (scores[1] == scores[2]).all()
    assert not scores[3:5].any()
    assert -SIDE_LIMIT <= scores[5, 0] <= 0 < scores[5, 1] <= 2 * SIDE_LIMIT
    assert score(model).shape == (0, 2)


def test_weights_survive_storage_and_a_newer_format_is_refused(model):
    assert TermWeights.from_bytes(model.weights.to_bytes()).id == model.weights.id
    with pytest.raises(MoodwatchError, match="upgrade"):
        TermWeights.from_bytes(msgspec.msgpack.encode({"version": 2}))


def test_stored_term_keys_never_change():
    keys = term_keys(np.array([[0, -1], [0, 1]], np.int32), word_keys(pl.Series(["go", "home"])))
    assert keys.tolist() == [428829152264227945, 11802544225207213989]


def test_the_batching_leaves_no_trace(model):
    again = fit(corpus_of(POSTS, batch=77), Seeds(sides_of(SIDES)))
    assert again.weights.id == model.weights.id


@pytest.mark.parametrize("method", METHODS)
def test_seeds_that_label_one_side_or_none_say_what_they_found(method):
    uses = sum("#welcome" in post["text"] for post in POSTS)
    with pytest.raises(MoodwatchError, match=rf"as 'b'\..*'#welcome' {uses}; b: 'absent' 0"):
        fitted(sides={"a": ["#welcome"], "b": ["absent"]}, method=method)
    with pytest.raises(MoodwatchError, match="as 'a' or 'b'"):
        fitted(sides={"a": ["nowhere"], "b": ["absent"]}, method=method)


@pytest.mark.parametrize(
    ("sides", "message"),
    [
        ({"a": ["x"]}, "exactly two"),
        ({"a": ["x"], "b": [" "]}, "from 1 to"),
        ({"a": ["x"], "b": ["X"]}, "on both sides"),
        ({"a": ["x"], "b": ["?!"]}, "no word"),
        ({"a": ["x"], "=b": ["y"]}, "cannot name"),
        ("immigration-xx", "immigration-en"),
    ],
)
def test_bad_sides_are_refused(sides, message):
    with pytest.raises(MoodwatchError, match=message):
        Seeds(sides_of(sides))


@pytest.mark.parametrize("lang", ["en", "es", "it"])
def test_the_example_seeds_are_usable(lang):
    seeds = Seeds(sides_of(f"immigration-{lang}"))
    assert [side.name for side in seeds.sides] == ["empathy", "threat"]
