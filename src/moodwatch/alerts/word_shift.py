"""The words, tags, links and posts that set a period apart from ordinary ones.

Words are counted by their authors, so that one person who repeats something makes no cause of it.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from moodwatch.alerts.attribution import Shift
from moodwatch.text.grammar import function_words
from moodwatch.text.tokens import Tokens, tokenise

OTHER_WORDS = "(other words)"
_WORDS, _LEADERS, _EXAMPLES = 20, 10, 8
_LEAST_AUTHORS = 3
_COMMON_WORDS = 2000  # Enough to tell the language by.
_LEAST_DEVIANCE = 8  # Chance gives more than this to about one word in 200.
_LEAST_RATIO = 1.5
_TINY, _TINY_DEVIANCE = r"^\p{Latin}{1,2}$", 20  # "or" and the "m" of "I'm" say nothing alone.
# Function words are left out where the language is known. In any other, short and common words are
# mostly those. For each 1% of authors who use one, its use must change by this much more.
_SHORT_LETTERS, _RATIO_PER_PERCENT = 4, 0.6
_LINK = r"^(?i:https?://|www\.)"
_WORD = r"^(?:#?\w|\p{So})"


class WordShift:
    """The uses of words in a period, against their share of ordinary periods."""

    def __init__(self, shift: Shift) -> None:
        self._shift = shift
        self._posts = (
            pl.concat([shift.posts, shift.usual], how="diagonal_relaxed")
            .select("author", "key", "text", "contribution")
            .with_row_index("post")
            .with_columns(
                now=pl.col("post") < shift.posts.height,
                # An author's posts on several ordinary days count once for each.
                voice=pl.concat([_voices(shift.posts), _voices(shift.usual)]),
            )
        )
        tokens = tokenise(self._posts["text"])
        spellings = pl.select(
            pl.when(tokens.words.str.contains(_LINK)).then(tokens.words).otherwise(tokens.lowercase)
        ).to_series()
        names = spellings.filter(spellings.str.contains(_WORD)).unique().sort()
        names = names.filter(~names.str.contains(r"^(?:\p{Lm}|anon)$"))
        names = names.filter(~names.is_in(_function_words(tokens)))
        numbers = spellings.replace_strict(names, np.arange(len(names)), default=len(names))
        used, owners = numbers.to_numpy()[tokens.ids], tokens.owners
        chosen = _candidates(names, used, tokens.offsets[shift.posts.height], shift)[used]
        pairs = np.sort(owners[chosen].astype(np.int64) << 32 | used[chosen])
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        uses = pl.DataFrame({"number": pairs & 0xFFFFFFFF})
        self._uses = uses.hstack(self._posts.select("post", "now", "voice")[pairs >> 32])
        self._counts = self._count().with_columns(word=pl.lit(names).gather(pl.col("number")))
        self._pulls = self._telling()

    def words(self) -> pl.DataFrame:
        """The `word`s with the largest `contribution`s, then one row for all the rest.

        A post's contribution goes to those of its words whose use has changed, the more to those
        that have changed most. Only one post of an author counts for a word.
        """
        amount = pl.when("now").then("contribution").otherwise(-pl.col("contribution"))
        shares = (
            self._pulls.join(self._posts.select("post", amount=amount), "post")
            .with_columns(pl.col("amount") * pl.col("pull") / pl.col("pull").sum().over("post"))
            .group_by("number", "now", "voice")
            .agg(pl.col("amount").mean())
            .group_by("number")
            .agg(contribution=pl.col("amount").sum())
        )
        top = (
            shares.join(self._counts, "number")
            .sort(pl.col("contribution").abs().round(9), "word", descending=True)
            .select("word", "contribution", "uses", "usual_uses", "authors")
            .head(_WORDS)
        )
        rest = self._shift.size - float(top["contribution"].sum())
        other = pl.DataFrame([{"word": OTHER_WORDS, "contribution": rest}])
        return pl.concat([top, other], how="diagonal_relaxed")

    def hashtags(self) -> pl.DataFrame:
        """Each `hashtag` that gained most authors, with its `posts`."""
        return self._gaining("hashtag", "^#.")

    def links(self) -> pl.DataFrame:
        """Each `link` that gained most authors, with its `posts`."""
        return self._gaining("link", _LINK)

    def rising(self) -> set[str]:
        """The words that have gained authors beyond chance."""
        numbers = self._pulls.filter("rising")["number"].unique()
        return set(self._counts.filter(pl.col("number").is_in(numbers.implode()))["word"])

    def examples(self, authors: Sequence[str] = ()) -> pl.DataFrame:
        """Posts that push the way of the shift and use its words: those of some `authors`, or
        else one for each author. A fall in volume has none, since it is the posts not written.
        """
        shift = self._shift
        side = -1 if shift.size < 0 else 1
        rising = self._pulls.filter("now", "rising").group_by("post")
        typical = rising.agg(typical=pl.col("deviance").sqrt().sum())
        posts = shift.posts.with_row_index("post").join(typical, "post", "left")
        if authors:
            posts = posts.filter(pl.col("author").is_in(authors))
        texts = (
            posts.sort("time", "key")
            .group_by("text_key")
            .agg(
                pl.first("id", "time", "author", "text", "key", "typical"),
                pl.sum("contribution"),
                copies=pl.len(),
            )
        )
        # A long post has more of any words.
        telling = 1 + pl.col("typical").fill_null(0) / (pl.col("text").str.len_chars() + 50).sqrt()
        # A text counts by the root of its copies, or any small petition would come first.
        push = side * pl.col("contribution") / pl.col("copies").sqrt()
        return (
            texts.filter((push > 0) | (shift.size == 0))
            .sort((push.abs() * telling).round(9), "key", descending=True)
            .filter(
                pl.col("author").is_first_distinct() | pl.col("author").is_null() | bool(authors)
            )
            .head(_EXAMPLES)
            .select("id", "time", "author", "text", "text_key", "copies", "contribution")
            .cast({"text_key": pl.String})
        )

    def _count(self) -> pl.DataFrame:
        """For each word, its posts and authors now, and as many as its usual share would give."""
        now, voice = pl.col("now"), pl.col("voice")
        voices, usual_voices = self._posts.select(
            now=voice.filter(now).n_unique(), usual=voice.filter(~now).n_unique()
        ).row(0)
        posts_scale = self._shift.posts.height / max(self._shift.usual.height, 1)
        is_first = (voice ^ (2 * pl.col("number") + now).hash()).is_first_distinct()
        return (
            self._uses.with_columns(is_first=is_first)
            .group_by("number")
            .agg(
                uses=now.sum(),
                usual_uses=(pl.len() - now.sum()) * posts_scale,
                authors=(pl.col("is_first") & now).sum(),
                before=(pl.col("is_first") & ~now).sum(),
            )
            .with_columns(
                usual_authors=pl.col("before") * voices / max(usual_voices, 1),
                usual_share=pl.col("before") / max(usual_voices, 1),
                deviance=_deviance(pl.col("authors"), pl.col("before"), voices, usual_voices),
            )
        )

    def _telling(self) -> pl.DataFrame:
        """The uses of the words whose share of authors has changed, with each word's `pull`."""
        word, authors = pl.col("word"), pl.col("authors")
        # A word that has kept its number of authors, while others came or went, has not changed.
        usuals = pl.col("usual_authors"), pl.col("before") * self._shift.usual_scale
        usual = authors.cast(pl.Float64).clip(pl.min_horizontal(usuals), pl.max_horizontal(usuals))
        change = ((authors + 1) / (usual + 1)).log()
        is_short = word.str.contains(rf"^[\w']{{1,{_SHORT_LETTERS}}}$")
        needed = _LEAST_RATIO + is_short * _RATIO_PER_PERCENT * 100 * pl.col("usual_share")
        telling = self._counts.filter(
            pl.max_horizontal(authors, usual) >= _LEAST_AUTHORS,
            pl.col("deviance") >= _LEAST_DEVIANCE,
            (pl.col("deviance") >= _TINY_DEVIANCE) | ~word.str.contains(_TINY),
            change.abs() >= needed.log(),
            ~word.str.contains(_LINK),
        )
        pulls = telling.select("number", "deviance", pull=change**2, rising=change > 0)
        return self._uses.join(pulls, "number")

    def _gaining(self, name: str, pattern: str) -> pl.DataFrame:
        gain = pl.col("authors") - pl.col("usual_authors")
        return (
            self._counts.filter(
                pl.col("word").str.contains(pattern),
                pl.col("authors") >= 2,
                gain > 2 * pl.col("usual_authors").sqrt(),
            )
            .sort(gain, "word", descending=[True, False])
            .select(pl.col("word").alias(name), posts="uses")
            .head(_LEADERS)
        )


def _function_words(tokens: Tokens) -> list[str]:
    uses = np.bincount(tokens.ids, minlength=len(tokens.words))
    table = pl.DataFrame({"word": tokens.lowercase, "uses": uses})
    common = table.group_by("word").sum().top_k(_COMMON_WORDS, by=["uses", "word"])
    return list(function_words(dict(common.rows())))


def _candidates(names: pl.Series, used: np.ndarray, now: int, shift: Shift) -> np.ndarray:
    """Which words are worth counting by author, given their numbers as `used`, the first so many
    `now`. Most tokens are of words whose rate has not moved. The last place is for no word.
    """
    uses, before = (np.bincount(part, minlength=len(names) + 1) for part in np.split(used, [now]))
    usual = before * shift.posts.height / max(shift.usual.height, 1)
    has_moved = np.abs(np.log((uses + 1) / (usual + 1))) > np.log(_LEAST_RATIO) / 2
    is_listed = names.str.contains(f"^#|{_LINK}").to_numpy()
    return np.append(has_moved[:-1] | is_listed, False)


def _voices(posts: pl.DataFrame) -> pl.Series:
    """A number for each author on each day. A post with no author stands for itself."""
    author = pl.col("author").fill_null(pl.col("key").cast(pl.String))
    return posts.select(author, "day").hash_rows()


def _deviance(now: pl.Expr, before: pl.Expr, size: int, size_before: int) -> pl.Expr:
    """The G statistic for two counts having the same rate in samples of these sizes."""
    rate = (now + before) / max(size + size_before, 1)
    terms = [
        (count * (count / (rate * total)).log()).fill_nan(0)
        for count, total in ((now, size), (before, size_before))
    ]
    return 2 * (terms[0] + terms[1])
