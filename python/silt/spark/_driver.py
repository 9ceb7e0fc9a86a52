"""Ships a plan's tasks as Spark jobs, and hands it their results."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.accumulators import AccumulatorParam
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from silt._plan import Plan
from silt._sql import Session, quote_value
from silt.exceptions import DeltaError, _unsupported
from silt.spark import _executor

_OWN_KEYS = ("delta.", "CURRENT_DEFAULT", "EXISTS_DEFAULT")

Note = Callable[[bytes], None]


class Result(NamedTuple):
    """What an operation did. `version` is the table's afterwards.

    `rows` were written, converted, deleted or updated; it is None where they were not counted.
    """

    version: int
    added_files: int
    removed_files: int
    rows: int | None


class Sizing(NamedTuple):
    """Of silt_plan_options."""

    parallelism: int
    task_size: int


def sizing_of(spark: SparkSession) -> Sizing:
    if not isinstance(spark, SparkSession) or not hasattr(spark, "_jsparkSession"):
        raise _unsupported(
            "silt.spark needs a classic PySpark session; start one without Spark Connect"
        )
    context = spark.sparkContext
    slots = context.defaultParallelism // int(spark.conf.get("spark.task.cpus", "1") or 1)
    task_size = spark._jsparkSession.sessionState().conf().filesMaxPartitionBytes()
    return Sizing(max(slots, 1), task_size)


def point_in_zone(as_of: int | str | None, zone: str) -> int | str | None:
    """The library reads a timestamp that names no zone as UTC, and Spark in the session's."""
    if not isinstance(as_of, str):
        return as_of
    rows = Session(time_zone=zone).sql(f"SELECT TIMESTAMP {quote_value(as_of)}").read_all()
    return str(rows[0][0].as_py().isoformat(" "))


def spark_schema(schema: str) -> StructType:
    """Without the metadata that ties a column to its table, which a copy must not inherit."""

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        if "nullable" in node and "metadata" in node:
            kept = node["metadata"].items()
            node["metadata"] = {key: value for key, value in kept if not key.startswith(_OWN_KEYS)}
        return node

    return StructType.fromJson(json.loads(schema, object_hook=plain)).toNullable()


def _with_columns(schema: StructType) -> StructType:
    """Rows without columns would lose their count between Spark and Python."""
    if not schema.fields:
        raise ValueError("the rows have no column; give at least one")
    return schema


def arrow_schema(schema: StructType, has_large_types: bool = False) -> pa.Schema:
    return to_arrow_schema(
        _with_columns(schema), timezone="UTC", prefers_large_types=has_large_types
    )


def written_schema(schema: StructType) -> str:
    """Spark saves every column as nullable."""
    return _with_columns(schema).toNullable().json()


class _Concatenation(AccumulatorParam[list[bytes]]):
    def zero(self, value: list[bytes]) -> list[bytes]:
        return []

    def addInPlace(self, value1: list[bytes], value2: list[bytes]) -> list[bytes]:
        value1 += value2
        return value1


@contextmanager
def _job(spark: SparkSession, plan: Plan) -> Iterator[Note]:
    """Spark returns no result of a job that fails. So tasks also note theirs in an accumulator,
    from which the plan then learns which files to remove. Nothing noted is ever committed."""
    noted = spark.sparkContext.accumulator([], _Concatenation())
    writes_files = plan.info.writes_files

    def note(result: bytes) -> None:
        if writes_files:
            noted.add([result])

    try:
        yield note
    except BaseException as failure:
        with suppress(DeltaError):
            plan.accept(noted.value)
        error = _executor.own_error(failure)
        if error:
            raise error from None
        raise
    finally:
        noted.value = []  # Spark keeps accumulators for the life of the process.


def _run_round(spark: SparkSession, plan: Plan, storage: tuple[str, ...]) -> None:
    tasks = plan.tasks()
    with _job(spark, plan) as note:

        def run(task: bytes) -> bytes:
            with _executor.errors_for_driver():
                result = _executor.run(task, storage)
            note(result)
            return result

        results = spark.sparkContext.parallelize(tasks, len(tasks)).map(run).collect()
    plan.accept(results)
    plan.advance()


def run_writers(frame: DataFrame, plan: Plan, storage: tuple[str, ...]) -> None:
    """Each partition of `frame` is a writer, and Spark returns one attempt's result for each."""
    [task] = plan.tasks()
    names = frame.columns
    # Spark would take a dot in a name for a step into a struct.
    rows = frame.toDF(*(f"c{index}" for index in range(len(names))))
    writer_count = 0
    if plan.info.needs_writer_count:
        # Adaptive execution may cut the rows otherwise the next time, so the count is a cap too.
        writer_count = max(rows.rdd.getNumPartitions(), 1)
        rows = rows.coalesce(writer_count)

    with _job(frame.sparkSession, plan) as note:

        def write(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            named = (batch.rename_columns(names) for batch in batches)
            with _executor.errors_for_driver():
                result = _executor.write(task, storage, named, writer_count)
            if result is not None:
                note(result)
                yield pa.record_batch({"result": [result]})

        results = rows.mapInArrow(write, "result binary").collect()
    plan.accept(bytes(row.result) for row in results)
    plan.advance()


def finish(plan: Plan, run_round: Callable[[Plan], None]) -> Result:
    """Runs the rounds that are left, commits, and compacts if the table asks for it."""
    while plan.info.task_count:
        run_round(plan)
    compaction = plan.commit()
    info = plan.info
    if compaction:
        # Raising now would make the caller write the rows again.
        try:
            with compaction:
                finish(compaction, run_round)
        except Exception as failure:
            message = f"version {info.version} is committed, but compacting failed: {failure}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
    rows = None if info.rows < 0 else info.rows
    return Result(info.version, info.added_files, info.removed_files, rows)


def finish_on(spark: SparkSession, plan: Plan, storage: tuple[str, ...]) -> Result:
    with plan:
        return finish(plan, lambda each: _run_round(spark, each, storage))


def scan(spark: SparkSession, plan: Plan, storage: tuple[str, ...]) -> DataFrame:
    with plan:
        tasks, schema = plan.tasks(), spark_schema(plan.info.schema or "")
    if not tasks:
        return spark.createDataFrame([], schema)
    large = spark.conf.get("spark.sql.execution.arrow.useLargeVarTypes") == "true"
    wanted = arrow_schema(schema, large)

    def read(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for task in batch["task"].to_pylist():
                yield from _executor.read(task, storage, wanted)

    rows = spark.sparkContext.parallelize([(task,) for task in tasks], len(tasks))
    return spark.createDataFrame(rows, "task binary").mapInArrow(read, schema)
