"""A table as a lazy Polars frame. silt applies a filter's simple parts, then Polars the whole."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from typing import Any

import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from silt._filters import Condition, push_down
from silt._pyarrow import plain_value
from silt._snapshot import Snapshot
from silt._stream import Request

_OPERATORS = {"Eq": "=", "NotEq": "!=", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_CONNECTIVES = {"And": "and", "LogicalAnd": "and", "Or": "or", "LogicalOr": "or"}


def make_frame(snapshot: Snapshot) -> pl.LazyFrame:
    def read(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _size: int | None
    ) -> Iterator[pl.DataFrame]:
        request = Request(limit=-1 if limit is None else limit)
        if columns is not None:
            tested = [] if predicate is None else predicate.meta.root_names()
            request = request._replace(columns=tuple(dict.fromkeys(columns + tested)))
        # Polars means the limit to count rows before the filter.
        if predicate is not None and limit is None:
            where = push_down(_read_predicate(predicate), snapshot.column_types).sql
            request = request._replace(where=where)
        for batch in snapshot.scan(request):
            frame = pl.DataFrame(pa.Table.from_batches([batch]))
            frame = frame if predicate is None else frame.filter(predicate)
            yield frame if columns is None else frame.select(pl.selectors.by_name(columns))

    schema = pl.DataFrame(snapshot.schema.to_arrow().empty_table()).schema
    return register_io_source(read, schema=schema)


def _read_predicate(predicate: pl.Expr) -> Condition:
    try:
        return _condition(json.loads(predicate.meta.serialize(format="json")))
    except (pl.exceptions.PolarsError, RecursionError):  # Such as one that holds a Python function.
        return None


def _condition(node: Any) -> Condition:
    match node:
        case {"BinaryExpr": {"left": left, "op": op, "right": right}} if op in _CONNECTIVES:
            return (_CONNECTIVES[op], [_condition(left), _condition(right)])
        case {"BinaryExpr": {"left": {"Column": name}, "op": op, "right": right}}:
            return ("test", name, _OPERATORS[op], _literal(right)) if op in _OPERATORS else None
        case {"Function": {"input": [{"Column": name}, *arguments], "function": {"Boolean": test}}}:
            return _test(name, test, [_literal(argument) for argument in arguments])
    return None


def _test(column: str, test: Any, values: list[Any]) -> Condition:
    match test, values:
        case "IsNull", []:
            return ("test", column, "is null", None)
        case "IsNotNull", []:
            return ("test", column, "is not null", None)
        case {"IsIn": _}, [list() as members]:
            return ("test", column, "in", members)
        case {"IsBetween": _}, [low, high]:
            return ("and", [("test", column, ">=", low), ("test", column, "<=", high)])
    return None


def _literal(node: Any) -> object:
    """None, which is never pushed down, for anything but one value."""
    match node:
        case {"Literal": {"Scalar": _}}:
            value = pl.Expr.deserialize(io.StringIO(json.dumps(node)), format="json")
            return plain_value(pl.select(value).to_arrow()[0][0])
    return None
