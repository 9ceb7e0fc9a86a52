"""`silt verify` names each kind of damage."""

import json
import shutil

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from inspection import log_file, logged

import silt


@pytest.fixture
def table(tmp_path):
    """Versions 0 to 2 and 4 append, a checkpoint is at 2, and 3 writes a deletion vector."""
    path = tmp_path / "t"
    for n in range(4):
        if n == 3:
            silt.DeltaTable(path).create_checkpoint()
            silt.DeltaTable(path).delete("id = 1")
        rows = pa.table(
            {"id": [3 * n, 3 * n + 1, 3 * n + 2], "box": [{"note": "a"}, None, {"note": "b"}]}
        )
        silt.write_deltalake(
            path, rows, mode="append", configuration={"delta.enableDeletionVectors": "true"}
        )
    return path


def last_file(table):
    return table / logged(table, "add", version=4)[0]["path"]


def replace(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def flip(path, position):
    data = bytearray(path.read_bytes())
    data[position] ^= 1
    path.write_bytes(data)


def lose_a_checkpoint_row(table):
    path = log_file(table, 2, "checkpoint.parquet")
    rows = pq.read_table(path)
    pq.write_table(
        rows.take(
            [i for i in range(len(rows)) if i != rows["add"].is_valid().to_pylist().index(True)]
        ),
        path,
    )


def lose_a_compacted_action(table):
    silt.DeltaTable(table).compact_logs(0, 1)
    path = log_file(table, 0, f"{1:020}.compacted.json")
    lines = path.read_text().splitlines(keepends=True)
    lines.remove(next(line for line in lines if line.startswith('{"add"')))
    path.write_text("".join(lines))


DAMAGE = {
    "compacted.json": lose_a_compacted_action,
    "version 4 is missing": lambda t: log_file(t, 4).unlink(),
    "metadata is not that of the commits": lambda t: replace(
        log_file(t, 0), '"configuration":{', '"configuration":{"delta.appendOnly":"true",'
    ),
    "versions 1 to 1 are missing": lambda t: log_file(t, 1).unlink(),
    "00003.json": lambda t: log_file(t, 3).write_text('{"add":'),
    "as the commits have that file": lose_a_checkpoint_row,
    "00002.checkpoint.parquet": lambda t: log_file(t, 2, "checkpoint.parquet").write_text("PAR1"),
    "parts are missing": lambda t: shutil.copy(
        log_file(t, 2, "checkpoint.parquet"), log_file(t, 1, f"checkpoint.{1:010}.{2:010}.parquet")
    ),
    "_last_checkpoint": lambda t: log_file(t, 2, "checkpoint.parquet").unlink(),
    "it counts 9 files": lambda t: replace(log_file(t, 4, "crc"), '"numFiles":4', '"numFiles":9'),
    "it is missing": lambda t: last_file(t).unlink(),
    "bytes, and the log says": lambda t: last_file(t).write_bytes(b"x"),
    "3 rows, and the log says 7": lambda t: replace(
        log_file(t, 4), 'numRecords\\":3', 'numRecords\\":7'
    ),
    "checksum": lambda t: flip(next(t.glob("*.bin")), -6),
    "`id` holds 11, which is above": lambda t: replace(log_file(t, 4), 'id\\":11', 'id\\":10'),
    "`note` holds a, which is below": lambda t: replace(
        log_file(t, 4), 'note\\":\\"a', 'note\\":\\"b'
    ),
    "`note` has 1 nulls, and the log says 0": lambda t: replace(
        log_file(t, 4), 'note\\":1', 'note\\":0'
    ),
    "snappy.parquet": lambda t: flip(last_file(t), 40),
}


@pytest.mark.parametrize("words", DAMAGE)
def test_damage_is_named(run_silt, table, words):
    DAMAGE[words](table)
    assert words in run_silt("verify", "t", status=1).stdout


def test_every_fault_is_a_row(run_silt, table):
    for file in table.glob("*.parquet"):
        file.unlink()
    lines = run_silt("verify", "t", "--format", "json", status=1).stdout.splitlines()
    assert [sorted(json.loads(line)) for line in lines] == [["fault", "file"]] * 4


def test_sound_tables_pass_whoever_wrote_or_cleaned_them(run_silt, table, tmp_path):
    for versions in [(0, 3), (1, 4), (3, 4)]:
        silt.DeltaTable(table).compact_logs(*versions)
    assert run_silt("verify", "t").stdout == ""
    for version in (0, 1):
        log_file(table, version).unlink()
    assert len(silt.sql(f"VERIFY TABLE delta.`{table}`").read_all()) == 0
    rows = pa.table({"x": [0.5, float("nan")], "text": ["z" * 99, None], "day": ["a b", None]})
    for _ in range(2):
        deltalake.write_deltalake(tmp_path / "other", rows, mode="append", partition_by="day")
        deltalake.DeltaTable(tmp_path / "other").create_checkpoint()
    run_silt("verify", "other")
    assert "not a Delta table" in run_silt("verify", "./absent", status=1).stderr
