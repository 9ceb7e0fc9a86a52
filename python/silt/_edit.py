"""The methods of `DeltaTable` that change its rows, with the `deltalake` package's metrics."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from silt import _native
from silt._merge import TableMerger
from silt._options import WriteOptions, commit_arguments, commit_options, pair_list
from silt._snapshot import AtVersion
from silt._sql import quote_value
from silt.exceptions import _refuse
from silt.schema import Schema
from silt.transaction import AddAction, CommitProperties, PostCommitHookProperties, _as_logged

if TYPE_CHECKING:
    from silt._filters import Filters
    from silt.writer.properties import WriterProperties


class _Result(NamedTuple):
    """From silt_edit_result, in the order that the extension gives."""

    affected_rows: int
    num_copied_rows: int
    num_added_files: int
    num_removed_files: int
    scan_time_ms: int
    rewrite_time_ms: int
    execution_time_ms: int


class Editing(AtVersion):
    def create_write_transaction(
        self,
        actions: list[AddAction],
        mode: str,
        schema: Any,
        partition_by: list[str] | str | None = None,
        partition_filters: Filters | None = None,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Commits Parquet files that another program wrote, and moves to the latest version."""
        commit = commit_arguments(
            "create_write_transaction", args, commit_properties, post_commithook_properties
        )
        _refuse(partition_filters=partition_filters)
        options = commit_options(*commit).with_rows(mode, partition_by or None)
        columns = Schema._of(schema).to_json()
        _native.commit_files(self._snapshot.handle, columns, _as_logged(actions), options)
        self.update_incremental()

    def delete(
        self,
        predicate: str | None = None,
        writer_properties: WriterProperties | None = None,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
        session_config: object = None,
    ) -> dict[str, Any]:
        """Deletes the rows that satisfy `predicate`, or all, and moves to the latest version."""
        commit = commit_arguments(
            "delete", args, commit_properties, post_commithook_properties, hooks_first=True
        )
        _refuse(session_config=session_config)
        metrics = self._edit(None, predicate, _edit_options(commit, writer_properties))
        deleted = metrics.pop("affected_rows")
        return metrics if deleted < 0 else {"num_deleted_rows": deleted, **metrics}

    def update(
        self,
        updates: Mapping[str, str] | None = None,
        new_values: Mapping[str, Any] | None = None,
        predicate: str | None = None,
        writer_properties: WriterProperties | None = None,
        error_on_type_mismatch: bool = True,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
        session_config: object = None,
    ) -> dict[str, Any]:
        """Sets columns to SQL (`updates`) or to Python values, and moves to the latest version.

        Without `error_on_type_mismatch`, a value that its column cannot hold becomes null.
        """
        commit = commit_arguments(
            "update", args, commit_properties, post_commithook_properties, hooks_first=True
        )
        _refuse(session_config=session_config)
        options = _edit_options(commit, writer_properties)
        options = options._replace(null_if_unfit=not error_on_type_mismatch)
        metrics = self._edit(_assignments(updates, new_values), predicate, options)
        del metrics["rewrite_time_ms"]
        return {"num_updated_rows": metrics.pop("affected_rows"), **metrics}

    def merge(
        self,
        source: Any,
        predicate: str,
        source_alias: str | None = None,
        target_alias: str | None = None,
        merge_schema: bool = False,
        error_on_type_mismatch: bool = True,
        writer_properties: WriterProperties | None = None,
        streamed_exec: bool = True,
        max_spill_size: int | None = None,
        max_temp_directory_size: int | None = None,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
        session_config: object = None,
        truncate_timestamps: bool = False,
    ) -> TableMerger:
        """Starts a merge of Arrow data; add clauses to the result, and call its `execute`.

        The source is always read once and within the memory limit, whatever `streamed_exec` says.
        """
        commit = commit_arguments(
            "merge", args, commit_properties, post_commithook_properties, hooks_first=True
        )
        _refuse("call silt.set_memory_limit instead", max_spill_size=max_spill_size)
        _refuse(max_temp_directory_size=max_temp_directory_size, session_config=session_config)
        options = _edit_options(commit, writer_properties)._replace(
            merge_schema=merge_schema,
            null_if_unfit=not error_on_type_mismatch,
            truncate_timestamps=truncate_timestamps,
        )
        return TableMerger(self, source, predicate, source_alias, target_alias, options)

    def _edit(
        self, assignments: tuple[str, ...] | None, predicate: str | None, options: WriteOptions
    ) -> dict[str, Any]:
        """Deletes if there is nothing to assign."""
        counts = _native.edit_rows(self._snapshot.handle, options, assignments, predicate)
        self.update_incremental()
        return _Result(*counts)._asdict()


def _edit_options(commit: list[Any], writer: WriterProperties | None) -> WriteOptions:
    return commit_options(*commit).with_files(writer)._replace(deltalake_dialect=True)


def _assignments(
    updates: Mapping[str, str] | None, new_values: Mapping[str, object] | None
) -> tuple[str, ...]:
    if (updates is None) == (new_values is None):
        raise ValueError("give either updates, as SQL, or new_values, as Python values")
    if updates is None:
        updates = {column: _as_sql(value) for column, value in (new_values or {}).items()}
    texts = pair_list(updates)
    if not all(isinstance(text, str) for text in texts):
        raise TypeError(f"updates must all be SQL strings, unlike {updates}; pass new_values")
    return texts


def _as_sql(value: object) -> str:
    """In the dialect whose strings have no backslash escapes."""
    if isinstance(value, list):
        return f"array({', '.join(map(_as_sql, value))})"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    try:
        return quote_value(value)
    except ValueError as error:
        raise TypeError(*error.args) from None
