"""Creating, opening and reading a table. The methods that change one are in its base classes."""

from __future__ import annotations

import datetime as dt
import functools
import json
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from silt import _native
from silt._alter import TableAlterer
from silt._edit import Editing
from silt._filters import Filters, tuples_to_sql
from silt._maintenance import Maintenance
from silt._merge import TableMerger
from silt._names import TableFeatures, TableProperty
from silt._optimize import TableOptimizer
from silt._options import check_property_keys, commit_arguments, commit_options, storage_list
from silt._snapshot import (
    ACTIONS,
    DELETED_ROWS,
    LOCATIONS,
    PARTITIONS,
    Snapshot,
    open_snapshot,
    pack_files,
)
from silt._stream import Request, Scan, Stream, as_names
from silt.exceptions import _refuse
from silt.schema import Schema
from silt.transaction import CommitProperties, PostCommitHookProperties

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa
    import pyarrow.dataset as ds

__all__ = [
    "DeltaTable",
    "Metadata",
    "ProtocolVersions",
    "TableAlterer",
    "TableFeatures",
    "TableMerger",
    "TableProperty",
]

_FIRST_VERSION_WITH_READER_FEATURES = 3
_FIRST_VERSION_WITH_WRITER_FEATURES = 7


class Metadata(SimpleNamespace):
    id: str
    name: str | None
    description: str | None
    partition_columns: list[str]
    created_time: int | None
    configuration: dict[str, str]
    format_options: dict[str, str]


class ProtocolVersions(NamedTuple):
    min_reader_version: int
    min_writer_version: int
    writer_features: list[str] | None
    reader_features: list[str] | None


class DeltaTable(Editing, Maintenance):
    """A table at one version, until a method moves it. Threads may share one.

    The list of files and their statistics are read only when needed, so `without_files`,
    `log_buffer_size` and `skip_stats` have nothing to change.
    """

    def __init__(
        self,
        table_uri: str | os.PathLike[str],
        version: int | None = None,
        storage_options: dict[str, str] | None = None,
        without_files: bool = False,
        log_buffer_size: int | None = None,
        skip_stats: bool = False,
    ) -> None:
        if without_files or log_buffer_size is not None or skip_stats:
            message = "without_files, log_buffer_size and skip_stats have no effect; leave them out"
            warnings.warn(message, DeprecationWarning, stacklevel=2)
        self._snapshot = open_snapshot(
            os.fspath(table_uri), _version(version), storage_list(storage_options)
        )

    @staticmethod
    def is_deltatable(
        table_uri: str | os.PathLike[str], storage_options: dict[str, str] | None = None
    ) -> bool:
        return _native.table_exists(os.fspath(table_uri), storage_list(storage_options))

    @classmethod
    def create(
        cls,
        table_uri: str | os.PathLike[str],
        schema: Any,
        mode: Literal["error", "overwrite", "ignore"] = "error",
        partition_by: list[str] | str | None = None,
        name: str | None = None,
        description: str | None = None,
        configuration: Mapping[str, str | None] | None = None,
        storage_options: dict[str, str] | None = None,
        *args: Any,
        format_options: Mapping[str, str] | None = None,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
        raise_if_key_not_exists: bool = True,
    ) -> DeltaTable:
        """Creates an empty table from a `Schema`, an Arrow schema, or SQL such as "id BIGINT"."""
        *commit, only_known_keys = commit_arguments(
            "create",
            args,
            commit_properties,
            post_commithook_properties,
            raise_if_key_not_exists=raise_if_key_not_exists,
        )
        _refuse(format_options=format_options)
        if only_known_keys:
            check_property_keys(configuration or (), "raise_if_key_not_exists")
        options = commit_options(*commit).with_rows(mode, partition_by)
        options = options.with_table(name, description, configuration, storage_options)
        _native.create(os.fspath(table_uri), Schema._of(schema).to_json(), options)
        return cls(table_uri, storage_options=storage_options)

    @property
    def alter(self) -> TableAlterer:
        """Changes columns, properties, constraints and features."""
        return TableAlterer(self)

    @property
    def optimize(self) -> TableOptimizer:
        """Merges, sorts and repartitions files."""
        return TableOptimizer(self)

    # Versions

    def version(self) -> int:
        return self._snapshot.info.version

    def update_incremental(self) -> None:
        """Moves to the latest version, reading only the commits since this one."""
        # If another thread moved the table meanwhile, what was read here may be the older.
        while True:
            base = self._snapshot
            latest = Snapshot(_native.table_refresh(base.handle), base.storage)
            if self._snapshot is base:
                self._snapshot = latest
                return

    def load_as_version(self, version: int | str | dt.datetime) -> None:
        """Moves to a version, or to the one that was current at a time, which is UTC by default."""
        if not isinstance(version, (int, str, dt.datetime)):
            raise TypeError(f"{version!r} is no version; give an int, a datetime or its text")
        as_of = _version(version) if isinstance(version, int) else _timestamp(version)
        self._snapshot = open_snapshot(self._snapshot.info.location, as_of, self._snapshot.storage)

    def history(self, limit: int | None = None) -> Iterator[dict[str, Any]]:
        """What each commit says of itself, with its `version`, newest first."""
        if limit is not None and limit < 0:
            raise ValueError(f"the limit is {limit}; give 0 or more")
        snapshot = self._snapshot
        versions = snapshot.info.version + 1
        count = versions if limit is None else min(limit, versions)
        commits = json.loads(_native.table_history(snapshot.handle, count))
        return (
            {**(commit["commitInfo"] or {}), "version": commit["version"]} for commit in commits
        )

    def transaction_version(self, app_id: str) -> int | None:
        return _native.table_app_version(self._snapshot.handle, app_id)

    # Description

    @property
    def table_uri(self) -> str:
        return _as_url(self._snapshot.info.location.rstrip("/") + "/")

    def schema(self) -> Schema:
        return self._snapshot.schema

    def metadata(self) -> Metadata:
        info = self._snapshot.info
        return Metadata(
            id=info.id,
            name=info.name,
            description=info.description,
            partition_columns=list(info.partition_columns),
            created_time=None if info.created_millis < 0 else info.created_millis,
            configuration=dict(zip(info.properties[::2], info.properties[1::2], strict=True)),
            format_options={},
        )

    def protocol(self) -> ProtocolVersions:
        info = self._snapshot.info
        lists_writers = info.writer_version >= _FIRST_VERSION_WITH_WRITER_FEATURES
        lists_readers = info.reader_version >= _FIRST_VERSION_WITH_READER_FEATURES
        return ProtocolVersions(
            info.reader_version,
            info.writer_version,
            list(info.writer_features) if lists_writers else None,
            list(info.reader_features) if lists_readers else None,
        )

    def __repr__(self) -> str:
        info = self._snapshot.info
        return f"DeltaTable({info.location!r}, version={info.version})"

    def _repr_html_(self) -> str:
        from html import escape

        snapshot = self._snapshot
        info = snapshot.info
        rows = "".join(
            f"<tr><td>{escape(name)}</td><td>{escape(type)}</td>"
            f"<td>{'yes' if name in info.partition_columns else ''}</td></tr>"
            for name, type in snapshot.column_types.items()
        )
        return (
            f"<table><caption>{escape(info.name or info.location)}, version {info.version}"
            f"</caption><tr><th>column</th><th>type</th><th>partition</th></tr>{rows}</table>"
        )

    # Files

    def file_uris(
        self,
        partition_filters: Filters | None = None,
        *,
        file_pruning_predicate: str | Filters | None = None,
    ) -> list[str]:
        """The data files that may hold rows that match."""
        snapshot = self._snapshot
        request = _pruning(snapshot, partition_filters, file_pruning_predicate)
        return _native.table_locations(snapshot.handle, request)

    def partitions(
        self,
        partition_filters: Filters | None = None,
        *,
        file_pruning_predicate: str | Filters | None = None,
    ) -> list[dict[str, str | None]]:
        """The partition values of those files, as the log spells them."""
        snapshot = self._snapshot
        request = _pruning(snapshot, partition_filters, file_pruning_predicate)
        return list(snapshot.report(PARTITIONS, request).read_all().to_pylist())

    def get_add_actions(self, flatten: bool = False) -> pa.Table:
        """A row for each data file, with its statistics and partition values."""
        import pyarrow as pa

        actions = self._snapshot.report(ACTIONS, Request()).read_all()
        while flatten and any(map(pa.types.is_struct, actions.schema.types)):
            actions = actions.flatten()
        return actions

    def deletion_vectors(self) -> pa.RecordBatchReader:
        """For each file that has one, `filepath` and a `selection_vector`, false where deleted."""
        import pyarrow as pa

        rows = self._snapshot.report(DELETED_ROWS, Request())
        schema = pa.schema([("filepath", pa.large_string()), rows.schema.field(1)])
        batches = (
            pa.record_batch(
                [[_as_url(path) for path in batch[0].to_pylist()], batch[1]], schema=schema
            )
            for batch in rows
        )
        return pa.RecordBatchReader.from_batches(schema, batches)

    # Rows

    def count(self) -> int:
        """The exact number of rows: from the log if it tells, else from the files."""
        snapshot, request = self._snapshot, Request(columns=())
        rows = _native.table_logged_count(snapshot.handle, request)
        return rows if rows >= 0 else sum(batch.num_rows for batch in snapshot.scan(request))

    def scan(
        self,
        columns: list[str] | None = None,
        predicate: str | None = None,
        session_config: object = None,
        *,
        where: str | None = None,
        limit: int | None = None,
    ) -> Scan:
        """The rows as an Arrow stream, which DuckDB, Polars and pyarrow read without a copy.

        `where` is Spark SQL. `predicate` is the same, but double quotes name a column.
        """
        _refuse(session_config=session_config)
        if where is not None and predicate is not None:
            raise ValueError("both where and predicate are given; give one")
        if limit is not None and limit < 0:
            raise ValueError(f"the limit is {limit}; give 0 or more")
        request = Request(
            as_names(columns),
            where if predicate is None else predicate,
            deltalake_dialect=predicate is not None,
            limit=-1 if limit is None else limit,
        )
        return Scan(functools.partial(_native.table_scan, self._snapshot.handle, request))

    def load_cdf(
        self,
        starting_version: int = 0,
        ending_version: int | None = None,
        starting_timestamp: str | dt.datetime | None = None,
        ending_timestamp: str | dt.datetime | None = None,
        columns: list[str] | None = None,
        predicate: str | None = None,
        allow_out_of_range: bool = False,
        session_config: object = None,
    ) -> Stream:
        """The change data feed between two versions or times, both included."""
        _refuse(session_config=session_config)
        if starting_version and starting_timestamp is not None:
            raise ValueError("both starting_version and starting_timestamp are given; give one")
        if ending_version is not None and ending_timestamp is not None:
            raise ValueError("both ending_version and ending_timestamp are given; give one")
        start = _timestamp(starting_timestamp) if starting_timestamp else _version(starting_version)
        end = _timestamp(ending_timestamp) if ending_timestamp else _version(ending_version)
        request = Request(as_names(columns), predicate, deltalake_dialect=True)
        handle = self._snapshot.handle
        return Stream(_native.table_changes(handle, request, start, end, allow_out_of_range))

    def to_pyarrow_table(
        self,
        partitions: Filters | None = None,
        columns: list[str] | None = None,
        filesystem: object = None,
        filters: str | Filters | ds.Expression | None = None,
        engine: Literal["pyarrow", "datafusion"] = "pyarrow",
    ) -> pa.Table:
        """`filters` is SQL, tuples or a pyarrow expression.

        silt reads the files under either `engine`, which only chooses whose rules tuples follow for
        nulls and NaN: pyarrow's or SQL's.
        """
        from silt._pyarrow import read_table

        _refuse("leave it out, and silt opens the files", filesystem=filesystem)
        if engine not in ("pyarrow", "datafusion"):
            raise ValueError(f"there is no engine {engine!r}; give pyarrow or datafusion")
        snapshot = self._snapshot
        request = Request()
        if partitions:
            files = snapshot.report(LOCATIONS, _pruning(snapshot, partitions, None)).read_all()
            request = Request(files=pack_files(files["file_number"].to_pylist()))
        if isinstance(filters, str):
            request, filters = request._replace(where=filters, deltalake_dialect=True), None
        elif engine == "datafusion" and isinstance(filters, (list, tuple)):
            where = tuples_to_sql(filters, snapshot.column_types)
            request, filters = request._replace(where=where), None
        return read_table(snapshot, request, columns, filters)

    def to_pandas(
        self,
        partitions: Filters | None = None,
        columns: list[str] | None = None,
        filesystem: object = None,
        filters: str | Filters | ds.Expression | None = None,
        types_mapper: Callable[[pa.DataType], Any] | None = None,
        engine: Literal["pyarrow", "datafusion"] = "pyarrow",
    ) -> pd.DataFrame:
        table = self.to_pyarrow_table(partitions, columns, filesystem, filters, engine)
        return table.to_pandas(types_mapper=types_mapper)

    def to_pyarrow_dataset(
        self,
        partitions: Filters | None = None,
        filesystem: object = None,
        parquet_read_options: object = None,
        schema: pa.Schema | None = None,
        as_large_types: bool = False,
        file_pruning_predicate: str | Filters | None = None,
    ) -> ds.Dataset:
        """A lazy dataset with a fragment for each data file, which silt reads on demand."""
        from silt._dataset import make_dataset

        _refuse(
            "leave it out, and silt opens the files",
            filesystem=filesystem,
            parquet_read_options=parquet_read_options,
        )
        snapshot = self._snapshot
        if schema is None:
            schema = snapshot.schema.to_arrow(as_large_types)
        return make_dataset(
            snapshot, _pruning(snapshot, partitions, file_pruning_predicate), schema
        )

    def to_polars(self) -> pl.LazyFrame:
        """A lazy frame, whose columns, row limit and simple filters are pushed into the scan."""
        from silt._polars import make_frame

        return make_frame(self._snapshot)


def _as_url(location: str) -> str:
    from urllib.parse import quote

    scheme = "file://" if location.startswith("/") else ""
    return scheme + quote(location, safe="/:=@!$&'()*+,;")


def _version(version: int | None) -> int | None:
    if isinstance(version, (str, bool)):
        raise TypeError(f"{version!r} is no version; give an int")
    return version


def _timestamp(time: str | dt.datetime) -> str:
    return time if isinstance(time, str) else time.isoformat()


def _pruning(snapshot: Snapshot, filters: Filters | None, other: str | Filters | None) -> Request:
    """From the two arguments by which a method chooses files."""
    if filters is not None and other is not None:
        raise ValueError("files are chosen twice; give only file_pruning_predicate")
    chosen = other if filters is None else filters
    if chosen is None or isinstance(chosen, str):
        return Request(where=chosen, deltalake_dialect=True)
    columns = snapshot.info.partition_columns
    return Request(where=tuples_to_sql(chosen, snapshot.column_types, columns))
