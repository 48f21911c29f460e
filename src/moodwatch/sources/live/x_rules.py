"""Queries in X's rule syntax. A rule may match more than its query does, and never less."""

import re
from collections.abc import Sequence

import polars as pl

from moodwatch.errors import MoodwatchError
from moodwatch.text.query import Not, Or, Query, parse
from moodwatch.text.terms import FOLD_ALL, FOLD_CASE, Term

MAX_RULE_LENGTH = 512  # That of a search, so that each rule can also fill a gap.
_UNSPACED = r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"


def rules_for(queries: Sequence[str]) -> list[str]:
    """As few rules as match whatever any of the queries does."""
    options = []
    for query in queries:
        found = _options(parse(query, FOLD_CASE))
        if not found or max(map(len, found)) > MAX_RULE_LENGTH:
            raise MoodwatchError(
                f"X cannot be asked for '{query[:60]}': it needs whole words, typed names and "
                f"at most {MAX_RULE_LENGTH} characters an alternative; or set live.x_rules"
            )
        options += found
    rules: list[str] = []
    for option in sorted(set(options)):
        if rules and len(longer := f"{rules[-1]} OR {option}") <= MAX_RULE_LENGTH:
            rules[-1] = longer
        else:
            rules.append(option)
    return rules


def _options(query: Query) -> list[str] | None:
    """Alternatives that between them cover the query, or None if only everything does."""
    if isinstance(query, Term):
        return _spellings(query)
    if isinstance(query, Not):  # X would also exclude by links and quoted posts.
        return None
    parts = [_options(part) for part in query.parts]
    known = [part for part in parts if part]
    if isinstance(query, Or):
        return [option for part in known for option in part] if all(parts) else None
    if len(known) < 2:
        return known[0] if known else None
    groups = (f"({' OR '.join(part)})" if len(part) > 1 else part[0] for part in known)
    return [f"({' '.join(groups)})"]


def _spellings(term: Term) -> list[str] | None:
    """The stream tells accents apart. X has no wildcard, and knows no pseudonym."""
    text = re.sub(f"(?<={_UNSPACED}) (?={_UNSPACED})", "", " ".join(term.words)).lower()
    if term.prefix or "@anon_" in text:
        return None
    forms = dict.fromkeys([text, FOLD_ALL.apply(pl.Series([text]))[0]])
    return [
        part if re.fullmatch(r"[#@]?\w+", part) else '"' + part.replace('"', r"\"") + '"'
        for part in forms
    ]
