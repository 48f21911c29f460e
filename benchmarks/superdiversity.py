"""Does the Superdiversity Index measure what it claims to? Both methods, on real posts."""

from itertools import combinations

import numpy as np
import polars as pl
from common import data_folder

from moodwatch import Config
from moodwatch.analyses.superdiversity.api import study_superdiversity
from moodwatch.analyses.superdiversity.lexicons import load_method
from moodwatch.analyses.superdiversity.method.graph import Corpus
from moodwatch.analyses.superdiversity.method.index import Method, fit
from moodwatch.analyses.superdiversity.method.lemmas import lemmatiser
from moodwatch.analyses.superdiversity.method.sampling import usable
from moodwatch.analyses.superdiversity.settings import Superdiversity
from moodwatch.config.places import Places

METHODS = ("weighted", "paper")
SHARES = np.linspace(0, 0.4, 9)


class Leaky(Method):
    """Test words stay among the auxiliary seeds, as the paper's text allows."""

    def seeds(self, corpus):
        for seeds, tested in super().seeds(corpus):
            yield np.where(tested, corpus.valences(self.auxiliary), seeds), tested


def settings(lang="en", **given):
    return Config(lang=lang, superdiversity=Superdiversity(**given))


def distinct_lemmas(texts, lang):
    """The usable posts, shuffled."""
    parts = (usable(part, lemmatiser(lang), 0) for part in texts.iter_slices(50_000))
    return pl.concat(parts).sort("rank").unique("lemmas", keep="first", maintain_order=True)


def held_out(posts, methods):
    print("\nr on held-out ANEW words (test words reached)")
    paper = methods["paper"]
    methods = methods | {"leaking": Leaky(paper.standard, paper.auxiliary, paper.thresholds)}
    for size in (5000, 20_000, 100_000, len(posts)):
        corpus = Corpus.of(posts.head(size))
        fits = {name: fit(corpus, method) for name, method in methods.items()}
        print(f"{size:>9,}", *(f"{n} {it.r:.3f} ({it.words:.0f});" for n, it in fits.items()))


def planted(posts, methods, size=50_000):
    """In each region, a share of posts use the standard words with permuted meanings."""
    words, found = methods["weighted"].standard["word"], {name: [] for name in methods}
    for seed in range(5):
        pool = posts.sample(size * len(SHARES), shuffle=True, seed=seed)
        swap = pl.element().replace(words, words.shuffle(seed))
        corpora = []
        for number, share in enumerate(SHARES):
            region, changed = pool.slice(number * size, size), round(share * size)
            swapped = region[:changed].str.split(" ").list.eval(swap).list.join(" ")
            corpora.append(Corpus.of(pl.concat([swapped, region[changed:]])))
        for name, method in methods.items():
            found[name].append(np.corrcoef([fit(it, method).si for it in corpora], SHARES)[0, 1])
    print(f"\nSI against planted diversity: nine regions of {size:,} posts, five draws")
    for name, values in found.items():
        print(f"{name}: mean {np.mean(values):.3f}", np.round(values, 3))


def one_pool(texts, anew):
    sizes = [6000] * 5 + [60_000] * 5
    posts = texts.sample(sum(sizes), shuffle=True, seed=0)
    posts = posts.with_columns(region=np.repeat(list("abcdeVWXYZ"), sizes))
    print("\nFive regions of 6,000 posts and five of 60,000, from one pool")
    for method in METHODS:
        study = study_superdiversity(posts.to_pandas(), settings(lexicon=anew, method=method))
        table = study.index_table().filter(pl.col("region") != "all")
        pairs = list(combinations(table.select("si_low", "si_high").rows(), 2))
        overlapping = sum(max(a[0], b[0]) <= min(a[1], b[1]) for a, b in pairs)
        means = (
            table.group_by(pl.col("posts") > 10_000).agg(pl.col("si").mean()).sort("posts")["si"]
        )
        whole = [
            fit(Corpus.of(it.sample["lemmas"]), study.measurer.method).si
            for it in study.communities[1:]
        ]
        print(
            f"{method}: {overlapping} of {len(pairs)} pairs of intervals overlap; mean SI "
            f"{means[0]:.3f} small, {means[1]:.3f} large ({np.mean(whole[:5]):.3f} if left whole)"
        )


def coverage(label, samples, method):
    """How often the interval holds the mean SI of all the samples, which share no post."""
    fits = [fit(Corpus.of(sample), method) for sample in samples]
    values, (low, high) = (
        np.array([it.si for it in fits]),
        np.transpose([it.interval for it in fits]),
    )
    held = ((low <= values.mean()) & (values.mean() <= high)).sum()
    print(
        f"{label}: SI {values.mean():.3f}, sd {values.std(ddof=1):.3f}, "
        f"interval ±{np.mean(high - low) / 2:.3f}, holds the mean in {held} of {len(fits)}"
    )


def smallest_sample(posts, methods, data):
    print("\nThe interval by sample size")
    methods = methods | {"weighted, VADER": load_method(settings(), "en")[0]}
    for name, method in methods.items():
        for size in (1000, 2000, 3000, 10_000):
            coverage(f"{name}, {size:,}", [posts.slice(n * size, size) for n in range(60)], method)
    for label in ("human", "bot"):
        accounts = pl.read_parquet(data / "bots/pan19.parquet").filter(lang="en", label=label)
        own = distinct_lemmas(accounts.select("author", "text"), "en").sort("author", "rank")
        samples = [own.slice(n * 3000, 3000) for n in range(own.height // 3000)]
        authors = np.mean([sample["author"].n_unique() for sample in samples])
        name = f"weighted, 3,000 by {authors:.0f} {label} authors"
        coverage(name, [sample["lemmas"] for sample in samples], methods["weighted"])


def other_languages(data):
    print("\nOther languages, weighted: r (test words reached)")
    norms = {"it": "anew_it_partial", "es": "stadthagen_es"}
    others = pl.read_parquet(
        data / "sentiment/model_labelled_other.parquet", columns=["lang", "text"]
    )
    for lang in ("it", "es", "pt", "de", "fr"):
        corpus = Corpus.of(distinct_lemmas(others.filter(lang=lang), lang)["lemmas"])
        for file in (None, *data.glob(f"lexicons/{norms.get(lang)}/*")):
            method, name = load_method(settings(lang, lexicon=file and str(file)), lang)
            result = fit(corpus, method)
            print(
                f"{lang}, {corpus.uses.shape[0]:,} posts,",
                f"{name}: {result.r:.3f} ({result.words:.0f})",
            )


def svm(texts, anew, data):
    print("\nSVM on valence statistics, with the lexicon spread over 200,000 posts")
    labelled = pl.read_parquet(data / "sentiment/labelled.parquet").filter(lang="en", split="train")
    posts = texts.sample(200_000, seed=0).to_pandas()
    for method in METHODS:
        study = study_superdiversity(posts, settings(lexicon=anew, method=method))
        table = pl.from_pandas(study.svm(labelled.select("text", "label").to_pandas()))
        for name, _, mean, sd, count, share in table.filter(metric="f1_macro").rows():
            print(
                f"{method}, {name}: macro-F1 {mean:.3f} ± {sd:.3f} on {count:,}; covers {share:.0%}"
            )


def us_states(anew, data):
    rates = {
        "rates": str(data / "series/us_state_noncitizen/hate_crimes.csv"),
        "rate_column": "share_non_citizen",
    }
    for method, least in (("weighted", 2000), ("weighted", 500), ("paper", 500)):
        config = settings(lexicon=anew, method=method, min_sample=least, **rates)
        config = config.replace(places=Places(us_states=True, countries=False))
        study = study_superdiversity(data / "archives/geo_covid_2021", config)
        table = study.index_table().filter(pl.col("region") != "all")
        measured = table.drop_nulls("si").select("region", "posts", "si", "si_low", "si_high")
        print(f"\nUS states, {method}, min_sample {least}, on {study.size:,} posts")
        print(f"{measured.height} of {table.height} have a figure:", *measured.rows(), sep="\n")
        for row in pl.from_pandas(study.correlation()).drop("first_day", "last_day").rows():
            print(*row)


def main(data):
    anew = str(data / "lexicons/anew_en/all.csv")
    texts = pl.read_parquet(data / "sentiment/model_labelled_en.parquet", columns=["text"])
    posts = distinct_lemmas(texts, "en")["lemmas"]
    methods = {it: load_method(settings(lexicon=anew, method=it), "en")[0] for it in METHODS}
    held_out(posts, methods)
    planted(posts, methods)
    one_pool(texts, anew)
    smallest_sample(posts, methods, data)
    other_languages(data)
    svm(texts, anew, data)
    us_states(anew, data)


if __name__ == "__main__":
    main(data_folder(__doc__))
