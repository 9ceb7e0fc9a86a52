"""How silt's Python package and its peers do each operation.

A method takes the input folder and a folder to write in. It imports and loads what it needs, and
returns the call that is timed.
"""

import operator
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import polars as pl
import pyarrow as pa

from .datasets import load_rows
from .inputs import link_files, link_table
from .operations import (
    Convert,
    Edit,
    Filter,
    Operation,
    Optimize,
    Query,
    Upsert,
    Write,
    connect_duckdb,
    data_files,
)

Call = Callable[[], Any]
Method = Callable[[Path, Path], Call]
OPERATORS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">=": operator.ge}


def codec(delta: ModuleType, zstd: bool) -> dict[str, object]:
    settings = (
        {"compression": "ZSTD", "compression_level": 1} if zstd else {"compression": "SNAPPY"}
    )
    return {"writer_properties": delta.WriterProperties(**settings)}


def delta_call(
    package: str, operation: Operation, source: Path, output: Path, **scan_options: str
) -> Call:
    """silt and deltalake have one API."""
    delta = import_module(package)
    table = partial(delta.DeltaTable, str(output))
    options = codec(delta, True) if getattr(operation, "zstd", False) else {}
    match operation:
        case Write(partition_by):
            rows = load_rows(source)
            return partial(
                delta.write_deltalake, str(output), rows, partition_by=partition_by, **options
            )
        case Convert(column):
            link_files(source, output)
            layout = delta.Schema([delta.Field(column, "string")])
            return lambda: delta.convert_to_deltalake(
                str(output), partition_by=layout, partition_strategy="hive"
            )
        case Query(columns):
            filters = operation.filters_for(source)
            return lambda: delta.DeltaTable(str(source)).to_pyarrow_table(
                columns=columns, filters=filters, **scan_options
            )
        case Edit(predicate, updates):
            link_table(source, output)
            if updates:
                return lambda: table().update(updates, predicate=predicate, **options)
            return lambda: table().delete(predicate, **options)
        case Upsert():
            rows = operation.stage(source, output)
            return lambda: (
                table()
                .merge(rows, operation.on, source_alias="s", target_alias="t", **options)
                .when_matched_update_all()
                .when_not_matched_insert_all()
                .execute()
            )
        case Optimize(zorder_by, _, zstd):
            # Here deltalake's default is not Snappy.
            options = codec(delta, zstd) | {"target_size": operation.stage(source, output)}
            if zorder_by:
                return lambda: table().optimize.z_order(zorder_by, **options)
            return lambda: table().optimize.compact(**options)


def delta(package: str, operation: Operation, **scan_options: str) -> Method:
    return partial(delta_call, package, operation, **scan_options)


def ruled_write(package: str, checks: dict[str, str], generated: dict[str, str]) -> Method:
    """Appends to an empty table with these constraints, and these INT columns of `event_time`."""

    def prepare(source: Path, output: Path) -> Call:
        module = import_module(package)
        rows = load_rows(source)
        added = [
            pa.field(name, pa.int32(), metadata={"delta.generationExpression": expression})
            for name, expression in generated.items()
        ]
        table = module.DeltaTable.create(str(output), pa.schema([*rows.schema, *added]))
        if checks:
            table.alter.add_constraint(checks)
        return partial(module.write_deltalake, str(output), rows, mode="append")

    return prepare


def polars_write(write: Write) -> Method:
    def prepare(source: Path, output: Path) -> Call:
        frame = pl.DataFrame(load_rows(source))
        return partial(
            frame.write_parquet,
            output if write.partition_by else output / "rows.parquet",
            compression="zstd" if write.zstd else "snappy",
            compression_level=1 if write.zstd else None,
            partition_by=write.partition_by,
        )

    return prepare


def delta_prune(package: str, filters: list[Filter], **options: bool) -> Method:
    def prepare(source: Path, _output: Path) -> Call:
        open_table = import_module(package).DeltaTable
        return lambda: open_table(str(source), **options).file_uris(partition_filters=filters)

    return prepare


def polars_scan(query: Query, engine: str) -> Method:
    def prepare(source: Path, _output: Path) -> Call:
        files, filters = data_files(source), query.filters_for(source)

        def scan() -> pa.Table:
            frame = pl.scan_parquet(files)
            for column, comparison, value in filters or []:
                frame = frame.filter(OPERATORS[comparison](pl.col(column), value))
            result = frame.select(query.columns or pl.all()).collect(engine=engine)
            # The newest level keeps Polars' string views, so nothing is copied.
            return result.to_arrow(compat_level=pl.CompatLevel.newest())

        return scan

    return prepare


def duckdb_statement(query: Query, table: Path) -> str:
    condition = (query.condition(table) or "true").replace("TIMESTAMP", "TIMESTAMPTZ")
    columns = ", ".join(query.columns or ["*"])
    return f"SELECT {columns} FROM read_parquet({data_files(table)}) WHERE {condition}"


def duckdb_scan(query: Query) -> Method:
    def prepare(source: Path, _output: Path) -> Call:
        connection = connect_duckdb(preserve_insertion_order=False)
        statement = duckdb_statement(query, source)
        return lambda: connection.sql(statement).to_arrow_table()

    return prepare
