"""delta-spark's `DeltaTable`. Each operation is a SQL statement on `self._name`."""

from __future__ import annotations

import copy
import operator
import os
import re
from collections.abc import Mapping
from typing import Any

from silt import _native
from silt._sql import pairs_clause, quote_name, quote_value
from silt.session._options import Path, path_name, table_name
from silt.session.column import Column, as_expression
from silt.session.conf import STORAGE_PREFIX, TIME_ZONE, storage_settings
from silt.session.dataframe import DataFrame
from silt.session.errors import TableWorkOnly, not_implemented, spark_errors
from silt.session.merge_builder import DeltaMergeBuilder, set_clause
from silt.session.optimize_builder import DeltaOptimizeBuilder
from silt.session.spark import SparkSession
from silt.session.table_builder import DeltaTableBuilder
from silt.session.types import StructType


class DeltaTable(TableWorkOnly):
    """Always stands for the table's latest version."""

    def __init__(self, spark: SparkSession, name: str) -> None:
        self._spark = spark
        self._alias: str | None = None
        with spark_errors():
            location = spark._session.locate(name)
            _native.table_open(location, None, spark._storage)
        # As SQL. A path, unlike a name, means the same after USE and under any temporary view.
        self._name = path_name("delta", location)
        self._given_name = name

    @classmethod
    def forPath(cls, sparkSession: SparkSession, path: Path) -> DeltaTable:
        return cls(sparkSession, path_name("delta", path))

    @classmethod
    def forName(cls, sparkSession: SparkSession, tableOrViewName: str) -> DeltaTable:
        return cls(sparkSession, table_name(tableOrViewName))

    @classmethod
    def isDeltaTable(cls, sparkSession: SparkSession, identifier: Path) -> bool:
        with spark_errors():
            return _native.table_exists(os.fspath(identifier), sparkSession._storage)

    @classmethod
    def convertToDelta(
        cls,
        sparkSession: Any,
        identifier: str,
        partitionSchema: Any = None,
    ) -> DeltaTable:
        """`identifier` is "parquet.`path`", or the name of a Parquet table in the catalog.

        Given a real Spark session, its executors read the footers. The table that comes back
        works on this machine, like any other of this class.
        """
        name = table_name(identifier)
        if isinstance(partitionSchema, StructType):
            partitionSchema = partitionSchema._columns_sql()
        if not isinstance(sparkSession, SparkSession):
            return cls._convert_on_cluster(sparkSession, name, partitionSchema)
        clause = f"PARTITIONED BY ({partitionSchema})" if partitionSchema else ""
        sparkSession.sql(f"CONVERT TO DELTA {name} {clause}")
        source, _, path = name.partition(".")
        return cls(sparkSession, f"delta.{path}" if source.lower() == "`parquet`" else name)

    @classmethod
    def _convert_on_cluster(cls, cluster: Any, name: str, partitions: Any) -> DeltaTable:
        from silt.spark import convert

        found = re.fullmatch(r"(?i)`parquet`\.`((?:[^`]|``)+)`", name)
        if not found:
            not_implemented("names from a real Spark's catalog, only parquet.`path`")
        path = found[1].replace("``", "`")
        given = cluster.conf.getAll.items()
        settings = {key: text for key, text in given if key.startswith(STORAGE_PREFIX)}
        spark = SparkSession(settings | {TIME_ZONE: cluster.conf.get(TIME_ZONE)})
        with spark_errors():
            convert(cluster, path, partitions, storage_options=storage_settings(settings))
        return cls.forPath(spark, path)

    @classmethod
    def create(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder[DeltaTable]:
        return DeltaTableBuilder(sparkSession, "CREATE TABLE", cls)

    @classmethod
    def createIfNotExists(
        cls, sparkSession: SparkSession | None = None
    ) -> DeltaTableBuilder[DeltaTable]:
        return DeltaTableBuilder(sparkSession, "CREATE TABLE IF NOT EXISTS", cls)

    @classmethod
    def replace(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder[DeltaTable]:
        return DeltaTableBuilder(sparkSession, "REPLACE TABLE", cls)

    @classmethod
    def createOrReplace(
        cls, sparkSession: SparkSession | None = None
    ) -> DeltaTableBuilder[DeltaTable]:
        return DeltaTableBuilder(sparkSession, "CREATE OR REPLACE TABLE", cls)

    def alias(self, aliasName: str) -> DeltaTable:
        table = copy.copy(self)
        table._alias = aliasName
        return table

    def toDF(self) -> DataFrame:
        frame = self._spark.sql(f"SELECT * FROM {self._name}")
        return frame if self._alias is None else frame.alias(self._alias)

    def delete(self, condition: str | Column | None = None) -> None:
        self._spark.sql(f"DELETE FROM {self._target()}{_where(condition)}")

    def update(
        self, condition: str | Column | None = None, set: Mapping[str, str | Column] | None = None
    ) -> None:
        self._spark.sql(f"UPDATE {self._target()} {set_clause(set)}{_where(condition)}")

    def merge(self, source: DataFrame, condition: str | Column) -> DeltaMergeBuilder:
        return DeltaMergeBuilder(self._target(), source, condition)

    def optimize(self) -> DeltaOptimizeBuilder:
        return DeltaOptimizeBuilder(self._spark, self._name)

    def _target(self) -> str:
        return self._name if self._alias is None else f"{self._name} AS {quote_name(self._alias)}"

    def history(self, limit: int | None = None) -> DataFrame:
        clause = "" if limit is None else f"LIMIT {operator.index(limit)}"
        return self._spark.sql(f"DESCRIBE HISTORY {self._name} {clause}")

    def detail(self) -> DataFrame:
        return self._spark.sql(f"DESCRIBE DETAIL {self._given_name}")

    def vacuum(self, retentionHours: float | None = None) -> DataFrame:
        clause = "" if retentionHours is None else f"RETAIN {float(retentionHours)} HOURS"
        return self._spark.sql(f"VACUUM {self._name} {clause}")

    def restoreToVersion(self, version: int) -> DataFrame:
        return self._spark.sql(f"RESTORE {self._name} TO VERSION AS OF {operator.index(version)}")

    def restoreToTimestamp(self, timestamp: str) -> DataFrame:
        return self._spark.sql(f"RESTORE {self._name} TO TIMESTAMP AS OF {quote_value(timestamp)}")

    def generate(self, mode: str) -> None:
        self._spark.sql(f"GENERATE {quote_name(mode)} FOR TABLE {self._name}")

    def clone(
        self,
        target: str,
        isShallow: bool = False,
        replace: bool = False,
        properties: Mapping[str, str] | None = None,
    ) -> DeltaTable:
        """`target` is an absolute path, a URL or a table's name. Only shallow clones exist."""
        return self._clone("", target, isShallow, replace, properties)

    def cloneAtVersion(
        self,
        version: int,
        target: str,
        isShallow: bool = False,
        replace: bool = False,
        properties: Mapping[str, str] | None = None,
    ) -> DeltaTable:
        as_of = f"VERSION AS OF {operator.index(version)}"
        return self._clone(as_of, target, isShallow, replace, properties)

    def cloneAtTimestamp(
        self,
        timestamp: str,
        target: str,
        isShallow: bool = False,
        replace: bool = False,
        properties: Mapping[str, str] | None = None,
    ) -> DeltaTable:
        as_of = f"TIMESTAMP AS OF {quote_value(timestamp)}"
        return self._clone(as_of, target, isShallow, replace, properties)

    def _clone(
        self,
        as_of: str,
        target: Path,
        is_shallow: bool,
        replace: bool,
        properties: Mapping[str, str] | None,
    ) -> DeltaTable:
        target = os.fspath(target)
        is_path = target.startswith("/") or (":/" in target and "`" not in target)
        name = path_name("delta", target) if is_path else table_name(target)
        self._spark.sql(
            f"CREATE {'OR REPLACE ' if replace else ''}TABLE {name} "
            f"{'SHALLOW' if is_shallow else 'DEEP'} CLONE {self._name} {as_of} "
            + pairs_clause("TBLPROPERTIES", properties or {})
        )
        return type(self)(self._spark, name)

    def upgradeTableProtocol(self, readerVersion: int, writerVersion: int) -> None:
        """Never lowers a version."""
        self._alter(
            f"SET TBLPROPERTIES ('delta.minReaderVersion' = '{operator.index(readerVersion)}', "
            f"'delta.minWriterVersion' = '{operator.index(writerVersion)}')"
        )

    def addFeatureSupport(self, featureName: str) -> None:
        key = quote_value(f"delta.feature.{featureName}")
        self._alter(f"SET TBLPROPERTIES ({key} = 'supported')")

    def dropFeatureSupport(self, featureName: str, truncateHistory: bool | None = None) -> None:
        clause = "TRUNCATE HISTORY" if truncateHistory else ""
        self._alter(f"DROP FEATURE {quote_value(featureName)} {clause}")

    def _alter(self, change: str) -> None:
        self._spark.sql(f"ALTER TABLE {self._name} {change}")


def _where(condition: str | Column | None) -> str:
    return "" if condition is None else f" WHERE {as_expression(condition)._sql}"
