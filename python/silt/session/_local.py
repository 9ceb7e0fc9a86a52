"""DataFrames of Python rows, pandas frames and Arrow data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from silt.session._inference import infer_schema
from silt.session._values import clock_of, from_arrow_schema, rows_to_table, to_arrow_schema
from silt.session.column import named
from silt.session.errors import PySparkValueError
from silt.session.types import DataType, StructType, TimestampNTZType, TimestampType

if TYPE_CHECKING:
    from silt.session.dataframe import DataFrame
    from silt.session.spark import SparkSession


def create_frame(spark: SparkSession, data: Any, schema: DataType | Sequence[str]) -> DataFrame:
    """`schema` may be only the names of the first columns."""
    if type(data).__module__.partition(".")[0] == "pandas":
        data = pa.Table.from_pandas(data, preserve_index=False).replace_schema_metadata()
    if hasattr(data, "__arrow_c_stream__"):
        return _from_arrow(spark, pa.table(data), schema)
    rows = list(data)
    if not isinstance(schema, DataType):
        schema = _renamed(infer_schema(rows, schema), schema)
    elif not isinstance(schema, StructType):
        rows, schema = [(value,) for value in rows], StructType().add("value", schema)
    return spark._hold(rows_to_table(rows, schema, clock_of(spark._session.time_zone)))


def _renamed(schema: StructType, names: Sequence[str]) -> StructType:
    _check_width(len(names) <= len(schema), len(names), len(schema))
    for field, name in zip(schema, names, strict=False):
        field.name = name
    return schema


def _check_width(fits: bool, given: int, width: int) -> None:
    if not fits:
        raise PySparkValueError(
            f"the schema has {given} columns and the data {width}; make them agree",
            "AXIS_LENGTH_MISMATCH",
        )


def _from_arrow(
    spark: SparkSession, table: pa.Table, schema: DataType | Sequence[str]
) -> DataFrame:
    given = from_arrow_schema(table.schema)
    is_inferred = not isinstance(schema, DataType)
    if not isinstance(schema, DataType):
        schema = _renamed(StructType.fromJson(_with_zones(given.jsonValue())), schema)
    elif not isinstance(schema, StructType):
        schema = StructType().add("value", schema)
    _check_width(len(schema) == len(given), len(schema), len(given))

    # Only the library's casts know the session's clock, and only Arrow's refuse to change a value.
    needs_clock = [_has_naive_times(field.dataType) for field in given]
    fields = [
        wanted.with_type(actual.type) if is_inferred or is_naive else wanted
        for wanted, actual, is_naive in zip(
            to_arrow_schema(schema), table.schema, needs_clock, strict=True
        )
    ]
    frame = spark._hold(table.rename_columns(schema.fieldNames()).cast(pa.schema(fields)))
    for field, is_naive in zip(schema, needs_clock, strict=True):
        if is_naive:
            frame = frame.withColumn(field.name, named(field.name).cast(field.dataType))
    return frame


def _has_naive_times(kind: DataType) -> bool:
    parts = (part for _, part, _ in kind._branches())
    return isinstance(kind, TimestampNTZType) or any(map(_has_naive_times, parts))


def _with_zones(value: Any) -> Any:
    """The JSON of a type, with TIMESTAMP for each TIMESTAMP_NTZ."""
    if isinstance(value, list):
        return [_with_zones(field) for field in value]
    if isinstance(value, dict):
        kept = ("name", "metadata")
        return {key: part if key in kept else _with_zones(part) for key, part in value.items()}
    return TimestampType.typeName() if value == TimestampNTZType.typeName() else value
