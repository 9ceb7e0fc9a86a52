"""Spark and silt keep each other's constraints, computed columns and variants."""

import datetime as dt

import pytest
from delta.tables import DeltaTable, IdentityGenerator
from pyspark.sql.types import LongType

import silt
from silt.exceptions import DeltaError

READ = """SELECT id, n, note, day, to_json(v), variant_get(v, '$.k[1]', 'double')
          FROM {} ORDER BY id"""
DOCUMENT = '{"a":null,"k":[1,2.5,"x"]}'


def insert(table, n):
    return f"""INSERT INTO {table} (n, at, v)
               VALUES ({n}, TIMESTAMP '2024-03-0{abs(n)} 10:00:00', parse_json('{DOCUMENT}'))"""


def create_with_silt(_spark, sql, path):
    sql(f"""CREATE TABLE delta.`{path}` (
        id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 100 INCREMENT BY 10), n INT,
        at TIMESTAMP, note STRING DEFAULT 'none', v VARIANT,
        day DATE GENERATED ALWAYS AS (CAST(at AS DATE)), CONSTRAINT positive CHECK (n > 0))
        PARTITIONED BY (day) TBLPROPERTIES ('delta.writePartitionColumnsToParquet' = true)""")


def create_with_spark(spark, _sql, path):
    builder = DeltaTable.create(spark).location(str(path)).partitionedBy("day")
    builder.addColumn("id", LongType(), generatedAlwaysAs=IdentityGenerator(100, 10))
    for name, kind in [("n", "INT"), ("at", "TIMESTAMP"), ("note", "STRING"), ("v", "VARIANT")]:
        builder.addColumn(name, kind)
    builder.addColumn("day", "DATE", generatedAlwaysAs="CAST(at AS DATE)")
    builder.property("delta.feature.allowColumnDefaults", "supported").execute()
    spark.sql(f"ALTER TABLE delta.`{path}` ALTER COLUMN note SET DEFAULT 'none'")
    spark.sql(f"ALTER TABLE delta.`{path}` ADD CONSTRAINT positive CHECK (n > 0)")


@pytest.mark.parametrize("create", [create_with_silt, create_with_spark])
def test_each_continues_the_others_table(spark, warehouse, tmp_path, create):
    session = silt.Session(warehouse)
    path = tmp_path / "t"
    table = f"delta.`{path}`"

    def sql(text):
        return [tuple(row.values()) for row in session.sql(text).read_all().to_pylist()]

    create(spark, sql, path)
    for n, run in enumerate([sql, spark.sql, sql], start=1):
        run(insert(table, n))
    with pytest.raises(DeltaError, match="positive"):
        sql(insert(table, -1))
    with pytest.raises(Exception, match="DELTA_VIOLATE_CONSTRAINT_WITH_VALUES"):
        spark.sql(insert(table, -1))
    sql(f"UPDATE {table} SET at = at + INTERVAL 3 DAYS WHERE n = 2")

    expected = [
        (90 + 10 * n, n, "none", dt.date(2024, 3, day), DOCUMENT, 2.5)
        for n, day in [(1, 1), (2, 5), (3, 3)]
    ]
    assert sql(READ.format(table)) == expected
    assert [tuple(row) for row in spark.sql(READ.format(table)).collect()] == expected


def test_lengths_are_enforced_as_in_spark(spark, warehouse, tmp_path):
    session = silt.Session(warehouse)
    ours, theirs = (f"delta.`{tmp_path / name}`" for name in ("ours", "theirs"))
    for table in (ours, theirs):
        session.sql(f"CREATE TABLE {table} (c CHAR(3), v VARCHAR(3))")

    def accepts(run, table, values):
        try:
            run(f"INSERT INTO {table} VALUES ({values})")
        except Exception as error:
            if "EXCEED" not in str(error):
                raise
            return False
        return True

    for values in ["'é', 'é😀 '", "'a', 'ab   '", "'abcd', 'a'"]:
        assert accepts(session.sql, ours, values) == accepts(spark.sql, theirs, values), values
    stored = [session.sql(f"SELECT * FROM {t} ORDER BY v").read_all() for t in (ours, theirs)]
    assert stored[0].to_pylist() == stored[1].to_pylist()
