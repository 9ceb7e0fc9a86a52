"""Joins, windows and subqueries over Delta tables, run by DuckDB."""

from __future__ import annotations

from typing import TYPE_CHECKING

from silt._stream import Scan
from silt.exceptions import DeltaError, _refuse
from silt.table import DeltaTable

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = ["QueryBuilder"]


class QueryBuilder:
    """Needs the `duckdb` package, and speaks its SQL."""

    def __init__(self, session_config: object = None) -> None:
        _refuse(session_config=session_config)
        self._scans: dict[str, Scan] = {}

    def register(self, table_name: str, delta_table: DeltaTable) -> QueryBuilder:
        """Names the table at the version that it has now."""
        self._scans[table_name] = delta_table.scan()
        return self

    def execute(self, sql: str) -> pa.RecordBatchReader:
        try:
            import duckdb
        except ImportError as error:
            raise ImportError("QueryBuilder runs on DuckDB; run: pip install duckdb") from error

        # A connection streams one result at a time, so each query has its own.
        connection = duckdb.connect(config={"python_enable_replacements": False})
        connection.execute("SET TimeZone = 'UTC'")
        for name, scan in self._scans.items():
            connection.register(name, scan)
        result = connection.sql(sql)
        if result is None:
            raise DeltaError("the statement gives no rows; to change a table, use silt.sql")
        return result.to_arrow_reader()
