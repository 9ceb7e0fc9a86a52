"""MERGE, with the `deltalake` package's builder."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from silt import _native
from silt._options import WriteOptions, pair_list
from silt._stream import as_names, consume

if TYPE_CHECKING:
    from silt._snapshot import AtVersion


class _Action(enum.IntEnum):
    """silt_merge_action."""

    MATCHED_UPDATE = 0
    MATCHED_DELETE = 1
    NOT_MATCHED_INSERT = 2
    NOT_MATCHED_BY_SOURCE_UPDATE = 3
    NOT_MATCHED_BY_SOURCE_DELETE = 4


class Clause(NamedTuple):
    """silt_merge_clause, in the order that the extension reads."""

    action: _Action
    condition: str | None
    set: tuple[str, ...] | None = None
    left_out: tuple[str, ...] | None = None


class TableMerger:
    """Made by `DeltaTable.merge`. Each row is taken by the first clause that fits it."""

    def __init__(
        self,
        table: AtVersion,
        source: Any,
        predicate: str,
        source_alias: str | None,
        target_alias: str | None,
        options: WriteOptions,
    ) -> None:
        self._table = table
        self._snapshot = table._snapshot
        self._source = source
        self._join = predicate, source_alias, target_alias
        self._options = options
        self._clauses: list[Clause] = []

    def _add(
        self,
        action: _Action,
        predicate: str | None,
        updates: Mapping[str, str] | None = None,
        left_out: Iterable[str] | None = None,
    ) -> TableMerger:
        texts = None if updates is None else pair_list(updates)
        self._clauses.append(Clause(action, predicate, texts, as_names(left_out)))
        return self

    def when_matched_update(
        self, updates: Mapping[str, str], predicate: str | None = None
    ) -> TableMerger:
        """`updates` gives SQL for each column or field to set."""
        return self._add(_Action.MATCHED_UPDATE, predicate, dict(updates))

    def when_matched_update_all(
        self, predicate: str | None = None, except_cols: list[str] | None = None
    ) -> TableMerger:
        """Sets each column that the source has too."""
        return self._add(_Action.MATCHED_UPDATE, predicate, left_out=except_cols)

    def when_matched_delete(self, predicate: str | None = None) -> TableMerger:
        return self._add(_Action.MATCHED_DELETE, predicate)

    def when_not_matched_insert(
        self, updates: Mapping[str, str], predicate: str | None = None
    ) -> TableMerger:
        """Columns that `updates` leaves out get their default, or null."""
        return self._add(_Action.NOT_MATCHED_INSERT, predicate, dict(updates))

    def when_not_matched_insert_all(
        self, predicate: str | None = None, except_cols: list[str] | None = None
    ) -> TableMerger:
        return self._add(_Action.NOT_MATCHED_INSERT, predicate, left_out=except_cols)

    def when_not_matched_by_source_update(
        self, updates: Mapping[str, str], predicate: str | None = None
    ) -> TableMerger:
        return self._add(_Action.NOT_MATCHED_BY_SOURCE_UPDATE, predicate, dict(updates))

    def when_not_matched_by_source_delete(self, predicate: str | None = None) -> TableMerger:
        return self._add(_Action.NOT_MATCHED_BY_SOURCE_DELETE, predicate)

    def execute(self) -> dict[str, Any]:
        """Runs the merge, moves the table to its latest version, and gives the metrics."""
        source, self._source = self._source, None
        if source is None:
            # A stream that was read is empty, which NOT MATCHED BY SOURCE would take at its word.
            raise ValueError("this merge has read its source; start another with merge()")
        handle, clauses = self._snapshot.handle, tuple(self._clauses)
        metrics = consume(
            source,
            lambda stream: _native.merge_rows(handle, self._options, stream, *self._join, clauses),
        )
        self._table.update_incremental()
        return metrics
