"""The same DataFrame code gives the same text, rows and errors on silt.session as on Spark."""

import contextlib
import datetime as dt
import io
from decimal import Decimal
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pyspark.sql
import pytest

import silt.session

NOON = dt.datetime(2024, 3, 1, 12, 0, 0, 500, tzinfo=dt.timezone.utc)
PEOPLE = [(1, "Ada", 1.5), (2, "東京\tto the end of the line", None), (3, None, -2e10)]


def people(on):
    return on.spark.createDataFrame(PEOPLE, ["id", "name", "score"])


def nested(on):
    row = on.Row(flag=True, items=[1, None], pairs={"k": 0.5}, inner=on.Row(day=NOON.date()))
    other = on.Row(flag=None, items=[], pairs=None, inner=None)
    return on.spark.createDataFrame([row, other])


def typed(on):
    schema = "a TINYINT NOT NULL, b DECIMAL(5,2), c STRING, d FLOAT, e BINARY"
    return on.spark.createDataFrame([(1, Decimal("1.005"), 7, 0.1, b"\0a")], schema)


def operators(on):
    frame, f = people(on), on.functions
    return frame.select(
        1 + frame.id,
        1 - frame.id,
        frame.id != 2,
        frame.id.between(2, 3).alias("late"),
        f.struct("id", frame.name.alias("n")).alias("pair"),
        2 * f.col("score"),
        f.lit(1.5),
        f.lit("it's"),
        f.col("id").cast("string"),
        (frame.id > 1) & ~frame.name.isNull(),
        frame.id.isin(1, 3).alias("odd"),
        f.when(frame.id == 1, "one").when(frame.id == 2, "two").otherwise("many").alias("word"),
        f.expr("id * 2 AS twice"),
        f.upper("name"),
        f.concat_ws("-", "id", "name").alias("joined"),
        f.trim(f.col("name"), f.lit("A")).alias("trimmed"),
        f.date_format(f.lit(NOON), "yyyy-MM").alias("month"),
    )


def earlier_columns(on):
    frame = people(on)
    negated = frame.withColumn("id", -frame.id)
    return negated.where(frame.id > 1).select("id").orderBy(on.functions.col("score").desc())


def view_over_itself(on):
    people(on).createOrReplaceTempView("shadowed")
    before = on.spark.sql("SELECT id FROM shadowed")
    on.spark.table("shadowed").where("id > 2").createOrReplaceTempView("shadowed")
    return before.union(on.spark.sql("SELECT -id FROM shadowed"))


pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")

FRAMES = {
    "people": people,
    "nested": nested,
    "typed": typed,
    "operators": operators,
    "earlier_columns": earlier_columns,
    "view_over_itself": view_over_itself,
    "fields": lambda on: (frame := nested(on)).select(
        frame.inner.day, "inner.day", frame.pairs["k"]
    ),
    "sql_text": lambda on: (
        (frame := people(on)).selectExpr("id", "id % 2 odd", "'a AS b'").where(frame.id > 1)
    ),
    "dicts": lambda on: on.spark.createDataFrame([{"b": 1, "a": Decimal(2)}, {"b": "x", "c": 0.5}]),
    "atoms": lambda on: on.spark.createDataFrame([1, None], "int"),
    "pandas": lambda on: on.spark.createDataFrame(
        pd.DataFrame({"x": [0.5, None], "s": ["a", None], "t": [NOON.replace(tzinfo=None)] * 2})
    ),
    "arrow": lambda on: on.spark.createDataFrame(pa.table({"n": [1], "t": [NOON]}), ["m", "u"]),
}
FAILURES = {
    "column": lambda on: people(on).select("nobody"),
    "syntax": lambda on: on.spark.sql("SELEC 1"),
    "table": lambda on: on.spark.table("nothing_here"),
    "division": lambda on: on.spark.sql("SELECT 1 / 0").collect(),
    "cast": lambda on: on.spark.sql("SELECT CAST('x' AS INT)").collect(),
    "mixed": lambda on: on.spark.createDataFrame([(1,), (1.5,)]),
    "all_none": lambda on: on.spark.createDataFrame([(None,)]),
    "no_rows": lambda on: on.spark.createDataFrame([]),
    "int_as_double": lambda on: on.spark.createDataFrame([(1,)], "x DOUBLE"),
    "not_null": lambda on: on.spark.createDataFrame([(None,)], "x INT NOT NULL"),
    "too_large": lambda on: on.spark.createDataFrame([(128,)], "x TINYINT"),
    "too_wide": lambda on: on.spark.createDataFrame([(1, 2)], "x INT"),
}


@pytest.fixture
def both(spark):
    from pyspark.sql import functions

    with silt.session.SparkSession.builder.getOrCreate() as own:
        yield (
            SimpleNamespace(spark=own, Row=silt.session.Row, functions=silt.session.functions),
            SimpleNamespace(spark=spark, Row=pyspark.sql.Row, functions=functions),
        )


def printed(action):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        action()
    return text.getvalue()


@pytest.mark.parametrize("name", FRAMES)
def test_frames_look_alike(both, name):
    own, real = (FRAMES[name](on) for on in both)
    assert repr(own) == repr(real)
    assert printed(own.show) == printed(real.show)
    if name not in (
        "operators",
        "sql_text",
        "view_over_itself",
    ):  # Spark proves more expressions not null.
        assert printed(own.printSchema) == printed(real.printSchema)
        assert repr(own.schema) == repr(real.schema)
    if name not in ("pandas", "arrow"):  # PySpark gives timestamps on the machine's clock.
        assert repr(own.collect()) == repr(real.collect())


@pytest.mark.parametrize("arguments", [(1,), (2, False), (3, 3), (2, 8, True), (0, True, True)])
def test_show_takes_the_same_arguments(both, arguments):
    own, real = (printed(lambda on=on: people(on).show(*arguments)) for on in both)
    assert own == real


def test_pandas_frames_are_alike(both):
    own, real = (
        FRAMES["pandas"](on).withColumn("n", on.functions.lit(1)).toPandas() for on in both
    )
    pd.testing.assert_frame_equal(own, real, check_dtype=False)


def test_spark_reads_written_parquet(both, tmp_path):
    own, real = both
    people(own).write.partitionBy("name").parquet(tmp_path / "people")
    people(own).limit(0).write.parquet(tmp_path / "nobody")
    read = real.spark.read.parquet(str(tmp_path / "people")).select("id", "name", "score")
    assert sorted(read.collect()) == PEOPLE
    assert real.spark.read.parquet(str(tmp_path / "nobody")).dtypes == people(own).dtypes


@pytest.mark.parametrize("name", FAILURES)
def test_failures_have_the_same_classes(both, name):
    def failure(on):
        with pytest.raises(Exception) as caught:
            FAILURES[name](on)
        return caught.type.__name__, caught.value.getCondition()

    assert failure(both[0]) == failure(both[1])
