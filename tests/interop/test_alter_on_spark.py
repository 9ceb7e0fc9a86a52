"""The same ALTER statements leave the same table in real Spark and in silt."""

import json
import re

import pyarrow as pa
from inspection import by_id, logged

import silt

SCRIPT = """
CREATE TABLE $t (id INT NOT NULL, n SMALLINT, c VARCHAR(3), s STRUCT<a: INT, b: FLOAT>,
  m MAP<INT, ARRAY<STRUCT<x: INT>>>) USING DELTA CLUSTER BY (id)
  TBLPROPERTIES ('delta.dataSkippingStatsColumns' = 'id,n,s.a', 'old' = '1');
INSERT INTO $t VALUES (1, 2, 'abc', struct(3, 0.1F), map(4, array(struct(5))));
ALTER TABLE $t ADD COLUMNS (s.z DATE COMMENT 'day' FIRST, m.value.element.y STRING, w INT AFTER id);
ALTER TABLE $t SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name',
  'delta.enableTypeWidening' = 'true', 'delta.feature.allowColumnDefaults' = 'supported');
ALTER TABLE $t UNSET TBLPROPERTIES ('old');
ALTER TABLE $t RENAME COLUMN s.a TO the_a;
ALTER TABLE $t DROP COLUMNS (n, m.value.element.y);
ALTER TABLE $t ALTER COLUMN m.key TYPE BIGINT;
ALTER TABLE $t ALTER COLUMN s.b TYPE DOUBLE, c TYPE VARCHAR(5), id DROP NOT NULL;
ALTER TABLE $t ALTER COLUMN s.b AFTER z;
ALTER TABLE $t ALTER COLUMN w SET DEFAULT 6 + 1;
ALTER TABLE $t ADD CONSTRAINT Positive CHECK (id > 0);
ALTER TABLE $t CLUSTER BY (s.the_a, id);
COMMENT ON TABLE $t IS 'about';
INSERT WITH SCHEMA EVOLUTION INTO $t BY NAME SELECT 2 AS id, 'abcde' AS c, 9 AS n,
  named_struct('z', DATE '2020-01-02', 'b', 0.5D, 'the_a', 5000000000, 'more', true) AS s;
ALTER TABLE $t DROP CONSTRAINT positive
"""
DETAIL = ["description", "clusteringColumns", "properties", "minReaderVersion", "tableFeatures"]


def on(table, statement):
    return statement.replace("$t", f"delta.`{table}`")


def outcome(table):
    """All but what is random: the physical names of new columns."""
    schema = re.sub(r"col-[0-9a-f-]{36}", "new", logged(table, "metaData")[-1]["schemaString"])
    detail = pa.table(silt.sql(on(table, "DESCRIBE DETAIL $t"))).select(DETAIL)
    history = [
        (info["operation"], sorted(info["operationParameters"]))
        for info in logged(table, "commitInfo")[1:]
    ]
    return json.loads(schema), detail.to_pylist(maps_as_pydicts="strict"), history


def test_a_script_of_changes_gives_equal_tables(spark, tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    for statement in SCRIPT.split(";"):
        silt.sql(on(ours, statement))
        spark.sql(on(theirs, statement))
    assert outcome(ours) == outcome(theirs)
    expected = by_id(spark.sql(on(theirs, "SELECT * FROM $t")).toArrow())
    assert by_id(silt.sql(on(ours, "SELECT * FROM $t"))) == expected

    spark.sql(on(ours, "INSERT INTO $t (id, n) VALUES (3, 4)"))
    expected.append({"id": 3, "w": 7, "c": None, "s": None, "m": None, "n": 4})
    assert by_id(spark.sql(on(ours, "SELECT * FROM $t")).toArrow()) == expected


def test_spark_goes_on_with_a_table_whose_features_were_dropped(spark, tmp_path):
    table = tmp_path / "t"
    spark.sql(
        on(table, "CREATE TABLE $t USING DELTA TBLPROPERTIES ('delta.checkpointPolicy' = 'v2', ")
        + "'delta.enableDeletionVectors' = 'true', 'delta.enableInCommitTimestamps' = 'true') "
        "AS SELECT id FROM range(0, 6, 1, 2)"
    )
    spark.sql(on(table, "DELETE FROM $t WHERE id = 1"))
    for feature in ("v2Checkpoint", "deletionVectors", "inCommitTimestamp"):
        silt.sql(on(table, f"ALTER TABLE $t DROP FEATURE {feature}"))
    assert silt.DeltaTable(table).protocol().min_reader_version == 1
    spark.sql(on(table, "DELETE FROM $t WHERE id = 4"))
    expected = [{"id": id} for id in (0, 2, 3, 5)]
    assert by_id(spark.sql(on(table, "SELECT * FROM $t")).toArrow()) == expected
    assert by_id(silt.sql(on(table, "SELECT * FROM $t"))) == expected
