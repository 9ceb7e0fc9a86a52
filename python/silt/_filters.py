"""Filters as Spark SQL: tuples, and the simple parts of other libraries' expressions.

A condition is a tree of tuples: ("and", parts), ("or", parts), ("test", column, operator, value),
or None for what is not understood.
"""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from silt._sql import quote_name, quote_value
from silt.exceptions import SchemaMismatchError

Test = tuple[str, str, Any]
Filters = Sequence[Test] | Sequence[Sequence[Test]]
Condition = tuple[Any, ...] | None

_COMPARISONS = ("=", "==", "!=", "<", "<=", ">", ">=")
_MEMBERSHIPS = ("in", "not in")
_COLLECTIONS = (list, tuple, set, frozenset)
_INTEGERS = ("byte", "short", "integer", "long")


def alternatives(filters: Filters) -> list[list[Test]]:
    """Checks tuple filters, and gives them as an OR of ANDs."""
    is_flat = bool(filters) and bool(filters[0]) and isinstance(filters[0][0], str)
    groups: Any = [filters] if is_flat else filters
    for group in groups:
        if not group:
            raise ValueError("a list of filters is empty; to keep every row, pass no filter")
        for test in group:
            match test:
                case [str(), operator, value] if operator in _COMPARISONS + _MEMBERSHIPS:
                    if isinstance(value, _COLLECTIONS) != (operator in _MEMBERSHIPS):
                        needed = "a list of values" if operator in _MEMBERSHIPS else "one value"
                        raise ValueError(f"the filter {test!r} needs {needed}")
                case _:
                    raise ValueError(
                        f"{test!r} is no filter; give (column, operator, value), where the "
                        f"operator is one of {', '.join(_COMPARISONS + _MEMBERSHIPS)}"
                    )
    return [list(group) for group in groups]


def _test_sql(column: str, operator: str, literals: list[str]) -> str:
    name = quote_name(column)
    if operator in _COMPARISONS:
        return f"{name} {operator} {literals[0]}"
    if not literals:
        return "FALSE" if operator == "in" else "TRUE"
    return f"{name} {operator} ({', '.join(literals)})"


def _is_null(column: str, is_null: bool = True) -> str:
    return f"{quote_name(column)} IS {'' if is_null else 'NOT '}NULL"


def _joined(word: str, parts: Sequence[str]) -> str:
    return "(" + f" {word} ".join(parts) + ")"


def tuples_to_sql(
    filters: Filters, types: Mapping[str, str], partition_columns: Sequence[str] = ()
) -> str | None:
    """By SQL's rules, but that None tests for null, as does "" on one of `partition_columns`.

    A string is read as a value of the column's type, and the other way round.
    """

    def literal(value: object, type: str) -> str:
        if isinstance(value, str) and type.startswith(("decimal", "float")):
            return f"CAST({quote_value(value)} AS {type})"
        if value is not None and type == "string" and not isinstance(value, str):
            return f"CAST({quote_value(value)} AS STRING)"
        return quote_value(value)

    def test(column: str, operator: str, value: Any) -> str:
        if column not in types:
            raise SchemaMismatchError(f"there is no column {column!r}; give one of {list(types)}")
        values = list(value) if operator in _MEMBERSHIPS else [value]
        if column in partition_columns and operator in ("=", "==", "!=", *_MEMBERSHIPS):
            values = [None if value == "" else value for value in values]
        if operator in ("=", "==", "!=") and values[0] is None:
            return _is_null(column, operator != "!=")
        if operator in _COMPARISONS:
            return _test_sql(column, operator, [literal(values[0], types[column])])
        literals = [literal(value, types[column]) for value in values if value is not None]
        sql = _test_sql(column, operator, literals)
        if len(literals) == len(values):
            return sql
        is_in = operator == "in"
        return _joined("OR" if is_in else "AND", [sql, _is_null(column, is_in)])

    groups = [_joined("AND", [test(*each) for each in group]) for group in alternatives(filters)]
    return _joined("OR", groups) if groups else None


def tuples_to_condition(filters: Filters) -> Condition:
    groups = alternatives(filters)
    return ("or", [("and", [("test", *test) for test in group]) for group in groups])


class Pushed(NamedTuple):
    """`sql` keeps every row that the condition keeps; if `is_exact`, it keeps no others."""

    sql: str | None = None
    is_exact: bool = False


def push_down(condition: Condition, types: Mapping[str, str]) -> Pushed:
    """For a condition that pyarrow or Polars would evaluate by their own rules."""
    match condition:
        case ("and" | "or" as word, conditions):
            parts = [push_down(part, types) for part in conditions]
            known = [part.sql for part in parts if part.sql]
            if not known or (word == "or" and len(known) < len(parts)):
                return Pushed()
            return Pushed(_joined(word, known), all(part.is_exact for part in parts))
        case ("test", column, operator, value) if column in types:
            return _push_test(column, operator, value, types[column])
    return Pushed()


def _push_test(column: str, operator: str, value: Any, type: str) -> Pushed:
    if operator in ("is null", "is not null"):
        return Pushed(_is_null(column, operator == "is null"), True)
    values = list(value) if operator in _MEMBERSHIPS else [value]
    if not all(_compares_alike(value, type) for value in values):
        return Pushed()
    if type == "double" and operator == "not in":
        return Pushed()  # pyarrow's sets tell -0.0 from 0.0.
    sql = _test_sql(column, operator, [quote_value(value) for value in values])
    if operator == "not in":
        sql = _joined("OR", [sql, _is_null(column)])  # pyarrow keeps nulls here.
    # SQL puts NaN above every number, so `>` keeps it, where pyarrow does not.
    return Pushed(sql, type != "double" or operator not in (">", ">=", "in"))


def _compares_alike(value: object, type: str) -> bool:
    """Whether every engine compares this value with such a column without changing either."""
    match value:
        case bool():
            return type == "boolean"
        case int() if type == "double":
            return abs(value) <= 2**53
        case int():
            return type in _INTEGERS and abs(value) < 2**63
        case float():
            return type == "double" and not math.isnan(value)
        case Decimal() if value.is_finite() and type.startswith("decimal"):
            precision, scale = map(int, type[len("decimal(") : -1].split(","))
            exponent = int(value.as_tuple().exponent)
            return -exponent <= scale and value.adjusted() < precision - scale
        case str():
            return type == "string"
        case bytes():
            return type == "binary"
        case dt.datetime():
            wanted = "timestamp_ntz" if value.utcoffset() is None else "timestamp"
            return type == wanted and not getattr(value, "nanosecond", 0)
        case dt.date():
            return type == "date"
    return False
