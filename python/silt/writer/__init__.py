"""Writing rows to a table, and converting a folder of Parquet files."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, Literal

from silt import _native
from silt._options import commit_arguments, commit_options
from silt._stream import consume
from silt.exceptions import DeltaError, _make, _refuse
from silt.schema import Schema
from silt.table import DeltaTable
from silt.transaction import CommitProperties, PostCommitHookProperties
from silt.writer.properties import BloomFilterProperties, ColumnProperties, WriterProperties

__all__ = [
    "BloomFilterProperties",
    "ColumnProperties",
    "WriterProperties",
    "convert_to_deltalake",
    "write_deltalake",
]


def write_deltalake(
    table_or_uri: str | os.PathLike[str] | DeltaTable,
    data: Any,
    *,
    partition_by: list[str] | str | None = None,
    mode: Literal["error", "append", "overwrite", "ignore"] = "error",
    name: str | None = None,
    description: str | None = None,
    configuration: Mapping[str, str | None] | None = None,
    format_options: Mapping[str, str] | None = None,
    schema_mode: Literal["merge", "overwrite"] | None = None,
    storage_options: dict[str, str] | None = None,
    predicate: str | None = None,
    target_file_size: int | None = None,
    writer_properties: WriterProperties | None = None,
    commit_properties: CommitProperties | None = None,
    post_commithook_properties: PostCommitHookProperties | None = None,
    session_config: object = None,
    truncate_timestamps: bool = False,
) -> None:
    """Writes `data` in one commit, creating the table if need be.

    `data` is anything with an Arrow PyCapsule, such as a pyarrow, pandas or Polars object, or a
    list of record batches. A stream is written as it is read. A `DeltaTable` moves to the latest
    version. Timestamps with nanoseconds are refused unless `truncate_timestamps` is set.
    An overwrite with a `predicate` replaces only the rows that satisfy it, as every new row must.
    """
    _refuse(format_options=format_options, session_config=session_config)
    options = (
        commit_options(commit_properties, post_commithook_properties)
        .with_rows(mode, partition_by, schema_mode)
        .with_table(name, description, configuration, storage_options)
        .with_files(writer_properties, target_file_size)
        ._replace(
            truncate_timestamps=truncate_timestamps, replace_where=predicate, deltalake_dialect=True
        )
    )
    target: str | _native.TableHandle
    if isinstance(table_or_uri, DeltaTable):
        target = table_or_uri._snapshot.reached_with(options.storage).handle
    elif isinstance(table_or_uri, (str, os.PathLike)):
        target = os.fspath(table_or_uri)
    else:
        raise ValueError(f"cannot write to {table_or_uri!r}; give a path or a DeltaTable")
    consume(data, lambda stream: _native.write_rows(target, stream, options))
    if isinstance(table_or_uri, DeltaTable):
        table_or_uri.update_incremental()


def convert_to_deltalake(
    uri: str | os.PathLike[str],
    mode: Literal["error", "ignore"] = "error",
    partition_by: Any = None,
    partition_strategy: Literal["hive"] | None = None,
    name: str | None = None,
    description: str | None = None,
    configuration: Mapping[str, str | None] | None = None,
    storage_options: dict[str, str] | None = None,
    *args: Any,
    collect_stats: bool = True,
    commit_properties: CommitProperties | None = None,
    post_commithook_properties: PostCommitHookProperties | None = None,
) -> None:
    """Turns a folder of Parquet files into a Delta table, and leaves the files as they are.

    `partition_by` gives the columns of the `name=value` folders, in their order: a `Schema`, an
    Arrow schema, or SQL such as "year INT, country STRING".
    """
    commit = commit_arguments(
        "convert_to_deltalake", args, commit_properties, post_commithook_properties
    )
    if mode not in ("error", "ignore"):
        raise ValueError(f"converting has no mode {mode!r}; give error or ignore")
    if partition_strategy not in (None, "hive"):
        raise ValueError(f"silt has no partition strategy {partition_strategy!r}; give hive")
    partitions = None if partition_by is None else Schema._of(partition_by).__arrow_c_schema__()
    options = commit_options(*commit).with_table(name, description, configuration, storage_options)
    _refuse(app_transactions=options.app_transactions)
    if not _native.convert(os.fspath(uri), partitions, collect_stats, options) and mode == "error":
        message = f"'{uri}' is already a Delta table; pass mode='ignore' to leave it as it is"
        raise _make(DeltaError, "EXISTS", "SILT_EXISTS", message)
