"""Spark itself works, so that a failure elsewhere in this folder points at silt."""

import deltalake
import pyarrow as pa


def test_spark_reads_a_table_that_deltalake_wrote(spark, tmp_path):
    rows = [{"id": 1, "language": "c"}, {"id": 2, "language": None}]
    deltalake.write_deltalake(tmp_path, pa.Table.from_pylist(rows), partition_by=["language"])
    table = spark.read.format("delta").load(str(tmp_path))
    assert table.orderBy("id").toArrow().to_pylist() == rows


def test_deltalake_reads_a_table_that_spark_wrote(spark, tmp_path):
    spark.sql(f"CREATE TABLE delta.`{tmp_path}` USING DELTA AS SELECT 7 AS id")
    assert deltalake.DeltaTable(tmp_path).to_pyarrow_table().to_pylist() == [{"id": 7}]
