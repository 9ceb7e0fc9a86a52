"""SQL statements through the command, with `deltalake` as the witness of what they wrote."""

import contextlib
import datetime as dt
import json
import os
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from inspection import contents

COLUMNS = (
    "event_id STRING, user_id STRING, event_type STRING, event_time TIMESTAMP, page_url STRING"
)
CREATE_EVENTS = f"""
CREATE TABLE IF NOT EXISTS user_events ({COLUMNS}) USING DELTA LOCATION 'data/user_events';
CREATE TABLE IF NOT EXISTS user_events_partitioned ({COLUMNS})
  USING DELTA PARTITIONED BY (event_date STRING, event_type STRING)
  LOCATION 'data/user_events_partitioned';
"""


@pytest.fixture
def sql(run_silt):
    def run(text, **options):
        lines = run_silt("sql", "--format", "json", text, **options).stdout.splitlines()
        return [json.loads(line) for line in lines]

    return run


def test_events_are_created_filled_and_queried(sql, tmp_path):
    sql(CREATE_EVENTS)
    found = sql("""
        INSERT INTO user_events_partitioned
          VALUES ('e1', 'u1', 'click', TIMESTAMP '2024-03-01 10:00:00', '/home', '2024-03-01');
        SELECT event_id FROM user_events_partitioned
          WHERE event_date >= '2024-03-01' AND event_type = 'click';""")
    assert found == [{"event_id": "e1"}]

    table = deltalake.DeltaTable(tmp_path / "data/user_events_partitioned")
    assert table.metadata().partition_columns == ["event_date", "event_type"]
    assert [
        list(row.values()) for row in table.to_pyarrow_table(engine="datafusion").to_pylist()
    ] == [["e1", "u1", "click", dt.datetime(2024, 3, 1, 10, tzinfo=dt.UTC), "/home", "2024-03-01"]]


def test_a_location_is_remembered_from_any_working_directory(sql, tmp_path):
    sql(CREATE_EVENTS)
    rows = sql("DESCRIBE EXTENDED user_events", cwd=tmp_path / "data")
    facts = {row["col_name"]: row["data_type"] for row in rows}
    assert facts["event_time"] == "timestamp"
    assert facts["Type"] == "EXTERNAL"
    assert facts["Location"] == f"file:{tmp_path}/data/user_events"


def test_creating_again_changes_nothing(sql, tmp_path, warehouse):
    sql(CREATE_EVENTS)
    before = contents(tmp_path), contents(warehouse)
    sql(CREATE_EVENTS)
    assert (contents(tmp_path), contents(warehouse)) == before


def test_the_whole_definition_reaches_the_log(sql, warehouse):
    sql("""CREATE TABLE t (id BIGINT NOT NULL COMMENT 'key', seen TIMESTAMP_NTZ)
           COMMENT 'it\\'s mine' TBLPROPERTIES ('DELTA.appendonly' = true, team = 'a')""")
    table = deltalake.DeltaTable(warehouse / "t")
    key = table.schema().fields[0]
    assert (key.nullable, key.metadata) == (False, {"comment": "key"})
    assert table.metadata().description == "it's mine"
    assert table.metadata().configuration == {"delta.appendOnly": "true", "team": "a"}
    assert "timestampNtz" in table.protocol().reader_features


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("INSERT INTO t VALUES (NULL, 'a')", "NOT NULL"),
        ("INSERT INTO t (code) VALUES ('a')", "id"),
        ("INSERT INTO t VALUES (300, 'a')", "300"),
        ("INSERT INTO t VALUES (1, 'long')", "code"),
        ("INSERT OVERWRITE t VALUES (1, 'a')", "appendOnly"),
        ("CREATE OR REPLACE TABLE t (a INT)", "appendOnly"),
    ],
)
def test_a_refused_write_changes_nothing(run_silt, sql, warehouse, statement, words):
    sql("""CREATE TABLE t (id TINYINT NOT NULL, code VARCHAR(2))
           TBLPROPERTIES (delta.appendOnly = true); INSERT INTO t VALUES (1, 'a')""")
    before = contents(warehouse)
    assert words in run_silt("sql", statement, status=1).stderr
    assert contents(warehouse) == before


def test_history_and_detail_of_a_table_by_deltalake(sql, tmp_path):
    for _ in range(2):
        deltalake.write_deltalake(tmp_path / "t", pa.table({"a": [1]}), mode="append")
    history = sql("DESCRIBE HISTORY delta.`t`")
    assert [(row["version"], row["operation"]) for row in history] == [(1, "WRITE"), (0, "WRITE")]
    (detail,) = sql("DESCRIBE DETAIL 't'")
    assert detail["numFiles"] == 2
    assert detail["sizeInBytes"] == sum(f.stat().st_size for f in tmp_path.glob("t/*.parquet"))


def test_parquet_files_are_queried_named_and_converted(run_silt, sql, tmp_path, warehouse):
    rows = pa.table({"the id": [1, 2], "year": [2023, 2024], "code": ["007", "1"]})
    pq.write_to_dataset(rows, tmp_path / "odd", partition_cols=["year", "code"])
    before = contents(tmp_path)
    assert sql("SELECT * FROM parquet.`odd` ORDER BY 1") == rows.to_pylist()
    (file,) = tmp_path.glob("odd/year=2024/*/*")
    assert sql(f"SELECT * FROM parquet.`{file}`") == [{"the id": 2}]
    assert contents(tmp_path) == before
    assert not warehouse.exists()

    rows = rows.rename_columns(["id", "year", "code"])
    pq.write_to_dataset(rows, tmp_path / "lake", partition_cols=["year"])
    sql("CREATE TABLE lake USING PARQUET LOCATION 'lake'")
    insert = "INSERT INTO lake VALUES (3, 'x', 2025)"
    assert "CONVERT TO DELTA" in run_silt("sql", insert, status=1).stderr
    sql(f"CONVERT TO DELTA lake; {insert}")
    years = deltalake.DeltaTable(tmp_path / "lake").to_pyarrow_table(engine="datafusion")["year"]
    assert sorted(years.to_pylist()) == [2023, 2024, 2025]


def test_processes_race_to_create_and_fill_one_table(silt_command, sql):
    script = "CREATE TABLE IF NOT EXISTS t (a INT); INSERT INTO t VALUES ({})"
    racers = [subprocess.Popen([silt_command, "sql", script.format(n)]) for n in range(6)]
    assert [racer.wait() for racer in racers] == [0] * 6
    assert sql("SELECT a FROM t ORDER BY a") == [{"a": n} for n in range(6)]


def test_a_name_is_free_only_once_its_dropped_folder_is_gone(sql):
    sql("CREATE TABLE t AS SELECT 1 AS id")
    warehouse = Path(os.environ["SILT_WAREHOUSE"])
    for number in range(3000):
        (warehouse / "t" / f"slow-to-delete-{number}").mkdir()
    catalog = sqlite3.connect(warehouse / "catalog.sqlite", timeout=60)
    with ThreadPoolExecutor() as pool, contextlib.closing(catalog):
        dropping = pool.submit(sql, "DROP TABLE t")
        while catalog.execute("SELECT * FROM tables").fetchall() and not dropping.done():
            time.sleep(0.001)
        assert not (warehouse / "t").exists()
        sql("CREATE TABLE t AS SELECT 2 AS id")
        dropping.result()
    assert sql("SELECT id FROM t") == [{"id": 2}]
    assert sorted(path.name for path in warehouse.iterdir()) == ["catalog.sqlite", "t"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_location_that_cannot_be_made_asks_for_another(run_silt):
    failed = run_silt("sql", "CREATE TABLE t (id INT) LOCATION '/proc/x/y'", status=1)
    assert "'/proc/x/y/" in failed.stderr
    assert "cannot be made, so choose another location" in failed.stderr
