"""delta-spark's `DeltaMergeBuilder`, which puts a MERGE statement together."""

from __future__ import annotations

import copy
from collections.abc import Mapping

from silt.session.column import Column, as_expression, col
from silt.session.dataframe import DataFrame
from silt.session.errors import TableWorkOnly

_Expression = str | Column
_Values = Mapping[str, _Expression]


class DeltaMergeBuilder(TableWorkOnly):
    """Made by `DeltaTable.merge`. Each method gives a new builder."""

    def __init__(self, target: str, source: DataFrame, condition: _Expression) -> None:
        if not isinstance(source, DataFrame):
            raise TypeError(f"the source is a {type(source).__name__}; give a DataFrame")
        self._source = source  # Keeps the views that its query names.
        self._verb = "MERGE"
        self._rest = (
            f"INTO {target} USING ({source._query}) {source._alias} "
            f"ON {as_expression(condition)._sql}"
        )

    def _when(self, rows: str, condition: _Expression | None, action: str) -> DeltaMergeBuilder:
        test = "" if condition is None else f" AND {as_expression(condition)._sql}"
        builder = copy.copy(self)
        builder._rest += f" WHEN {rows}{test} THEN {action}"
        return builder

    def whenMatchedUpdate(
        self, condition: _Expression | None = None, set: _Values | None = None
    ) -> DeltaMergeBuilder:
        return self._when("MATCHED", condition, f"UPDATE {set_clause(set)}")

    def whenMatchedUpdateAll(self, condition: _Expression | None = None) -> DeltaMergeBuilder:
        return self._when("MATCHED", condition, "UPDATE SET *")

    def whenMatchedDelete(self, condition: _Expression | None = None) -> DeltaMergeBuilder:
        return self._when("MATCHED", condition, "DELETE")

    def whenNotMatchedInsert(
        self, condition: _Expression | None = None, values: _Values | None = None
    ) -> DeltaMergeBuilder:
        columns, texts = (", ".join(side) for side in zip(*_as_sql(values, "values"), strict=True))
        return self._when("NOT MATCHED", condition, f"INSERT ({columns}) VALUES ({texts})")

    def whenNotMatchedInsertAll(self, condition: _Expression | None = None) -> DeltaMergeBuilder:
        return self._when("NOT MATCHED", condition, "INSERT *")

    def whenNotMatchedBySourceUpdate(
        self, condition: _Expression | None = None, set: _Values | None = None
    ) -> DeltaMergeBuilder:
        return self._when("NOT MATCHED BY SOURCE", condition, f"UPDATE {set_clause(set)}")

    def whenNotMatchedBySourceDelete(
        self, condition: _Expression | None = None
    ) -> DeltaMergeBuilder:
        return self._when("NOT MATCHED BY SOURCE", condition, "DELETE")

    def withSchemaEvolution(self) -> DeltaMergeBuilder:
        builder = copy.copy(self)
        builder._verb = "MERGE WITH SCHEMA EVOLUTION"
        return builder

    def execute(self) -> DataFrame:
        """Runs the merge, and gives the numbers of rows that it changed."""
        return self._source.sparkSession.sql(f"{self._verb} {self._rest}")


def _as_sql(values: _Values | None, argument: str) -> list[tuple[str, str]]:
    if not values:
        raise ValueError(f"no column is given a value; pass {argument}={{column: value}}")
    return [(col(name)._sql, as_expression(value)._sql) for name, value in values.items()]


def set_clause(values: _Values | None) -> str:
    return "SET " + ", ".join(f"{name} = {value}" for name, value in _as_sql(values, "set"))
