"""delta-spark's `DeltaOptimizeBuilder`."""

from __future__ import annotations

from collections.abc import Sequence

from silt.session.column import as_expression, col
from silt.session.dataframe import DataFrame
from silt.session.spark import SparkSession


class DeltaOptimizeBuilder:
    def __init__(self, spark: SparkSession, table: str) -> None:
        self._spark = spark
        self._table = table
        self._conditions: list[str] = []

    def where(self, partitionFilter: str) -> DeltaOptimizeBuilder:
        """Chooses partitions. The conditions of several calls must all hold."""
        self._conditions.append(f"({as_expression(partitionFilter)._sql})")
        return self

    def executeCompaction(self) -> DataFrame:
        return self._execute("")

    def executeZOrderBy(self, *cols: str | Sequence[str]) -> DataFrame:
        names = [name for item in cols for name in ([item] if isinstance(item, str) else item)]
        return self._execute(f"ZORDER BY ({', '.join(col(name)._sql for name in names)})")

    def _execute(self, order: str) -> DataFrame:
        where = f"WHERE {' AND '.join(self._conditions)}" if self._conditions else ""
        return self._spark.sql(f"OPTIMIZE {self._table} {where} {order}")
