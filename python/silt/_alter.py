"""`DeltaTable.alter`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from silt import _native
from silt._names import TableFeatures
from silt._options import check_property_keys, commit_arguments, commit_options, pair_list
from silt._sql import pairs_clause, quote_name
from silt.exceptions import _refuse
from silt.schema import Field, Schema
from silt.transaction import CommitProperties, PostCommitHookProperties

if TYPE_CHECKING:
    from silt.table import DeltaTable


class TableAlterer:
    """Each method commits at most once, and moves the table to the latest version.

    A column is named as it is, or by a path with dots for a field inside one.
    """

    def __init__(self, table: DeltaTable) -> None:
        self.table = table

    def add_feature(
        self,
        feature: TableFeatures | list[TableFeatures],
        allow_protocol_versions_increase: bool = False,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        commit = commit_arguments(
            "add_feature", args, commit_properties, post_commithook_properties
        )
        features = [feature] if isinstance(feature, TableFeatures) else feature
        names = tuple(item.value for item in features)
        self._run(_native.add_features, commit, names, allow_protocol_versions_increase)

    def add_columns(
        self,
        fields: Field | list[Field],
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """A struct that the table has gains the fields that it lacks."""
        commit = commit_arguments(
            "add_columns", args, commit_properties, post_commithook_properties
        )
        schema = Schema([fields] if isinstance(fields, Field) else fields)
        self._run(_native.add_columns, commit, schema.to_json())

    def add_constraint(
        self,
        constraints: dict[str, str],
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
        session_config: object = None,
    ) -> None:
        """Adds CHECK constraints, by name, if the rows that exist satisfy them all."""
        _refuse(session_config=session_config)
        commit = commit_arguments(
            "add_constraint", args, commit_properties, post_commithook_properties, hooks_first=True
        )
        self._run(_native.add_constraints, commit, pair_list(constraints))

    def drop_constraint(
        self,
        name: str,
        raise_if_not_exists: bool = True,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        commit = commit_arguments(
            "drop_constraint", args, commit_properties, post_commithook_properties, hooks_first=True
        )
        change = f"DROP CONSTRAINT {_if_exists(raise_if_not_exists)} {quote_name(name)}"
        self._run(_native.alter, commit, change)

    def drop_column_not_null(
        self,
        column_name: str,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        change = f"ALTER COLUMN {self._path(column_name)} DROP NOT NULL"
        self._run(_native.alter, [commit_properties, post_commithook_properties], change)

    def drop_columns(
        self,
        column_names: str | list[str],
        raise_if_not_exists: bool = True,
        *,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Needs column mapping. The values stay in the data files until those are rewritten."""
        names = [column_names] if isinstance(column_names, str) else column_names
        paths = ", ".join(map(self._path, names))
        change = f"DROP COLUMNS {_if_exists(raise_if_not_exists)} ({paths})"
        self._run(_native.alter, [commit_properties, post_commithook_properties], change)

    def set_table_properties(
        self,
        properties: Mapping[str, str],
        raise_if_not_exists: bool = True,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Keys that are not Delta's own need `raise_if_not_exists=False`."""
        commit = commit_arguments(
            "set_table_properties", args, commit_properties, post_commithook_properties
        )
        if raise_if_not_exists:
            check_property_keys(properties, "raise_if_not_exists")
        self._set(properties, commit)

    def set_table_name(
        self,
        name: str,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        commit = commit_arguments(
            "set_table_name", args, commit_properties, post_commithook_properties
        )
        self._run(_native.set_name, commit, name)

    def set_table_description(
        self,
        description: str,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        commit = commit_arguments(
            "set_table_description", args, commit_properties, post_commithook_properties
        )
        self._set({"comment": description}, commit)

    def set_column_metadata(
        self,
        column: str,
        metadata: dict[str, str],
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Sets these keys, and keeps the column's others."""
        commit = commit_arguments(
            "set_column_metadata", args, commit_properties, post_commithook_properties
        )
        self._run(_native.set_column_metadata, commit, self._path(column), pair_list(metadata))

    def _path(self, column: str) -> str:
        return self.table._snapshot.column_path(column)

    def _set(self, properties: Mapping[str, str], commit: list[Any]) -> None:
        texts = {str(key): str(value) for key, value in properties.items()}
        if texts:
            self._run(_native.alter, commit, pairs_clause("SET TBLPROPERTIES", texts))

    def _run(self, function: Callable[..., None], commit: list[Any], *arguments: object) -> None:
        function(self.table._snapshot.handle, commit_options(*commit), *arguments)
        self.table.update_incremental()


def _if_exists(raise_if_not_exists: bool) -> str:
    return "" if raise_if_not_exists else "IF EXISTS"
