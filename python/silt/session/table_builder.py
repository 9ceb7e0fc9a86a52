"""`DeltaTable.create(spark)` and its siblings, which spell a CREATE TABLE statement."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from silt._sql import quote_name, quote_value
from silt.session._options import Path, path_name, table_name
from silt.session.column import col, expr, spread
from silt.session.errors import AnalysisException, TableWorkOnly
from silt.session.spark import SparkSession
from silt.session.types import DataType, StructField, StructType
from silt.session.writer import table_clauses

Table = TypeVar("Table")


class DeltaTableBuilder(TableWorkOnly, Generic[Table]):
    def __init__(
        self,
        spark: SparkSession | None,
        verb: str,
        open_table: Callable[[SparkSession, str], Table],
    ) -> None:
        self._spark = spark or SparkSession.builder.getOrCreate()
        self._verb, self._open_table = verb, open_table
        self._name: str | None = None
        self._location: str | None = None
        self._comment = ""
        self._columns: list[str] = []
        self._partition_by: tuple[str, ...] = ()
        self._cluster_by = ""
        self._properties: dict[str, str] = {}

    def tableName(self, identifier: str) -> DeltaTableBuilder[Table]:
        self._name = table_name(identifier)
        return self

    def location(self, location: Path) -> DeltaTableBuilder[Table]:
        self._location = os.fspath(location)
        return self

    def comment(self, comment: str) -> DeltaTableBuilder[Table]:
        self._comment = f"COMMENT {quote_value(comment)}"
        return self

    def addColumn(
        self,
        colName: str,
        dataType: str | DataType,
        nullable: bool = True,
        generatedAlwaysAs: str | None = None,
        comment: str | None = None,
    ) -> DeltaTableBuilder[Table]:
        words = [quote_name(colName), dataType if isinstance(dataType, str) else dataType._sql()]
        if not nullable:
            words.append("NOT NULL")
        if generatedAlwaysAs is not None:
            words.append(f"GENERATED ALWAYS AS {expr(generatedAlwaysAs)._sql}")
        if comment is not None:
            words.append(f"COMMENT {quote_value(comment)}")
        self._columns.append(" ".join(words))
        return self

    def addColumns(self, cols: StructType | list[StructField]) -> DeltaTableBuilder[Table]:
        for field in cols:
            formula = field.metadata.get("delta.generationExpression")
            comment = field.metadata.get("comment")
            self.addColumn(field.name, field.dataType, field.nullable, formula, comment=comment)
        return self

    def partitionedBy(self, *cols: Any) -> DeltaTableBuilder[Table]:
        self._partition_by = tuple(spread(cols))
        return self

    def clusterBy(self, *cols: Any) -> DeltaTableBuilder[Table]:
        self._cluster_by = f"CLUSTER BY ({', '.join(col(name)._sql for name in spread(cols))})"
        return self

    def property(self, key: str, value: str) -> DeltaTableBuilder[Table]:
        self._properties[key] = value
        return self

    def execute(self) -> Table:
        name = self._name or (self._location and path_name("delta", self._location))
        if not name:
            raise AnalysisException(
                "the table has neither a name nor a location; give one",
                "DELTA_CREATE_TABLE_MISSING_TABLE_NAME_OR_LOCATION",
            )
        columns = f"({', '.join(self._columns)})" if self._columns else ""
        clauses = table_clauses(self._partition_by, self._location, self._properties)
        self._spark.sql(
            f"{self._verb} {name} {columns} {clauses} {self._cluster_by} {self._comment}"
        )
        return self._open_table(self._spark, name)
