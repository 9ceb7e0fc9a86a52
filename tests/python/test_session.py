"""silt.session. tests/interop compares its text, types and errors with PySpark's."""

import datetime as dt
import gc
import pickle
import time

import deltalake
import duckdb
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import silt.session
from silt.session import (
    AnalysisException,
    DeltaTable,
    IllegalArgumentException,
    Row,
    SparkSession,
    StructType,
    UnsupportedOperationException,
    functions,
)
from silt.session.functions import col, lit

ROWS = [(1, "a"), (2, "b"), (3, "b")]
text = st.text(st.characters(codec="utf-8"))


@pytest.fixture
def spark(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with SparkSession.builder.config("spark.sql.extensions", "any").getOrCreate() as session:
        yield session


@pytest.fixture
def frame(spark):
    return spark.createDataFrame(ROWS, "id BIGINT NOT NULL, kind STRING")


def stored(path):
    rows = deltalake.DeltaTable(path).to_pyarrow_dataset().to_table().to_pylist()
    return sorted(tuple(row.values()) for row in rows)


def test_save_follows_its_mode(frame):
    frame.write.format("delta").option("delta.checkpointInterval", 5).save("t")
    with pytest.raises(AnalysisException, match="DELTA_PATH_EXISTS"):
        frame.write.format("delta").save("t")
    frame.write.save("t", "delta", "ignore")
    frame.write.format("delta").mode("append").option("userMetadata", "why").save("t")
    assert stored("t") == sorted(ROWS * 2)
    frame.limit(1).write.format("delta").mode("Overwrite").save("t")
    assert stored("t") == ROWS[:1]

    table = deltalake.DeltaTable("t")
    assert table.metadata().configuration == {"delta.checkpointInterval": "5"}
    assert [commit.get("userMetadata") for commit in table.history()] == [None, "why", None]
    assert all(field.nullable for field in table.schema().fields)


def test_save_as_table_goes_by_name_and_insert_into_by_position(spark, frame, warehouse):
    frame.write.format("delta").partitionBy("kind").saveAsTable("t", **{"delta.appendOnly": False})
    with pytest.raises(AnalysisException, match="TABLE_OR_VIEW_ALREADY_EXISTS"):
        frame.write.format("delta").saveAsTable("t")
    spark.createDataFrame([("c", 4.5)], ["kind", "id"]).write.saveAsTable("t", "delta", "append")
    spark.createDataFrame([(5, "d")], ["kind", "id"]).write.insertInto("t")
    assert stored(warehouse / "t") == [*ROWS, (4, "c"), (5, "d")]
    with pytest.raises(AnalysisException, match="DELTA_METADATA_MISMATCH"):
        frame.write.partitionBy("id").saveAsTable("t", "delta", "append")
    with pytest.raises(AnalysisException, match="DELTA_TABLE_LOCATION_MISMATCH"):
        frame.write.saveAsTable("t", "delta", "append", path="elsewhere")

    spark.table("t").where("id > 4").write.saveAsTable("t", "delta", "overwrite")
    assert stored(warehouse / "t") == [(5, "d")]
    detail = DeltaTable.forName(spark, "t").detail().first()
    assert (detail.partitionColumns, detail.properties) == (["kind"], {"delta.appendOnly": "false"})


def test_a_frame_reads_the_latest_version_unless_told_another(spark, frame):
    frame.write.format("delta").option("delta.enableChangeDataFeed", True).save("t")
    latest = spark.read.format("delta").load("t")
    frame.limit(1).write.format("delta").mode("append").save("t")
    assert latest.count() == 4
    assert spark.read.load("t", "delta", versionAsOf=0).count() == 3
    first = DeltaTable.forPath(spark, "t").history().where("version = 0").first().timestamp
    assert spark.read.load("t", "delta", timestampAsOf=first).count() == 3
    changes = spark.read.load("t", "delta", readChangeFeed=True, startingVersion=1)
    assert changes.select("id", "_change_type").collect() == [(1, "insert")]
    with pytest.raises(IllegalArgumentException, match="both"):
        spark.read.load("t", "delta", versionAsOf=0, timestampAsOf=first)


def test_filters_and_columns_reach_the_scan(spark, frame, capsys):
    frame.write.partitionBy("kind").save("t", "delta")
    steps = spark.sql("SELECT * FROM delta.`t`").withColumn("twice", col("id") * 2).alias("x")
    steps.where(col("x.kind") == "a").select("kind").explain()
    assert "[kind] WHERE (kind = 'a'): 1 of 2 files" in capsys.readouterr().out


def test_delta_table_finds_and_builds_tables(spark):
    assert not DeltaTable.isDeltaTable(spark, "t")
    with pytest.raises(AnalysisException, match="DELTA_MISSING_DELTA_TABLE"):
        DeltaTable.forPath(spark, "t")
    builder = DeltaTable.createIfNotExists(spark).location("t").partitionedBy("day").comment("it's")
    builder.addColumn("id", "INT", nullable=False).addColumns(StructType().add("day", "date"))
    assert builder.execute().toDF().dtypes == [("id", "int"), ("day", "date")]
    assert builder.execute().history().count() == 1
    assert DeltaTable.isDeltaTable(spark, "t")
    assert deltalake.DeltaTable("t").metadata().description == "it's"


def test_the_builder_keeps_the_rules_of_fields(spark):
    counting = {"delta.identity.start": 5, "delta.identity.step": 2}
    inner = StructType().add("size", "int", nullable=False, metadata={"comment": "in cm"})
    fields = StructType().add("id", "long", metadata=counting).add("box", inner)
    fields.add("kind", "string", metadata={"CURRENT_DEFAULT": "'plain'"})
    table = DeltaTable.create(spark).location("t").addColumns(fields).execute()
    spark.sql("INSERT INTO delta.`t` (box) VALUES (named_struct('size', 1))")
    assert table.toDF().collect() == [(5, (1,), "plain")]
    (size,) = silt.DeltaTable("t").schema().fields[1].type.fields
    assert (size.nullable, size.metadata) == (False, {"comment": "in cm"})

    guarded = StructType().add("id", "long", metadata={"delta.invariants": "{}"})
    with pytest.raises(NotImplementedError, match="invariants"):
        DeltaTable.create(spark).addColumns(guarded)


def test_a_frame_keeps_its_alias_when_a_column_is_renamed(frame):
    renamed = frame.alias("s").withColumnRenamed("kind", "sort")
    assert renamed.select("s.id").collect() == [(1,), (2,), (3,)]


def test_the_path_and_type_of_a_variant_are_not_columns(spark):
    frame = spark.sql("""SELECT parse_json('{"a": 1}') AS v""")
    number = functions.variant_get("v", "$.a", "int")
    no_date = functions.try_variant_get("v", path="$.a", targetType="date")
    assert frame.select(number, no_date).collect() == [(1, None)]


def test_convert_takes_a_struct_of_partitions(spark, frame):
    frame.write.partitionBy("id").parquet("a.b")
    table = DeltaTable.convertToDelta(spark, "parquet.`a.b`", StructType().add("id", "short"))
    assert table.toDF().dtypes == [("kind", "string"), ("id", "smallint")]


def test_a_frame_keeps_the_view_and_database_that_it_named(spark, frame):
    frame.createOrReplaceTempView("v")
    before = spark.sql("SELECT id FROM v")
    for _ in range(40):
        spark.sql("SELECT id + 1 AS id FROM v").createOrReplaceTempView("v")
    gc.collect()
    assert spark.table("v").first().id == 41
    assert [row.tableName for row in spark.sql("SHOW TABLES").collect()] == ["v"]
    with pytest.raises(AnalysisException, match="TEMP_TABLE_OR_VIEW_ALREADY_EXISTS"):
        frame.createTempView("v")
    assert [spark.catalog.dropTempView("v"), spark.catalog.dropTempView("v")] == [True, False]
    assert before.collect() == [(1,), (2,), (3,)]

    frame.write.saveAsTable("t", "delta")
    table = spark.table("t")
    spark.sql("CREATE DATABASE other")
    spark.catalog.setCurrentDatabase("other")
    spark.range(9).createTempView("t")
    assert table.count() == 3


def test_a_dropped_frame_frees_its_rows(spark):
    before = pa.total_allocated_bytes()
    frame = spark.createDataFrame(pa.table({"n": pa.array(range(100_000))})).where("n > 0")
    assert pa.total_allocated_bytes() >= before + 800_000
    del frame
    assert pa.total_allocated_bytes() < before + 800_000


def test_a_column_of_an_earlier_frame_keeps_its_meaning(frame):
    negated = frame.withColumn("id", -frame.id)
    assert negated.where(frame.id > 2).collect() == [(-3, "b")]
    assert negated.where(col("id") > -2).collect() == [(-1, "a")]
    with pytest.raises(AnalysisException, match="MISSING_ATTRIBUTES"):
        negated.select(frame.id)
    with pytest.raises(AnalysisException, match="UNRESOLVED_COLUMN"):
        frame.select(functions.count("*")).where("id > 1")


def test_order_survives_later_steps(frame):
    ordered = frame.orderBy("kind", "id", ascending=[False, True]).withColumnRenamed("id", "n")
    assert ordered.drop("kind").where("n > 0").limit(2).collect() == [(2,), (3,)]


def test_a_long_chain_of_conditions_does_not_nest(frame):
    wanted = col("id") == 3
    for number in range(4, 600):
        wanted |= col("id") == number
    assert frame.where(wanted).count() == 1


@given(name=text.filter(lambda name: name and "\0" not in name), value=text)
def test_names_and_values_stay_text(spark, name, value):
    frame = spark.createDataFrame([(value,), (value + "x",)], [name])
    kept = frame.where(frame[0] == value).withColumn(name, lit(value))
    assert [row.asDict() for row in kept.collect()] == [{name: value}]


@given(st.floats(allow_nan=False) | st.integers(-(2**63), 2**63 - 1) | st.dates() | st.binary())
def test_a_literal_keeps_its_value(spark, value):
    assert spark.range(1).select(lit(value)).first()[0] == value


@pytest.mark.parametrize("zone, hour", [("UTC", 12), ("Asia/Tokyo", 3), ("-02:00", 14)])
def test_naive_times_are_on_the_sessions_clock(spark, monkeypatch, zone, hour):
    noon = dt.datetime(2024, 3, 1, 12)
    spark.conf.set("spark.sql.session.timeZone", zone)
    with monkeypatch.context() as machine:
        machine.setenv("TZ", "America/Lima")
        time.tzset()
        frames = [
            spark.createDataFrame([(noon,)], ["t"]),
            spark.createDataFrame(pd.DataFrame({"t": [noon]})),
            spark.createDataFrame(pa.table({"x": [noon]}), "t TIMESTAMP"),
            spark.range(1).select(lit(noon).alias("t")),
        ]
        seen = [(each.toArrow()["t"][0].as_py().hour, each.first().t) for each in frames]
    time.tzset()
    assert seen == [(hour, noon)] * 4
    assert frames[0].toPandas().t[0] == noon


def test_pandas_values_are_not_changed_to_fit_a_schema(spark):
    assert spark.createDataFrame(pd.DataFrame({"n": [1.0]}), "m INT").collect() == [Row(m=1)]
    with pytest.raises(ValueError, match="truncated"):
        spark.createDataFrame(pd.DataFrame({"n": [1.5]}), "n INT")


def test_rows_behave_as_named_tuples():
    row = Row("id", "inner")(1, [Row(x=2)])
    assert (row.id, row["id"], row[0], "inner" in row) == (1, 1, 1, True)
    assert pickle.loads(pickle.dumps(row)).asDict(True) == {"id": 1, "inner": [{"x": 2}]}
    assert not hasattr(row, "other")


def test_every_function_of_sql_is_there(frame):
    names = {}
    exec("from silt.session.functions import *", names)
    assert {"col", "when", "year", "sum"} <= names.keys() and "int" not in names
    day = functions.to_date(lit("01.03.2024"), format="dd.MM.yyyy")
    assert frame.select(functions.dayname(day)).first() == ("Fri",)
    assert frame.select(functions.sum("id"), functions.countDistinct("kind")).first() == (6, 2)


def test_other_methods_point_elsewhere(spark, frame):
    for owner, name in [
        (frame, "join"),
        (frame.write, "bucketBy"),
        (spark, "readStream"),
        (frame.id, "over"),
        (functions, "explode"),
        (spark.sparkContext.parallelize([]), "map"),
    ]:
        with pytest.raises(NotImplementedError, match="DuckDB or Polars.*real Spark"):
            getattr(owner, name)
    assert duckdb.sql("SELECT sum(id) FROM frame").fetchall() == [(6,)]


@pytest.mark.parametrize(
    "key, value",
    [
        ("spark.sql.ansi.enabled", False),
        ("spark.sql.caseSensitive", True),
        ("spark.sql.legacy.timeParserPolicy", "LEGACY"),
        ("spark.driver.extraJavaOptions", "-Duser.timezone=CET"),
    ],
)
def test_a_setting_that_would_change_results_is_refused(spark, key, value):
    for change in (
        lambda: spark.conf.set(key, value),
        lambda: spark.sql(f"SET {key} = {value}"),
        SparkSession.builder.config(key, value).getOrCreate,
    ):
        with pytest.raises(UnsupportedOperationException, match=key):
            change()


def test_settings_are_honoured(spark, frame):
    spark.sql("SET spark.sql.sources.default = delta")
    frame.write.save("t")
    assert stored("t") == ROWS
    spark.sql("RESET spark.sql.sources.default")
    assert spark.conf.get("spark.sql.sources.default") == "parquet"
    with pytest.raises(AnalysisException, match="CANNOT_MODIFY_STATIC_CONFIG"):
        SparkSession.builder.config("spark.sql.warehouse.dir", "other").getOrCreate()


def test_an_option_that_is_not_honoured_is_refused(spark, frame, tmp_path):
    with pytest.raises(UnsupportedOperationException, match="maxRecordsPerFile"):
        frame.write.option("maxRecordsPerFile", 1).save("t", "delta")
    with pytest.raises(UnsupportedOperationException, match="maxRecordsPerFile"):
        frame.write.option("maxRecordsPerFile", 1).saveAsTable("t", "delta")
    with pytest.raises(UnsupportedOperationException, match="overwriteSchema"):
        frame.write.option("overwriteSchema", True).insertInto("t", overwrite=True)
    with pytest.raises(UnsupportedOperationException, match="pathGlobFilter"):
        spark.read.option("pathGlobFilter", "*.x").parquet("t")
    assert not list(tmp_path.iterdir())


def test_show_escapes_control_characters(spark, capsys):
    spark.createDataFrame([("\x1b[2J",)], ["a\nb"]).show()
    assert capsys.readouterr().out.splitlines()[1:4:2] == [r"|   a\nb|", r"|\x1b[2J|"]


def test_a_variant_column_keeps_its_type(spark):
    assert spark.createDataFrame([(None,)], "v VARIANT").limit(1).dtypes == [("v", "variant")]


def test_errors_survive_pickling():
    error = pickle.loads(pickle.dumps(silt.session.ParseException("why", "CLASS")))
    assert (str(error), error.getErrorClass()) == ("[CLASS] why", "CLASS")


def test_writes_by_name_take_the_writers_options(spark, frame):
    def batch(rows, version):
        options = {"txnAppId": "load", "txnVersion": version, "compression": "zstd"}
        return rows.write.format("delta").options(userMetadata=f"it's {version}", **options)

    for version in (1, 1, 2):
        batch(frame, version).mode("append").saveAsTable("t")
    for version in (2, 3):
        batch(frame, version).insertInto("t")
    spark.sql("CREATE OR REPLACE TABLE t OPTIONS (txnAppId 'load', txnVersion 3) AS SELECT 1 n")
    table = deltalake.DeltaTable(spark.sql("DESCRIBE DETAIL t").first().location)
    assert spark.table("t").count() == 3 * len(ROWS)
    assert [commit["userMetadata"] for commit in table.history()] == ["it's 3", "it's 2", "it's 1"]
    assert all(path.endswith(".zstd.parquet") for path in table.file_uris())


def test_writes_by_name_overwrite_in_part(spark, tmp_path):
    def writer(*rows, **options):
        frame = spark.createDataFrame(list(rows), "id INT, p INT")
        return frame.write.format("delta").mode("overwrite").options(**options)

    with pytest.raises(Exception, match="DELTA_REPLACE_WHERE_MISMATCH"):
        writer((1, 1), replaceWhere="p = 2").saveAsTable("t")
    assert not list(tmp_path.rglob("*.parquet"))
    writer((1, 1), (2, 2), (3, 3), replaceWhere="p < 4").partitionBy("p").saveAsTable("t")
    writer((4, 1), replaceWhere="p = 1").insertInto("t")
    writer((5, 2), partitionOverwriteMode="dynamic").insertInto("t")
    location = spark.sql("DESCRIBE DETAIL t").first().location
    with pytest.raises(AnalysisException, match="NON_EMPTY_LOCATION"):
        writer((6, 3), partitionOverwriteMode="dynamic", path=location).saveAsTable("other")
    assert sorted(map(tuple, spark.table("t").collect())) == [(3, 3), (4, 1), (5, 2)]
