"""The methods of `DeltaTable` that keep a table and its log in order."""

from __future__ import annotations

import datetime as dt
from array import array
from typing import TYPE_CHECKING, Any

from silt import _native
from silt._options import commit_arguments, commit_options
from silt._snapshot import AtVersion
from silt.exceptions import _refuse

if TYPE_CHECKING:
    from silt.transaction import CommitProperties, PostCommitHookProperties


class Maintenance(AtVersion):
    def vacuum(
        self,
        retention_hours: int | None = None,
        dry_run: bool = True,
        enforce_retention_duration: bool = True,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
        full: bool = False,
        keep_versions: list[int] | None = None,
    ) -> list[str]:
        """The files that no retained version needs, which are deleted unless `dry_run` is set.

        With `full`, that includes old files that the log does not name.
        """
        *commit, is_full, kept = commit_arguments(
            "vacuum",
            args,
            commit_properties,
            post_commithook_properties,
            hooks_first=True,
            full=full or None,
            keep_versions=keep_versions,
        )
        if retention_hours is not None and retention_hours < 0:
            raise ValueError(f"the retention is {retention_hours} hours; give 0 or more")
        files = _native.vacuum(
            self._snapshot.handle,
            commit_options(*commit),
            retention_hours is not None,
            retention_hours or 0,
            not enforce_retention_duration,
            not is_full,
            dry_run,
            array("q", kept or ()).tobytes(),
        )
        if not dry_run:
            self.update_incremental()
        return files

    def restore(
        self,
        target: int | dt.datetime | str,
        *,
        ignore_missing_files: bool = False,
        protocol_downgrade_allowed: bool = False,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> dict[str, Any]:
        """Commits a version with the rows and metadata of an older one, and moves to it."""
        _refuse(
            "leave it out, and use ALTER TABLE ... DROP FEATURE afterwards",
            protocol_downgrade_allowed=protocol_downgrade_allowed or None,
        )
        removed, restored = _native.restore(
            self._snapshot.handle,
            commit_options(commit_properties, post_commithook_properties),
            target.isoformat() if isinstance(target, dt.datetime) else target,
            ignore_missing_files,
        )
        self.update_incremental()
        return {"numRemovedFile": removed, "numRestoredFile": restored}

    def repair(
        self,
        dry_run: bool = False,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> dict[str, Any]:
        """Removes from the table the data files that storage has lost."""
        commit = commit_arguments(
            "repair", args, commit_properties, post_commithook_properties, hooks_first=True
        )
        files = _native.repair(self._snapshot.handle, commit_options(*commit), dry_run)
        if not dry_run:
            self.update_incremental()
        return {"dry_run": dry_run, "files_removed": files}

    def generate(self) -> None:
        """Writes `_symlink_format_manifest`, for engines that do not read the log."""
        _native.generate_manifest(self._snapshot.handle)

    def create_checkpoint(self) -> None:
        _native.checkpoint(self._snapshot.handle)

    def cleanup_metadata(self) -> None:
        """Deletes the log files that `delta.logRetentionDuration` no longer keeps."""
        _native.clean_log(self._snapshot.handle)

    def compact_logs(self, starting_version: int, ending_version: int) -> None:
        """Writes one file that readers take in place of these commits."""
        _native.compact_log(self._snapshot.handle, starting_version, ending_version)
