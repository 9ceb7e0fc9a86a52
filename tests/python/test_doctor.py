"""`silt doctor`: each finding appears when it should, and goes when its command is run."""

import json
import os
import subprocess
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import silt

# Thresholds follow the table's target size, so tables of a few megabytes can be large.
TARGET = 32 * 1024
ROWS_PER_FILE = TARGET // 16
SMALL_FILES = {"delta.targetFileSize": str(TARGET)}


def rows(files, start=0, **columns):
    """About `files` files' worth, with ascending ids."""
    count = int(files * ROWS_PER_FILE)
    noise = np.random.default_rng(start).integers(0, 2**62, (2, count))
    table = {"id": np.arange(start, start + count), "a": noise[0], "b": noise[1]}
    return pa.table(table | {name: make(table["id"]) for name, make in columns.items()})


def write(path, data, **options):
    configuration = SMALL_FILES | options.pop("configuration", {})
    silt.write_deltalake(path, data, mode="append", configuration=configuration, **options)


def sql(path, text):
    silt.sql(text.replace("$t", f"delta.`{path}`"))


def small_files(path):
    for n in range(60):
        write(path, rows(0.01, n * 100))


def small_partitions(path):
    write(
        path,
        rows(6, zone=lambda ids: ids % 2, day=lambda ids: ids % 31),
        partition_by=["zone", "day"],
    )


def skewed_partitions(path):
    write(path, rows(14, zone=lambda ids: np.where(ids < 300, ids % 3, 9)), partition_by="zone")


def no_layout(path):
    for n in range(10):
        write(path, rows(9, n * 10**6))


def string_dates(path):
    write(
        path,
        rows(4, day=lambda ids: np.where(ids % 2, "2024-03-01", "2024-03-02")),
        partition_by="day",
    )


def overlapping_files(path):
    for n in range(12):
        write(path, rows(1, n))


def missing_statistics(path):
    pq.write_to_dataset(rows(2), path)
    sql(path, f"CONVERT TO DELTA parquet.`{path}` NO STATISTICS")
    sql(path, f"ALTER TABLE $t SET TBLPROPERTIES (delta.targetFileSize = {TARGET})")


def deleted_rows(path):
    write(path, rows(3), configuration={"delta.enableDeletionVectors": "true"})
    sql(path, "DELETE FROM $t WHERE id % 3 = 0")


def reclaimable_space(path):
    write(path, rows(3))
    sql(path, "UPDATE $t SET a = b")
    month_ago = time.time() - 30 * 86400
    commit = path / "_delta_log" / f"{1:020}.json"
    actions = [json.loads(line) for line in commit.read_text().splitlines()]
    for action in actions:
        action.get("remove", {})["deletionTimestamp"] = int(month_ago * 1000)
    commit.write_text("\n".join(map(json.dumps, actions)))
    for file in path.rglob("*.*"):
        os.utime(file, (month_ago, month_ago))


def long_log(path):
    write(path, rows(0.01), configuration={"delta.checkpointInterval": "1000"})
    for n in range(101):
        sql(path, f"COMMENT ON TABLE $t IS '{n}'")


FAULTS = {
    "small files": small_files,
    "small partitions": small_partitions,
    "skewed partitions": skewed_partitions,
    "no partitioning or clustering": no_layout,
    "dates kept as strings": string_dates,
    "overlapping files": overlapping_files,
    "missing statistics": missing_statistics,
    "deleted rows": deleted_rows,
    "reclaimable space": reclaimable_space,
    "long log": long_log,
}


@pytest.fixture
def findings(run_silt):
    def find(path):
        lines = run_silt("doctor", path, "--format", "json").stdout.splitlines()
        return {row["finding"]: row for row in map(json.loads, lines)}

    return find


@pytest.fixture
def run_fix(silt_command):
    variables = os.environ | {"PATH": f"{silt_command.parent}{os.pathsep}{os.environ['PATH']}"}
    return lambda row: subprocess.run(["bash", "-c", row["fix"]], env=variables, check=True)


def contents(path):
    return (
        silt.DeltaTable(path)
        .to_pyarrow_table(columns=["id", "a"])
        .sort_by([("id", "ascending"), ("a", "ascending")])
    )


@pytest.mark.parametrize("finding", FAULTS)
def test_the_suggested_command_removes_the_finding(findings, run_fix, run_silt, tmp_path, finding):
    path = tmp_path / "it's"
    FAULTS[finding](path)
    before, found = contents(path), findings(path)
    assert list(found) == [finding]
    run_fix(found[finding])
    assert findings(path) == {}
    assert contents(path) == before
    run_silt("verify", path)


def test_a_troublesome_path_is_moved(findings, run_fix, tmp_path):
    write(tmp_path / "my data/50%", rows(0.01))
    run_fix(findings(tmp_path / "my data/50%")["troublesome path"])
    assert findings(tmp_path / "my_data/50_") == {}


def test_too_many_partitions_however_large(findings, tmp_path):
    silt.DeltaTable.create(tmp_path, "id BIGINT, year INT, n INT", partition_by=["year", "n"])
    adds = [
        {"path": f"{n}.parquet", "size": 2**28, "modificationTime": 0, "dataChange": True}
        | {"partitionValues": {"year": str(n % 3), "n": str(n)}, "stats": '{"numRecords":1}'}
        for n in range(10_001)
    ]
    (tmp_path / "_delta_log" / f"{1:020}.json").write_text(
        "\n".join(json.dumps({"add": add}) for add in adds)
    )
    found = findings(tmp_path)
    assert list(found) == ["too many partitions"]
    assert "REPARTITION BY (`year`)" in found["too many partitions"]["fix"]


def test_healthy_and_tiny_tables_raise_no_alarm(findings, run_silt, tmp_path):
    for n in range(12):
        write(tmp_path / "healthy", rows(1, n * 10**6))
    days = [f"2024-03-{day:02}" for day in range(1, 32)]
    silt.write_deltalake(
        tmp_path / "tiny", pa.table({"id": range(31), "day": days}), partition_by="day"
    )
    silt.DeltaTable.create(tmp_path / "empty", "id INT")
    for name in ("healthy", "tiny", "empty"):
        assert findings(tmp_path / name) == {}
    shown = run_silt("doctor", "tiny").stdout
    assert "under 16 KB" in shown and "31 ####" in shown and "No findings" in shown
    run_silt("doctor", "empty", "--html", "empty.html")


def test_the_page_has_its_charts_and_keeps_table_text_as_text(run_silt, tmp_path):
    attack = "<script>alert('x')</script>"
    data = rows(14, zone=lambda ids: np.where(ids < 300, (ids % 3).astype(str), attack))
    write(tmp_path / "<b>", data, partition_by="zone")
    run_silt("doctor", "./<b>", "--html", "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count("&#60;script&#62;") == 2 and "<script" not in page and "<b>" not in page
    assert [title in page for title in ("Files by size", "Partition sizes", "Size by version")] == [
        True
    ] * 3
    assert "http" not in page.replace("http-equiv", "")
