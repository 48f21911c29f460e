"""One function behind a command and its Python twin: it makes a polars table, which a command
prints and a Python caller gets as a pandas frame. Importing this loads neither library.
"""

import inspect
from collections.abc import Callable, Iterator
from functools import wraps
from typing import TYPE_CHECKING, ParamSpec, TypeAlias

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

P = ParamSpec("P")
Table: TypeAlias = "pl.DataFrame | Iterator[pl.DataFrame]"  # Whole, or in parts.


def returns_pandas(function: Callable[P, Table]) -> Callable[P, "pd.DataFrame"]:
    """Make a public function of one that returns a polars table, or yields its parts."""

    @wraps(function)
    def call(*positional: P.args, **named: P.kwargs) -> "pd.DataFrame":
        return polars_result(call, *positional, **named).to_pandas()

    vars(call)["__signature__"] = inspect.signature(function).replace(
        return_annotation="pd.DataFrame"
    )
    return call


def polars_result(
    function: Callable[P, "pd.DataFrame"], /, *positional: P.args, **named: P.kwargs
) -> "pl.DataFrame":
    """Call a function that `returns_pandas`, without the conversion."""
    import polars as pl

    parts: Iterator[pl.DataFrame] = _parts(inspect.unwrap(function)(*positional, **named))
    return pl.concat(parts)


def print_result(
    function: Callable[P, "pd.DataFrame"], /, *positional: P.args, **named: P.kwargs
) -> None:
    """Call a function that `returns_pandas`, and print each part of its table as it is made."""
    from moodwatch.interface.output import print_tables

    print_tables(_parts(inspect.unwrap(function)(*positional, **named)))


def _parts(table: Table) -> Iterator["pl.DataFrame"]:
    return table if isinstance(table, Iterator) else iter([table])
