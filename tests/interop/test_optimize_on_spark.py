"""Spark reads what OPTIMIZE, REPARTITION and ANALYZE leave, and clusters on from there."""

import silt


def test_spark_keeps_row_ids_and_clusters_on(spark, tmp_path):
    table = f"delta.`{tmp_path / 't'}`"
    ours = silt.Session().sql

    def insert(start, end):
        ours(f"INSERT INTO {table} SELECT id, id % 3, 'w' || id FROM range({start}, {end})")

    def tracked_rows():
        columns = "id, part, word, _metadata.row_id, _metadata.row_commit_version"
        return sorted(map(tuple, spark.sql(f"SELECT {columns} FROM {table}").collect()))

    def removed_by_spark():
        return spark.sql(f"OPTIMIZE {table}").collect()[0].metrics.numFilesRemoved

    ours(
        f"CREATE TABLE {table} (id BIGINT, part INT, word STRING) USING DELTA TBLPROPERTIES ("
        "'delta.enableRowTracking' = true, 'delta.enableDeletionVectors' = true, "
        "'delta.columnMapping.mode' = 'name', 'delta.dataSkippingNumIndexedCols' = 0)"
    )
    insert(0, 50)
    insert(50, 100)
    ours(f"DELETE FROM {table} WHERE id = 7")
    expected = [(n, n % 3, f"w{n}", n, 1 + n // 50) for n in range(100) if n != 7]
    ours(f"ALTER TABLE {table} UNSET TBLPROPERTIES ('delta.dataSkippingNumIndexedCols')")
    ours(f"ANALYZE TABLE {table} COMPUTE DELTA STATISTICS")
    assert tracked_rows() == expected
    ours(f"ALTER TABLE {table} REPARTITION BY (part)")
    ours(f"OPTIMIZE {table} WHERE part > 0 ZORDER BY (word, id)")
    assert tracked_rows() == expected

    ours(f"ALTER TABLE {table} REPARTITION BY ()")
    ours(f"ALTER TABLE {table} CLUSTER BY (word, id)")
    ours(f"OPTIMIZE {table}")
    assert removed_by_spark() == 0
    insert(100, 110)
    assert removed_by_spark() == 2
    [result] = ours(f"OPTIMIZE {table}").read_all().to_pylist()
    assert result["metrics"]["numFilesRemoved"] == 0
    assert tracked_rows()[:99] == expected
