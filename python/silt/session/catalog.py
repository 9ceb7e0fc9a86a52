"""`spark.catalog`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from silt._sql import quote_name
from silt.session._options import table_name
from silt.session.errors import AnalysisException, TableWorkOnly

if TYPE_CHECKING:
    from silt.session.spark import SparkSession

_ABSENT = ("DELTA_MISSING_DELTA_TABLE", "SCHEMA_NOT_FOUND", "TABLE_OR_VIEW_NOT_FOUND")


class Catalog(TableWorkOnly):
    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        qualifier = f"{quote_name(dbName)}." if dbName else ""
        return self._finds(f"DESCRIBE {qualifier}{table_name(tableName)}")

    def databaseExists(self, dbName: str) -> bool:
        return self._finds(f"DESCRIBE DATABASE {table_name(dbName)}")

    def setCurrentDatabase(self, dbName: str) -> None:
        self._spark.sql(f"USE {table_name(dbName)}")

    def dropTempView(self, viewName: str) -> bool:
        return self._finds(f"DROP VIEW {table_name(viewName)}")

    def _finds(self, statement: str) -> bool:
        try:
            self._spark.sql(statement)
        except AnalysisException as error:
            if error.getCondition() in _ABSENT:
                return False
            raise
        return True
