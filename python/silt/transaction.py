"""What a caller adds to a commit."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, NamedTuple

__all__ = ["CommitProperties", "PostCommitHookProperties", "Transaction"]


class Transaction(NamedTuple):
    """How far an application has come, in its own numbering."""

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
