"""`DeltaTable.optimize`, with the `deltalake` package's arguments and metrics."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from silt import _native
from silt._filters import Filters, tuples_to_sql
from silt._options import WriteOptions, commit_arguments, commit_options
from silt._stream import as_names
from silt.exceptions import _refuse

if TYPE_CHECKING:
    from silt.table import DeltaTable
    from silt.transaction import CommitProperties, PostCommitHookProperties
    from silt.writer.properties import WriterProperties


class TableOptimizer:
    """Each method commits at most once, and moves the table to the latest version.

    `max_concurrent_tasks` and `min_commit_interval` have no effect: see `silt.set_threads`.
    """

    def __init__(self, table: DeltaTable) -> None:
        self.table = table

    def compact(
        self,
        partition_filters: Filters | None = None,
        target_size: int | None = None,
        max_concurrent_tasks: int | None = None,
        max_spill_size: int | None = None,
        max_temp_directory_size: int | None = None,
        min_commit_interval: int | timedelta | None = None,
        writer_properties: WriterProperties | None = None,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
        max_deleted_rows_ratio: float | None = None,
        session_config: object = None,
        full: bool = False,
    ) -> dict[str, Any]:
        """Merges small files, or clusters a table that has clustering columns.

        `full` also reclusters the files that were clustered by other columns.
        """
        _refuse(session_config=session_config)
        _refuse(max_spill_size=max_spill_size, max_temp_directory_size=max_temp_directory_size)
        commit = commit_arguments(
            "compact", args, commit_properties, post_commithook_properties, hooks_first=True
        )
        options = commit_options(*commit).with_files(writer_properties, target_size)
        # To the library, 0 means the default.
        share = 0.0 if max_deleted_rows_ratio is None else max_deleted_rows_ratio or math.ulp(0)
        return self._run(options, partition_filters, deleted_share=share, full=full)

    def z_order(
        self,
        columns: Iterable[str],
        partition_filters: Filters | None = None,
        target_size: int | None = None,
        max_concurrent_tasks: int | None = None,
        max_spill_size: int | None = None,
        max_temp_directory_size: int | None = None,
        min_commit_interval: int | timedelta | None = None,
        writer_properties: WriterProperties | None = None,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
        max_input_bytes_per_bin: int | None = None,
        session_config: object = None,
    ) -> dict[str, Any]:
        """Sorts each partition so that filters on any of `columns` skip files.

        A column is named as it is, or by a path with dots for a field inside one.
        """
        _refuse(max_input_bytes_per_bin=max_input_bytes_per_bin, session_config=session_config)
        _refuse(max_spill_size=max_spill_size, max_temp_directory_size=max_temp_directory_size)
        commit = commit_arguments(
            "z_order", args, commit_properties, post_commithook_properties, hooks_first=True
        )
        options = commit_options(*commit).with_files(writer_properties, target_size)
        names = tuple(map(self.table._snapshot.column_path, as_names(columns)))
        if not names:
            raise ValueError("z_order has no column to sort by; give at least one")
        return self._run(options, partition_filters, names)

    def purge(self, partition_filters: Filters | None = None) -> dict[str, Any]:
        """Rewrites the files that hold deleted rows or dropped columns."""
        return self._run(WriteOptions(), partition_filters, purge=True)

    def repartition(self, columns: Iterable[str] | str) -> None:
        """Rewrites the table, partitioned by `columns`; none removes the partitioning."""
        names = (columns,) if isinstance(columns, str) else tuple(columns)
        _native.repartition(self.table._snapshot.handle, WriteOptions(), names)
        self.table.update_incremental()

    def analyze(self) -> None:
        """Computes the statistics that the log lacks."""
        _native.analyze(self.table._snapshot.handle, WriteOptions())
        self.table.update_incremental()

    def _run(
        self,
        options: WriteOptions,
        filters: Filters | None,
        columns: tuple[str, ...] | None = None,
        deleted_share: float = 0,
        full: bool = False,
        purge: bool = False,
    ) -> dict[str, Any]:
        snapshot = self.table._snapshot
        where = tuples_to_sql(filters or [], snapshot.column_types, snapshot.info.partition_columns)
        added, removed, considered, partitions, bins = _native.optimize(
            snapshot.handle, options, where, columns, deleted_share, full, purge
        )
        self.table.update_incremental()
        return {
            "numFilesAdded": added[0],
            "numFilesRemoved": removed[0],
            "filesAdded": _sizes_json(*added),
            "filesRemoved": _sizes_json(*removed),
            "partitionsOptimized": partitions,
            "numBatches": bins,
            "totalConsideredFiles": considered,
            "totalFilesSkipped": considered - removed[0],
        }


def _sizes_json(files: int, size: int, smallest: int, largest: int) -> str:
    average = size / max(files, 1)
    return json.dumps(
        {"avg": average, "max": largest, "min": smallest, "totalFiles": files, "totalSize": size},
        separators=(",", ":"),
    )
