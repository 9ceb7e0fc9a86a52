"""`df.write`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from silt import _native
from silt._options import _MODES, WriteOptions
from silt._sql import quote_name, quote_value
from silt._stream import consume
from silt.session._options import Configurable, Path, as_flag, as_number, path_name, table_name
from silt.session._values import to_arrow_schema
from silt.session.column import spread
from silt.session.conf import AUTO_MERGE, PARTITION_OVERWRITE_MODE
from silt.session.errors import (
    AnalysisException,
    IllegalArgumentException,
    UnsupportedOperationException,
    not_implemented,
    spark_errors,
)

if TYPE_CHECKING:
    from silt.session.dataframe import DataFrame

# The values of silt_write_codec.
_CODECS = {"snappy": 0, "zstd": 1, "uncompressed": 2, "none": 2}
_OVERWRITE_MODE = "partitionOverwriteMode"
_OVERWRITE_MODES: dict[str, dict[str, Any]] = {
    "static": {},
    "dynamic": {"replace_partitions": True},
}

# Each option, in lower case, gives the fields of WriteOptions that its text asks for: none if that
# is what silt does anyway, and None if silt cannot do it.
_OPTIONS: dict[str, Callable[[str], dict[str, Any] | None]] = {
    "compression": lambda text: (
        {"codec": _CODECS[text.lower()]} if text.lower() in _CODECS else None
    ),
    "datachange": lambda text: {} if as_flag(text) else None,
    "maxrecordsperfile": lambda text: None if as_number(text) > 0 else {},
    "mergeschema": lambda text: {"merge_schema": True} if as_flag(text) else {},
    "optimizewrite": lambda text: {},
    "overwriteschema": lambda text: {"overwrite_schema": True} if as_flag(text) else {},
    "partitionoverwritemode": lambda text: _OVERWRITE_MODES.get(text.lower()),
    "path": lambda text: {},
    "replacewhere": lambda text: {"replace_where": text},
    "txnappid": lambda text: {"app_transactions": (text,)},
    "txnversion": lambda text: {"app_transactions": (text,)},
    "usermetadata": lambda text: {"user_metadata": text},
}
# These are about the table that is there, so they ask nothing of a write that creates one.
_FOR_EXISTING_TABLES = ("mergeschema", "overwriteschema", "partitionoverwritemode")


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
        if mode not in _MODES:
            raise IllegalArgumentException(
                f"there is no save mode {saveMode!r}; give one of {', '.join(_MODES)}"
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
            self._spark.sql(f"{self._insert()} INTO {table} BY NAME {self._frame._query}")
        else:
            self._write("delta", location)

    def insertInto(self, tableName: str, overwrite: bool | None = None) -> None:
        """Columns go by position."""
        if self._partition_by:
            raise AnalysisException("insertInto() uses the table's partitions; drop partitionBy()")
        if overwrite is not None:
            self.mode("overwrite" if overwrite else "append")
        self._refuse_fields(self._beyond_insert(), "in insertInto()")
        if self._opposes_auto_merge():
            self._refuse("mergeschema", "false", f"in insertInto() while {AUTO_MERGE} is on")
        verb = "OVERWRITE" if self._mode == "overwrite" else "INTO"
        self._spark.sql(f"{self._insert()} {verb} {table_name(tableName)} {self._frame._query}")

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
            defaults.pop(_OVERWRITE_MODE, None)
        return {key.lower(): text for key, text in defaults.items()} | own

    def _merges_schema(self) -> bool:
        return as_flag(self._settings().get("mergeschema", "false"))

    def _opposes_auto_merge(self) -> bool:
        return as_flag(self._spark.conf.get(AUTO_MERGE)) and not self._merges_schema()

    def _insert(self) -> str:
        return "INSERT WITH SCHEMA EVOLUTION" if self._merges_schema() else "INSERT"

    def _beyond_insert(self) -> dict[str, str]:
        """The settings that INSERT has no words for."""
        settings = {key: text for key, text in self._settings().items() if key != "mergeschema"}
        # INSERT OVERWRITE follows the session's setting, and no other.
        key, followed = _OVERWRITE_MODE.lower(), self._spark.conf.get(PARTITION_OVERWRITE_MODE)
        asked = settings.pop(key, followed)
        if self._mode == "overwrite" and asked.lower() != followed.lower():
            self._refuse(key, asked, f"in insertInto() while {PARTITION_OVERWRITE_MODE} differs")
        return settings

    def _fields(self, key: str, text: str) -> dict[str, Any]:
        fields = _OPTIONS[key](text) if key in _OPTIONS else None
        if fields is None:
            self._refuse(key, text, "when writing")
        return fields

    def _refuse_fields(self, settings: dict[str, str], use: str) -> None:
        """For a write that goes through SQL, which has no place for options."""
        for key, text in settings.items():
            if self._fields(key, text):
                self._refuse(key, text, use)

    def _write(self, source: str, path: str) -> None:
        options = WriteOptions(
            mode=_MODES.index(self._mode),
            partition_by=self._partition_by,
            properties=tuple(text for pair in self._properties().items() for text in pair) or None,
            time_zone=self._spark._session.time_zone,
            storage=self._spark._storage,
        )
        for key, text in self._settings().items():
            options = options._replace(**self._fields(key, text))
        if options.app_transactions:
            options = options._replace(app_transactions=self._application())
        if options.overwrite_schema and self._mode == "overwrite" and not options.replace_where:
            options = options._replace(partition_by=self._partition_by or ())
        else:
            options = options._replace(overwrite_schema=False)
        write = _native.write_rows if source == "delta" else _native.write_parquet
        with spark_errors():
            consume(self._nullable_rows(), lambda stream: write(path, stream, options))

    def _application(self) -> tuple[str, str]:
        settings = self._settings()
        if "txnappid" not in settings or "txnversion" not in settings:
            raise IllegalArgumentException("give both txnAppId and txnVersion, or neither")
        return settings["txnappid"], settings["txnversion"]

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
        """Only INSERT casts as `saveAsTable` does, and only a write by path takes options."""
        has_options = any(self._fields(*item) for item in self._beyond_insert().items())
        if self._properties() or has_options or self._opposes_auto_merge():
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
        settings = self._settings().items()
        asked = {key: text for key, text in settings if key not in _FOR_EXISTING_TABLES}
        self._refuse_fields(asked, "when saveAsTable() creates the table")
        path = self._options.get("path")
        verb = {"ignore": "CREATE TABLE IF NOT EXISTS", "overwrite": "CREATE OR REPLACE TABLE"}
        clauses = table_clauses(self._partition_by or (), path, self._properties())
        self._spark.sql(
            f"{verb.get(self._mode, 'CREATE TABLE')} {table} {clauses} AS {self._frame._query}"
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
    if properties:
        pairs = (f"{quote_value(key)} = {quote_value(text)}" for key, text in properties.items())
        clauses.append(f"TBLPROPERTIES ({', '.join(pairs)})")
    return " ".join(clauses)
