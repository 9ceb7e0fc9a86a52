"""How each program does each kind of job.

A method takes the input folder and a folder to write in. It imports and loads what it needs, and
returns the call that is timed.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import deltalake
import duckdb
import polars as pl
import pyarrow as pa

from .datasets import load_rows
from .inputs import link_files, link_table

Method = Callable[[Path, Path], Callable[[], Any]]
Filter = tuple[str, str, Any]
OPERATORS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">=": operator.ge}


@dataclass(frozen=True)
class Query:
    columns: list[str] | None = None
    filters: list[Filter] | None = None


def delta_write(package: str, partition_by: list[str] | None) -> Method:
    def prepare(source: Path, output: Path) -> Callable[[], None]:
        write = import_module(package).write_deltalake
        return partial(write, str(output), load_rows(source), partition_by=partition_by)

    return prepare


def ruled_write(package: str, checks: dict[str, str], generated: dict[str, str]) -> Method:
    """Appends to an empty table with these constraints, and these INT columns of `event_time`."""

    def prepare(source: Path, output: Path) -> Callable[[], None]:
        delta = import_module(package)
        rows = load_rows(source)
        added = [
            pa.field(name, pa.int32(), metadata={"delta.generationExpression": expression})
            for name, expression in generated.items()
        ]
        table = delta.DeltaTable.create(str(output), pa.schema([*rows.schema, *added]))
        if checks:
            table.alter.add_constraint(checks)
        return partial(delta.write_deltalake, str(output), rows, mode="append")

    return prepare


def polars_write(partition_by: list[str] | None) -> Method:
    def prepare(source: Path, output: Path) -> Callable[[], None]:
        frame = pl.DataFrame(load_rows(source))
        target = output if partition_by else output / "rows.parquet"
        return partial(frame.write_parquet, target, compression="snappy", partition_by=partition_by)

    return prepare


def delta_convert(package: str, partition_column: str) -> Method:
    def prepare(source: Path, output: Path) -> Callable[[], None]:
        delta = import_module(package)
        link_files(source, output)
        schema = delta.Schema([delta.Field(partition_column, "string")])
        return partial(
            delta.convert_to_deltalake, str(output), partition_by=schema, partition_strategy="hive"
        )

    return prepare


def delta_edit(package: str, predicate: str, updates: dict[str, str] | None) -> Method:
    """Deletes if there are no updates."""

    def prepare(source: Path, output: Path) -> Callable[[], object]:
        open_table = import_module(package).DeltaTable
        link_table(source, output)
        if updates:
            return lambda: open_table(str(output)).update(updates, predicate=predicate)
        return lambda: open_table(str(output)).delete(predicate)

    return prepare


def delta_optimize(package: str, zorder_by: list[str], file_count: int) -> Method:
    """Aims at `file_count` files, in the codec that the table has."""

    def prepare(source: Path, output: Path) -> Callable[[], object]:
        module = import_module(package)
        link_table(source, output)
        size = sum(Path(file).stat().st_size for file in data_files(source))
        options = {
            "target_size": size // file_count + 1,
            "writer_properties": module.WriterProperties(compression="SNAPPY"),
        }
        if zorder_by:
            return lambda: module.DeltaTable(str(output)).optimize.z_order(zorder_by, **options)
        return lambda: module.DeltaTable(str(output)).optimize.compact(**options)

    return prepare


def delta_upsert(package: str, keys: list[str], predicate: str, changed: str, new: str) -> Method:
    """The source is the table's rows that satisfy `predicate`, twice: once with the replacement
    `changed`, and once with `new`, which gives them keys that the table lacks."""

    def prepare(source: Path, output: Path) -> Callable[[], object]:
        open_table = import_module(package).DeltaTable
        link_table(source, output)
        chosen = duckdb.read_parquet(data_files(source)).filter(predicate)
        parts = (chosen.project(f"* REPLACE ({part})") for part in (changed, new))
        schema = pa.schema(deltalake.DeltaTable(source).schema().to_arrow())
        rows = pa.concat_tables(part.to_arrow_table() for part in parts).cast(schema)
        on = " AND ".join(f"t.{key} = s.{key}" for key in keys)

        def upsert() -> object:
            merger = open_table(str(output)).merge(rows, on, source_alias="s", target_alias="t")
            return merger.when_matched_update_all().when_not_matched_insert_all().execute()

        return upsert

    return prepare


def delta_prune(package: str, filters: list[Filter], **options: bool) -> Method:
    def prepare(source: Path, _output: Path) -> Callable[[], list[str]]:
        open_table = import_module(package).DeltaTable
        return lambda: open_table(str(source), **options).file_uris(partition_filters=filters)

    return prepare


def delta_scan(package: str, query: Query, **options: str) -> Method:
    def prepare(source: Path, _output: Path) -> Callable[[], pa.Table]:
        open_table = import_module(package).DeltaTable
        return lambda: open_table(str(source)).to_pyarrow_table(
            columns=query.columns, filters=query.filters, **options
        )

    return prepare


def data_files(table: Path) -> list[str]:
    """In the log's order, which is the order that the Delta readers see."""
    return deltalake.DeltaTable(table).file_uris()


def polars_scan(query: Query, engine: str) -> Method:
    def prepare(source: Path, _output: Path) -> Callable[[], pa.Table]:
        files = data_files(source)

        def scan() -> pa.Table:
            frame = pl.scan_parquet(files)
            for column, comparison, value in query.filters or []:
                frame = frame.filter(OPERATORS[comparison](pl.col(column), value))
            result = frame.select(query.columns or pl.all()).collect(engine=engine)
            # The newest level keeps Polars' string views, so nothing is copied.
            return result.to_arrow(compat_level=pl.CompatLevel.newest())

        return scan

    return prepare


def duckdb_scan(query: Query) -> Method:
    def prepare(source: Path, _output: Path) -> Callable[[], pa.Table]:
        connection = duckdb.connect(config={"preserve_insertion_order": False})
        filters = query.filters or []
        columns = ", ".join(query.columns or ["*"])
        where = " AND ".join(f"{column} {comparison} ?" for column, comparison, _ in filters)
        statement = f"SELECT {columns} FROM read_parquet(?) WHERE {where or 'true'}"
        parameters = [data_files(source), *(value for _, _, value in filters)]
        return lambda: connection.sql(statement, params=parameters).to_arrow_table()

    return prepare
