"""Writing rows to a table, and converting a folder of Parquet files."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, Literal

from silt import _native
from silt._options import with_positional, write_options
from silt._snapshot import open_snapshot
from silt._stream import as_names, consume
from silt.exceptions import DeltaError, _make, _refuse
from silt.schema import Schema
from silt.table import DeltaTable
from silt.transaction import CommitProperties, PostCommitHookProperties
from silt.writer.properties import (
    BloomFilterProperties,
    ColumnProperties,
    WriterProperties,
    codec_and_level,
)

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
    _refuse(
        format_options=format_options,
        session_config=session_config,
    )
    if schema_mode not in (None, "merge", "overwrite"):
        raise ValueError(f"there is no schema_mode {schema_mode!r}; give merge or overwrite")
    if target_file_size is not None and target_file_size <= 0:
        raise ValueError(f"target_file_size is {target_file_size}; give a positive number of bytes")
    codec, codec_level = codec_and_level(writer_properties)
    options = write_options(
        mode,
        name,
        description,
        configuration,
        commit_properties,
        post_commithook_properties,
        storage_options,
    )._replace(
        partition_by=as_names(partition_by),
        target_file_size=target_file_size or 0,
        merge_schema=schema_mode == "merge",
        overwrite_schema=schema_mode == "overwrite",
        codec=codec,
        codec_level=codec_level,
        truncate_timestamps=truncate_timestamps,
        replace_where=predicate,
        deltalake_dialect=True,
    )
    target: str | _native.TableHandle
    if isinstance(table_or_uri, DeltaTable):
        snapshot = table_or_uri._snapshot
        if options.storage and options.storage != snapshot.storage:
            snapshot = open_snapshot(snapshot.info.location, snapshot.info.version, options.storage)
        target = snapshot.handle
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
    commit, hooks = with_positional(
        "convert_to_deltalake",
        args,
        commit_properties=commit_properties,
        post_commithook_properties=post_commithook_properties,
    )
    if mode not in ("error", "ignore"):
        raise ValueError(f"converting has no mode {mode!r}; give error or ignore")
    if partition_strategy not in (None, "hive"):
        raise ValueError(f"silt has no partition strategy {partition_strategy!r}; give hive")
    partitions = None if partition_by is None else Schema._of(partition_by).__arrow_c_schema__()
    options = write_options(mode, name, description, configuration, commit, hooks, storage_options)
    _refuse(app_transactions=options.app_transactions)
    if not _native.convert(os.fspath(uri), partitions, collect_stats, options) and mode == "error":
        message = f"'{uri}' is already a Delta table; pass mode='ignore' to leave it as it is"
        raise _make(DeltaError, "EXISTS", "SILT_EXISTS", message)
