"""Damage that still parses must not read as a sound table, and a sound table is never refused."""

import json
import os
import shutil

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from inspection import as_tuples, log_file

import silt
from silt.exceptions import DeltaError
from silt.transaction import AddAction


def sql(table, *statements):
    for statement in statements:
        result = silt.sql(statement.replace("$", f"delta.`{table}`")).read_all()
    return as_tuples(result)


def edit_info(table, version, edit):
    info, *rest = log_file(table, version).read_text().splitlines(keepends=True)
    info = json.loads(info)
    edit(info["commitInfo"])
    log_file(table, version).write_text("".join([json.dumps(info) + "\n", *rest]))


def drop_count(info):
    """As Spark and earlier releases write it."""
    del info["siltActionCount"]


def cut(path, kept_lines):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:kept_lines]))


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "t"
    sql(
        path,
        "CREATE TABLE $ (id INT, part INT) PARTITIONED BY (part)",
        "INSERT INTO $ VALUES (1, 1), (2, 1), (3, 2)",
        "DELETE FROM $ WHERE id IN (1, 3)",
        "INSERT INTO $ VALUES (4, 3), (5, 4)",
    )
    return path


ALL_IDS = [(2,), (4,), (5,)]


@pytest.mark.parametrize("version", range(4))
def test_a_commit_cut_at_any_line_is_refused_without_a_checksum(table, version):
    for checksum in table.glob("_delta_log/*.crc"):
        checksum.unlink()
    for kept in reversed(range(1, log_file(table, version).read_text().count("\n"))):
        cut(log_file(table, version), kept)
        with pytest.raises(DeltaError, match=f"{version:020}.json.*cut short"):
            sql(table, "SELECT * FROM $")
        assert "cut short" in str(sql(table, "VERIFY TABLE $"))


@pytest.mark.parametrize("kept", [0, 1, 2])
def test_a_cut_commit_is_not_hidden_behind_a_compacted_file(table, kept):
    cut(log_file(table, 1), kept)
    with pytest.raises(DeltaError, match=f"{1:020}.json.*(cut short|empty)"):
        silt.DeltaTable(table).compact_logs(1, 3)
    assert not list(table.glob("_delta_log/*.compacted.json"))


def test_a_large_commit_is_counted_only_when_its_files_are_read(tmp_path):
    sql(tmp_path, "CREATE TABLE $ PARTITIONED BY (part) AS SELECT id, id AS part FROM range(80)")
    log_file(tmp_path, 0, "crc").unlink()
    assert log_file(tmp_path, 0).stat().st_size > 20_000
    assert sql(tmp_path, "SELECT sum(id) FROM $") == [(3160,)]
    cut(log_file(tmp_path, 0), -1)
    with pytest.raises(DeltaError, match="cut short"):
        sql(tmp_path, "SELECT sum(id) FROM $")


@pytest.mark.parametrize("has_checkpoint", [False, True])
@pytest.mark.parametrize("version", [2, 3])
def test_another_writers_commit_is_held_to_its_checksum_and_metrics(table, version, has_checkpoint):
    if has_checkpoint:
        silt.DeltaTable(table, version=1).create_checkpoint()
    edit_info(table, version, drop_count)
    assert sql(table, "SELECT id FROM $ ORDER BY id") == ALL_IDS
    for kept in reversed(range(1, log_file(table, version).read_text().count("\n"))):
        cut(log_file(table, version), kept)
        with pytest.raises(DeltaError, match=f"{version:020}.json' was cut short"):
            sql(table, "SELECT * FROM $")


def test_wrong_metrics_or_a_wrong_checksum_alone_refuse_nothing(table):
    commit, checksum = log_file(table, 3), log_file(table, 3, "crc")
    sound = commit.read_text()
    edit_info(table, 3, lambda info: info["operationMetrics"].update(numFiles="9"))
    assert sql(table, "SELECT id FROM $ ORDER BY id") == ALL_IDS
    commit.write_text(sound)
    checksum.write_text(json.dumps(json.loads(checksum.read_text()) | {"numFiles": 9}))
    assert sql(table, "SELECT id FROM $ ORDER BY id") == ALL_IDS


def test_a_count_that_another_writer_copied_means_nothing(table):
    properties = deltalake.CommitProperties(custom_metadata={"siltActionCount": 9})
    rows = pa.table({"id": pa.array([20], pa.int32()), "part": pa.array([1], pa.int32())})
    deltalake.write_deltalake(table, rows, mode="append", commit_properties=properties)
    assert sql(table, "SELECT id FROM $ ORDER BY id") == [*ALL_IDS, (20,)]


READERS = ["SELECT * FROM $", "DELETE FROM $ WHERE id = 2", "OPTIMIZE $ ZORDER BY (id)"]


@pytest.mark.parametrize("statement", READERS)
@pytest.mark.parametrize("has_checkpoint", [False, True])
def test_a_data_file_of_another_size_is_refused(table, statement, has_checkpoint):
    if has_checkpoint:
        sql(table, "CHECKPOINT TABLE $")
    live, removed = sorted(table.glob("part=1/*"), key=lambda file: file.stat().st_size)
    shutil.copy(removed, live)
    with pytest.raises(DeltaError, match=r"part=1/.* bytes, and the log says"):
        sql(table, statement)


@pytest.mark.parametrize("statement", READERS)
def test_a_wrong_row_count_is_for_verify_and_locks_no_rows_away(tmp_path, statement):
    rows = pa.table({"id": [1, 2, 3]})
    table = silt.DeltaTable.create(tmp_path, rows.schema)
    pq.write_table(rows, tmp_path / "a.parquet")
    size = (tmp_path / "a.parquet").stat().st_size
    add = AddAction("a.parquet", size, {}, 0, True, '{"numRecords": 2}')
    table.create_write_transaction([add], "append", rows.schema)
    assert "3 rows, and the log says 2" in str(sql(tmp_path, "VERIFY TABLE $"))
    sql(tmp_path, statement)
    assert sql(tmp_path, "SELECT id FROM $ WHERE id <> 2 ORDER BY id") == [(1,), (3,)]


@pytest.fixture
def checkpointed(tmp_path):
    path = tmp_path / "t"
    sql(
        path,
        "CREATE TABLE $ (id INT, note STRING) CLUSTER BY (id)",
        "INSERT INTO $ WITH (txnAppId = 'job', txnVersion = 7) VALUES (1, 'a'), (5, NULL)",
        "CHECKPOINT TABLE $",
        "INSERT INTO $ VALUES (9, 'z')",
    )
    assert sql(path, "VERIFY TABLE $") == []
    return path


def change_stats(**members):
    def change(action):
        return action | {"stats": json.dumps(json.loads(action["stats"]) | members)}

    return change


@pytest.mark.parametrize(
    ("kind", "change", "words"),
    [
        ("add", change_stats(maxValues={"id": 4}), "statistics of column `id`"),
        ("add", change_stats(minValues={"id": 0}), "statistics of column `id`"),
        ("add", change_stats(nullCount={"note": 0}), "statistics of column `note`"),
        ("add", change_stats(numRecords=3), "it counts 3 rows"),
        ("add", change_stats(minValues={}), None),
        ("add", lambda add: add | {"stats": None}, None),
        ("txn", lambda txn: txn | {"version": 8}, "application 'job'"),
        ("txn", lambda txn: None, "application 'job'"),
        ("domainMetadata", lambda domain: domain | {"configuration": "{}"}, "'delta.clustering'"),
        ("domainMetadata", lambda domain: None, "'delta.clustering'"),
    ],
)
def test_verify_compares_a_checkpoint_with_the_commits(checkpointed, kind, change, words):
    path = log_file(checkpointed, 1, "checkpoint.parquet")
    rows = pq.read_table(path)
    changed = [row | {kind: row[kind] and change(row[kind])} for row in rows.to_pylist()]
    pq.write_table(pa.Table.from_pylist(changed, rows.schema), path)
    faults = dict(sql(checkpointed, "VERIFY TABLE $"))
    assert words in faults[f"_delta_log/{path.name}"] if words else not faults


@pytest.mark.parametrize("member", ["setTransactions", "domainMetadata"])
def test_verify_compares_the_checksums_lists_with_the_commits(checkpointed, member):
    path = log_file(checkpointed, 2, "crc")
    path.write_text(json.dumps(json.loads(path.read_text()) | {member: []}))
    [(file, fault)] = sql(checkpointed, "VERIFY TABLE $")
    assert file.endswith(path.name) and "it and the commits differ" in fault


@pytest.mark.parametrize("writer", [silt, deltalake])
def test_typed_statistics_in_a_checkpoint_agree_with_their_json(tmp_path, writer):
    rows = silt.sql(
        "SELECT 0.1F AS single, 0.1D AS real, 12345678901234567890.123456789BD AS wide, 1.10BD AS "
        "narrow, TIMESTAMP '2024-03-01 10:00:00.123456' AS at, DATE '2024-03-01' AS day, "
        "repeat('z', 99) AS text, named_struct('x', 1) AS box"
    ).read_all()
    properties = {
        "delta.checkpoint.writeStatsAsJson": "false",
        "delta.checkpoint.writeStatsAsStruct": "true",
    }
    writer.write_deltalake(tmp_path, rows, configuration=properties)
    writer.DeltaTable(tmp_path).create_checkpoint()
    assert sql(tmp_path, "VERIFY TABLE $") == []


def test_a_gap_among_expired_commits_is_an_unfinished_cleanup(table):
    sql(table, "CHECKPOINT TABLE $")
    log_file(table, 1).unlink()
    assert "versions 1 to 1 are missing" in str(sql(table, "VERIFY TABLE $"))
    os.utime(log_file(table, 0), (0, 0))
    assert sql(table, "VERIFY TABLE $") == []
