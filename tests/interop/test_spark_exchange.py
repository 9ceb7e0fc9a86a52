"""Real Delta on Spark reads and extends silt's tables, and silt reads and converts Spark's."""

import datetime as dt
import decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from inspection import as_json

import silt

ALL_TYPES = """
    id INT NOT NULL COMMENT 'key', flag BOOLEAN, tiny TINYINT, small SMALLINT, big BIGINT,
    single FLOAT, twice DOUBLE, cents DECIMAL(5,2), wide DECIMAL(38,10), day DATE, at TIMESTAMP,
    wall TIMESTAMP_NTZ, word STRING, bytes BINARY, list ARRAY<STRUCT<a: INT>>,
    lookup MAP<STRING, ARRAY<INT>>, box STRUCT<n: BIGINT, inner: STRUCT<s: STRING>>"""
ALL_VALUES = f"""VALUES
    (1, true, -128, -32768, -9223372036854775807, -1.5, -1e300, -999.99,
     -1234567890123456789012345678.0123456789, DATE '0001-01-01',
     TIMESTAMP '1969-12-31 23:59:59.999999', TIMESTAMP_NTZ '1500-01-01 00:00:00', '', X'',
     array(named_struct('a', 1), NULL), map('k', array(1, NULL)),
     named_struct('n', 1, 'inner', named_struct('s', 'x'))),
    (2, false, 127, 32767, 9223372036854775807, 0.1, CAST('NaN' AS DOUBLE), 0.01, 0.0000000001,
     DATE '9999-12-31', TIMESTAMP '2024-03-01 10:00:00.123456',
     TIMESTAMP_NTZ '2024-03-01 10:00:00.999999', '{"é" * 40}😀', X'00FF', NULL, NULL, NULL),
    (3{", NULL" * 16})"""

PARTITION_TYPES = "s STRING, n INT, d DATE, t TIMESTAMP, c DECIMAL(5,2), b BOOLEAN, r DOUBLE"
PARTITION_VALUES = """VALUES
    (1, 'a/b=c:%20 +é', -1, DATE '2024-02-29', TIMESTAMP '2024-03-01 10:00:00.5', 1.50, true, 1e10),
    (2, '007', 0, DATE '0001-01-01', TIMESTAMP '1969-12-31 23:59:59', -0.01, false, 0.1),
    (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL)"""


@pytest.fixture
def sql(warehouse):
    session = silt.Session(warehouse)
    return lambda text: session.sql(text).read_all()


def assert_same(spark, sql, query, spark_query=None):
    found = as_json(sql(query))
    assert found == as_json(spark.sql(spark_query or query).toArrow()), query
    return found


@pytest.mark.parametrize(
    ("columns", "values"),
    [
        (f"({ALL_TYPES}) USING DELTA", ALL_VALUES),
        (f"(id INT) USING DELTA PARTITIONED BY ({PARTITION_TYPES})", PARTITION_VALUES),
    ],
    ids=["types", "partitions"],
)
def test_the_same_statements_make_the_same_table(spark, sql, tmp_path, columns, values):
    ours, theirs = f"delta.`{tmp_path}/ours`", f"delta.`{tmp_path}/theirs`"
    for run, table in ((sql, ours), (spark.sql, theirs)):
        run(f"CREATE TABLE {table} {columns}")
        run(f"INSERT INTO {table} {values}")

    expected = as_json(spark.sql(f"SELECT * FROM {theirs}").toArrow())
    assert len(expected) == 3
    assert assert_same(spark, sql, f"SELECT * FROM {ours}") == expected
    assert as_json(sql(f"SELECT * FROM {theirs}")) == expected
    for statement in ("DESCRIBE", "SHOW TBLPROPERTIES"):
        assert_same(spark, sql, f"{statement} {ours}", f"{statement} {theirs}")


def test_spark_reads_dictionaries_of_wide_decimals(spark, sql, tmp_path):
    table = f"delta.`{tmp_path}`"
    sql(f"""
        CREATE TABLE {table} AS SELECT id, CAST(id % 7 - 3.5 AS DECIMAL(20, 2)) AS a,
            CAST(nullif(id % 5, 1) * -1e15BD AS DECIMAL(38, 18)) AS b FROM range(3000)
    """)
    sql(f"DELETE FROM {table} WHERE a = 2.5")
    for file in tmp_path.glob("*.parquet"):
        group = pq.read_metadata(file).row_group(0)
        assert group.column(1).has_dictionary_page
        assert group.column(2).has_dictionary_page
    assert len(assert_same(spark, sql, f"SELECT * FROM {table} WHERE a = -1.5 AND b < 0")) == 258


def test_spark_verifies_checksums_reads_checkpoints_and_writes_on(spark, sql, tmp_path):
    table = f"delta.`{tmp_path}`"
    sql(f"CREATE TABLE {table} (id INT, p STRING) PARTITIONED BY (p)")
    for n in range(11):
        sql(f"INSERT {'OVERWRITE' if n == 3 else 'INTO'} {table} VALUES ({n}, 'p {n % 2}')")
    for version in range(10):
        (tmp_path / f"_delta_log/{version:020}.json").unlink()

    log = spark._jvm.org.apache.spark.sql.delta.DeltaLog.forTable(
        spark._jsparkSession, str(tmp_path)
    )
    snapshot = log.unsafeVolatileSnapshot()
    assert snapshot.checksumOpt().get().numFiles() == 8
    assert snapshot.validateChecksum(spark._jvm.PythonUtils.toScalaMap({}))

    spark.sql(f"DELETE FROM {table} WHERE id = 4")
    spark.sql(f"INSERT INTO {table} VALUES (11, NULL)")
    sql(f"INSERT INTO {table} VALUES (12, 'p 0')")
    assert len(assert_same(spark, sql, f"SELECT * FROM {table}")) == 9


FILTERS = [
    "id = 2",
    "ratio > 100",
    "ratio < 0.5",
    "price = 12345678901234567890.13",
    "seen >= TIMESTAMP '2024-03-01 10:00:00.000999'",
    f"word > '{'z' * 40}'",
    "box.day IS NULL",
]


@pytest.fixture
def skipping_by_log_alone(spark):
    """Spark also skips by footers, where it trusts the maximum that pyarrow gives beside a NaN."""
    spark.conf.set("spark.sql.parquet.filterPushdown", "false")
    yield
    spark.conf.unset("spark.sql.parquet.filterPushdown")


@pytest.mark.usefixtures("skipping_by_log_alone")
@pytest.mark.parametrize("source", ["written", "converted", "converted INT96"])
def test_spark_answers_rightly_from_the_statistics(spark, sql, tmp_path, source):
    seen = dt.datetime(2024, 3, 1, 10, 0, 0, 999, dt.UTC)
    price = decimal.Decimal("12345678901234567890.13")
    everything = pa.table(
        {
            "id": [1, 2, 3, 4],
            "ratio": [4.5, float("nan"), 0.0, 7.0],
            "price": [price - 1, price, None, price - 2],
            "seen": [seen.replace(year=2000), seen, None, None],
            "word": ["a", "z" * 41, "b", None],
            "box": [{"day": seen.date()}, None, {"day": dt.date(1, 1, 1)}, {"day": None}],
        }
    )
    for start in (0, 2):
        part = everything.slice(start, 2)
        if source == "written":
            silt.write_deltalake(tmp_path, part, mode="append")
        else:
            int96 = source.endswith("INT96")
            pq.write_table(
                part, tmp_path / f"{start}.parquet", use_deprecated_int96_timestamps=int96
            )
    table = f"delta.`{tmp_path}`"
    sql(f"CONVERT TO DELTA parquet.`{tmp_path}`")

    spark.createDataFrame(everything).createOrReplaceTempView("everything")
    found = ", ".join(f"count_if({condition})" for condition in FILTERS)
    counts = spark.sql(f"SELECT {found} FROM everything").first()
    assert all(counts)
    matches = " UNION ALL ".join(
        f"SELECT {n} AS n FROM {table} WHERE {condition}" for n, condition in enumerate(FILTERS)
    )
    numbers = [row.n for row in spark.sql(matches).collect()]
    assert [numbers.count(n) for n in range(len(FILTERS))] == list(counts)
    for column, extremes in (("id", "(1, 4, 4)"), ("ratio", "(0.0, nan, 4)")):
        row = spark.sql(f"SELECT min({column}), max({column}), count(*) FROM {table}").first()
        assert repr(tuple(row)) == extremes


def test_sparks_partitioned_folders_convert(spark, sql, tmp_path):
    lake = tmp_path / "lake"
    spark.sql(f"CREATE TABLE lake ({ALL_TYPES.replace(' NOT NULL', '')}) USING PARQUET")
    spark.sql(f"INSERT INTO lake {ALL_VALUES}")
    names = [column.split()[0] for column in PARTITION_TYPES.split(", ")]
    keys = spark.sql(PARTITION_VALUES).toDF("id", *names)
    source = spark.table("lake").join(keys, "id")
    source.write.partitionBy(*names).parquet(str(lake))
    expected = as_json(source.toArrow())
    spark.sql("DROP TABLE lake")

    convert = f"CONVERT TO DELTA parquet.`{lake}`"
    with pytest.raises(Exception, match="Expecting 0 partition") as theirs:
        spark.sql(convert)
    with pytest.raises(silt.exceptions.DeltaError) as ours:
        sql(convert)
    assert str(ours.value).partition("file:")[0].split("Expecting")[1] in str(theirs.value)
    assert ours.value.error_class == theirs.value.getCondition()

    sql(f"{convert} PARTITIONED BY ({PARTITION_TYPES})")
    assert assert_same(spark, sql, f"SELECT * FROM delta.`{lake}`") == expected
    assert_same(spark, sql, f"SHOW PARTITIONS delta.`{lake}`")


def test_a_streaming_sink_converts_without_its_debris(spark, sql, tmp_path):
    spark.range(3).write.parquet(f"{tmp_path}/source")
    sink = spark.readStream.schema("id BIGINT").parquet(f"{tmp_path}/source").writeStream
    sink = sink.option("checkpointLocation", f"{tmp_path}/progress").trigger(availableNow=True)
    sink.start(f"{tmp_path}/a sink", format="parquet").awaitTermination()
    pq.write_table(pa.table({"id": [9]}), tmp_path / "a sink/debris.parquet")
    sql(f"CONVERT TO DELTA parquet.`{tmp_path}/a sink`")
    assert len(assert_same(spark, sql, f"SELECT * FROM delta.`{tmp_path}/a sink`")) == 3


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (pa.array([1], pa.int8()), pa.array([2**20], pa.int32())),
        (pa.array([250], pa.uint8()), pa.array([-1], pa.int16())),
        (pa.array([2**32 - 1], pa.uint32()), pa.array([-1])),
        (pa.array([1], pa.timestamp("ms")), pa.array([1], pa.timestamp("us"))),
        (pa.nulls(1), pa.nulls(1)),
        (pa.nulls(1), pa.array([1], pa.int32())),
        (pa.array([[None]]), pa.array([[]])),
    ],
    ids=lambda column: str(column.type),
)
def test_spark_reads_whatever_converts(spark, sql, tmp_path, first, second):
    pq.write_table(pa.table({"id": [1], "odd": first}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"id": [2], "odd": second}), tmp_path / "b.parquet")
    sql(f"CONVERT TO DELTA parquet.`{tmp_path}`")
    assert len(assert_same(spark, sql, f"SELECT * FROM delta.`{tmp_path}`")) == 2


def test_descriptions_agree(spark, sql, tmp_path):
    spark.sql(f"""CREATE TABLE described (a INT COMMENT 'c', v VARCHAR(3), p DATE) USING DELTA
        PARTITIONED BY (p) LOCATION '{tmp_path}' COMMENT 'about'
        TBLPROPERTIES (team = 'x', delta.enableChangeDataFeed = true)""")
    sql(f"CREATE TABLE described LOCATION '{tmp_path}'")
    sql("INSERT INTO described VALUES (1, 'a', DATE '2024-01-01')")
    assert_same(spark, sql, "DESCRIBE described a")
    extended = set(as_json(spark.sql("DESCRIBE EXTENDED described").toArrow()))
    assert extended <= set(as_json(sql("DESCRIBE EXTENDED described")))
    for statement in ("DESCRIBE DETAIL described", "DESCRIBE HISTORY described"):
        ours, theirs = sql(statement), spark.sql(statement).toArrow()
        assert ours.schema.names == theirs.schema.names
        assert ours.to_pylist(maps_as_pydicts="strict") == theirs.to_pylist(
            maps_as_pydicts="strict"
        )
    spark.sql("DROP TABLE described")
