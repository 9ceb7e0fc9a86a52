"""`df.write`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from silt import _native
from silt._options import MODES, WriteOptions, pair_list
from silt._sql import pairs_clause, quote_name, quote_value
from silt._stream import consume
from silt.session._options import Configurable, Path, as_flag, path_name, table_name
from silt.session._values import to_arrow_schema
from silt.session._write_options import application, fields_of, with_settings
from silt.session.column import spread
from silt.session.errors import (
    AnalysisException,
    IllegalArgumentException,
    UnsupportedOperationException,
    not_implemented,
    spark_errors,
)

if TYPE_CHECKING:
    from silt.session.dataframe import DataFrame

_IN_STATEMENTS = (
    "compression",
    "mergeschema",
    "partitionoverwritemode",
    "replacewhere",
    "txnappid",
    "txnversion",
    "usermetadata",
)


class DataFrameWriter(Configurable):
    def __init__(self, frame: DataFrame) -> None:
        super().__init__()
        self._frame = frame
        self._spark = frame.sparkSession
        self._mode = "error"
        self._partition_by: tuple[str, ...] | None = None

    def mode(self, saveMode: str | None) -> DataFrameWriter:
        mode = (saveMode or self._mode).lower()
        mode = "error" if mode in ("errorifexists", "default") else mode
        if mode not in MODES:
            raise IllegalArgumentException(
                f"there is no save mode {saveMode!r}; give one of {', '.join(MODES)}"
            )
        self._mode = mode
        return self

    def partitionBy(self, *cols: Any) -> DataFrameWriter:
        self._partition_by = tuple(spread(cols)) or None
        return self

    def save(
        self,
        path: Path | None = None,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: str | list[str] | None = None,
        **options: Any,
    ) -> None:
        self._configure(format, mode, partitionBy, options)
        path = path or self._options.get("path")
        if path is None:
            raise IllegalArgumentException("save() has no path; give one, or call saveAsTable()")
        self._write(self._format or self._spark.conf._default_format, os.fspath(path))

    def parquet(
        self,
        path: Path,
        mode: str | None = None,
        partitionBy: str | list[str] | None = None,
        compression: str | None = None,
    ) -> None:
        options = {"compression": compression} if compression else {}
        self.save(path, "parquet", mode, partitionBy, **options)

    def saveAsTable(
        self,
        name: str,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: str | list[str] | None = None,
        **options: Any,
    ) -> None:
        self._configure(format, mode, partitionBy, options)
        table = table_name(name)
        if self._mode in ("error", "ignore") or not self._spark.catalog.tableExists(name):
            self._create(table)
            return
        location = self._locate(table)
        if self._mode == "append" and self._sql_can_insert(table):
            self._spark.sql(
                f"INSERT INTO {table} {self._insert_options()} BY NAME {self._frame._query}"
            )
        else:
            self._write("delta", location)

    def insertInto(self, tableName: str, overwrite: bool | None = None) -> None:
        """Columns go by position."""
        if self._partition_by:
            raise AnalysisException("insertInto() uses the table's partitions; drop partitionBy()")
        if overwrite is not None:
            self.mode("overwrite" if overwrite else "append")
        verb = "OVERWRITE" if self._mode == "overwrite" else "INTO"
        if verb == "OVERWRITE" and as_flag(self._settings().get("overwriteschema", "false")):
            self._refuse("overwriteschema", "true", "in insertInto()")
        table = table_name(tableName)
        self._spark.sql(f"INSERT {verb} {table} {self._insert_options()} {self._frame._query}")

    def _configure(
        self, source: str | None, mode: str | None, columns: Any, options: dict[str, Any]
    ) -> None:
        self.mode(mode).options(**options)
        if source is not None:
            self.format(source)
        if columns is not None:
            self.partitionBy(columns)

    def _properties(self) -> dict[str, str]:
        options = self._options.items()
        return {self._spellings[key]: text for key, text in options if key.startswith("delta.")}

    def _settings(self) -> dict[str, str]:
        """The options that are not table properties, over the session's defaults for them."""
        own = {key: text for key, text in self._options.items() if not key.startswith("delta.")}
        defaults = self._spark.conf._writer_defaults()
        if self._mode != "overwrite" or "replacewhere" in own:
            defaults.pop("partitionOverwriteMode", None)
        settings = {key.lower(): text for key, text in defaults.items()} | own
        for key, text in settings.items():
            if fields_of(key, text) is None:
                self._refuse(key, text, "when writing")
        return settings

    def _statement_options(self) -> dict[str, str]:
        """The settings to pass on to SQL, which takes them under the same names."""
        settings = self._settings()
        if "txnappid" in settings or "txnversion" in settings:
            application(settings)
        return {key: text for key, text in settings.items() if key in _IN_STATEMENTS}

    def _insert_options(self) -> str:
        return pairs_clause("WITH", self._statement_options())

    def _write(self, source: str, path: str) -> None:
        options = WriteOptions(
            mode=MODES.index(self._mode),
            partition_by=self._partition_by,
            properties=pair_list(self._properties()) or None,
            time_zone=self._spark._session.time_zone,
            storage=self._spark._storage,
        )
        options = with_settings(options, self._settings())
        with spark_errors():
            write: Callable[[object, WriteOptions], object]
            if source == "delta":
                write = partial(_native.write_rows, self._target(path))
            else:
                write = partial(_native.write_parquet, path)
            consume(self._nullable_rows(), lambda stream: write(stream, options))

    def _target(self, path: str) -> str | _native.TableHandle:
        """The frame may read the table that it overwrites, and a commit that it has not seen must
        be a conflict. So the table is opened before the frame is."""
        storage = self._spark._storage
        if self._mode == "overwrite" and _native.table_exists(path, storage):
            return _native.table_open(path, None, storage)
        return path

    def _nullable_rows(self) -> Any:
        """Spark saves every column as nullable."""
        rows, schema = self._frame._rows(), self._frame.schema
        if schema == schema.toNullable():
            return rows
        fields = to_arrow_schema(schema.toNullable())
        return pa.RecordBatchReader.from_batches(fields, (batch.cast(fields) for batch in rows))

    def _locate(self, table: str) -> str:
        if self._format == "parquet":
            not_implemented("writing to a Parquet table by name, only save(path)")
        with spark_errors():
            location = self._spark._session.locate(table)
            path = self._options.get("path")
            if path and self._spark._session.locate(path_name("delta", path)) != location:
                raise AnalysisException(
                    f"the table lies at '{location}', not at '{path}'; leave out the path",
                    "DELTA_TABLE_LOCATION_MISMATCH",
                )
        return location

    def _sql_can_insert(self, table: str) -> bool:
        """Only INSERT casts as `saveAsTable` does, and only a write by path checks properties."""
        if self._properties():
            return False
        if self._partition_by is None:
            return True
        detail = self._spark.sql(f"DESCRIBE DETAIL {table}").collect()[0]
        return bool(detail.partitionColumns == list(self._partition_by))

    def _create(self, table: str) -> None:
        if (self._format or self._spark.conf._default_format) != "delta":
            raise UnsupportedOperationException(
                "saveAsTable() would write Parquet, but silt names only Delta tables; "
                'add format("delta")',
                "SILT_UNSUPPORTED",
            )
        options = self._statement_options()
        options.pop("mergeschema", None)
        is_dynamic = options.pop("partitionoverwritemode", "").lower() == "dynamic"
        verb = "CREATE TABLE IF NOT EXISTS" if self._mode == "ignore" else "CREATE TABLE"
        # A partial overwrite must not empty a table that lies at the path without a name.
        if self._mode == "overwrite" and not is_dynamic and "replacewhere" not in options:
            verb = "CREATE OR REPLACE TABLE"
        path = self._options.get("path")
        clauses = table_clauses(self._partition_by or (), path, self._properties())
        self._spark.sql(
            f"{verb} {table} {clauses} {pairs_clause('OPTIONS', options)} AS {self._frame._query}"
        )


def table_clauses(
    partition_by: tuple[str, ...], location: str | None, properties: Mapping[str, str]
) -> str:
    """The clauses of CREATE TABLE that follow the columns."""
    clauses = ["USING DELTA"]
    if partition_by:
        clauses.append(f"PARTITIONED BY ({', '.join(map(quote_name, partition_by))})")
    if location is not None:
        clauses.append(f"LOCATION {quote_value(location)}")
    clauses.append(pairs_clause("TBLPROPERTIES", properties))
    return " ".join(clauses)
