"""Stories are named in the phrases of their posts."""

import polars as pl
import pytest

from moodwatch.alerts.stories.phrases import phrases
from moodwatch.alerts.wording import headline
from moodwatch.text.tokens import tokenise

FIRE = [
    "Mayor Ada Quill has resigned after the fire at the old mill #AdaQuill",
    "Ada Quill resigned over the fire at the mill, says @someone https://example.org/news/1",
    "So Ada Quill resigns. It was the fire that did it",
]


def named(words, texts):
    return phrases(words.split(), tokenise(pl.Series(texts)).to_lists())


@pytest.mark.parametrize(
    ("words", "texts", "name"),
    [
        ("quill ada", FIRE, ("ada quill",)),
        ("#adaquill has quill after fire ada", FIRE, ("ada quill", "fire")),
        ("resigned resigns", FIRE, ("resigned",)),
        ("https://example.org/news/1 mayor", FIRE, ("mayor", "https://example.org/news/1")),
        (
            "who ban",
            ["The WHO backs a ban on it", "It is a ban, says the WHO", "They who ask the WHO"],
            ("WHO", "ban"),
        ),
        (
            "mamme auguri tutte",
            ["Auguri a tutte le mamme!", "Tanti auguri a tutte le mamme che ci sono"],
            ("auguri a tutte le mamme",),
        ),
        (
            "quill ada tests positive health secretary",
            [
                "Health Secretary Ada Quill tests positive",
                "So health secretary Ada Quill tests positive",
            ],
            ("ada quill tests positive", "health secretary"),
        ),
        ("die sturm", ["Die Stadt ist im Sturm", "Der Sturm ist da"], ("sturm",)),
        ("die storm", ["Two of them die in a crash", "The storm is here"], ("die", "storm")),
        ("brand stad", ["Stor brand, Ystad", "Ystad: brand"], ("brand", "stad")),
    ],
)
def test_words_are_joined_as_the_posts_join_them(words, texts, name):
    assert named(words, texts) == name


def test_a_phrase_takes_in_no_mention_tag_or_link():
    texts = [f"{opening} @ann flood #river https://example.org/ann" for opening in ("Oh", "See")]
    assert named("flood", texts) == ("flood",)


def test_a_headline_is_short_and_has_no_link():
    words = (
        "https://example.org/1",
        "health secretary ada quill",
        "tests positive",
        "has mild symptoms",
    )
    assert headline(words) == "health secretary ada quill, tests positive"
