"""Rows to posts: checked, given keys, and stripped of account names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from msgspec import Struct

from moodwatch.config.places import Places
from moodwatch.index.coverage import Spans, merge, spans_around
from moodwatch.sources.columns import CARRIED
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.dialects import in_zones_of_ids
from moodwatch.sources.evidence import NO, REPOST_KIND
from moodwatch.sources.identity import is_ruined, is_shared, post_keys
from moodwatch.sources.languages import detect_languages
from moodwatch.sources.owners import Owners
from moodwatch.sources.places import Locator
from moodwatch.sources.rows import IN_THE_FUTURE, NOT_A_POST, Rows
from moodwatch.sources.tidy import as_counts, one_language, tidy, with_whole_texts
from moodwatch.sources.times import UTC_TIME, DateOrder, parse_times
from moodwatch.text.editing import edit_some
from moodwatch.text.languages import language_codes
from moodwatch.text.pseudonyms import Pseudonyms
from moodwatch.text.scanner import HANDLE_PATTERN

MAX_POST_BYTES = 100_000
_MAX_FIELD_BYTES = 1000
EARLIEST = datetime(1980, 1, 1, tzinfo=UTC)
_CLOCK_SKEW = timedelta(hours=15)  # More than a local time taken for UTC can be ahead.
REJECTED_SCHEMA = pl.Schema({"line": pl.Int64, "reason": pl.String, "raw": pl.String})
_NONE_REJECTED = REJECTED_SCHEMA.to_frame()


class Erasures(Struct, frozen=True):
    """Posts and authors that must go, by their stored ids and pseudonyms."""

    posts: tuple[str, ...] = ()
    authors: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.posts or self.authors)

    def __add__(self, other: "Erasures") -> "Erasures":
        return Erasures.join([self, other])

    @staticmethod
    def join(parts: Sequence["Erasures"]) -> "Erasures":
        """Several as one."""
        return Erasures(
            tuple(post for part in parts for post in part.posts),
            tuple(author for part in parts for author in part.authors),
        )


NO_ERASURES = Erasures()


@dataclass(frozen=True)
class Batch:
    """Posts on their way through the pipeline, with the record of those that dropped out."""

    posts: pl.DataFrame
    rejected: pl.DataFrame
    account: RowCounts  # Posts still in the batch are not in it yet.
    covered: Spans  # When the source was collecting.
    erased: Erasures = NO_ERASURES  # What was deleted at the source.
    screened: tuple[pl.Series, ...] = ()  # The times of posts that were filtered out undecoded.

    @property
    def times(self) -> pl.Series:
        """The time of every post that was read, including those that were screened out."""
        return pl.concat([self.posts["time"], *self.screened])

    @property
    def is_blank(self) -> bool:
        """Whether it has nothing to store or to count."""
        return not (
            self.posts.height or self.account != RowCounts() or len(self.covered) or self.erased
        )

    @staticmethod
    def join(batches: Sequence["Batch"]) -> "Batch":
        """Several batches as one, in order."""
        batches = [batch for batch in batches if not batch.is_blank] or batches[:1]
        if len(batches) == 1:
            return batches[0]
        return Batch(
            pl.concat(batch.posts for batch in batches),
            pl.concat(batch.rejected for batch in batches),
            sum((batch.account for batch in batches), RowCounts()),
            merge(np.concatenate([batch.covered for batch in batches])),
            Erasures.join([batch.erased for batch in batches]),
            tuple(times for batch in batches for times in batch.screened),
        )


@dataclass(frozen=True)
class Decoder:
    """How one source's rows are understood."""

    pseudonyms: Pseudonyms
    lang: str | None = None  # For posts that state none.
    zone: str = "UTC"  # For times that state none.
    date_order: Callable[[], DateOrder | None] = lambda: None
    is_zone_stated: bool = False  # Whether the user named it, so that no id overrules it.
    timed: bool = True  # Whether a post needs a time.
    live: bool = False  # Whether the batches are a feed's.
    locator: Locator = Locator(Places())  # noqa: RUF009

    def decode(self, rows: Rows) -> Batch:
        """Split rows into posts and rejected rows."""
        return self.decode_each([rows])[0]

    def decode_matching(self, rows: Rows, may_match: Callable[[pl.Series], pl.Series]) -> Batch:
        """`decode` for a service's rows, of which few are wanted.

        A post whose text cannot match is counted as filtered, without the cost of its pseudonyms.
        """
        table = rows.table
        if "time" not in table or "text" not in table:
            return self.decode(rows)
        is_out = (
            table["problem"].is_null() & table["text"].is_not_null() & ~may_match(table["text"])
        )
        times = parse_times(table["time"].filter(is_out), self.zone, self.date_order).values
        batch = self.decode(replace(rows, table=table.filter(~is_out)))
        account = batch.account + RowCounts(filtered=len(times))
        believable = times.is_between(EARLIEST, datetime.now(UTC) + _CLOCK_SKEW)
        return replace(batch, account=account, screened=(times.filter(believable),))

    def decode_each(self, parts: Sequence[Rows]) -> list[Batch]:
        """`decode` for several, at the fixed cost of one."""
        table = pl.concat((rows.table for rows in parts), how="diagonal", rechunk=True)
        owners = Owners([len(rows) for rows in parts])
        if table["problem"].count():  # Most of a firehose is notices, which need no work.
            is_wanted = table["problem"].ne_missing(NOT_A_POST)
            table, owners = table.filter(is_wanted), owners.where(is_wanted)
        table = with_whole_texts(tidy(table))
        times = parse_times(table["time"], self.zone, self.date_order)
        if not self.is_zone_stated and times.zoneless.any() and table["id"].count():
            times = in_zones_of_ids(times, table)
        table = table.with_columns(stated=pl.col("time"), time=times.values)
        table = table.with_columns(problem=self._problem())
        is_good = table["problem"].is_null()
        is_bad = table["problem"].ne(NOT_A_POST).fill_null(False)
        good, bad = owners.where(is_good), owners.where(is_bad)
        posts, ruined = self._posts(table.filter(is_good), good)
        accounts = [
            RowCounts(
                rejected=rejected,
                not_a_post=len(rows) - kept - rejected,
                ruined_ids=ruined_ids,
                zoneless=zoneless,
            )
            for rows, kept, rejected, ruined_ids, zoneless in zip(
                parts,
                good.sizes,
                bad.sizes,
                good.count(ruined),
                owners.count(times.zoneless),
                strict=True,
            )
        ]
        faults = bad.split(table.select("line", reason="problem").filter(is_bad))
        return [
            Batch(
                own,
                _rejected(rows, lines),
                account,
                spans_around(own["time"]),
                self._erasures(rows),
            )
            for rows, own, lines, account in zip(
                parts, good.split(posts), faults, accounts, strict=True
            )
        ]

    def _erasures(self, rows: Rows) -> Erasures:
        def hidden(column: str, hide: Callable[[pl.Series], pl.Series]) -> tuple[str, ...]:
            has_some = column in rows.table and rows.table[column].count()
            return tuple(hide(rows.table[column].drop_nulls())) if has_some else ()

        return Erasures(
            hidden("deleted_post", self.pseudonyms.in_texts),
            hidden("deleted_author", self.pseudonyms.of_names),
        )

    def _problem(self) -> pl.Expr:
        time, size = pl.col("time"), pl.col("text").str.len_bytes()
        longest = pl.max_horizontal(
            pl.col("id", "author", "lang", "region", "^country$").str.len_bytes()
        )
        checks = {
            # Such as a photo. With no time either, it is a broken row.
            NOT_A_POST: size.is_null() & (time.is_not_null() | (not self.timed)),
            "no text": size.is_null(),
            f"the text is longer than {MAX_POST_BYTES:,} bytes": size > MAX_POST_BYTES,
            f"a field is longer than {_MAX_FIELD_BYTES:,} bytes": longest > _MAX_FIELD_BYTES,
        }
        if self.timed:
            checks |= {
                "no time": pl.col("stated").is_null(),
                "the time is unreadable": time.is_null(),
                f"the time is before {EARLIEST.year}": time < EARLIEST,
                IN_THE_FUTURE: time > datetime.now(UTC) + _CLOCK_SKEW,
            }
        return pl.coalesce(
            "problem", *(pl.when(failed).then(pl.lit(why)) for why, failed in checks.items())
        )

    def _languages(self, table: pl.DataFrame) -> pl.Series:
        """As stated by the post, or else by the user, or else as detected."""
        stated = table["lang"]
        if stated.null_count() < len(stated):
            stated = language_codes(one_language(stated, table["text"]))
        if self.lang:
            return stated.fill_null(self.lang)
        return detect_languages(table["text"], table["author"], stated)

    def _posts(self, table: pl.DataFrame, owners: Owners) -> tuple[pl.DataFrame, pl.Series]:
        """The posts of good rows, and which have ruined ids."""
        hide, texts = self.pseudonyms, table["text"]
        if len(rows := (texts.str.starts_with("RT @") & table["repost_of"].is_null()).arg_true()):
            names = texts[rows].str.head(300).str.extract(f"^RT @({HANDLE_PATTERN})")
            table = table.with_columns(table["repost_of"].scatter(rows, names))
        marked = ~pl.col("repost").str.to_lowercase().is_in(NO)
        if "kind" in table:
            marked |= pl.col("kind").str.contains(REPOST_KIND)
        posts = table.select(
            id=hide.hide_known_names(table["id"]),
            time=pl.col("time").cast(UTC_TIME),
            author=hide.of_names(table["author"]),
            text=hide.hide_known_names(table["text"]),
            lang=self._languages(table),
            repost=marked.fill_null(False) | pl.col("repost_of").is_not_null(),
            repost_of=hide.of_names(table["repost_of"]),
            reply_to=hide.of_names(table["reply_to"]),
        ).hstack([*self.locator.locate(table), *_particulars(table, hide)])
        named = posts
        if "uri" in table:
            uris = hide.hide_known_names(table["uri"])
            named = posts.with_columns(id=uris.fill_null(posts["id"]))
        ruined = is_ruined(named["id"], owners, by_share=not self.live)
        # A link is shown as the id, and may be to a page that several posts share.
        doubtful = ruined | table["is_link"] if "is_link" in table else ruined
        keys = post_keys(named, doubtful)
        if (shared := is_shared(posts, keys, owners, ~table["exact"])).any():
            keys = post_keys(named, doubtful | shared)
        # After the keys, since these rules may change. A Bluesky address has no other name in it.
        ids = edit_some(
            posts["id"], lambda ids: ~ids.str.starts_with("at://"), hide.hide_possible_names
        )
        posts = posts.with_columns(ids, hide.hide_possible_names(posts["text"]))
        return posts.insert_column(0, keys.alias("key")), ruined


def _particulars(table: pl.DataFrame, hide: Pseudonyms) -> pl.DataFrame:
    """Where each post was in its file, its reach, and the user's own columns as a JSON object."""
    own = {name.removeprefix(CARRIED): name for name in table.columns if name.startswith(CARRIED)}
    cells = [
        hide.in_texts(table[own[name]].str.strip_chars().replace("", None)).alias(name)
        for name in sorted(own)
    ]
    return table.with_columns(
        file=pl.col("file") if "file" in table else pl.lit(None, pl.String),
        row=pl.col("row") if "row" in table else pl.lit(None, pl.Int64),
        like_count=as_counts(table, "likes"),
        repost_count=as_counts(table, "reposts"),
        carried=pl.struct(cells).struct.json_encode() if own else pl.lit(None, pl.String),
    ).select("file", "row", "like_count", "repost_count", "carried")


def _rejected(rows: Rows, lines: pl.DataFrame) -> pl.DataFrame:
    if lines.is_empty():
        return _NONE_REJECTED
    raw = pl.Series(rows.excerpts(lines["line"].to_list()))
    return lines.with_columns(raw=raw).cast(REJECTED_SCHEMA)
