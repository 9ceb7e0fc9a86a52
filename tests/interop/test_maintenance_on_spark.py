"""Real Delta on Spark reads what silt has restored, cloned, vacuumed and cleaned."""

import os

import silt

PROPERTIES = """'delta.enableDeletionVectors' = true, 'delta.enableRowTracking' = true,
    'delta.columnMapping.mode' = 'name', 'delta.checkpointPolicy' = 'v2',
    'delta.checkpointInterval' = 4"""


def test_spark_reads_a_maintained_table_and_its_clone(spark, tmp_path):
    path, sql = tmp_path / "the source", silt.Session().sql
    table, clone = f"delta.`{path}`", f"delta.`{tmp_path / 'clone'}`"
    sql(f"CREATE TABLE {table} (id INT, n INT) CLUSTER BY (id) TBLPROPERTIES ({PROPERTIES})")
    sql(f"INSERT INTO {table} VALUES (1, 0), (2, 0), (3, 0), (4, 0)")
    sql(f"UPDATE {table} SET n = 1 WHERE id = 2")
    sql(f"ALTER TABLE {table} RENAME COLUMN n TO m")
    sql(f"DELETE FROM {table} WHERE id < 4")
    sql(f"RESTORE {table} TO VERSION AS OF 2")
    sql(f"INSERT INTO {table} VALUES (5, 0)")
    silt.DeltaTable(path).compact_logs(5, 6)
    for file in (path / "_delta_log").iterdir():
        os.utime(file, (1e9, 1e9))
    silt.DeltaTable(path).cleanup_metadata()
    assert not (path / "_delta_log" / f"{3:020}.json").exists()
    sql(f"CREATE TABLE {clone} SHALLOW CLONE {table}")

    def read(name):
        rows = sorted(spark.sql(f"SELECT id, n, _metadata.row_id FROM {name}").collect())
        assert [(row.id, row.n) for row in rows] == [(1, 0), (2, 1), (3, 0), (4, 0), (5, 0)]
        return [row.row_id for row in rows]

    assert read(table)[:4] == [0, 1, 2, 3]
    assert silt.DeltaTable(path).vacuum(0, False, False, full=True)
    assert len(set(read(clone))) == 5
    history = spark.sql(f"DESCRIBE HISTORY {table}").collect()
    assert [row.operation for row in history[:4]] == [
        "VACUUM END",
        "VACUUM START",
        "WRITE",
        "RESTORE",
    ]
