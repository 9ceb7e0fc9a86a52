"""PySpark's functions: those defined here, and every function of silt's SQL under its own name."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from silt._sql import Session
from silt.session.column import Column, as_column, call, compose, spread
from silt.session.column import col as col
from silt.session.column import expr as expr
from silt.session.column import lit as lit
from silt.session.errors import not_implemented

column = col

# Text names a column, except for the parameters marked with a quote. Those of functions that are
# not listed go by position only.
_PARAMETERS = {
    "array_contains": "col 'value",
    "array_join": "col 'delimiter 'null_replacement",
    "array_position": "col 'value",
    "bround": "col scale",
    "concat_ws": "'sep",
    "date_add": "start days",
    "date_format": "date 'format",
    "date_sub": "start days",
    "date_trunc": "'format timestamp",
    "element_at": "col 'extraction",
    "from_unixtime": "timestamp 'format",
    "from_utc_timestamp": "timestamp 'tz",
    "instr": "str 'substr",
    "locate": "'substr str pos",
    "lpad": "col len 'pad",
    "map_contains_key": "col 'value",
    "months_between": "date1 date2 roundOff",
    "next_day": "date 'dayOfWeek",
    "regexp_extract": "str 'pattern idx",
    "regexp_replace": "string 'pattern 'replacement",
    "round": "col scale",
    "rpad": "col len 'pad",
    "split": "str 'pattern limit",
    "substring": "str pos len",
    "substring_index": "str 'delim count",
    "to_date": "col 'format",
    "to_timestamp": "col 'format",
    "to_utc_timestamp": "timestamp 'tz",
    "translate": "srcCol 'matching 'replace",
    "trunc": "date 'format",
    "try_to_date": "col 'format",
    "try_variant_get": "v 'path 'targetType",
    "unix_timestamp": "timestamp 'format",
    "variant_get": "v 'path 'targetType",
}
_SQL_NAMES = {"create_map": "map", "mean": "avg"}
_AGGREGATES = ("avg", "count", "max", "min", "sum")
# PySpark has no such functions, and `import *` must not hide what a script means by the names.
_NOT_EXPORTED = {"date", "decimal", "float", "if", "int", "map", "random", "string", "timestamp"}


def when(condition: Column, value: Any) -> Column:
    return Column("CASE END", _open="CASE").when(condition, value)


def struct(*cols: Any) -> Column:
    fields = [as_column(field) for field in spread(cols)]
    return call("STRUCT", (Column(field._item, _origins=field._origins) for field in fields))


def count_distinct(*cols: Column | str) -> Column:
    first, *others = map(as_column, cols)
    return call("count", [compose("DISTINCT {}", first), *others])


countDistinct = count_distinct


def asc(col: Column | str) -> Column:
    return as_column(col).asc()


def desc(col: Column | str) -> Column:
    return as_column(col).desc()


def _trimmer(name: str) -> Callable[..., Column]:
    def function(col: Column | str, trim: Column | str | None = None) -> Column:
        return call(name, map(as_column, [col] if trim is None else [trim, col]))

    return function


trim, ltrim, rtrim = _trimmer("trim"), _trimmer("ltrim"), _trimmer("rtrim")


@functools.cache
def _sql_functions() -> frozenset[str]:
    listed = Session().sql("SHOW FUNCTIONS").read_all().column(0).to_pylist()
    return frozenset([*listed, *_AGGREGATES, *_SQL_NAMES])


def _function(name: str) -> Callable[..., Column]:
    parameters = _PARAMETERS.get(name, "").split()
    literals = {place for place, parameter in enumerate(parameters) if parameter[0] == "'"}

    def function(*arguments: Any, **keywords: Any) -> Column:
        values = spread(arguments)
        for parameter in parameters[len(values) :]:
            if parameter.lstrip("'") not in keywords:
                break
            values.append(keywords.pop(parameter.lstrip("'")))
        if keywords:
            raise TypeError(f"{name}() cannot take {', '.join(keywords)} by name; go by position")
        # None stands for an optional argument that was left out.
        while len(values) > 1 and values[-1] is None:
            values.pop()
        operands = (
            col(value) if isinstance(value, str) and place not in literals else value
            for place, value in enumerate(values)
        )
        return call(_SQL_NAMES.get(name, name), operands)

    function.__name__ = function.__qualname__ = name
    return function


_DEFINED = "asc col column countDistinct count_distinct desc expr lit struct when"


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return sorted((_sql_functions() - _NOT_EXPORTED).union(_DEFINED.split()))
    if name.startswith("_"):
        raise AttributeError(name)
    if name not in _sql_functions():
        not_implemented(f"function {name}")
    return _function(name)
