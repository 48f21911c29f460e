"""Edits to labelled posts whose effect on the label is known."""

import random

import numpy as np
import polars as pl
import tables

from moodwatch.models.sentiment import LABELS
from moodwatch.models.sentiment.forms import to_forms
from moodwatch.native import to_lists
from moodwatch.text.emotions import EMOTIONS
from moodwatch.text.tokens import tokenise

_FLOOR = 0.003  # The teachers' probabilities were rounded to whole percent.
_JOINTS = (" ", " ", ", ", ". ", " - ")


def tones(posts):
    return posts.select(LABELS).to_numpy().astype(np.float32)


def with_values(posts, names, values):
    columns = pl.from_numpy(values.astype(np.float32), names, orient="row").fill_nan(None)
    return posts.with_columns(*columns)


def scaled(probabilities, odds):
    product = (probabilities + _FLOOR) * odds
    return product / product.sum(axis=1, keepdims=True)


def with_odds(posts, odds):
    """Multiply the odds of the classes by those of each post's language."""
    factors = posts["lang"].replace_strict(odds, return_dtype=pl.List(pl.Float32))
    return with_values(posts, LABELS, scaled(tones(posts), factors.list.to_array(3).to_numpy()))


def in_context(phrases, posts, seed):
    """Each phrase before or after a short post of its language that does not contradict it."""
    chance, parts = random.Random(seed), []
    posts = posts.filter(pl.col("text").str.len_chars() < 90)
    for (lang, is_plain), own in phrases.group_by(
        "lang", (pl.col("neutral") > 0.8).alias("is_plain"), maintain_order=True
    ):
        others = posts.filter(pl.col("neutral") > (0 if is_plain else 0.6), lang=lang)
        others = others.sample(len(own), with_replacement=True, seed=seed)
        texts = [
            chance.choice(_JOINTS).join(chance.sample(pair, 2))
            for pair in zip(own["text"], others["text"], strict=True)
        ]
        weight = 0.1 if is_plain else 0.85
        tone = weight * tones(own) + (1 - weight) * tones(others)
        part = with_values(own.with_columns(text=pl.Series(texts)), LABELS, tone)
        parts.append(part.drop(EMOTIONS, strict=False) if is_plain else part)
    return pl.concat(parts, how="diagonal")


def without_tone_of(posts, words, model):
    """Take out of a teacher's probabilities what `words` add to them, as its student shows it.

    Adds `plain`, the text without those words, and `signs`, those of them that it had.
    """
    forms = to_forms(tokenise(posts["text"]))
    spellings = forms.distinct.to_series()
    is_listed = spellings.is_in([word.lower() for word in words]).to_numpy()[forms.ids]

    def only(chosen):
        bounds = np.r_[0, np.cumsum(chosen)][forms.offsets]
        return to_lists(spellings.gather(forms.ids[chosen]), bounds)

    posts = posts.with_columns(plain=only(~is_listed).list.join(" "), signs=only(is_listed))
    rows = (posts["signs"].list.len() > 0).to_numpy()
    before, after = (model.predict_texts(posts[name].filter(rows)) for name in ("text", "plain"))
    probabilities = tones(posts)
    probabilities[rows] = scaled(probabilities[rows], (after + _FLOOR) / (before + _FLOOR))
    return with_values(posts, LABELS, probabilities)


def with_tone_of_emoji(posts):
    """Move each post's probabilities by the emoji among its `signs`.

    An emoji colours what is neutral. A negative one also casts doubt on praise, which is often
    sarcastic, whereas a smile seldom redeems a complaint.
    """
    tone, felt = tones(posts), posts.select(EMOTIONS).to_numpy().astype(np.float32)
    signs = posts.select("signs").with_row_index().explode("signs")
    signs = signs.with_columns(pl.col("signs").str.to_lowercase())
    shares, moved = np.zeros(len(posts)), np.zeros_like(tone)
    for members, own, emotions in tables.emoji_effects():
        rows = (
            signs.filter(pl.col("signs").is_in([sign.lower() for sign in members]))["index"]
            .unique()
            .to_numpy()
        )
        doubt = np.array([0.3 * own[2] ** 2, 1, 0.6 * own[0] ** 2])
        freed = tone[rows] * doubt
        result = tone[rows] - freed + freed.sum(axis=1, keepdims=True) * own
        strength = 1.05 - own[1]
        moved[rows] += strength * result
        shares[rows] += strength
        agreement = 1 - result[:, 2 if own[0] > own[2] else 0, None]
        felt[rows] = 1 - (1 - felt[rows]) * (1 - emotions * agreement)
    tone[shares > 0] = moved[shares > 0] / shares[shares > 0, None]
    return with_values(posts, (*LABELS, *EMOTIONS), np.hstack([tone, felt]))


def add_emoji(posts, seed):
    """Give each post an emoji or a few, mostly at its end. A quarter of them say nothing."""
    chance = random.Random(seed)
    classes = [signs for signs, _, _ in tables.emoji_effects()]
    classes += [tables.pictographs()] * (len(classes) // 3)
    texts, signs = [], []
    for text in posts["text"]:
        chosen = chance.choices(chance.choice(classes), k=chance.choice((1, 1, 1, 1, 2, 3)))
        if chance.random() < 0.1:
            chosen.append(chance.choice(chance.choice(classes)))
        texts.append(_insert(text, " ".join(chosen), chance, at_end=0.75))
        signs.append(chosen)
    return with_tone_of_emoji(posts.with_columns(text=pl.Series(texts), signs=pl.Series(signs)))


def add_idle_words(posts, seed):
    """Give each post a name, a number, a mention or a link, which changes no label."""
    chance = random.Random(seed)
    template = (
        "(#{subject}|#{subject}|{subject}|{subject}|#{subject} #{subject} #{place}|{place}|#{place}"
        "|{group}|{group}|{idle}|{idle}|{idle}|http|http|@user|{number}|20{number}|.)"
    )
    texts = [
        _insert(text, tables.expand(template, tables.slots_of(lang), chance), chance, at_end=0.5)
        for text, lang in posts.select("text", "lang").rows()
    ]
    return posts.with_columns(text=pl.Series(texts))


def add_slur(posts, seed):
    """Give each post a slur, which makes it negative."""
    chance = random.Random(seed)
    texts = [
        _insert(text, chance.choice(tables.slots_of(lang)["slur"]), chance, at_end=0.3)
        for text, lang in posts.select("text", "lang").rows()
    ]
    tone = 0.15 * tones(posts) + 0.85 * np.array(tables.TONES["negative"])
    return with_values(posts.select("lang", text=pl.Series(texts)), LABELS, tone)


def long_posts(posts, parts=4):
    """Posts of like tone run together, since a long text is no stronger than its sentences."""
    likeliest = pl.concat_list(LABELS).list.arg_max().alias("likeliest")
    bundle = (pl.int_range(pl.len()) // parts).over("lang", "likeliest").alias("bundle")
    groups = posts.with_columns(likeliest).group_by(
        "lang", "likeliest", bundle, maintain_order=True
    )
    return groups.agg(pl.col("text").str.join(" "), pl.col(LABELS).mean()).drop(
        "likeliest", "bundle"
    )


def add_thanks(complaints, seed):
    """A complaint with thanks before or after it is still one."""
    chance, texts = random.Random(seed), []
    for text, lang in complaints.select("text", "lang").rows():
        thanks = tables.expand("{sarcasm}", tables.slots_of(lang), chance)
        texts.append(f"{text} {thanks}" if chance.random() < 0.7 else f"{thanks}, {text}")
    return complaints.with_columns(text=pl.Series(texts))


def contrasts(posts, seed):
    """Pairs of short posts of opposite tone, joined by "but": the second one mostly decides."""
    chance, parts = random.Random(seed), []
    posts = posts.filter(
        pl.col("text").str.len_chars() < 60, ~pl.col("text").str.contains("@|http")
    )
    for (lang,), own in posts.group_by("lang", maintain_order=True):
        sides = [own.filter(pl.col(label) > 0.85) for label in ("negative", "positive")]
        for first, second in (sides, sides[::-1]):
            first, second = first.head(len(second)), second.head(len(first))
            slots = tables.slots_of(lang)
            joints = [f" {chance.choice(slots['but'])} " for _ in range(len(first))]
            text = first["text"].str.strip_chars_end(".!") + pl.Series(joints) + second["text"]
            tone = 0.75 * tones(second) + 0.1 * tones(first) + [0, 0.15, 0]
            parts.append(with_values(second.select("lang", text=text), LABELS, tone))
    return pl.concat(parts)


def _insert(text, words, chance, at_end):
    if chance.random() < at_end:
        return f"{text} {words}"
    parts = text.split(" ")
    parts.insert(0 if chance.random() < 0.5 else chance.randrange(len(parts)), words)
    return " ".join(parts)
