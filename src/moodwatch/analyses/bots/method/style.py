"""How an account writes, whatever its language and subject. The classifier sees only this."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.analyses.bots.method.timelines import REPOST_PREFIX, Floats, Kind, Numbers, Timelines
from moodwatch.native import kernel
from moodwatch.text.copies import text_keys
from moodwatch.text.tokens import Tokens

MAX_POSTS = 100  # An account is judged on its latest posts, as in training.
STYLE_VERSION = 1  # Raise it when a feature changes, since every model must then be retrained.

# A `_share` is of posts, but those of capitals are of words. A `_spread` is a standard deviation.
# `same_` and `_overlap` are between two posts, and `_reuse` between a post and any other.
STYLE = (
    "repost_share", "reply_share", "link_share", "link_last_share", "mention_share",
    "hashtag_share", "emoji_share", "number_share", "question_share", "exclamation_share",
    "quote_share", "separator_share", "comma_share", "ellipsis_share", "line_break_share",
    "lower_start_share", "full_stop_share", "capitalised_share", "upper_case_share", "mean_words",
    "mean_word_length", "length_spread", "capitalised_spread", "punctuation_spread",
    "hashtag_spread", "copy_share", "same_start", "same_end", "same_layout", "same_counts",
    "word_overlap", "phrase_overlap", "hashtag_overlap", "mention_overlap", "link_overlap",
    "word_reuse", "phrase_reuse", "hashtag_reuse", "mention_reuse", "link_reuse",
)  # fmt: skip
_MARKS = {
    "question_share": r"^\?",
    "exclamation_share": "^!",
    "quote_share": '^["“”«»„]',
    "separator_share": r"^[-:–—|~]+$",
    "comma_share": "^,",
    "ellipsis_share": r"^\.\.",
}


def latest(posts: pl.DataFrame) -> pl.DataFrame:
    """The last `MAX_POSTS` rows of each author."""
    return posts.filter(pl.int_range(pl.len(), 0, -1).over("author") <= MAX_POSTS)


def style(timelines: Timelines) -> pl.DataFrame:
    """A row for each author: `posts`, and the features in `STYLE`."""
    features = _habits(timelines) | _repetition(timelines)
    return pl.DataFrame({"posts": timelines.sizes} | {name: features[name] for name in STYLE})


def is_caseless(timelines: Timelines) -> NDArray[np.bool_]:
    """Whether an author mostly writes in a script with no capitals, such as Japanese or Arabic."""
    tokens = timelines.only(Kind.WORD)
    votes = np.where(tokens.words.str.contains(r"^\p{Lo}").to_numpy(), 1, -1)[tokens.ids]
    return np.bincount(timelines.owners[tokens.owners], votes, len(timelines)) > 0


def _habits(timelines: Timelines) -> dict[str, Floats]:
    tokens, counts, mean = timelines.tokens, timelines.counts, timelines.mean
    is_word = timelines.kinds == Kind.WORD

    def matching(pattern: str) -> NDArray[np.bool_]:
        return tokens.words.str.contains(pattern).to_numpy()

    def total(of_distinct: NDArray[np.number] | NDArray[np.bool_]) -> Floats:
        return np.bincount(tokens.owners, of_distinct[tokens.ids], len(tokens)).astype(np.float64)

    def spread(values: Floats) -> Floats:
        return np.sqrt(np.maximum(mean(values**2) - mean(values) ** 2, 0))

    def edge(of_distinct: NDArray[np.bool_], place: int) -> NDArray[np.bool_]:
        return np.append(of_distinct, False)[_token_at(tokens, place)]

    posts, words = timelines.posts, counts[Kind.WORD]
    is_repost = (posts["repost"] | posts["text"].str.contains(REPOST_PREFIX)).to_numpy()
    is_reply = posts["reply_to"].is_not_null().to_numpy() | edge(timelines.kinds == Kind.MENTION, 0)
    capitalised, some_words = total(is_word & matching(r"^\p{Lu}")), np.maximum(mean(words), 1)
    return {name: mean(total(matching(mark)) > 0) for name, mark in _MARKS.items()} | {
        "repost_share": mean(is_repost),
        "reply_share": mean(is_reply & ~is_repost),
        "link_share": mean(counts[Kind.LINK] > 0),
        "link_last_share": mean(edge(timelines.kinds == Kind.LINK, -1)),
        "mention_share": mean(counts[Kind.MENTION] > 0),
        "hashtag_share": mean(counts[Kind.HASHTAG] > 0),
        "emoji_share": mean(counts[Kind.EMOJI] > 0),
        "number_share": mean(counts[Kind.NUMBER] > 0),
        "line_break_share": mean(timelines.texts.str.contains("\n", literal=True).to_numpy()),
        "lower_start_share": mean(edge(is_word & matching(r"^\p{Ll}"), 0)),
        "full_stop_share": mean(edge(matching(r"^\.$"), -1)),
        "capitalised_share": mean(capitalised) / some_words,
        "upper_case_share": mean(total(is_word & matching(r"^\p{Lu}{2,}$"))) / some_words,
        "mean_words": mean(words),
        "mean_word_length": mean(total(is_word * tokens.words.str.len_chars().to_numpy()))
        / some_words,
        "length_spread": spread(np.log1p(words)),
        "capitalised_spread": spread(capitalised / np.maximum(words, 1)),
        "punctuation_spread": spread(np.log1p(counts[Kind.PUNCTUATION])),
        "hashtag_spread": spread(np.log1p(counts[Kind.HASHTAG])),
    }


def _repetition(timelines: Timelines) -> dict[str, Floats]:
    """Overlap is measured between pairs of posts, so it does not grow with their number."""
    each_post = np.arange(len(timelines.tokens) + 1)

    def shared(codes: NDArray[np.integer], offsets: Numbers = each_post) -> Floats:
        return _sharing(codes.astype(np.int64), offsets, timelines.bounds)

    text = timelines.only(Kind.WORD, Kind.NUMBER)
    # Names, links and numbers fill the slots of a template, so only their kind counts.
    kinds = timelines.kinds[timelines.tokens.ids]
    is_slot = np.isin(kinds, [Kind.NUMBER, Kind.MENTION, Kind.LINK])
    masked = np.where(is_slot, kinds, timelines.lowercase.ids + len(Kind))
    pairs = masked << 32 | np.where(_is_last(timelines.tokens), 0, np.roll(masked, -1))
    marks = np.minimum(timelines.counts[[Kind.LINK, Kind.HASHTAG, Kind.MENTION]], 9)
    features = {
        "copy_share": shared(text_keys(timelines.tokens))[1],
        "same_start": shared(_token_at(text, 0))[0],
        "same_end": shared(_token_at(text, -1))[0],
        "same_layout": shared(_layouts(kinds, timelines.tokens.offsets))[0],
        "same_counts": shared(np.array([100, 10, 1]) @ marks)[0],
    }
    features["phrase_overlap"], features["phrase_reuse"] = shared(pairs, timelines.tokens.offsets)
    for kind in (Kind.WORD, Kind.HASHTAG, Kind.MENTION, Kind.LINK):
        name, tokens = kind.name.lower(), timelines.only(kind)
        features[f"{name}_overlap"], features[f"{name}_reuse"] = shared(tokens.ids, tokens.offsets)
    return features


def _token_at(tokens: Tokens, place: int) -> Numbers:
    """The word number of each text's first (0) or last (-1) token; -1 if it has none."""
    places = tokens.offsets[1:] - 1 if place else tokens.offsets[:-1]
    return np.where(tokens.lengths, np.append(tokens.ids, -1)[places], -1)


def _is_last(tokens: Tokens) -> NDArray[np.bool_]:
    return np.diff(tokens.owners, append=-1).astype(np.bool_)


@kernel()
def _layouts(kinds: Numbers, offsets: Numbers) -> Numbers:
    """A number for each text's sequence of text, emoji, hashtags, mentions and links."""
    layouts = np.zeros(len(offsets) - 1, np.int64)
    for text in range(len(layouts)):
        before = 0
        for kind in kinds[offsets[text] : offsets[text + 1]]:
            part = max(kind, Kind.NUMBER.value)
            if part != before and kind != Kind.PUNCTUATION.value:
                layouts[text], before = layouts[text] * 11 + part, part
    return layouts


@kernel()
def _sharing(codes: Numbers, offsets: Numbers, bounds: Numbers) -> Floats:
    """For each author, the share of a post's items that are in a given other post, and in any."""
    shares = np.zeros((2, len(bounds) - 1))
    for author in range(len(bounds) - 1):
        first, end = bounds[author], bounds[author + 1]
        size = 2 * (offsets[end] - offsets[first]) + 1
        slots = np.zeros((size, 3), np.int64)  # An item, the posts that have it, and the last.
        items = pairs = recurring = 0
        for post in range(first, end):
            for code in codes[offsets[post] : offsets[post + 1]]:
                slot = ((code * 0x2545F4914F6CDD1D >> 32) & 0xFFFFFFFF) * size >> 32
                while slots[slot, 1] and slots[slot, 0] != code:
                    slot = (slot + 1) % size
                earlier = slots[slot, 1]
                if not earlier or slots[slot, 2] != post:
                    slots[slot, 0], slots[slot, 1], slots[slot, 2] = code, earlier + 1, post
                    items += 1
                    pairs += 2 * earlier
                    recurring += (earlier > 0) + (earlier == 1)
        if items and end - first > 1:
            shares[0, author] = pairs / (items * (end - first - 1))
            shares[1, author] = recurring / items
    return shares
