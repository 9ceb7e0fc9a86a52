"""The types that PySpark gives to Python values."""

from __future__ import annotations

import datetime as dt
import functools
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from silt.session import types
from silt.session.errors import PySparkTypeError, PySparkValueError
from silt.session.types import ArrayType, DataType, MapType, NullType, StructField, StructType

_NULL: DataType = NullType()
# In order, as a bool is an int and a datetime is a date.
_ATOMS: dict[type, DataType] = {
    type(None): _NULL,
    bool: types.BooleanType(),
    int: types.LongType(),
    float: types.DoubleType(),
    str: types.StringType(),
    bytes: types.BinaryType(),
    bytearray: types.BinaryType(),
    Decimal: types.DecimalType(38, 18),
    dt.datetime: types.TimestampType(),
    dt.date: types.DateType(),
}


def infer_schema(rows: Sequence[Any], names: Sequence[str]) -> StructType:
    """`names` are those of the first columns."""
    if not rows:
        raise PySparkValueError(
            "there are no rows to take types from; give a schema", "CANNOT_INFER_EMPTY_SCHEMA"
        )
    schema = _common(_type_of_row(row, names) for row in rows)
    if not isinstance(schema, StructType) or _has_void(schema):
        raise PySparkValueError(
            f"some values of {schema.simpleString()} are all None; give a schema",
            "CANNOT_DETERMINE_TYPE",
        )
    return schema


def _type_of_row(row: Any, names: Sequence[str] = ()) -> StructType:
    pairs: Iterable[tuple[str, Any]]
    if isinstance(row, (tuple, list)):
        known = getattr(row, "__fields__", None) or getattr(row, "_fields", names)
        labels = [*known, *(f"_{place + 1}" for place in range(len(known), len(row)))]
        pairs = zip(labels, row, strict=False)
    elif isinstance(row, dict) or hasattr(row, "__dict__"):
        pairs = sorted((row if isinstance(row, dict) else vars(row)).items())
    else:
        raise PySparkTypeError(
            f"a {type(row).__name__} has no columns; give tuples, dicts or Rows, or a schema",
            "CANNOT_INFER_SCHEMA_FOR_TYPE",
        )
    return StructType([StructField(name, _type_of(value)) for name, value in pairs])


def _type_of(value: Any) -> DataType:
    for kind, atom in _ATOMS.items():
        if isinstance(value, kind):
            return atom
    if isinstance(value, list):
        return ArrayType(_common(map(_type_of, value)))
    if isinstance(value, dict):
        return MapType(_common(map(_type_of, value)), _common(map(_type_of, value.values())))
    return _type_of_row(value)


def _common(kinds: Iterable[DataType]) -> DataType:
    return functools.reduce(_merge, kinds, _NULL)


def _merge(left: DataType, right: DataType) -> DataType:
    match left, right:
        case _ if left == right:
            return left
        case (NullType(), other) | (other, NullType()):
            return other
        case (types.StringType(), types.AtomicType()) | (types.AtomicType(), types.StringType()):
            return types.StringType()
        case ArrayType(elementType=first), ArrayType(elementType=second):
            return ArrayType(_merge(first, second))
        case MapType(keyType=key, valueType=value), MapType(keyType=other, valueType=item):
            return MapType(_merge(key, other), _merge(value, item))
        case StructType(fields=fields), StructType(fields=others):
            merged = {field.name: field.dataType for field in fields}
            for field in others:
                merged[field.name] = _merge(merged.get(field.name, _NULL), field.dataType)
            return StructType([StructField(*pair) for pair in merged.items()])
    raise PySparkTypeError(
        f"one column holds both {left.simpleString()} and {right.simpleString()}; give its values "
        "one type",
        "CANNOT_MERGE_TYPE",
    )


def _has_void(kind: DataType) -> bool:
    return kind == _NULL or any(_has_void(part) for _, part, _ in kind._branches())
