"""Deleting and updating rows, with the `deltalake` package's arguments and metrics."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from silt import _native
from silt._options import WriteOptions, write_options
from silt._sql import quote_value

if TYPE_CHECKING:
    from silt._snapshot import Snapshot
    from silt.transaction import CommitProperties, PostCommitHookProperties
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


def edit_options(
    writer: WriterProperties | None,
    commit: CommitProperties | None,
    hooks: PostCommitHookProperties | None,
) -> WriteOptions:
    from silt.writer.properties import codec_and_level

    codec, codec_level = codec_and_level(writer)
    options = write_options("append", None, None, None, commit, hooks)
    return options._replace(codec=codec, codec_level=codec_level, deltalake_dialect=True)


def delete(snapshot: Snapshot, predicate: str | None, options: WriteOptions) -> dict[str, Any]:
    metrics = _Result(*_native.edit_rows(snapshot.handle, None, predicate, options))._asdict()
    deleted = metrics.pop("affected_rows")
    return metrics if deleted < 0 else {"num_deleted_rows": deleted, **metrics}


def update(
    snapshot: Snapshot,
    updates: Mapping[str, str] | None,
    new_values: Mapping[str, object] | None,
    predicate: str | None,
    options: WriteOptions,
) -> dict[str, Any]:
    if (updates is None) == (new_values is None):
        raise ValueError("give either updates, as SQL, or new_values, as Python values")
    if updates is None:
        updates = {column: _as_sql(value) for column, value in (new_values or {}).items()}
    texts = tuple(text for pair in updates.items() for text in pair)
    if not all(isinstance(text, str) for text in texts):
        raise TypeError(f"updates must all be SQL strings, unlike {updates}; pass new_values")
    metrics = _Result(*_native.edit_rows(snapshot.handle, texts, predicate, options))._asdict()
    del metrics["rewrite_time_ms"]
    return {"num_updated_rows": metrics.pop("affected_rows"), **metrics}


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
