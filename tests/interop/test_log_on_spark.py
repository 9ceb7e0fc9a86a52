"""Spark accepts silt's checkpoints, checksums and protocols, and silt carries on Spark's logs."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import silt
from bench import datasets, logs


def spark_ids(spark, table):
    return sorted(row.id for row in spark.sql(f"SELECT id FROM delta.`{table}`").collect())


def silt_ids(table):
    return sorted(silt.DeltaTable(table).to_pyarrow_table()["id"].to_pylist())


def validate_checksum(spark, table):
    """Has Spark replay the log, and compare the result with the latest checksum file."""
    jvm = spark._jvm
    logs = jvm.org.apache.spark.sql.delta.DeltaLog
    logs.clearCache()
    snapshot = logs.forTable(spark._jsparkSession, str(table)).unsafeVolatileSnapshot()
    assert snapshot.checksumOpt().isDefined()
    return snapshot.validateChecksum(jvm.PythonUtils.toScalaMap({}))


def keep_only_the_checkpoint(table):
    version = silt.DeltaTable(table).version()
    silt.DeltaTable(table).create_checkpoint()
    for path in table.glob("_delta_log/0*"):
        if int(path.name[:20]) < version:
            path.unlink()


def test_spark_validates_checksums_and_reads_a_checkpoint(spark, tmp_path):
    for n in range(4):
        rows = pa.table({"id": [n, n + 10], "part": ["é b", None], "x": [0.5, 1.5]})
        mode = "overwrite" if n == 2 else "append"
        silt.write_deltalake(tmp_path, rows, mode=mode, partition_by=["part"])
    keep_only_the_checkpoint(tmp_path)
    assert validate_checksum(spark, tmp_path)
    assert spark_ids(spark, tmp_path) == [2, 3, 12, 13]

    checksum = tmp_path / f"_delta_log/{3:020}.crc"
    checksum.write_text(json.dumps(json.loads(checksum.read_text()) | {"numFiles": 5}))
    with pytest.raises(Exception, match=r"(?i)number of files"):
        validate_checksum(spark, tmp_path)


def test_spark_removes_a_file_whose_path_is_escaped(spark, tmp_path):
    rows = pa.table({"id": [1, 2, 3], "part": ["é b", "é b", "😀"]})
    vectors = {"delta.enableDeletionVectors": "true"}
    silt.write_deltalake(tmp_path, rows, partition_by=["part"], configuration=vectors)
    spark.sql(f"DELETE FROM delta.`{tmp_path}` WHERE id <> 2")
    assert spark_ids(spark, tmp_path) == silt_ids(tmp_path) == [2]


@pytest.mark.exhaustive
def test_spark_reads_row_groups_that_were_copied_from_checkpoint_to_checkpoint(spark, tmp_path):
    logs.write_checkpoint(tmp_path, 30_000)
    # Of the row group that loses a file, only pages are copied.
    first = pq.ParquetFile(next(tmp_path.glob("_delta_log/*.parquet"))).read_row_group(1)["add"][0]
    gone = {"path": first["path"].as_py(), "deletionTimestamp": 2**42, "dataChange": True}
    logs.write_commit(tmp_path, 2, [{"remove": gone}])
    silt.DeltaTable(tmp_path).alter.set_table_properties({"delta.checkpointInterval": "3"})
    for _ in range(2):
        silt.write_deltalake(tmp_path, datasets.generate_clicks(1), mode="append")
        keep_only_the_checkpoint(tmp_path)
    silt.write_deltalake(tmp_path, datasets.generate_clicks(1), mode="append")
    assert validate_checksum(spark, tmp_path)
    assert spark.sql(f"DESCRIBE DETAIL delta.`{tmp_path}`").first().numFiles == 30_002


def test_silt_carries_on_a_table_with_vectors_and_a_checkpoint_in_parts(spark, tmp_path):
    table = f"delta.`{tmp_path}`"
    spark.sql(
        f"CREATE TABLE {table} USING DELTA TBLPROPERTIES ('delta.enableDeletionVectors' = 'true',"
        " 'delta.enableChangeDataFeed' = 'true', 'delta.checkpointInterval' = '1',"
        " 'delta.checkpoint.writeStatsAsJson' = 'false') AS SELECT * FROM range(0, 6, 1, 2)"
    )
    spark.conf.set("spark.databricks.delta.checkpoint.partSize", "1")
    try:
        spark.sql(f"DELETE FROM {table} WHERE id IN (1, 4)")
    finally:
        spark.conf.unset("spark.databricks.delta.checkpoint.partSize")
    assert len(list(tmp_path.glob(f"_delta_log/{1:020}.checkpoint.*.parquet"))) > 1

    silt.write_deltalake(tmp_path, pa.table({"id": [6]}), mode="append")
    keep_only_the_checkpoint(tmp_path)
    assert validate_checksum(spark, tmp_path)
    assert spark_ids(spark, tmp_path) == silt_ids(tmp_path) == [0, 2, 3, 5, 6]

    silt.write_deltalake(tmp_path, pa.table({"id": [7]}), mode="overwrite")
    assert validate_checksum(spark, tmp_path)
    changes = spark.sql(f"SELECT id, _change_type FROM table_changes_by_path('{tmp_path}', 3)")
    expected = [(n, "delete") for n in (0, 2, 3, 5, 6)] + [(7, "insert")]
    assert sorted(map(tuple, changes.collect())) == expected
    spark.sql(f"INSERT INTO {table} VALUES (8)")
    assert silt_ids(tmp_path) == [7, 8]


@pytest.mark.parametrize(
    "properties",
    [
        {"delta.enableChangeDataFeed": "true"},
        {"delta.enableDeletionVectors": "true"},
        {"delta.feature.checkConstraints": "supported"},
        {"delta.feature.columnMapping": "supported"},
        {"delta.minWriterVersion": "1"},
        {"delta.minWriterVersion": "4"},
        {"delta.minReaderVersion": "2"},
        {"delta.minReaderVersion": "2", "delta.minWriterVersion": "5"},
        {"delta.minReaderVersion": "3", "delta.minWriterVersion": "7"},
        {"delta.minWriterVersion": "7", "delta.enableTypeWidening": "true"},
        {"delta.minWriterVersion": "3", "delta.enableChangeDataFeed": "true"},
    ],
    ids=str,
)
def test_properties_give_the_protocol_that_spark_chooses(spark, tmp_path, properties):
    listed = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
    spark.sql(f"CREATE TABLE delta.`{tmp_path}/s` (id BIGINT) USING DELTA TBLPROPERTIES ({listed})")
    silt.write_deltalake(tmp_path / "t", pa.table({"id": [1]}), configuration=properties)

    def describe(name):
        table = silt.DeltaTable(tmp_path / name)
        reader, writer, *features = table.protocol()
        return (
            reader,
            writer,
            [set(each or ()) for each in features],
            table.metadata().configuration,
        )

    assert describe("t") == describe("s")
