"""Tables that real Spark makes with each reader feature give silt the rows that they give Spark."""

import datetime as dt
import json
import os

import pyarrow as pa
import pytest
from real_spark import setting

import silt

VECTORS = "'delta.enableDeletionVectors' = 'true'"
FEED = "'delta.enableChangeDataFeed' = 'true'"


def run(spark, table, *statements):
    for statement in statements:
        spark.sql(statement.replace("$t", f"delta.`{table}`"))


def rows(table):
    return sorted(map(repr, zip(*(column.to_pylist() for column in table.columns), strict=True)))


def assert_same(spark, query, zone="UTC"):
    """Timestamps are compared in UTC, whatever zone each side labels them with."""
    with setting(spark, "spark.sql.session.timeZone", zone):
        expected = spark.sql(query).toArrow()
    silt.sql(f"SET TIME ZONE '{zone}'")
    try:
        actual = pa.table(silt.sql(query))
    finally:
        silt.sql("SET TIME ZONE 'UTC'")
    assert actual.column_names == expected.column_names
    assert len(expected) > 0
    for i, field in enumerate(expected.schema):
        if pa.types.is_timestamp(field.type) and field.type.tz:
            expected = expected.set_column(
                i, field.name, expected[i].cast(pa.timestamp("us", "UTC"))
            )
    assert rows(actual) == rows(expected)


def log_text(table):
    return "".join(path.read_text() for path in sorted(table.glob("_delta_log/*.json")))


def test_vectors_by_absolute_path_hold_whatever_is_skipped(spark, tmp_path):
    source, clone = tmp_path / "the source", tmp_path / "clone"
    with setting(spark, "parquet.block.size", 100_000):
        run(
            spark,
            source,
            f"CREATE TABLE $t USING DELTA TBLPROPERTIES ({VECTORS}) AS "
            "SELECT id, md5(string(id)) AS note FROM range(0, 150000, 1, 1)",
        )
    run(spark, source, "DELETE FROM $t WHERE id % 7 = 0 OR id BETWEEN 60000 AND 70000")
    run(spark, clone, f"CREATE TABLE $t SHALLOW CLONE delta.`{source}`")
    assert '"storageType":"p"' in log_text(clone)
    for query in (
        "SELECT count(*), sum(id), max(note) FROM $t",
        "SELECT count(*) FROM $t",
        "SELECT * FROM $t WHERE id BETWEEN 69990 AND 70030 OR id > 149980",
    ):
        assert_same(spark, query.replace("$t", f"delta.`{clone}`"))


@pytest.mark.parametrize("mode", ["name", "id"])
def test_mapped_columns_after_renaming_dropping_and_widening(spark, tmp_path, mode):
    run(
        spark,
        tmp_path,
        "CREATE TABLE $t (id INT, gone STRING, box STRUCT<a: FLOAT, b: DATE>, "
        "items ARRAY<STRUCT<n: SMALLINT>>, zone STRING) USING DELTA PARTITIONED BY (zone) "
        f"TBLPROPERTIES ('delta.columnMapping.mode' = '{mode}', "
        "'delta.enableTypeWidening' = 'true', 'delta.feature.timestampNtz' = 'supported')",
        "INSERT INTO $t VALUES (1, 'x', (0.1, DATE '2020-01-02'), array(struct(5)), 'east'), "
        "(2, 'y', NULL, NULL, 'west')",
        "ALTER TABLE $t RENAME COLUMN zone TO `the zone`",
        "ALTER TABLE $t DROP COLUMN gone",
        "ALTER TABLE $t ADD COLUMN gone STRING",
        "ALTER TABLE $t ALTER COLUMN id TYPE DECIMAL(12, 2)",
        "ALTER TABLE $t ALTER COLUMN box.a TYPE DOUBLE",
        "ALTER TABLE $t ALTER COLUMN box.b TYPE TIMESTAMP_NTZ",
        "ALTER TABLE $t ALTER COLUMN items.element.n TYPE BIGINT",
        "INSERT INTO $t VALUES "
        "(3.5, (0.1, TIMESTAMP_NTZ '2021-01-01 10:00:00'), array(), 'east', 'z')",
    )
    table = f"delta.`{tmp_path}`"
    assert_same(spark, f"SELECT * FROM {table}")
    assert_same(spark, f"SELECT id FROM {table} WHERE `the zone` = 'east' AND id >= 1")
    assert_same(spark, f"SELECT id FROM {table} WHERE gone IS NULL AND box.b = '2020-01-02'")
    # The logged 0.1 was a float, which as a double is a little more.
    found = silt.sql(f"SELECT id FROM {table} WHERE box.a > 0.1D")
    assert pa.table(found)["id"].to_pylist() == [1]


@pytest.mark.parametrize("shredded", [False, True])
def test_variants(spark, tmp_path, shredded):
    documents = [
        {"a": 1, "b": {"c": [1, 2.5, "x", None], "d": True}},
        {"a": "not a number", "b": {"c": [], "e": "é"}, "f": 12345678901234567890},
        {"b": None},
        [1, {"a": 2}],
        "text",
        None,
    ]
    values = ", ".join(
        f"({i}, parse_json('{json.dumps(d, ensure_ascii=False)}'))" for i, d in enumerate(documents)
    )
    layout = "a bigint, b struct<c: array<bigint>, d: boolean>" if shredded else ""
    with setting(spark, "spark.sql.variant.forceShreddingSchemaForTest", layout):
        run(
            spark,
            tmp_path,
            "CREATE TABLE $t (id INT, v VARIANT) USING DELTA "
            f"TBLPROPERTIES ('delta.enableVariantShredding' = '{shredded}')",
            f"INSERT INTO $t VALUES {values}, (9, NULL)",
        )
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("*.parquet"))
    assert (b"typed_value" in stored) == shredded
    found = pa.table(
        silt.sql(f"SELECT CAST(array(v) AS STRING) FROM delta.`{tmp_path}` ORDER BY id")
    )
    expected = spark.sql(f"SELECT CAST(array(v) AS STRING) FROM delta.`{tmp_path}` ORDER BY id")
    assert rows(found) == rows(expected.toArrow())


def test_old_dates_in_the_hybrid_calendar_are_rebased(spark, tmp_path):
    with (
        setting(spark, "spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY"),
        setting(spark, "spark.sql.parquet.int96RebaseModeInWrite", "LEGACY"),
        setting(spark, "spark.sql.session.timeZone", "America/Los_Angeles"),
    ):
        run(
            spark,
            tmp_path,
            "CREATE TABLE $t USING DELTA AS SELECT date(t) AS day, timestamp(t) AS moment, "
            "array(date(t)) AS days FROM VALUES ('0200-03-01 12:00:00'), ('1000-01-01 00:00:00'), "
            "('1582-10-04 23:00:00'), ('1883-01-01 01:00:00'), ('2020-01-01 00:00:00') AS v(t)",
        )
    assert_same(spark, f"SELECT * FROM delta.`{tmp_path}`")
    assert_same(spark, f"SELECT moment FROM delta.`{tmp_path}` WHERE day <= DATE '1000-01-01'")


def test_partition_timestamps_without_a_zone_are_in_the_sessions(spark, tmp_path):
    with (
        setting(spark, "spark.databricks.delta.write.utcTimestampPartitionValues", "false"),
        setting(spark, "spark.sql.session.timeZone", "America/Los_Angeles"),
    ):
        run(
            spark,
            tmp_path,
            "CREATE TABLE $t USING DELTA PARTITIONED BY (moment) AS "
            "SELECT 1 AS id, TIMESTAMP '2024-07-01 08:30:00.5' AS moment",
        )
    assert '"moment":"2024-07-01 08:30:00.5"' in log_text(tmp_path)
    assert_same(spark, f"SELECT * FROM delta.`{tmp_path}`", zone="America/Los_Angeles")


@pytest.mark.parametrize("in_commit", [False, True])
def test_time_travel_by_timestamp(spark, tmp_path, in_commit):
    run(
        spark,
        tmp_path,
        "CREATE TABLE $t USING DELTA TBLPROPERTIES ('delta.checkpointPolicy' = 'v2', "
        f"'delta.checkpointInterval' = '2', 'delta.enableInCommitTimestamps' = '{in_commit}') "
        "AS SELECT 0 AS id",
        *(f"INSERT INTO $t VALUES ({n})" for n in (1, 2, 3)),
    )
    hour_ago = dt.datetime.now().timestamp() - 3600
    for path, minutes in zip(
        sorted(tmp_path.glob("_delta_log/" + "?" * 20 + ".json")), (0, 10, 5, 20), strict=True
    ):
        os.utime(path, (hour_ago + minutes * 60,) * 2)
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
    table = f"delta.`{tmp_path}`"
    history = spark.sql(f"DESCRIBE HISTORY {table}").select("version", "timestamp").toArrow()
    ours = pa.table(silt.sql(f"DESCRIBE HISTORY {table}"))
    times = history["timestamp"].to_pylist()
    assert ours["timestamp"].to_pylist() == times
    for moment in (times[1], times[1] - dt.timedelta(milliseconds=1), times[0]):
        assert_same(spark, f"SELECT * FROM {table} TIMESTAMP AS OF '{moment}'")


@pytest.mark.parametrize(
    "properties", [FEED, f"{FEED}, {VECTORS}, 'delta.columnMapping.mode' = 'id'"]
)
def test_change_feed(spark, tmp_path, properties):
    run(
        spark,
        tmp_path,
        "CREATE TABLE $t (id BIGINT, part BIGINT, state STRING) USING DELTA PARTITIONED BY (part) "
        f"TBLPROPERTIES ({properties})",
        "INSERT INTO $t SELECT id, id % 2, 'old' FROM range(0, 12, 1, 1)",
        "DELETE FROM $t WHERE id IN (2, 3)",
        "DELETE FROM $t WHERE id = 4",
        "UPDATE $t SET state = 'new' WHERE id > 9",
        "MERGE INTO $t t USING (SELECT * FROM range(11, 14)) s ON t.id = s.id "
        "WHEN MATCHED THEN DELETE "
        "WHEN NOT MATCHED THEN INSERT (id, part, state) VALUES (s.id, 0, 'merged')",
        "RESTORE TABLE $t TO VERSION AS OF 2",
        "DELETE FROM $t WHERE part = 1",
    )
    feed = f"table_changes_by_path('{tmp_path}'"
    assert_same(spark, f"SELECT * FROM {feed}, 0)")
    assert_same(
        spark, f"SELECT id, _change_type FROM {feed}, 2, 5) WHERE part = 0 AND _commit_version <> 3"
    )
    times = spark.sql(f"DESCRIBE HISTORY delta.`{tmp_path}`").toArrow()["timestamp"].to_pylist()
    start, end = (
        f"{t + dt.timedelta(milliseconds=1):%Y-%m-%d %H:%M:%S.%f}"[:-3]
        for t in (times[5], times[2])
    )
    assert_same(spark, f"SELECT * FROM {feed}, '{start}', '{end}')")
