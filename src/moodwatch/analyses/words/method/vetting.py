"""Vetting a query: keywords that are off topic or have drifted, and words to add."""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

from moodwatch.analyses.words.method import queries
from moodwatch.analyses.words.method.drift import MIN_POSTS, Matches, Usage
from moodwatch.analyses.words.method.uses import distinct_uses
from moodwatch.analyses.words.method.vectors import Matrix, Rows, Vectors, best, unit
from moodwatch.errors import MoodwatchError
from moodwatch.text.matcher import Matcher
from moodwatch.text.query import And, Not, Or, Query, terms_of
from moodwatch.text.terms import Folding, Term, TermSet, spell
from moodwatch.text.tokens import tokenise

MAX_KEYWORDS = 1000
OFF_TOPIC_BELOW = 0.7
DRIFTED_ABOVE = 0.5
MIXED_ABOVE = 0.1
_DOMINANT = 0.25
_OFF_TOPIC_COSINE = (
    0.2  # A use whose posts' theme has a smaller cosine with the topic's is off topic.
)
_AUTHOR_SHARE = 0.01  # Of a keyword's posts, the most that one author counts for.
_LISTED_USES = 5  # Besides any that are off topic.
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
        "authors": pl.Int64(),
        "uses": pl.String(),
        "off_topic_share": pl.Float64(),
    }
)


def vet(
    query: Query,
    folding: Folding,
    posts: pl.DataFrame,
    vectors: Vectors,
    suggestions: int,
    all_texts: Iterable[pl.Series] | None = None,
) -> pl.DataFrame:
    """A row for each keyword and each suggestion, from the `day`, `author` and `text` of a sample.

    Posts are counted in `all_texts`, if the sample is not all there is.
    """
    terms = queries.keywords(query)
    if not 0 < len(terms) <= MAX_KEYWORDS:
        raise MoodwatchError(f"vetting needs a query with 1 to {MAX_KEYWORDS:,} keywords")
    vetting = _Vetting(query, folding, posts.sort("day", maintain_order=True), vectors)
    rows = [vetting.keyword(term) for term in terms]
    sound = [term for term, row in zip(terms, rows, strict=True) if row["advice"] == "keep"]
    rows += vetting.additions(sound, 3 * suggestions)
    proposing = [row for row in rows if row.get("query")]
    counted = [query, *(And((query, term)) for term in terms), *(row["query"] for row in proposing)]
    matcher, texts = Matcher(counted), [posts["text"]] if all_texts is None else all_texts
    now, *counts = np.sum([matcher.match(tokenise(batch)).sum(axis=1) for batch in texts], axis=0)
    for row, count in zip(rows[: len(terms)], counts, strict=False):
        row["posts"] = count
    for row, count in zip(proposing, counts[len(terms) :], strict=True):
        row |= {"posts_change": count - now, "query": queries.write(row["query"], folding)}
    table, is_new = pl.DataFrame(rows, SCHEMA), pl.col("advice") == "add"
    additions = table.filter(is_new, pl.col("posts_change") > 0).head(suggestions)
    return pl.concat([table.filter(~is_new), additions])


class _Vetting:
    def __init__(self, query: Query, folding: Folding, posts: pl.DataFrame, vectors: Vectors):
        self.query, self.folding, self.vectors = query, folding, vectors
        self.tokens, self.authors = tokenise(posts["text"]), posts["author"]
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
        matches = self._matches(term)
        authors = self.authors.gather(matches.posts).drop_nulls().n_unique()
        row: dict[str, Any] = {"word": self._write(term), "authors": authors or None}
        if term not in self.rows or len(matches.posts) < _MIN_USES:
            return row | {"advice": "rare"}
        uses, off_topic = self._uses(term, matches)
        row |= self._neighbourhood(term) | {
            "uses": uses,
            "off_topic_share": round(sum(off_topic.values()), 3),
        }
        if change := self.usage.drift(term, matches):
            row["drift"] = round(change.size, 3)
        phrases = list(off_topic)
        if change and change.size > DRIFTED_ABOVE:
            phrases = [change.phrase] if change.phrase else []
            row |= {
                "advice": "drifted",
                "since": date(1970, 1, 1) + timedelta(change.day),
                "neighbours": " ".join(change.after),
                "neighbours_before": " ".join(change.before),
            }
        elif row.get("on_topic", 1) < OFF_TOPIC_BELOW and not self._is_narrowed(term):
            row["advice"] = "off topic"
            phrases = phrases if row["off_topic_share"] >= _DOMINANT else []
        elif row["off_topic_share"] >= MIXED_ABOVE:
            row["advice"] = "mixed"
        else:
            return row | {"advice": "keep"}
        narrowed = And((term, *map(Not, phrases))) if phrases else None
        listed = ", ".join(" ".join(phrase.words) for phrase in phrases) or None
        return row | {"phrase": listed, "query": queries.substitute(self.query, term, narrowed)}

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

    def _matches(self, term: Term) -> Matches:
        """The keyword's posts in the topic, with only a few of any one author, spread over time."""
        mine = np.flatnonzero(self.found.term == self.terms.index(term))
        mine = mine[self.in_topic[self.found.text[mine]]]
        posts, firsts = np.unique(self.found.text[mine], return_index=True)
        matches = Matches(posts, self.found.start[mine[firsts]], self.found.end[mine[firsts]])
        most = max(1, int(_AUTHOR_SHARE * len(posts)))
        is_kept = pl.int_range(pl.len()).shuffle(0).over("author") < most
        authors = self.authors.gather(posts).to_frame("author")
        return matches.select(
            authors.select(is_kept | pl.col("author").is_null()).to_series().to_numpy()
        )

    def _uses(self, term: Term, matches: Matches) -> tuple[str | None, dict[Term, float]]:
        """The keyword's uses in words, and the share of each that is about something else."""
        is_other = self.found.term != self.terms.index(term)
        others = np.unique(self.found.text[is_other & self.in_topic[self.found.text]])
        others = np.setdiff1d(others, matches.posts)
        theme = self.usage.theme(others) if len(others) >= MIN_POSTS else None
        listed, off_topic = [], {}
        for use, in_posts in distinct_uses(self.usage, term, matches):
            share = float(in_posts.mean())
            words = f"{' '.join(use.words)}{'*' * use.prefix} {share:.0%}"
            if (
                theme is not None
                and self.usage.theme(matches.posts[in_posts], use) @ theme < _OFF_TOPIC_COSINE
            ):
                off_topic[use] = share
                listed.append(f"{words} (off topic)")
            elif len(listed) < _LISTED_USES:
                listed.append(words)
        return "; ".join(listed) or None, off_topic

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
        return unit(np.sum([unit((counts[word] + 1e-3) @ centred[word]) for word in rows], axis=0))

    def _write(self, query: Query) -> str:
        return queries.write(query, self.folding)
