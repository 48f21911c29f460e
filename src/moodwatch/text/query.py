"""The query language: its syntax tree and its parser."""

import re
from collections import deque
from dataclasses import dataclass
from functools import lru_cache

from moodwatch.errors import MoodwatchError
from moodwatch.text.terms import FOLD_ALL, FOLD_NOTHING, Folding, Term, spell

MAX_LENGTH = 200_000
MAX_DEPTH = 50


@dataclass(frozen=True)
class And:
    parts: tuple["Query", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Query", ...]


@dataclass(frozen=True)
class Not:
    part: "Query"


Query = Term | And | Or | Not
EVERYTHING = And(())

_PIECE = re.compile(
    r"""[()] | -(?=[^\s)])
    | (?P<exact>=(?=[\w#"“„«]))?
      (?: ["“„«](?P<phrase>[^"“”»]*)(?P<closed>["“”»]\*?)? | (?P<word>[^\s()"“„«]+) )""",
    re.VERBOSE,
)
_OPERATORS = {"AND", "OR", "NOT", "-", "(", ")", "*"}
# What people type from habit, and would otherwise quietly match the wrong posts.
_MISTAKES = {
    r"^(?i:and|or|not)$": "write AND, OR and NOT in capitals, or put the word in double quotes",
    r"^[,;|&+]|[,;&]$|\||&&|\D[,;]": "join terms with OR or AND",
    r"^['‘]": "put a phrase in double quotes",
    r"^[a-z_]+:[^/]": "there are no field operators; to match this text, put it in double quotes",
}


class QueryError(MoodwatchError):
    """A query that cannot be read. The message points at the place."""

    def __init__(self, text: str, position: int, problem: str) -> None:
        excerpt = f"{text[max(0, position - 30) : position]}▶{text[position : position + 30]}"
        super().__init__(
            f"bad query at character {position + 1} ({' '.join(excerpt.split())}): {problem}"
        )
        self.position = position


@lru_cache(maxsize=4096)
def parse(text: str, folding: Folding = FOLD_ALL, *, whole_mentions: bool = False) -> Query:
    """Read a query. NOT binds tightest, then AND, which may be left out, then OR.

    `whole_mentions` refuses `@name*`, which can never match a pseudonym.
    """
    if len(text) > MAX_LENGTH:
        raise QueryError(text, MAX_LENGTH, f"a query has at most {MAX_LENGTH:,} characters")
    pieces = deque(_pieces(text, folding))

    def take(*operators: str) -> bool:
        return pieces[0][0] in operators and bool(pieces.popleft())

    def alternatives(depth: int) -> Query:
        parts = [conjunction(depth)]
        while take("OR"):
            parts.append(conjunction(depth))
        return Or(tuple(parts)) if len(parts) > 1 else parts[0]

    def conjunction(depth: int) -> Query:
        parts = [operand(depth)]
        while take("AND") or pieces[0][0] not in ("OR", ")", ""):
            parts.append(operand(depth))
        return And(tuple(parts)) if len(parts) > 1 else parts[0]

    def operand(depth: int) -> Query:
        piece, position = pieces.popleft()
        if depth > MAX_DEPTH:
            raise QueryError(text, position, f"a query nests at most {MAX_DEPTH} deep")
        if isinstance(piece, Term):
            if whole_mentions and piece.prefix and re.match(r"@.", piece.words[-1]):
                raise QueryError(text, position, "a prefix of a mention needs --keep-handles")
            return piece
        if piece == "*":
            return EVERYTHING
        if piece in ("NOT", "-"):
            return Not(operand(depth + 1))
        if piece != "(":
            raise QueryError(text, position, "a word or phrase must come here")
        inner = alternatives(depth + 1)
        if not take(")"):
            raise QueryError(text, position, "this parenthesis is never closed")
        return inner

    query = alternatives(0)
    if pieces[0][0]:
        raise QueryError(text, pieces[0][1], "this parenthesis was never opened")
    return query


@lru_cache(maxsize=4096)
def _pieces(text: str, folding: Folding) -> tuple[tuple[str | Term, int], ...]:
    """Operators and terms with their positions, then an empty operator for the end."""
    matches = list(_PIECE.finditer(text))
    bodies = [(match["word"] or match["phrase"] or "").removesuffix("*") for match in matches]
    folded = spell(bodies, folding)
    exact = spell(bodies, FOLD_NOTHING) if "=" in text else folded
    pieces: list[tuple[str | Term, int]] = []
    for number, match in enumerate(matches):
        if match[0] in _OPERATORS:
            pieces.append((match[0], match.start()))
            continue
        term = (exact if match["exact"] else folded)[number]
        if problem := _problem(match, bodies[number], term):
            raise QueryError(text, match.start(), problem)
        prefix = match[0].rstrip('"“”»').endswith("*")
        pieces.append((term._replace(prefix=prefix), match.start()))
    return *pieces, ("", len(text))


def _problem(match: re.Match[str], body: str, term: Term) -> str | None:
    if match["phrase"] is not None and not match["closed"]:
        return "this quote is never closed"
    if not term.words:
        return "there is nothing to match here"
    if "*" in body:
        return "* can only end a term"
    word = match["word"] or ""
    return next((advice for habit, advice in _MISTAKES.items() if re.search(habit, word)), None)


def terms_of(query: Query) -> list[Term]:
    """The terms of a query, in order."""
    if isinstance(query, Term):
        return [query]
    parts = (query.part,) if isinstance(query, Not) else query.parts
    return [term for part in parts for term in terms_of(part)]
