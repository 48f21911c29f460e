"""A story's words, put back into the phrases that its posts use: `tom hanks`, not `hanks, tom`."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, product

from moodwatch.text.grammar import function_words

_LONGEST = 5  # Words in a phrase.
_BRIDGE = 2  # Function words that may stand between two telling ones.
# The share of a word's uses that must have the same neighbour: a telling word, or any other.
_TELLING_SHARE, _OTHER_SHARE = 0.4, 0.75
_STEM, _ENDING = 4, 2  # `tests` and `tested` are one word: they differ in so few letters.
_VOWELS = frozenset("aeiouyàèé")  # Alone, they are words. Other letters are left by apostrophes.
_WORD = re.compile(r"(?!0|anon$|rt$)[^\W_]{2,}")  # The 000 of 1,000 is none.

Place = tuple[list[str], int, int]  # A text, and where a phrase starts and ends in it.


def phrases(words: Sequence[str], texts: Sequence[list[str]]) -> tuple[str, ...]:
    """Join ranked words into phrases, in the order of their best words, with links last.

    `texts` are the tokens of some typical posts, as written. Function words stay only within a
    phrase, or where the posts write them in capitals, as `WHO`. No word is said twice.
    """
    lower = [[word.lower() for word in text] for text in texts]
    uses = Counter(word for text in lower for word in text)
    grammar = function_words(uses)
    capitals = {
        word
        for word in grammar.intersection(words)
        if 2 * sum(text.count(word.upper()) for text in texts) > uses[word]
    }
    grammar = (grammar - capitals) | _VOWELS
    telling = [word for word in words if word not in grammar and "/" not in word]
    found: list[list[str]] = []
    for word in telling:
        if not _is_said(word, found):
            found.append(_grown(word, lower, set(telling), grammar, found))
    spelt_out = {f"#{''.join(pair)}" for phrase in found for pair in pairwise(phrase)}
    found = [phrase for phrase in found if phrase[0] not in spelt_out]
    named = (" ".join(w.upper() if w in capitals else w for w in phrase) for phrase in found)
    return (*named, *(word for word in words if "/" in word)) or tuple(words)


def _is_said(word: str, found: list[list[str]]) -> bool:
    word = word.removeprefix("#")
    for other in (other.removeprefix("#") for phrase in found for other in phrase):
        stem = max(_STEM, len(word) - _ENDING, len(other) - _ENDING)
        if word[:stem] == other[:stem]:
            return True
    return False


def _grown(
    word: str,
    texts: list[list[str]],
    telling: set[str],
    grammar: frozenset[str],
    found: list[list[str]],
) -> list[str]:
    """A word with the neighbours that it mostly has, the commonest first."""
    places = [(text, at := text.index(word), at + 1) for text in texts if word in text]
    uses, phrase = len(places), [word]
    said = {other for earlier in found for other in earlier}
    while not word.startswith("#"):
        longer: dict[tuple[str, ...], list[Place]] = {}
        for place, step in product(places, (1, -1)):
            if wider := _next_word(place, step, grammar):
                text, start, end = wider
                longer.setdefault(tuple(text[start:end]), []).append(wider)
        usual = []
        for wanted, held in longer.items():
            step = 1 if list(wanted[: len(phrase)]) == phrase else -1
            new = wanted[-1] if step > 0 else wanted[0]
            if new in telling:
                is_usual = len(held) >= _TELLING_SHARE * uses
            else:
                is_usual = len(held) >= _OTHER_SHARE * uses and len(wanted) == len(phrase) + 1
            is_shared = len(held) >= min(2, len(texts))
            if is_usual and is_shared and new not in said and _fits(held[0], step, texts, telling):
                usual.append(wanted)
        if not usual:
            break
        best = max(usual, key=lambda wanted: len(longer[wanted]))
        phrase, places = list(best), longer[best]
    return phrase


def _fits(place: Place, step: int, texts: list[list[str]], telling: set[str]) -> bool:
    """Whether a phrase that has just grown is short enough. The word that fills it must go with
    it more often than with the next word, as the `tests` of `tests positive` does not.
    """
    text, start, end = place
    if end - start != _LONGEST:
        return end - start < _LONGEST
    new = end - 1 if step > 0 else start
    if not 0 <= new + step < len(text) or text[new + step] not in telling:
        return True
    pairs = Counter(pair for other in texts for pair in pairwise(other[::step]))
    return pairs[text[new - step], text[new]] > pairs[text[new], text[new + step]]


def _next_word(place: Place, step: int, grammar: frozenset[str]) -> Place | None:
    """A place widened to the next content word on one side, unless punctuation, a tag, a mention
    or a link comes first.
    """
    text, start, end = place
    edge = end - 1 if step > 0 else start
    for at in range(edge + step, edge + step * (_BRIDGE + 2), step):
        if not 0 <= at < len(text):
            break
        if text[at] not in grammar:
            return (text, min(start, at), max(end, at + 1)) if _WORD.fullmatch(text[at]) else None
    return None
