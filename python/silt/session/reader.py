"""`spark.read`."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from silt._sql import pairs_clause, quote_value
from silt.schema import Schema
from silt.session._options import Configurable, Path, as_flag, as_number, path_name, table_name
from silt.session.column import named
from silt.session.dataframe import DataFrame
from silt.session.errors import AnalysisException, IllegalArgumentException
from silt.session.types import StructType

if TYPE_CHECKING:
    from silt.session.spark import SparkSession


_TEXT_FORMATS = ("csv", "json")


class DataFrameReader(Configurable):
    _formats = ("delta", "parquet", *_TEXT_FORMATS)

    def __init__(self, spark: SparkSession) -> None:
        super().__init__()
        self._spark = spark
        self._columns: str | None = None

    def schema(self, schema: StructType | str) -> DataFrameReader:
        """The columns of CSV or JSON files."""
        self._columns = schema if isinstance(schema, str) else schema._columns_sql()
        return self

    def load(
        self, path: Path | list[Path] | None = None, format: str | None = None, **options: Any
    ) -> DataFrame:
        self.options(**options)
        if format is not None:
            self.format(format)
        source = self._format or self._spark.conf._default_format
        given = self._options.get("path") if path is None else path
        paths = given if isinstance(given, list) else [given] if given else []
        if not paths or (source == "delta" and len(paths) > 1):
            raise IllegalArgumentException(f"load() got {len(paths)} paths; give one")
        read = self._read_text if source in _TEXT_FORMATS else self._read
        first, *others = (read(path_name(source, each)) for each in paths)
        return functools.reduce(_union_by_name, others, first)

    def parquet(self, *paths: Path, **options: Any) -> DataFrame:
        return self.load(list(paths), "parquet", **options)

    def csv(
        self, path: Path | list[Path], schema: StructType | str | None = None, **options: Any
    ) -> DataFrame:
        return (self.schema(schema) if schema else self).load(path, "csv", **options)

    def json(
        self, path: Path | list[Path], schema: StructType | str | None = None, **options: Any
    ) -> DataFrame:
        return (self.schema(schema) if schema else self).load(path, "json", **options)

    def table(self, tableName: str) -> DataFrame:
        if "path" in self._options:
            self._refuse("path", self._options["path"], "with a table's name")
        return self._read(table_name(tableName))

    def _read_text(self, name: str) -> DataFrame:
        # As in Spark, a CSV file has no header and only strings unless the options say otherwise.
        defaults = {"header": "false", "inferschema": "false"} if self._format == "csv" else {}
        options = defaults | self._options | ({"schema": self._columns} if self._columns else {})
        options.pop("path", None)
        if self._format == "csv":
            as_flag(options.pop("multiline", "true"))  # Quoted line breaks are always understood.
        if options.get("mode", "").upper() == "FAILFAST":  # A bad row is always an error.
            del options["mode"]
        if not self._columns:
            return self._select_text(name, options)
        try:
            frame = self._select_text(name, options)
        except AnalysisException as error:
            is_unmatched = (error.getCondition() or "").startswith("UNRESOLVED_COLUMN")
            if not is_unmatched or self._format != "csv" or not as_flag(options["header"]):
                raise
            # As in Spark, the schema then names the columns by position.
            skipped = str(as_number(options.get("skiprows", "0")) + 1)
            frame = self._select_text(name, options | {"header": "false", "skiprows": skipped})
        return frame.select([named(field.name) for field in Schema._of(self._columns).fields])

    def _select_text(self, name: str, options: dict[str, str]) -> DataFrame:
        return self._spark.sql(f"SELECT * FROM {name} {pairs_clause('WITH', options)}")

    def _read(self, name: str) -> DataFrame:
        if self._columns:
            self._refuse("schema", self._columns, "for files that carry their own")
        options = dict(self._options)
        options.pop("path", None)
        # The schemas of Parquet files are always merged.
        as_flag(options.pop("mergeschema", "true"))
        if as_flag(options.pop("readchangefeed", "false")):
            start, end = _point(options, "starting{}"), _point(options, "ending{}")
            if not start:
                raise AnalysisException(
                    "the change feed needs a start; give startingVersion or startingTimestamp",
                    "DELTA_NO_START_FOR_CDC_READ",
                )
            arguments = [quote_value(name), *(point[1] for point in (start, end) if point)]
            source = f"table_changes({', '.join(arguments)})"
        else:
            point = _point(options, "{}asof")
            source = f"{name} {point[0]} AS OF {point[1]}" if point else name
        for key, text in options.items():
            self._refuse(key, text, "when reading")
        return self._spark.sql(f"SELECT * FROM {source}")


def _point(options: dict[str, str], pattern: str) -> tuple[str, str] | None:
    """Takes the version or the timestamp out of `options`, as its kind and its SQL."""
    version, time = (options.pop(pattern.format(kind), None) for kind in ("version", "timestamp"))
    if version is not None and time is not None:
        raise IllegalArgumentException(
            "the options give both a version and a timestamp; keep one",
            "DELTA_ONEOF_IN_TIMETRAVEL",
        )
    if version is not None:
        return "VERSION", quote_value(as_number(version))
    return None if time is None else ("TIMESTAMP", quote_value(time))


def _union_by_name(left: DataFrame, right: DataFrame) -> DataFrame:
    if sorted(left.dtypes) != sorted(right.dtypes):
        raise AnalysisException(
            f"the paths hold different columns, {left} and {right}; read their common folder",
            "CANNOT_MERGE_SCHEMAS",
        )
    return left.union(right.select([named(name) for name in left.columns]))
