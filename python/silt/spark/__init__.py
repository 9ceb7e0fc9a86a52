"""silt on a Spark cluster: the driver plans, executors run the C core, and the driver commits.

A table is a path, a URL or a `silt.DeltaTable`, which stands for the version that it holds.
Conditions and values are Spark SQL text, read in the session's time zone.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal

try:
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import StructType
except ModuleNotFoundError as missing:
    if not str(missing.name).startswith("pyspark"):
        raise
    raise ModuleNotFoundError(
        "silt.spark needs PySpark; run pip install 'pyspark[sql]>=4.1'", name=missing.name
    ) from None

from silt import _native
from silt._options import WriteOptions, commit_options, pair_list, storage_list
from silt._plan import Plan
from silt._snapshot import Snapshot, open_snapshot
from silt._stream import Request, as_names
from silt.exceptions import _refuse
from silt.schema import Schema
from silt.session.conf import PARTITION_OVERWRITE_MODE, TIME_ZONE
from silt.spark import _driver
from silt.spark._driver import Result, sizing_of
from silt.spark._source import register
from silt.table import DeltaTable
from silt.transaction import CommitProperties
from silt.writer.properties import WriterProperties

__all__ = ["Result", "convert", "delete", "optimize", "read", "register", "update", "write"]

Table = str | os.PathLike[str] | DeltaTable
Storage = Mapping[str, str] | None


def read(
    spark: SparkSession,
    table: Table,
    columns: Iterable[str] | None = None,
    where: str | None = None,
    version: int | str | None = None,
    *,
    storage_options: Storage = None,
) -> DataFrame:
    """The rows of one version, which is fixed by this call; `version` may be a timestamp.

    Only `columns` and `where` spare reading: Spark applies a later `select` or `filter` itself.
    """
    sizing = sizing_of(spark)
    zone = str(spark.conf.get(TIME_ZONE))
    snapshot = _snapshot(table, storage_options, _driver.point_in_zone(version, zone))
    request = Request(as_names(columns), _sql(where), time_zone=zone)
    plan = Plan(_native.plan_scan(snapshot.handle, request, sizing))
    return _driver.scan(spark, plan, snapshot.storage)


def write(
    df: DataFrame,
    table: Table,
    mode: Literal["error", "append", "overwrite", "ignore"] = "error",
    partition_by: Iterable[str] | str | None = None,
    *,
    schema_mode: Literal["merge", "overwrite"] | None = None,
    replace_where: str | None = None,
    replace_partitions: bool | None = None,
    name: str | None = None,
    description: str | None = None,
    configuration: Mapping[str, str] | None = None,
    target_file_size: int | None = None,
    writer_properties: WriterProperties | None = None,
    commit_properties: CommitProperties | None = None,
    storage_options: Storage = None,
) -> Result:
    """Writes `df` in one commit, creating the table if need be.

    An overwrite replaces the rows of `replace_where`, or with `replace_partitions` the partitions
    that get rows, or else all. `replace_partitions` defaults to the session's overwrite mode.
    """
    spark = df.sparkSession
    sizing = sizing_of(spark)
    if replace_partitions is None:
        is_dynamic = str(spark.conf.get(PARTITION_OVERWRITE_MODE)).lower() == "dynamic"
        replace_partitions = is_dynamic and mode == "overwrite" and replace_where is None
    target: str | _native.TableHandle
    if isinstance(table, DeltaTable):
        snapshot = _snapshot(table, storage_options)
        target, storage = snapshot.handle, snapshot.storage
    else:
        target, storage = _path(table), storage_list(storage_options)
    options = (
        _options(spark, commit_properties)
        .with_rows(mode, partition_by, schema_mode)
        .with_table(name, description, configuration, storage_options)
        .with_files(writer_properties, target_file_size)
        ._replace(
            replace_where=_sql(replace_where),
            replace_partitions=replace_partitions,
            storage=storage,
        )
    )
    schema = _driver.written_schema(df.schema)
    with Plan(_native.plan_write(target, schema, options, None, sizing)) as plan:
        if plan.info.takes_rows:
            _driver.run_writers(df, plan, storage)
        return _committed(table, _driver.finish_on(spark, plan, storage))


def convert(
    spark: SparkSession,
    path: str | os.PathLike[str],
    partition_schema: Any = None,
    *,
    collect_stats: bool = True,
    name: str | None = None,
    description: str | None = None,
    configuration: Mapping[str, str] | None = None,
    commit_properties: CommitProperties | None = None,
    storage_options: Storage = None,
) -> Result:
    """Turns a folder of Parquet files into a Delta table in place, unless it is one already.

    `partition_schema` gives the columns of the `name=value` folders, in their order: SQL such as
    "year INT", or a Spark, Arrow or silt schema.
    """
    sizing = sizing_of(spark)
    if isinstance(partition_schema, StructType):
        partition_schema = Schema.from_json(partition_schema.json())
    partitions = None
    if partition_schema not in (None, ""):
        partitions = Schema._of(partition_schema).__arrow_c_schema__()
    options = _options(spark, commit_properties)
    options = options.with_table(name, description, configuration, storage_options)
    _refuse(app_transactions=options.app_transactions)
    plan = Plan(_native.plan_convert(_path(path), partitions, collect_stats, options, sizing))
    return _driver.finish_on(spark, plan, options.storage)


def optimize(
    spark: SparkSession,
    table: Table,
    where: str | None = None,
    zorder_by: Iterable[str] | str | None = None,
    *,
    target_size: int | None = None,
    full: bool = False,
    purge: bool = False,
    writer_properties: WriterProperties | None = None,
    commit_properties: CommitProperties | None = None,
    storage_options: Storage = None,
) -> Result:
    """Merges small files, or sorts rows by `zorder_by` or the table's clustering columns.

    `where` chooses partitions. `full` also reclusters files that were clustered by other columns;
    `purge` rewrites just the files that hold deleted rows or dropped columns.
    """
    sizing = sizing_of(spark)
    snapshot = _snapshot(table, storage_options)
    options = _options(spark, commit_properties).with_files(writer_properties, target_size)
    columns = as_names(zorder_by)
    plan = _native.plan_optimize(
        snapshot.handle, options, _sql(where), columns, full, purge, sizing
    )
    return _committed(table, _driver.finish_on(spark, Plan(plan), snapshot.storage))


def delete(
    spark: SparkSession,
    table: Table,
    where: str | None = None,
    *,
    writer_properties: WriterProperties | None = None,
    commit_properties: CommitProperties | None = None,
    storage_options: Storage = None,
) -> Result:
    """Deletes the rows for which `where` is true; None is every row."""
    return _edit(spark, table, None, where, writer_properties, commit_properties, storage_options)


def update(
    spark: SparkSession,
    table: Table,
    set: Mapping[str, str],
    where: str | None = None,
    *,
    writer_properties: WriterProperties | None = None,
    commit_properties: CommitProperties | None = None,
    storage_options: Storage = None,
) -> Result:
    """`set` maps columns or their fields to SQL, which is computed from the row as it was."""
    texts = tuple(_sql(text) or "" for text in pair_list(set))
    return _edit(spark, table, texts, where, writer_properties, commit_properties, storage_options)


def _edit(
    spark: SparkSession,
    table: Table,
    assignments: tuple[str, ...] | None,
    where: str | None,
    writer: WriterProperties | None,
    commit: CommitProperties | None,
    storage_options: Storage,
) -> Result:
    sizing = sizing_of(spark)
    snapshot = _snapshot(table, storage_options)
    options = _options(spark, commit).with_files(writer)
    plan = Plan(_native.plan_edit(snapshot.handle, options, assignments, _sql(where), sizing))
    return _committed(table, _driver.finish_on(spark, plan, snapshot.storage))


def _sql(text: object) -> str | None:
    if text is None or isinstance(text, str):
        return text
    raise TypeError(f"a condition or a value is a {type(text).__name__}; give SQL text")


def _path(table: object) -> str:
    if not isinstance(table, (str, os.PathLike)) or not os.fspath(table):
        raise ValueError(f"{table!r} is no place for a table; give its path or URL")
    return str(os.fspath(table))


def _snapshot(table: Table, storage_options: Storage, version: int | str | None = None) -> Snapshot:
    storage = storage_list(storage_options)
    if not isinstance(table, DeltaTable):
        return open_snapshot(_path(table), version, storage)
    held = table._snapshot
    if version is None:
        return held.reached_with(storage)
    return open_snapshot(held.info.location, version, storage or held.storage)


def _options(spark: SparkSession, commit: CommitProperties | None) -> WriteOptions:
    return commit_options(commit)._replace(time_zone=spark.conf.get(TIME_ZONE))


def _committed(table: Table, result: Result) -> Result:
    if isinstance(table, DeltaTable):
        table.update_incremental()
    return result
