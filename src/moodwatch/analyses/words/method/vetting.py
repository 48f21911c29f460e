"""Vetting a query: keywords that are off topic or have drifted, and words to add."""

from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

from moodwatch.analyses.words.method import queries
from moodwatch.analyses.words.method.drift import Usage
from moodwatch.analyses.words.method.vectors import Matrix, Rows, Vectors, best, unit
from moodwatch.errors import MoodwatchError
from moodwatch.text.matcher import Matcher
from moodwatch.text.query import And, Not, Or, Query, terms_of
from moodwatch.text.terms import Folding, Term, TermSet, spell
from moodwatch.text.tokens import tokenise

MAX_KEYWORDS = 1000
OFF_TOPIC_BELOW = 0.7
DRIFTED_ABOVE = 0.5
_NEIGHBOURS = 10
_MIN_USES = 5
SCHEMA = pl.Schema(
    {
        "word": pl.String(),
        "advice": pl.String(),
        "posts": pl.Int64(),
        "on_topic": pl.Float64(),
        "drift": pl.Float64(),
        "since": pl.Date(),
        "phrase": pl.String(),
        "neighbours": pl.String(),
        "neighbours_before": pl.String(),
        "posts_change": pl.Int64(),
        "query": pl.String(),
    }
)


def vet(
    query: Query, folding: Folding, posts: pl.DataFrame, vectors: Vectors, suggestions: int
) -> pl.DataFrame:
    """A row for each keyword and each suggestion, from the `day` and `text` of some posts."""
    terms = queries.keywords(query)
    if not 0 < len(terms) <= MAX_KEYWORDS:
        raise MoodwatchError(f"vetting needs a query with 1 to {MAX_KEYWORDS:,} keywords")
    vetting = _Vetting(query, folding, posts.sort("day", maintain_order=True), vectors)
    rows = [vetting.keyword(term) for term in terms]
    sound = [term for term, row in zip(terms, rows, strict=True) if row["advice"] == "keep"]
    proposals = vetting.proposals(rows + vetting.additions(sound, 3 * suggestions))
    is_new = pl.col("advice") == "add"
    additions = proposals.filter(is_new, pl.col("posts_change") > 0).head(suggestions)
    return pl.concat([proposals.filter(~is_new), additions])


class _Vetting:
    def __init__(self, query: Query, folding: Folding, posts: pl.DataFrame, vectors: Vectors):
        self.query, self.folding, self.vectors = query, folding, vectors
        self.tokens = tokenise(posts["text"])
        self.usage = Usage(self.tokens, posts["day"].to_physical().to_numpy(), vectors)
        self.in_topic = Matcher([query]).match(self.tokens)[0]
        self.terms = queries.keywords(query)
        self.found = TermSet(self.terms).find(self.tokens)
        self.rows = {term: rows for term in self.terms if (rows := vectors.rows_of(term))}
        # Only words that these posts use can be neighbours, whatever the vectors were trained on.
        self.used = np.flatnonzero(self.usage.counts >= _MIN_USES)
        directions = np.array([self._direction(rows) for rows in self.rows.values()], np.float32)
        matrix = self.usage.centred[self.used]
        self.similarities = directions.reshape(-1, matrix.shape[1]) @ matrix.T

    def keyword(self, term: Term) -> dict[str, Any]:
        mine = np.flatnonzero(self.found.term == self.terms.index(term))
        mine = mine[self.in_topic[self.found.text[mine]]]
        posts, firsts = np.unique(self.found.text[mine], return_index=True)
        matches = posts, self.found.start[mine[firsts]], self.found.end[mine[firsts]]
        row: dict[str, Any] = {"word": self._write(term), "posts": len(posts), "advice": "rare"}
        if term in self.rows and len(posts) >= _MIN_USES:
            row |= {"advice": "keep"} | self._neighbourhood(term)
        phrase = None
        if change := self.usage.change(term, *matches):
            row["drift"] = round(change.drift, 3)
        if change and change.drift > DRIFTED_ABOVE:
            phrase = change.phrase
            row |= {
                "advice": "drifted",
                "since": date(1970, 1, 1) + timedelta(change.day),
                "neighbours": " ".join(change.after),
                "neighbours_before": " ".join(change.before),
            }
        elif row.get("on_topic", 1) < OFF_TOPIC_BELOW and not self._is_narrowed(term):
            row["advice"], phrase = "off topic", self.usage.dominant_phrase(term, *matches)
        else:
            return row
        narrowed = phrase and And((term, Not(phrase)))
        proposed = queries.substitute(self.query, term, narrowed)
        return row | {"phrase": phrase and " ".join(phrase.words), "query": proposed}

    def additions(self, sound: list[Term], count: int) -> list[dict[str, Any]]:
        """The words nearest to two sound keywords, each proposed beside the nearer."""
        places = [place for place, term in enumerate(self.rows) if term in sound]
        if not places:
            return []
        similarities, words = self.similarities[places], self.vectors.words.gather(self.used)
        scores = np.sort(similarities, axis=0)[-2:].mean(axis=0)
        tagged = tokenise("#" + words)  # A tag matches the query's plain words and its tags.
        scores[TermSet(list(set(terms_of(self.query)))).find(tagged).text] = -np.inf
        chosen = best(scores, count)
        rows = []
        for place, term in zip(chosen, spell(words.gather(chosen), self.folding), strict=True):
            beside = list(self.rows)[places[similarities[:, place].argmax()]]
            rows.append(
                {
                    "word": self._write(term),
                    "advice": "add",
                    "neighbours": self._write(beside),
                    "query": queries.substitute(self.query, beside, Or((beside, term))),
                }
            )
        return rows

    def proposals(self, rows: list[dict[str, Any]]) -> pl.DataFrame:
        """The table, with each proposed query written out and tried on the posts."""
        proposing = [row for row in rows if row.get("query")]
        matches = Matcher([row["query"] for row in proposing]).match(self.tokens)
        for row, matched in zip(proposing, matches, strict=True):
            row["posts_change"] = int(matched.sum() - self.in_topic.sum())
            row["query"] = self._write(row["query"])
        return pl.DataFrame(rows, SCHEMA)

    def _neighbourhood(self, term: Term) -> dict[str, Any]:
        """`on_topic` is the neighbours' mean rank, from 0 to 1, in nearness to other keywords."""
        place = list(self.rows).index(term)
        is_own = np.isin(self.used, np.concatenate(self.rows[term]))
        nearest = best(np.where(is_own, -np.inf, self.similarities[place]), _NEIGHBOURS)
        row: dict[str, Any] = {
            "neighbours": " ".join(self.vectors.words.gather(self.used[nearest]))
        }
        if len(self.rows) > 2 and len(nearest):  # Of only two, either could be the stray.
            others = (np.arange(len(self.rows)) != place)[:, None]
            nearness = self.similarities.max(axis=0, where=others, initial=-1)
            row["on_topic"] = round(float((nearness <= nearness[nearest, None]).mean()), 3)
        return row

    def _is_narrowed(self, term: Term) -> bool:
        """Whether the query excludes a phrase with this keyword, which its vector cannot show."""
        excluded = set(terms_of(self.query)) - set(self.terms)
        return any(set(term.words) < set(other.words) for other in excluded)

    def _direction(self, rows: list[Rows]) -> Matrix:
        counts, centred = self.usage.counts, self.usage.centred
        return unit(np.sum([unit((counts[it] + 1e-3) @ centred[it]) for it in rows], axis=0))

    def _write(self, query: Query) -> str:
        return queries.write(query, self.folding)
