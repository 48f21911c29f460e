"""The estimators against slow, literal versions of their definitions."""

import math
from collections import Counter
from itertools import permutations

import numpy as np
import polars as pl
import pytest

from moodwatch.analyses.superdiversity.method.checks import correlations, valence_features
from moodwatch.analyses.superdiversity.method.graph import Corpus
from moodwatch.analyses.superdiversity.method.index import Method, correlation_interval, fit
from moodwatch.analyses.superdiversity.method.lemmas import MAX_LEMMAS, lemmatiser
from moodwatch.analyses.superdiversity.method.sampling import Reservoir, ranks, shuffled
from moodwatch.analyses.superdiversity.method.spreading import Thresholds, published
from moodwatch.text.tokens import tokenise

WORDS = [f"w{number:02}" for number in range(80)]


def random_posts(random, count):
    return [list(random.choice(WORDS, random.integers(2, 5))) for _ in range(count)]


def corpus_of(posts):
    return Corpus.of(pl.Series([" ".join(post) for post in posts]))


def random_lexicon(random, count):
    """With some valences on the bins' edges and at the ends of the scale."""
    values = random.uniform(0, 10, count)
    values = np.where(random.random(count) < 0.2, random.choice([0, 5, 10], count), values)
    return dict(zip(random.choice(WORDS, count, replace=False).tolist(), values, strict=True))


def table_of(lexicon):
    return pl.DataFrame(sorted(lexicon.items()), ["word", "valence"], orient="row")


def by_word(corpus, valences):
    return {word: it for word, it in zip(corpus.words, valences, strict=True) if not np.isnan(it)}


def infection(values, limits):
    """Algorithm 3."""
    counts, edges = np.histogram(values, bins=10, range=(0, 10))
    entropy = -sum(count / len(values) * math.log(count / len(values)) for count in counts if count)
    spread = np.percentile(values, 90) - np.percentile(values, 10)
    if entropy < limits.entropy and spread < limits.range:
        low = edges[counts.argmax()]
        return np.mean([it for it in values if low <= it and (it < low + 1 or low == 9)])
    return None


def sentiment_spreading(posts, seeds, limits):
    """Algorithm 2, on the network of section 4.1."""
    network = {word: set() for post in posts for word in post}
    for post in posts:
        for word, other in permutations(set(post), 2):
            network[word].add(other)
    valued = {word: value for word, value in seeds.items() if word in network}
    while True:
        old = dict(valued)
        for word in network.keys() - old.keys():
            values = [old[other] for other in network[word] if other in old]
            if values and (value := infection(values, limits)) is not None:
                valued[word] = value
        if valued == old:
            return valued


@pytest.mark.parametrize("seed", range(40))
def test_the_fast_spreading_is_the_papers(seed):
    random = np.random.default_rng(seed)
    posts = random_posts(random, random.integers(20, 120))
    seeds = random_lexicon(random, random.integers(3, 40))
    limits = Thresholds(random.choice([1.1, 3.1, 7.1]), random.choice([0.69, 1.09, 2.19]))
    corpus = corpus_of(posts)
    fast = published(corpus.edges(), limits)(corpus.valences(table_of(seeds)))
    slow = sentiment_spreading(posts, seeds, limits)
    assert slow.keys() - seeds.keys()
    assert by_word(corpus, fast) == pytest.approx(slow)


def test_the_index_is_the_papers():
    """Algorithms 1 and 4."""
    random = np.random.default_rng(0)
    posts, limits = random_posts(random, 70), Thresholds(7.1, 2.19)
    standard, auxiliary = random_lexicon(random, 50), random_lexicon(random, 20)
    method, found = Method(table_of(standard), table_of(auxiliary), limits), []
    for half in method.test_halves:
        test = set(method.standard["word"].filter(half))
        assert len(test) == 25
        seeds = {word: it for word, it in (auxiliary | standard).items() if word not in test}
        valued = sentiment_spreading(posts, seeds, limits)
        found.append(
            np.corrcoef([(valued[it], standard[it]) for it in test & valued.keys()], rowvar=False)[
                0, 1
            ]
        )
    assert len(found) == 10
    assert fit(corpus_of(posts), method).si == pytest.approx((1 - np.mean(found)) / 2)


@pytest.mark.parametrize("seed", range(5))
def test_the_weighted_estimate_follows_its_formula(seed):
    random = np.random.default_rng(seed)
    posts, seeds = random_posts(random, 300), random_lexicon(random, 30)
    joint = Counter(pair for post in posts for pair in permutations(set(post), 2))
    pairs = Counter(word for word, _ in joint.elements())

    def means(known, among):
        sums, evidence = Counter(), Counter()
        for (word, other), count in joint.items():
            pmi = math.log(count * joint.total() / pairs[word] / pairs[other])
            if other in known and pmi > 0:
                sums[word] += pmi * count**0.5 * known[other]
                evidence[word] += pmi * count**0.5
        mean = sum(sums[word] for word in among) / sum(evidence[word] for word in among)
        return {it: (sums[it] + 200 * mean) / (evidence[it] + 200) for it in evidence}, mean

    standard, seeds = seeds, dict(list(seeds.items())[:15])
    ordinary = pairs.keys() - standard.keys()
    first, mean = means(seeds, ordinary)
    known = seeds | {word: mean + 5 * (first[word] - mean) for word in ordinary & first.keys()}
    corpus, method = corpus_of(posts), Method(table_of(standard), table_of(seeds))
    fast = method.estimator(corpus, every_word=True)(corpus.valences(table_of(seeds)))
    assert by_word(corpus, fast) == pytest.approx(means(known, standard)[0])


@pytest.mark.parametrize("limits", [None, Thresholds(7, 2.19)])
@pytest.mark.parametrize("seed", range(5))
def test_no_test_word_is_ever_a_seed(seed, limits):
    random = np.random.default_rng(seed)
    corpus, standard = corpus_of(random_posts(random, 50)), random_lexicon(random, 50)
    method = Method(table_of(standard), table_of(random_lexicon(random, 80)), limits, seed=seed)
    estimate, given = method.estimator(corpus), []
    fit(corpus, method, lambda seeds: given.append(by_word(corpus, seeds)) or estimate(seeds))
    for seeds, half in zip(given, method.test_halves, strict=True):
        assert seeds.keys() == set(corpus.words) - set(method.standard["word"].filter(half))


def test_a_lexicons_forms_become_one_lemma_so_that_none_escapes_a_split():
    entries = table_of({"Love": 9.0, "loves": 1.0, "cats": 6.0, "not": 2.0, "ice cream": 8.0})
    assert lemmatiser("en").of_entries(entries).rows() == [("cat", 6), ("love", 9)]


@pytest.mark.parametrize(
    ("lang", "text", "lemmas", "negated"),
    [
        ("en", "RT @a: The children loved 2 #Houses http://x.y/z", "child love house", "I don’t"),
        ("it", "I gatti mangiavano lentamente nelle città", "gatto mangiare città", "Non so"),
        ("es", "Los gatos comieron en las ciudades", "gato comer ciudad", "Nunca más"),
        ("de", "Die Katzen schliefen in den Häusern", "katze schlafen haus", "Keine Zeit"),
        ("fr", "Les chats mangeaient dans l'école", "chat manger école", "Je n'aime guère"),
        ("pt", "Os gatos comeram nas cidades", "gato comer cidade", "Não sei"),
    ],
)
def test_content_lemmas_and_negation(lang, text, lemmas, negated):
    found = lemmatiser(lang).of_posts(tokenise(pl.Series([text, negated, ""])))
    assert found["lemmas"][0].to_list() == lemmas.split()
    assert found["negated"].to_list() == [False, True, False]


def test_a_very_long_post_is_cut():
    found = lemmatiser("en").of_posts(tokenise(pl.Series(["cat dog " * 5000])))
    assert len(found["lemmas"][0]) == MAX_LEMMAS


def test_a_pool_holds_the_same_few_posts_in_any_order():
    keys = pl.Series(range(3000))
    posts = pl.DataFrame({"lemmas": keys.cast(str), "group": keys % 3, "author": ""})
    posts = posts.with_columns(ranks(keys, 0))
    expected = posts.sort("rank").group_by("group").head(20).sort("rank").select(posts.columns)
    for seed in range(3):
        pool = Reservoir(["group"], 20)
        for batch in pl.concat([posts] * 2).sample(6000, shuffle=True, seed=seed).iter_slices(70):
            pool.add(batch)
        assert pool.posts().equals(expected)


def test_the_null_model_keeps_sizes_and_mixes_regions():
    samples = [pl.Series([f"{name} {number}" for number in range(200)]) for name in "ab"]
    for mixed in shuffled(samples, 0):
        assert mixed.n_unique() == 200
        assert 70 < mixed.str.starts_with("a").sum() < 130


def test_correlations_have_fishers_interval_or_a_reason():
    assert correlation_interval(0.5, 28) == pytest.approx((0.156, 0.736), abs=1e-3)
    table = pl.DataFrame({"rate": [1, 2, 3, 4], "a": [2, 1, 4, 3], "b": 1, "c": [1, 2, 3, None]})
    found = correlations(table, ["a", "b", "c"])
    assert found["r"].to_list() == [pytest.approx(0.6), None, None]
    assert found["reason"].is_null().to_list() == [True, False, False]


def test_the_svm_features():
    posts = pl.DataFrame({"lemmas": [list("abcx"), list("ab")], "length": 9, "negated": True})
    first, second = valence_features(posts, table_of({"a": 0.5, "b": 2.0, "c": 8.0})).rows()
    assert first == pytest.approx((9, True, 3.5, 2, 2, 3.9686, 0.5, 8, 1, 0, 2, 1), abs=1e-4)
    assert second[2] is None
