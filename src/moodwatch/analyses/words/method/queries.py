"""A query's keywords, and the queries that change one of them."""

import re

from moodwatch.text.query import And, Not, Or, Query
from moodwatch.text.terms import Folding, Term


def keywords(query: Query) -> list[Term]:
    """The terms that bring posts in, as opposed to those under NOT."""
    if isinstance(query, Term | Not):
        return [query] if isinstance(query, Term) else []
    return list(dict.fromkeys(term for part in query.parts for term in keywords(part)))


def substitute(query: Query, keyword: Term, new: Query | None) -> Query | None:
    """The query with something else in a keyword's place, or without the keyword."""
    if isinstance(query, Term | Not):
        return new if query == keyword else query
    parts: list[Query] = []
    for part in query.parts:
        changed = substitute(part, keyword, new)
        if isinstance(changed, And | Or) and type(changed) is type(query) and changed.parts:
            parts += changed.parts
        elif changed is not None:
            parts.append(changed)
        elif isinstance(query, And):
            return None  # Dropping a condition would let in more posts, not fewer.
    if len(parts) == 1:
        return parts[0]
    return type(query)(tuple(parts)) if parts or not query.parts else None


def write(query: Query, folding: Folding) -> str:
    """Text that `parse` reads as this query."""

    def inner(part: Query) -> str:
        text = write(part, folding)
        return f"({text})" if isinstance(part, And | Or) and part.parts else text

    if isinstance(query, Term):
        text = " ".join(query.words)
        is_plain = re.fullmatch(r"(?!(?i:and|or|not)$)[#@]?\w+", text)
        text += "*" * query.prefix
        return "=" * (query.folding != folding) + (text if is_plain else f'"{text}"')
    if isinstance(query, Not):
        return f"NOT {inner(query.part)}"
    joint = " OR " if isinstance(query, Or) else " AND "
    return joint.join(map(inner, query.parts)) or "*"
