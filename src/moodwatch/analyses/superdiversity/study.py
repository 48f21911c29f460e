"""From batches of posts to equal samples of each community, and to their results."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl
from msgspec.structs import replace

from moodwatch.analyses.superdiversity.lexicons import load_method
from moodwatch.analyses.superdiversity.method.graph import Corpus
from moodwatch.analyses.superdiversity.method.index import Fit, fit
from moodwatch.analyses.superdiversity.method.lemmas import lemmatiser
from moodwatch.analyses.superdiversity.method.sampling import usable
from moodwatch.analyses.superdiversity.rates import read_rates
from moodwatch.analyses.superdiversity.stored import Outcome, Result
from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.index.tally import ALL_REGIONS, by_region
from moodwatch.streaming.scoring import fingerprint
from moodwatch.text.grammar import GRAMMARS
from moodwatch.text.languages import language_code

GROUP = ("region", "first_day", "last_day")
POST_COLUMNS = ("text", "lang", "author", "repost", "regions")
MIN_WORDS = 20
# Raise it when the same posts and settings would give other figures.
_METHOD_VERSION = 1


@dataclass(frozen=True)
class Community:
    """A region in a period."""

    region: str
    first_day: date | None
    last_day: date | None
    languages: dict[str | None, int]  # Its posts in each.
    sample: pl.DataFrame | None  # `lemmas` and `author`; None if it was too small to be read.


def count_posts(batches: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The `posts` of each group and `lang`."""
    counts = (by_region(posts).group_by(*GROUP, "lang").len("posts") for posts in batches)
    return pl.concat(counts).group_by(*GROUP, "lang").agg(pl.col("posts").cast(pl.Int64).sum())


def choose_language(config: Config, census: pl.DataFrame) -> str | None:
    """The one in the settings, or else the commonest of those that can be analysed."""
    if stated := config.superdiversity.language or config.lang:
        return language_code(stated)
    known = census.filter(pl.col("lang").is_in(list(GRAMMARS)), region=ALL_REGIONS)
    totals = known.group_by("lang").agg(pl.col("posts").sum()).sort("posts", "lang")
    return totals["lang"][-1] if totals.height else None


def communities(census: pl.DataFrame, samples: pl.DataFrame | None) -> Iterator[Community]:
    """Each group of a census with its sample: by period, the total and then each region."""
    found = {} if samples is None else samples.partition_by(GROUP, as_dict=True)
    empty = None if samples is None else samples.clear()
    groups = census.sort("lang").group_by(GROUP).agg("lang", "posts")
    ordered = groups.sort("first_day", pl.col("region") != ALL_REGIONS, "region")
    for region, first, last, languages, posts in ordered.iter_rows():
        counts = dict(zip(languages, posts, strict=True))
        yield Community(region, first, last, counts, found.get((region, first, last), empty))


class Measurer:
    """Measures communities in one language, under one set of settings."""

    def __init__(self, config: Config, language: str) -> None:
        self.settings = settings = config.superdiversity
        self.language = language
        self.method, self.lexicon = load_method(config, language)
        self._rates: dict[str, tuple[float | None, float | None]] = {}
        if settings.rates:
            path = Path(settings.rates).expanduser()
            table = read_rates(path, settings.rate_column, config.encoding)
            self._rates = {name: (rate, heads) for rate, heads, name in table.rows()}
        elif settings.rate_column:
            raise MoodwatchError("--rate-column needs --rates")
        lexicons = self.method.standard.rows(), self.method.auxiliary.rows()
        choices = language, self.method.thresholds, settings.splits, settings.seed
        self._fingerprint = fingerprint(_METHOD_VERSION, lexicons, choices)

    def prepare(self, posts: pl.DataFrame) -> pl.DataFrame:
        """The usable posts of a batch, for a `Reservoir`."""
        own = posts.filter(~pl.col("repost"), lang=self.language)
        kept = own.select("text", "author", "regions", *GROUP[1:])
        return by_region(usable(kept, lemmatiser(self.language), self.settings.seed))

    def outside(self, region: str) -> tuple[float | None, float | None]:
        """A region's rate and population in the user's table."""
        name = region.lower()
        plain = name.removesuffix(" (us state)")  # The gazetteer tells the two Georgias apart.
        return self._rates.get(name) or self._rates.get(plain, (None, None))

    def measure(
        self, community: Community, size: int, period: str, needed: int | None = None
    ) -> Outcome:
        """SI on the first `size` posts of the sample, or the reason why there is none.

        `needed` is the size that would have been enough, if that is less.
        """
        result = Result(
            community.region,
            sum(community.languages.values()),
            rate=self.outside(community.region)[0],
            first_day=community.first_day,
            last_day=community.last_day,
            method=self.settings.method,
            language=self.language,
            lexicon=self.lexicon,
            definition=fingerprint(self._fingerprint, size, period),
            computed=time.time(),
        )
        if community.sample is None:
            count = community.languages.get(self.language, 0)
            reason = f"too few posts: {count:,} in {self.language}, and {size:,} are needed"
            return replace(result, reason=reason), None
        if (count := community.sample.height) < size:
            found = f"too few posts: {count:,} usable in {self.language}"
            return replace(result, reason=f"{found}, and {needed or size:,} are needed"), None
        sample = community.sample.head(size)
        fitted = fit(Corpus.of(sample["lemmas"]), self.method)
        authors = sample["author"].drop_nulls().n_unique() or None
        result = replace(result, sample=size, authors=authors, words=int(fitted.words))
        if refused := why_no_figure(fitted):
            return replace(result, reason=refused), None
        low, high = fitted.interval
        figures = {"si": fitted.si, "si_low": low, "si_high": high, "r": fitted.r}
        rounded = {name: round(value, 6) for name, value in figures.items()}
        return replace(result, **rounded), fitted.valences


def why_no_figure(fitted: Fit) -> str | None:
    """Why a fit gives no figure, if it does not."""
    if fitted.words < MIN_WORDS:
        return f"too few test words reached: {int(fitted.words)}, and {MIN_WORDS} are needed"
    return None if 0 <= fitted.si <= 1 else "the test words' valences do not vary"
