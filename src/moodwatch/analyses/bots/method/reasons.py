"""The habits behind a high score, in words that a reader can check against the posts."""

import polars as pl

_MOST = 3
_NO_HABIT = "no one habit stands out: its style as a whole is like a program's"


def _percent(feature: str, wording: str) -> pl.Expr:
    return pl.format(wording, (100 * pl.col(feature)).round().cast(pl.Int32))


_COPIES = pl.col("copy_share") >= 0.4
# When an account has each habit, and how to say so. The most telling come first.
_HABITS = [
    (_COPIES, _percent("copy_share", "{}% of its posts repeat another of its posts")),
    (pl.col("repost_share") >= 0.9, _percent("repost_share", "{}% of its posts are reposts")),
    (pl.col("mean_words") < 3, pl.lit("its posts have hardly any words of their own")),
    (~_COPIES & (pl.col("phrase_overlap") >= 0.3), pl.lit("its posts fill in the same wording")),
    (
        ~_COPIES & (pl.col("same_start") >= 0.5),
        pl.lit("most of its posts begin with the same word"),
    ),
    (~_COPIES & (pl.col("same_end") >= 0.5), pl.lit("most of its posts end with the same word")),
    (
        (pl.col("link_share") >= 0.5) & (pl.col("link_reuse") >= 0.5),
        pl.lit("it posts the same links again and again"),
    ),
    (pl.col("link_share") >= 0.85, _percent("link_share", "{}% of its posts have a link")),
    (
        (pl.col("hashtag_share") >= 0.8) & (pl.col("hashtag_overlap") >= 0.5),
        pl.lit("it puts the same hashtags on most posts"),
    ),
    (pl.col("capitalised_share") >= 0.5, pl.lit("it capitalises most words, as headlines do")),
    (
        pl.col("separator_share") >= 0.8,
        pl.lit("its posts are laid out like headlines, with a colon or dash"),
    ),
    (pl.col("phrase_reuse") >= 0.6, pl.lit("it keeps reusing its own phrases")),
    (pl.col("length_spread") <= 0.2, pl.lit("its posts are all of about one length")),
    (pl.col("mention_share") <= 0.03, pl.lit("it hardly ever answers or mentions anyone")),
]


def reasons(style: pl.DataFrame) -> pl.Series:
    """For each row of `style`, up to three habits that people seldom have."""
    habits = pl.concat_list(pl.when(has_habit).then(words) for has_habit, words in _HABITS)
    listed = habits.list.drop_nulls().list.head(_MOST).list.join("; ")
    return style.select(listed.replace("", _NO_HABIT)).to_series()
