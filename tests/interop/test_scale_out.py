"""silt.spark on a cluster of two executor processes, on local disk and MinIO."""

import datetime as dt
import io
import os
import signal
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest import mock

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark import TaskContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from real_spark import JARS, setting, start_spark

import silt
import silt.session
import silt.spark
from silt.exceptions import CommitFailedError, DeltaError, SchemaMismatchError
from tools.storage import servers

WAIT_SECONDS = 120
ZONE = "spark.sql.session.timeZone"
OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"
EVERY_TYPE = [
    "id",
    "CAST(id % 100 AS TINYINT) AS tiny",
    "CAST(id / 3 AS FLOAT) AS single",
    "IF(id = 4, double('NaN'), id / 7) AS `odd.na``me`",
    "CAST(id / 4 AS DECIMAL(20, 3)) AS amount",
    "IF(id % 5 = 0, NULL, concat('it\\'s \\\\ {} ', id)) AS text",
    "CAST(string(id) AS BINARY) AS bytes",
    "date_add(DATE '1500-01-01', int(id) * 20000) AS day",
    "TIMESTAMP '2024-03-01 23:30:00.000001' + make_dt_interval(id) AS moment",
    "TIMESTAMP_NTZ '2024-03-10 02:30:00' + make_dt_interval(id) AS clock",
    "named_struct('a', id, 'b', array(id, NULL), 'c', map('k', id > 3)) AS nested",
]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Takes the place of the shared Spark. Delta's jars are there only to check silt's tables."""
    if shared := SparkSession.getActiveSession():
        shared.stop()
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.default.parallelism": "2",
        "spark.locality.wait": "0",
        "spark.task.maxFailures": "2",
        "spark.executor.extraClassPath": f"{JARS}/*",
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.executorEnv.PYTHONPATH": str(Path(silt.__file__).parents[1]),
        "spark.executorEnv.AWS_EC2_METADATA_DISABLED": "true",
    }
    with mock.patch.dict(os.environ, servers.isolated_environment(), clear=True):
        session = start_spark(tmp_path_factory.mktemp("cluster"), settings)
        status = session.sparkContext._jsc.sc().statusTracker()
        wait_for(lambda: len(status.getExecutorInfos()) == 3)  # With the driver.
        yield session
        session.stop()


@pytest.fixture(scope="module")
def minio(cluster, tmp_path_factory):
    with servers.minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(params=["local", "minio"])
def storage(request, tmp_path):
    """An empty folder."""
    if request.param == "minio":
        server, folder = request.getfixturevalue("minio"), uuid.uuid4().hex
        return replace(
            server,
            root=f"{server.root}/{folder}",
            put=lambda name, data: server.put(f"{folder}/{name}", data),
        )

    def put(name, data):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)

    return servers.Storage("", str(tmp_path), {}, put)


def wait_for(condition):
    deadline = time.monotonic() + WAIT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def events(spark, first, end):
    return spark.range(first, end, numPartitions=3).selectExpr("id", "string(id % 3) AS zone")


def ids_in(path, options=None):
    """As another implementation reads them."""
    table = deltalake.DeltaTable(path, storage_options=options or None)
    rows = deltalake.QueryBuilder().register("t", table).execute("SELECT id FROM t").read_all()
    return sorted(pa.table(rows)["id"].to_pylist())


def sorted_rows(frame):
    return sorted(map(str, frame.collect()))


def data_files(folder):
    return {str(path) for path in folder.rglob("part-*")}


def test_a_table_lives_its_life(cluster, storage):
    path, access = storage.root, {"storage_options": storage.options}
    for number in range(8):
        file = io.BytesIO()
        pq.write_table(pa.table({"id": range(number * 10, number * 10 + 10)}), file)
        storage.put(f"zone={number % 2}/{number}.parquet", file.getvalue())
    assert silt.spark.convert(cluster, path, "zone STRING", **access) == (0, 8, 0, 80)
    assert silt.spark.convert(cluster, path, "zone STRING", **access) == (0, 0, 0, 0)
    assert silt.spark.write(events(cluster, 80, 110), path, "append", **access) == (1, 9, 0, 30)
    assert silt.spark.delete(cluster, path, "id % 2 = 1", **access).rows == 55
    assert silt.spark.update(cluster, path, {"id": "-id"}, "id >= 100", **access).rows == 5
    assert silt.spark.optimize(cluster, path, **access).added_files == 3
    assert silt.spark.optimize(cluster, path, "zone = '0'", "id", **access).removed_files == 1
    expected = [*range(-108, -99, 2), *range(0, 100, 2)]
    assert ids_in(path, storage.options) == expected

    frame = silt.spark.read(cluster, path, ["id"], "id < 50", **access)
    assert sorted(row.id for row in frame.collect()) == [each for each in expected if each < 50]
    assert silt.spark.read(cluster, path, version=0, **access).count() == 80
    assert silt.spark.read(cluster, path, where="id > 999", **access).collect() == []


def test_every_type_crosses_in_the_sessions_zone(cluster, tmp_path):
    with setting(cluster, ZONE, "America/Los_Angeles"):
        columns = [*EVERY_TYPE, "parse_json(concat('[', id, ']')) AS loose"]
        frame = cluster.range(12, numPartitions=2).selectExpr(*columns)
        mapped = {"delta.columnMapping.mode": "name"}
        silt.spark.write(frame, tmp_path, partition_by=["moment", "clock"], configuration=mapped)
        expected = sorted_rows(frame)
        assert sorted_rows(cluster.read.format("delta").load(str(tmp_path))) == expected
        read = silt.spark.read(cluster, tmp_path)
        assert read.schema == frame.schema.toNullable()
        assert sorted_rows(read) == expected
        early = silt.spark.read(cluster, tmp_path, ["id"], "moment < '2024-03-02 00:00:00'")
        assert [row.id for row in early.collect()] == [0]


def test_rules_hold_across_tasks(cluster, tmp_path):
    table = f"delta.`{tmp_path}`"
    silt.sql(
        f"CREATE TABLE {table} (key BIGINT GENERATED ALWAYS AS IDENTITY, id BIGINT, at TIMESTAMP, "
        "day DATE GENERATED ALWAYS AS (CAST(at AS DATE))) USING DELTA PARTITIONED BY (day)"
    )
    silt.sql(f"ALTER TABLE {table} ADD CONSTRAINT small CHECK (id < 100)")

    def rows(first, end):
        ids = cluster.range(first, end, numPartitions=3)
        return ids.selectExpr("id", "TIMESTAMP '2024-03-01 23:30:00Z' AS at")

    with setting(cluster, ZONE, "Asia/Tokyo"):
        silt.spark.write(rows(0, 20), tmp_path, "append")
        more = rows(20, 30).withColumn("note", F.lit("new"))
        with pytest.raises(SchemaMismatchError):
            silt.spark.write(more, tmp_path, "append")
        silt.spark.write(more.repartition(2), tmp_path, "append", schema_mode="merge")
        before = data_files(tmp_path)
        # The last task fails, by when the first has finished.
        with pytest.raises(DeltaError, match="small") as failure:
            silt.spark.write(rows(70, 101), tmp_path, "append")
    assert failure.value.status == "BAD_VALUE"
    wait_for(lambda: len(data_files(tmp_path) - before) <= 1)
    found = silt.DeltaTable(tmp_path).to_pyarrow_table()
    assert sorted(found["id"].to_pylist()) == list(range(30))
    assert len(set(found["key"].to_pylist())) == 30
    assert set(found["day"].to_pylist()) == {dt.date(2024, 3, 2)}
    assert found["note"].null_count == 20


def test_each_mode_replaces_what_it_should(cluster, tmp_path):
    write = silt.spark.write
    write(events(cluster, 0, 9), tmp_path, partition_by="zone")
    with pytest.raises(DeltaError, match="DELTA_PATH_EXISTS"):
        write(events(cluster, 0, 9), tmp_path)
    assert write(events(cluster, 0, 9), tmp_path, "ignore") == (0, 0, 0, 0)
    with setting(cluster, OVERWRITE_MODE, "dynamic"):
        write(events(cluster, 30, 31), tmp_path, "overwrite")
    assert ids_in(tmp_path) == [1, 2, 4, 5, 7, 8, 30]

    stale = silt.DeltaTable(tmp_path)
    once = silt.CommitProperties(app_transactions=[silt.Transaction("job", 1)])
    for _ in range(2):
        write(events(cluster, 40, 42), tmp_path, "append", commit_properties=once)
    before = data_files(tmp_path)
    with pytest.raises(CommitFailedError):
        write(silt.spark.read(cluster, stale), stale, "overwrite")
    assert data_files(tmp_path) == before
    assert ids_in(tmp_path) == [1, 2, 4, 5, 7, 8, 30, 40, 41]

    with pytest.raises(ValueError, match="no column"):
        silt.spark.read(cluster, tmp_path, [])
    with pytest.raises(DeltaError, match="DIVIDE_BY_ZERO"):
        silt.spark.update(cluster, tmp_path, {"id": "1 div (id - 41)"})

    write(cluster.range(0), tmp_path, "overwrite", [], schema_mode="overwrite")
    assert silt.spark.read(cluster, tmp_path).columns == ["id"]
    assert ids_in(tmp_path) == []


def test_delta_reads_the_changes_of_many_tasks(cluster, tmp_path):
    features = {"delta.enableChangeDataFeed": "true"}
    silt.spark.write(events(cluster, 0, 30), tmp_path, configuration=features)
    silt.spark.write(events(cluster, 5, 7), tmp_path, "overwrite", replace_where="id < 12")
    silt.DeltaTable(tmp_path).alter.set_table_properties({"delta.enableDeletionVectors": "true"})
    silt.spark.delete(cluster, tmp_path, "id IN (13, 25)")
    silt.spark.update(cluster, tmp_path, {"zone": "'moved'"}, "id IN (14, 26)")

    changes = cluster.sql(
        f"SELECT _commit_version, _change_type, id FROM table_changes('delta.`{tmp_path}`', 1)"
    )
    assert sorted(map(tuple, changes.collect())) == [
        *((1, "delete", number) for number in range(12)),
        *((1, "insert", number) for number in (5, 6)),
        *((3, "delete", number) for number in (13, 25)),
        *((4, f"update_{when}image", number) for when in ("post", "pre") for number in (14, 26)),
    ]
    expected = sorted_rows(cluster.read.format("delta").load(str(tmp_path)))
    assert len(expected) == 18
    assert sorted_rows(silt.spark.read(cluster, tmp_path)) == expected


def test_convert_to_delta_runs_on_the_executors(cluster, tmp_path):
    events(cluster, 0, 9).write.partitionBy("zone").parquet(str(tmp_path / "a`b"))
    cluster.sparkContext.setJobGroup("converting", "")
    table = silt.session.DeltaTable.convertToDelta(
        cluster, f"parquet.`{tmp_path}/a``b`", events(cluster, 0, 1).select("zone").schema
    )
    assert len(cluster.sparkContext.statusTracker().getJobIdsForGroup("converting")) == 1
    assert table.toDF().count() == 9


def test_the_data_source_keeps_secrets_out_of_plans(cluster, minio):
    path, secret = f"{minio.root}/source", minio.options["AWS_SECRET_ACCESS_KEY"]
    silt.spark.register(cluster, storage_options=minio.options)
    writer = events(cluster, 0, 2).write.format("silt").option("delta.columnMapping.mode", "name")
    writer.mode("append").save(path)
    frame = cluster.read.format("silt").load(path)
    assert [row.id for row in frame.where("id = 1").collect()] == [1]
    assert sorted(row.id for row in frame.collect()) == [0, 1]
    for each in (frame, silt.spark.read(cluster, path, storage_options=minio.options)):
        assert secret not in each._jdf.queryExecution().toString()
    with pytest.raises(PySparkException, match="silt.spark.register") as failure:
        cluster.read.format("silt").option("AWS_SECRET_ACCESS_KEY", secret).load(path)
    assert secret not in str(failure.value)


def test_the_data_source_writes_all_or_nothing(cluster, tmp_path):
    silt.spark.register(cluster)
    silt.write_deltalake(tmp_path, events(cluster, 0, 6).toArrow(), partition_by="zone")
    silt.DeltaTable(tmp_path).alter.add_constraint({"small": "id < 100"})
    with setting(cluster, OVERWRITE_MODE, "dynamic"):
        for rows in (events(cluster, 30, 31), events(cluster, 0, 1).limit(0)):
            rows.write.format("silt").mode("overwrite").save(str(tmp_path))
    before = data_files(tmp_path)
    with pytest.raises(PySparkException, match="small"):
        events(cluster, 98, 101).write.format("silt").mode("append").save(str(tmp_path))
    wait_for(lambda: len(data_files(tmp_path) - before) <= 1)
    assert ids_in(tmp_path) == [1, 2, 4, 5, 30]


def test_a_write_without_a_path_fails_clearly(cluster):
    silt.spark.register(cluster)
    with setting(cluster, "spark.sql.catalog.spark_catalog", "builtin"):
        with pytest.raises(PySparkException, match="no path"):
            events(cluster, 0, 1).write.format("silt").mode("append").saveAsTable("nameless")
        assert not cluster.catalog.tableExists("nameless")
    with pytest.raises(ValueError, match="give its path"):
        silt.spark.write(events(cluster, 0, 1), None)


def test_pushed_filters_are_exact_and_prune(cluster, tmp_path):
    frame = cluster.range(12, numPartitions=2).selectExpr(*EVERY_TYPE)
    mapped = {"delta.columnMapping.mode": "name"}
    silt.spark.write(frame, tmp_path, configuration=mapped)
    before = data_files(tmp_path)
    silt.write_deltalake(tmp_path, pa.table({"id": [99]}), mode="append")
    [newest] = data_files(tmp_path) - before
    Path(newest).unlink()
    # Each condition rules out a row of its own.
    conditions = [
        "id < 50",
        r"NOT (text <=> 'it\'s \\ {} 1')",
        "`odd.na``me` != double('NaN')",
        "single != float(2 / 3)",
        "amount NOT IN (0.75, 100.001)",
        "moment > TIMESTAMP '2024-03-01 23:30:00.000001'",
        "clock != TIMESTAMP_NTZ '2024-03-15 02:30:00'",
        "bytes != X'36'",
        "day != date_add(DATE '1500-01-01', 140000)",
        "nested.a != 8",
        "NOT endswith(text, ' 9')",
    ]
    where = " AND ".join(conditions)
    silt.spark.register(cluster, push_filters=True)
    pushed = cluster.read.format("silt").load(str(tmp_path)).where(where)
    assert [row.id for row in pushed.collect()] == [11]
    assert [row.id for row in frame.where(where).collect()] == [11]
    assert "Filter (" not in pushed._jdf.queryExecution().executedPlan().toString()


@pytest.mark.exhaustive
@pytest.mark.xfail(raises=AssertionError, reason="why push_filters is off unless asked for")
def test_spark_keeps_pushed_filters_to_their_own_query(cluster, tmp_path):
    silt.write_deltalake(tmp_path, pa.table({"id": [1, 2]}))
    silt.spark.register(cluster, push_filters=True)
    frame = cluster.read.format("silt").load(str(tmp_path))
    assert (frame.where("id = 1").count(), frame.count()) == (1, 2)


def parent_of(process):
    return int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])


def test_every_row_is_there_once_after_an_executor_dies(cluster, tmp_path):
    table, marker, count = tmp_path / "table", tmp_path / "stalled", 1_200_000

    def stall_once(batches):
        context = TaskContext.get()
        for number, batch in enumerate(batches):
            if (context.partitionId(), context.attemptNumber(), number) == (1, 0, 50):
                marker.with_suffix(".new").write_text(str(os.getpid()))
                marker.with_suffix(".new").rename(marker)
                time.sleep(WAIT_SECONDS)
            yield batch

    def has_written_some_of_the_stalled_task():
        for file in data_files(table):
            try:
                if pq.read_table(file)["id"][0].as_py() >= count // 2:
                    return True
            except pa.ArrowInvalid:
                continue  # Still being written.
        return False

    rows = cluster.range(count, numPartitions=2).mapInArrow(stall_once, "id bigint")
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(silt.spark.write, rows, table, target_file_size=300_000)
        wait_for(lambda: marker.exists() and has_written_some_of_the_stalled_task())
        executor = parent_of(parent_of(int(marker.read_text())))  # Above the workers' daemon.
        assert "CoarseGrainedExecutorBackend" in Path(f"/proc/{executor}/cmdline").read_text()
        assert parent_of(executor) == cluster.sparkContext._gateway.proc.pid
        assert not silt.DeltaTable.is_deltatable(str(table))
        os.kill(executor, signal.SIGKILL)
        result = writing.result(WAIT_SECONDS / 2)
    assert (result.version, result.rows) == (0, count)
    assert ids_in(table) == list(range(count))
