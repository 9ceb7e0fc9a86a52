"""Python values to Arrow and back. A naive datetime is a time on the session's clock."""

from __future__ import annotations

import datetime as dt
import decimal
import itertools
import json
import re
import zoneinfo
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import pyarrow as pa

from silt import _native
from silt.schema import Schema
from silt.session import types
from silt.session._options import as_text
from silt.session.errors import DateTimeException, PySparkTypeError, PySparkValueError, spark_errors
from silt.session.row import Row, named_row
from silt.session.types import ArrayType, DataType, MapType, StructType

Converter = Callable[[Any], Any]

_ACCEPTED: dict[type[DataType], type | tuple[type, ...]] = {
    types.BooleanType: bool,
    types.FloatType: float,
    types.DoubleType: float,
    types.DecimalType: decimal.Decimal,
    types.StringType: object,
    types.BinaryType: (bytes, bytearray),
    types.DateType: dt.date,
    types.TimestampType: dt.datetime,
    types.TimestampNTZType: dt.datetime,
    ArrayType: (list, tuple),
    MapType: dict,
    StructType: object,
}
_BITS = {"byte": 8, "short": 16, "integer": 32, "long": 64}


def clock_of(zone: str) -> dt.tzinfo:
    offset = re.fullmatch(r"(?:UTC|GMT|UT|Z)?(?:([+-])(\d\d?):?(\d\d)?:?(\d\d)?)?", zone)
    if not offset:
        try:
            return zoneinfo.ZoneInfo(zone)
        except (zoneinfo.ZoneInfoNotFoundError, ValueError):
            raise DateTimeException(
                f"Python knows no time zone {zone!r}; give a region, such as 'Europe/Paris', or an "
                "offset",
                "INVALID_TIMEZONE",
            ) from None
    hours, minutes, seconds = (int(part or 0) for part in offset.groups()[1:])
    ahead = dt.timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return dt.timezone(-ahead if offset[1] == "-" else ahead)


def to_arrow_schema(schema: StructType) -> pa.Schema:
    with spark_errors():
        return pa.schema(Schema.from_json(schema.json()))


def from_arrow_schema(source: Any) -> StructType:
    with spark_errors():
        text = _native.schema_from_arrow(source.__arrow_c_schema__())
    return StructType.fromJson(json.loads(text))


def rows_to_table(rows: Sequence[Any], schema: StructType, clock: dt.tzinfo) -> pa.Table:
    """Checks each value against its type, as PySpark does."""
    convert = _checked(schema, False, "a row", clock)
    columns = zip(*map(convert, rows), strict=True) if rows else [()] * len(schema)
    fields = to_arrow_schema(schema)
    arrays = [pa.array(column, field.type) for column, field in zip(columns, fields, strict=True)]
    return pa.Table.from_arrays(arrays, schema=fields)


def _refuse(place: str, kind: DataType, value: Any, error_class: str) -> NoReturn:
    error = PySparkTypeError if "TYPE" in error_class else PySparkValueError
    raise error(
        f"{place} is {kind.simpleString()} and cannot hold {value!r}; change the value or the "
        "schema",
        error_class,
    )


def _checked(kind: DataType, nullable: bool, place: str, clock: dt.tzinfo) -> Converter:
    accepted = int if isinstance(kind, types.IntegralType) else _ACCEPTED.get(type(kind), ())
    convert = _to_arrow(kind, place, clock)

    def check(value: Any) -> Any:
        if value is None:
            return None if nullable else _refuse(place, kind, None, "FIELD_NOT_NULLABLE_WITH_NAME")
        if not isinstance(value, accepted):
            _refuse(place, kind, value, "FIELD_DATA_TYPE_UNACCEPTABLE_WITH_NAME")
        return convert(value)

    return check


def _to_arrow(kind: DataType, place: str, clock: dt.tzinfo) -> Converter:
    match kind:
        case types.IntegralType():
            bound = 1 << (_BITS[kind.typeName()] - 1)
            return lambda value: (
                int(value)
                if -bound <= value < bound
                else _refuse(place, kind, value, "VALUE_OUT_OF_BOUNDS")
            )
        case types.DecimalType():
            return _decimal_to_arrow(kind, place)
        case types.StringType():
            return as_text
        case types.TimestampType():
            return lambda value: value if value.tzinfo else value.replace(tzinfo=clock)
        case ArrayType():
            element = _checked(kind.elementType, kind.containsNull, f"an element of {place}", clock)
            return lambda values: [element(value) for value in values]
        case MapType():
            key = _checked(kind.keyType, False, f"a key of {place}", clock)
            item = _checked(kind.valueType, kind.valueContainsNull, f"a value of {place}", clock)
            return lambda pairs: [(key(name), item(value)) for name, value in pairs.items()]
        case StructType():
            return _struct_to_arrow(kind, place, clock)
    return lambda value: value


def _decimal_to_arrow(kind: types.DecimalType, place: str) -> Converter:
    context = decimal.Context(kind.precision, decimal.ROUND_HALF_UP, traps=[])
    unit = decimal.Decimal(1).scaleb(-kind.scale)

    def convert(value: decimal.Decimal) -> decimal.Decimal:
        rounded = context.quantize(value, unit)
        return _refuse(place, kind, value, "VALUE_OUT_OF_BOUNDS") if rounded.is_nan() else rounded

    return convert


def _struct_to_arrow(kind: StructType, place: str, clock: dt.tzinfo) -> Converter:
    names = kind.fieldNames()
    fields = [_checked(field.dataType, field.nullable, f"`{field.name}`", clock) for field in kind]

    def convert(value: Any) -> tuple[Any, ...]:
        if not isinstance(value, (tuple, list)):
            members = value if isinstance(value, dict) else getattr(value, "__dict__", None)
            if members is None:
                _refuse(place, kind, value, "CANNOT_ACCEPT_OBJECT_IN_TYPE")
            value = [members.get(name) for name in names]
        if len(value) != len(fields):
            _refuse(place, kind, value, "FIELD_STRUCT_LENGTH_MISMATCH")
        return tuple(field(part) for field, part in zip(fields, value, strict=True))

    return convert


def batch_to_rows(batch: pa.RecordBatch, clock: dt.tzinfo) -> Iterator[Row]:
    names = batch.schema.names
    columns = [_to_python(column, clock) for column in batch.columns]
    rows = zip(*columns, strict=True) if columns else [()] * len(batch)
    return (named_row(names, values) for values in rows)


def _to_python(array: pa.Array, clock: dt.tzinfo) -> list[Any]:
    kind = array.type
    values: list[Any]
    if pa.types.is_struct(kind):
        values = list(batch_to_rows(_fields_of(array), clock))
    elif pa.types.is_list(kind) or pa.types.is_map(kind):
        ends = array.offsets.to_pylist()
        items = _to_python(array.values[ends[0] : ends[-1]], clock)
        collection = dict if pa.types.is_map(kind) else list
        spans = itertools.pairwise(ends)
        values = [collection(items[start - ends[0] : end - ends[0]]) for start, end in spans]
    elif pa.types.is_timestamp(kind) and kind.tz:
        return [time and time.astimezone(clock).replace(tzinfo=None) for time in array.to_pylist()]
    else:
        return list(array.to_pylist())
    valid = array.is_valid().to_pylist()
    return [value if is_valid else None for value, is_valid in zip(values, valid, strict=True)]


def _fields_of(structs: pa.StructArray) -> pa.RecordBatch:
    return pa.record_batch(structs.flatten(), names=[field.name for field in structs.type])
