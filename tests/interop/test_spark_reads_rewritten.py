"""Real Delta on Spark reads files that mix its own pages with silt's, and skips by their bounds."""

import pyarrow.parquet as pq

import silt

ROWS = 50_000


def test_spark_reads_copied_chunks_and_pages(spark, tmp_path):
    name = f"delta.`{tmp_path}`"
    spark.sql(
        f"""CREATE TABLE {name} USING delta TBLPROPERTIES (
            'delta.columnMapping.mode' = 'id', 'delta.enableRowTracking' = 'true') AS
        SELECT id, concat('kind ', id % 7) AS kind, md5(string(id)) AS own, id % 3 = 0 AS flag,
            if(id = 9, double('NaN'), id / 4) AS level, decimal(id) / 7 AS amount,
            timestamp_seconds(id) AS at, if(id % 5 = 0, NULL, array(id, NULL)) AS items,
            named_struct('a', tinyint(id % 9), 'b', map('k', id)) AS inner, 0 AS mark
        FROM range(0, {ROWS}, 1, 1)"""
    )

    def read():
        rows = spark.read.format("delta").load(str(tmp_path))
        return rows.select("*", "_metadata.row_id", "_metadata.row_commit_version")

    expected = read().orderBy("id").toArrow().to_pylist()
    (old,) = tmp_path.glob("*/*.parquet")
    table = silt.DeltaTable(str(tmp_path))
    table.update({"mark": "1"}, predicate="id = 5")
    table.delete("id = 25000")
    expected[5] |= {"mark": 1, "row_commit_version": 1}
    del expected[25_000]

    (new,) = table.file_uris()
    own = pq.read_metadata(old).row_group(0).column(2)
    first_page = old.read_bytes()[own.data_page_offset :][:100_000]
    assert first_page in (tmp_path / new).read_bytes()
    found = read().orderBy("id").toArrow().to_pylist()
    assert repr(found) == repr(expected)  # NaN differs from itself.
    chosen = read().where("id IN (24999, 25000, 40001) OR level > 1e9").select("id")
    assert sorted(row.id for row in chosen.collect()) == [9, 24_999, 40_001]
