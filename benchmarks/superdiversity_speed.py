"""Superdiversity's cost: a million posts, against networkx, and beside live scoring."""

import sys
import time
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from common import MOODWATCH, data_folder, london, measure

TO_CSV = (
    "import sys, polars; polars.read_parquet(sys.argv[1]).select('text').write_csv(sys.argv[2])"
)


def million(csv, anew):
    command = MOODWATCH, "superdiversity", csv, "--lang", "en", "--lexicon", anew
    for method in ("weighted", "paper"):
        print(f"A million posts to SI, {method}: {measure(*command, '--method', method)}")


def latency(store, texts):
    """Scoring 100 posts twenty times a second, alone and while the job runs for the first time."""
    import numpy as np
    import polars as pl

    from moodwatch import Config
    from moodwatch.analyses.superdiversity.job import jobs
    from moodwatch.analyses.superdiversity.settings import Superdiversity
    from moodwatch.storage.workspace import open_workspace
    from moodwatch.streaming.jobs import JOB_STATES, run_job
    from moodwatch.streaming.scoring import Scorer
    from moodwatch.text.tokens import tokenise

    scorer, posts = Scorer({}, {}), pl.DataFrame({"text": texts.head(100), "lang": "en"})

    def score_while(label, is_busy):
        started, delays = time.perf_counter(), []
        while is_busy():
            due = time.perf_counter() + 0.05
            time.sleep(0.05)
            scorer.score(posts, tokenise(posts["text"]))
            delays.append(1000 * (time.perf_counter() - due))
        middle, high, most = np.percentile(delays, [50, 95, 100])
        print(
            f"Scoring {label} ({time.perf_counter() - started:.1f} s): "
            f"median {middle:.0f} ms, 95th percentile {high:.0f} ms, longest {most:.0f} ms"
        )

    scorer.score(posts, tokenise(posts["text"]))
    end = time.perf_counter() + 5
    score_while("alone", lambda: time.perf_counter() < end)
    config = Config(data=str(store), superdiversity=Superdiversity(sample=100_000, window_days=62))
    with open_workspace(config) as workspace:
        job = Thread(target=run_job, args=(workspace, *jobs(config)))
        job.start()
        score_while("beside the job", job.is_alive)
        assert JOB_STATES.get(workspace.store, "superdiversity").succeeded


def against_networkx(texts, anew, size):
    """CPU time from text to SI in one process, with libraries and the dictionary loaded."""
    import superdiversity_networkx as plain

    import moodwatch.analyses.superdiversity.api as api
    from moodwatch import Config
    from moodwatch.analyses.superdiversity.lexicons import load_method
    from moodwatch.analyses.superdiversity.method.lemmas import Lemmatiser, lemmatiser
    from moodwatch.analyses.superdiversity.settings import Superdiversity
    from moodwatch.text.grammar import GRAMMARS

    frame = texts.sample(size, seed=0).to_frame().to_pandas()
    config = Config(lang="en", superdiversity=Superdiversity(lexicon=str(anew), method="paper"))
    api.superdiversity(frame.head(5000), config)
    lemmatiser.cache_clear()
    started = time.process_time()
    ours = api.superdiversity(frame, config)["si"][0]
    fast = time.process_time() - started
    method, _ = load_method(config, "en")
    started = time.process_time()
    negations = set(GRAMMARS["en"].negations.split())
    look_up = Lemmatiser("en")._look_up
    lemma_of = cache(lambda word: look_up(word) if word.isalpha() and len(word) > 1 else None)
    graph = plain.build_graph(frame["text"], lemma_of, negations)
    theirs = plain.superdiversity(
        graph, *(dict(it.rows()) for it in (method.standard, method.auxiliary))
    )
    slow = time.process_time() - started
    print(
        f"{size:,} posts, published spreading: {fast:.2f} CPU-s (SI {ours:.3f}); "
        f"networkx {slow:.1f} CPU-s (SI {theirs:.3f}, other splits): {slow / fast:.0f}x"
    )


def main(data, scratch):
    posts, anew = data / "sentiment/model_labelled_en.parquet", data / "lexicons/anew_en/all.csv"
    measure(sys.executable, "-c", TO_CSV, posts, scratch / "posts.csv")
    million(scratch / "posts.csv", anew)
    measure(MOODWATCH, "run", *london(data), "--lang", "en", "--data", scratch / "store")

    import polars as pl

    texts = pl.read_parquet(posts, columns=["text"])["text"]
    latency(scratch / "store", texts)
    for size in (20_000, 60_000, 250_000):
        against_networkx(texts, anew, size)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(data_folder(__doc__), Path(folder))
