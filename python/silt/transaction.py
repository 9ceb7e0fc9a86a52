"""What a caller adds to a commit, and commits of files that another program wrote."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

from silt import _native
from silt._options import commit_arguments, commit_options
from silt.exceptions import _unsupported
from silt.schema import Schema

__all__ = [
    "AddAction",
    "CommitProperties",
    "PostCommitHookProperties",
    "Transaction",
    "create_table_with_add_actions",
]


class AddAction(NamedTuple):
    """A Parquet file. `path` is relative to the table and not percent-encoded; `stats` is JSON."""

    path: str
    size: int
    partition_values: Mapping[str, str | None]
    modification_time: int
    data_change: bool
    stats: str


class Transaction(NamedTuple):
    """How far an application has come, in its own numbering. silt sets `last_updated` itself."""

    app_id: str
    version: int
    last_updated: int | None = None


class CommitProperties(SimpleNamespace):
    """The members of `custom_metadata` join the commit's entry in the table's history."""

    def __init__(
        self,
        custom_metadata: dict[str, Any] | None = None,
        max_commit_retries: int | None = None,
        app_transactions: list[Transaction] | None = None,
    ) -> None:
        self.custom_metadata = custom_metadata
        self.max_commit_retries = max_commit_retries
        self.app_transactions = app_transactions


class PostCommitHookProperties(SimpleNamespace):
    """`create_checkpoint=False` skips a checkpoint that is due."""

    def __init__(
        self, create_checkpoint: bool = True, cleanup_expired_logs: bool | None = None
    ) -> None:
        self.create_checkpoint = create_checkpoint
        self.cleanup_expired_logs = cleanup_expired_logs


def create_table_with_add_actions(
    table_uri: str | os.PathLike[str],
    schema: Any,
    add_actions: list[AddAction],
    mode: Literal["error", "append", "overwrite", "ignore"] = "error",
    partition_by: list[str] | str | None = None,
    name: str | None = None,
    description: str | None = None,
    configuration: Mapping[str, str | None] | None = None,
    storage_options: dict[str, str] | None = None,
    *args: Any,
    commit_properties: CommitProperties | None = None,
    post_commithook_properties: PostCommitHookProperties | None = None,
) -> None:
    """Commits Parquet files as a table. Their contents and statistics are taken on trust."""
    commit = commit_arguments(
        "create_table_with_add_actions", args, commit_properties, post_commithook_properties
    )
    options = commit_options(*commit).with_rows(mode, partition_by)
    options = options.with_table(name, description, configuration, storage_options)
    columns = Schema._of(schema).to_json()
    _native.commit_files(os.fspath(table_uri), columns, _as_logged(add_actions), options)


def _as_logged(actions: Iterable[AddAction]) -> str:
    from urllib.parse import quote

    def logged(action: AddAction) -> dict[str, object]:
        if not hasattr(action, "modification_time"):
            raise _unsupported(f"silt commits only add actions, not {action!r}; leave it out")
        return {
            "path": quote(action.path, safe="/="),
            "partitionValues": dict(action.partition_values),
            "size": action.size,
            "modificationTime": action.modification_time,
            "dataChange": action.data_change,
            "stats": action.stats or None,
        }

    return json.dumps([{"add": logged(action)} for action in actions])
