"""Checkpoints, checksums and commits, exchanged with `deltalake` and pyarrow."""

import datetime as dt
import json
import shutil
import subprocess
import sys
import uuid
from decimal import Decimal

import deltalake
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from inspection import log_file

import silt
from silt.exceptions import DeltaError

CHECKPOINT = "checkpoint.parquet"


def ids(engine, table):
    rows = engine.DeltaTable(table).to_pyarrow_table(engine="datafusion")
    return sorted(rows["id"].to_pylist())


def write(engine, table, values, mode="append", **options):
    parts = pa.array([[None, "a b", "é/%"][value % 3] for value in values], pa.string())
    rows = pa.table({"id": pa.array(values, pa.int64()), "part": parts})
    engine.write_deltalake(table, rows, mode=mode, partition_by=["part"], **options)


def clean_log(table, before):
    for path in (table / "_delta_log").glob("0*"):
        if int(path.name[:20]) < before or path.suffix == ".crc":
            path.unlink()


def checkpoint_actions(table, version, kind):
    rows = pq.read_table(log_file(table, version, CHECKPOINT))[kind].to_pylist()
    return [row for row in rows if row]


STEPS = st.tuples(
    st.sampled_from([silt, deltalake]),
    st.sampled_from(["append", "append", "overwrite", "checkpoint"]),
)


@given(st.lists(STEPS, min_size=2, max_size=7))
def test_silt_and_deltalake_take_turns(tmp_path, steps):
    table = tmp_path / uuid.uuid4().hex
    expected = [0]
    write(silt, table, expected)
    for number, (engine, step) in enumerate(steps, start=1):
        if step == "checkpoint":
            opened = engine.DeltaTable(table)
            opened.create_checkpoint()
            clean_log(table, before=opened.version())
        else:
            values = [10 * number, 10 * number + 1]
            write(engine, table, values, mode=step)
            expected = values if step == "overwrite" else expected + values
    assert ids(silt, table) == ids(deltalake, table) == expected


def test_every_tenth_commit_has_a_checkpoint_and_each_an_exact_checksum(tmp_path):
    for version in range(12):
        write(silt, tmp_path, [version, version + 100], "overwrite" if version == 4 else "append")
        sizes = pa.table(deltalake.DeltaTable(tmp_path).get_add_actions())["size_bytes"]
        checksum = json.loads(log_file(tmp_path, version, "crc").read_text())
        assert checksum["numFiles"] == len(sizes)
        assert checksum["tableSizeBytes"] == pc.sum(sizes).as_py()

    checkpoint = log_file(tmp_path, 10, CHECKPOINT)
    assert list(checkpoint.parent.glob("*.parquet")) == [checkpoint]
    assert json.loads((checkpoint.parent / "_last_checkpoint").read_text()) == {
        "version": 10,
        "size": pq.read_metadata(checkpoint).num_rows,
        "sizeInBytes": checkpoint.stat().st_size,
        "numOfAddFiles": 14,
    }
    assert len(checkpoint_actions(tmp_path, 10, "remove")) == 8


def test_a_checkpoint_carries_on_what_deltalake_recorded(tmp_path):
    recorded = deltalake.CommitProperties(app_transactions=[deltalake.Transaction("job", 7)])
    write(deltalake, tmp_path, [1, 2, 3], commit_properties=recorded)
    deltalake.DeltaTable(tmp_path).delete("id = 2")
    deltalake.DeltaTable(tmp_path).create_checkpoint()
    clean_log(tmp_path, before=1)
    write(silt, tmp_path, [4])
    silt.DeltaTable(tmp_path).create_checkpoint()
    [tombstone] = checkpoint_actions(tmp_path, 1, "remove")
    clean_log(tmp_path, before=2)

    assert [row["path"] for row in checkpoint_actions(tmp_path, 2, "remove")] == [tombstone["path"]]
    for engine in (silt, deltalake):
        assert engine.DeltaTable(tmp_path).transaction_version("job") == 7
        assert ids(engine, tmp_path) == [1, 3, 4]


def test_statistics_held_only_as_a_struct_prune_and_are_carried_on(tmp_path):
    properties = {
        "delta.checkpoint.writeStatsAsJson": "false",
        "delta.checkpoint.writeStatsAsStruct": "true",
    }
    for n in range(3):
        time = dt.datetime(2024, 1, 1 + n, microsecond=1999, tzinfo=dt.timezone.utc)
        rows = pa.table({"id": [n], "time": [time], "s": [{"price": Decimal(f"{n + 1}.50")}]})
        deltalake.write_deltalake(tmp_path, rows, mode="append", configuration=properties)
    deltalake.DeltaTable(tmp_path).create_checkpoint()
    assert not any(add.get("stats") for add in checkpoint_actions(tmp_path, 2, "add"))

    def count_files(predicate):
        return len(silt.DeltaTable(tmp_path).file_uris(file_pruning_predicate=predicate))

    predicates = ["id = 1", "s.price > 2", "time = '2024-01-02 00:00:00.001999'"]
    assert [count_files(predicate) for predicate in predicates] == [1, 2, 1]
    log_file(tmp_path, 3).write_text('{"commitInfo":{}}')
    silt.DeltaTable(tmp_path).create_checkpoint()
    clean_log(tmp_path, before=3)
    assert [count_files(predicate) for predicate in predicates] == [1, 2, 1]


@pytest.fixture
def checkpointed(tmp_path):
    """Versions 0 to 3 by `deltalake`, with a checkpoint of version 2."""
    table = tmp_path / "table"
    for version in range(4):
        write(deltalake, table, [version])
        if version == 2:
            deltalake.DeltaTable(table).create_checkpoint()
    return table


def test_a_checkpoint_in_parts_counts_only_when_complete(checkpointed):
    whole = log_file(checkpointed, 2, CHECKPOINT)
    rows = pq.read_table(whole)
    whole.unlink()
    parts = [log_file(checkpointed, 2, f"checkpoint.{n:010}.{2:010}.parquet") for n in (1, 2)]
    pq.write_table(rows.slice(0, 2), parts[0], row_group_size=1)
    assert ids(silt, checkpointed) == [0, 1, 2, 3]
    clean_log(checkpointed, before=2)
    with pytest.raises(DeltaError, match="version 0 is missing"):
        silt.DeltaTable(checkpointed)
    pq.write_table(rows.slice(2), parts[1])
    assert ids(silt, checkpointed) == [0, 1, 2, 3]


@pytest.mark.parametrize("form", ["json", "parquet"])
def test_a_checkpoint_with_sidecars_needs_them_or_the_commits(checkpointed, form):
    classic = log_file(checkpointed, 2, CHECKPOINT)
    rows = pq.read_table(classic)
    classic.unlink()
    sidecar = classic.parent / "_sidecars" / "a b.parquet"
    [protocol] = rows["protocol"].drop_null().to_pylist()
    actions = [
        {"checkpointMetadata": {"version": 2}},
        {"sidecar": {"path": "a%20b.parquet"}},
        {"protocol": protocol},
        {"metaData": rows["metaData"].drop_null()[0].as_py(maps_as_pydicts="strict")},
    ]
    top = log_file(checkpointed, 2, f"checkpoint.{uuid.uuid4()}.{form}")
    if form == "json":
        top.write_text("\n".join(map(json.dumps, actions)))
    else:
        pointer = ("sidecar", pa.struct({"path": pa.string()}))
        schema = pa.schema([rows.field("protocol"), rows.field("metaData"), pointer])
        pq.write_table(pa.Table.from_pylist(actions, schema), top)

    assert ids(silt, checkpointed) == [0, 1, 2, 3]
    clean_log(checkpointed, before=2)
    with pytest.raises(DeltaError, match=r"a b\.parquet"):
        ids(silt, checkpointed)
    sidecar.parent.mkdir()
    pq.write_table(rows.select(["add"]).drop_null(), sidecar)
    assert ids(silt, checkpointed) == [0, 1, 2, 3]


def test_a_checkpoint_cut_short_anywhere_costs_only_time(checkpointed):
    checkpoint = log_file(checkpointed, 2, CHECKPOINT)
    whole = checkpoint.read_bytes()
    for size in range(0, len(whole), len(whole) // 20):
        checkpoint.write_bytes(whole[:size])
        assert ids(silt, checkpointed) == [0, 1, 2, 3]


def test_damaged_pages_of_a_checkpoint_do_not_reach_the_next(checkpointed):
    checkpoint = log_file(checkpointed, 2, CHECKPOINT)
    columns = pq.read_metadata(checkpoint).row_group(0).to_dict()["columns"]
    [stats] = [column for column in columns if column["path_in_schema"] == "add.stats"]
    with checkpoint.open("r+b") as file:
        file.seek(stats["data_page_offset"])
        file.write(b"\xff" * 16)

    table = silt.DeltaTable(checkpointed)
    assert len(table.file_uris()) == 4
    assert table.scan(where="id = 1").read_all()["id"].to_pylist() == [1]
    silt.DeltaTable(checkpointed).create_checkpoint()
    clean_log(checkpointed, before=3)
    assert ids(deltalake, checkpointed) == [0, 1, 2, 3]


def test_an_open_table_follows_one_that_was_made_anew(checkpointed):
    table = silt.DeltaTable(checkpointed)
    shutil.rmtree(checkpointed)
    for version in range(5):
        write(deltalake, checkpointed, [100 + version])
    table.update_incremental()
    assert sorted(table.to_pyarrow_table()["id"].to_pylist()) == list(range(100, 105))


RACER = """
import importlib, sys
import pyarrow as pa
engine, table, first = importlib.import_module(sys.argv[1]), sys.argv[2], int(sys.argv[3])
rows = [pa.table({"id": [value]}) for value in range(first, first + 8)]
print(flush=True)
sys.stdin.read()
for row in rows:
    engine.write_deltalake(table, row, mode="append")
"""


def test_racing_processes_lose_no_row(tmp_path):
    silt.write_deltalake(tmp_path, pa.table({"id": [0]}))
    racers = [
        subprocess.Popen(
            [sys.executable, "-c", RACER, engine, tmp_path, str(1 + 8 * number)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        for number, engine in enumerate(["silt", "silt", "silt", "deltalake"])
    ]
    for racer in racers:
        with racer.stdout:
            racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
    assert [racer.wait(timeout=120) for racer in racers] == [0] * 4

    assert ids(silt, tmp_path) == ids(deltalake, tmp_path) == list(range(33))
    for checksum in tmp_path.glob("_delta_log/*.crc"):
        assert json.loads(checksum.read_text())["numFiles"] == int(checksum.stem) + 1


def test_a_checkpoint_that_lost_a_file_is_passed_over(tmp_path):
    for value in range(12):
        write(silt, tmp_path, [value])
    path = log_file(tmp_path, 10, CHECKPOINT)
    rows = pq.read_table(path)
    lost = pc.index(rows["add"].is_valid(), True).as_py()
    pq.write_table(pa.concat_tables([rows[:lost], rows[lost + 1 :]]), path)
    assert ids(silt, tmp_path) == list(range(12))


@pytest.mark.parametrize("cleaned", [False, True])
def test_wrong_totals_in_a_checksum_cost_only_time(tmp_path, cleaned):
    for value in range(12):
        write(silt, tmp_path, [value])
    path = log_file(tmp_path, 11, "crc")
    checksum = json.loads(path.read_text())
    if cleaned:
        clean_log(tmp_path, 10)
    path.write_text(json.dumps(checksum | {"numFiles": 3}))
    assert ids(silt, tmp_path) == list(range(12))


def commit(table, version, actions):
    lines = (json.dumps(action, separators=(",", ":")) + "\n" for action in actions)
    log_file(table, version).write_text("".join(lines))


def add(number):
    stats = {"numRecords": 1, "minValues": {"id": number}, "maxValues": {"id": number}}
    facts = {"size": number + 1, "modificationTime": number, "dataChange": True}
    values = {"part": str(number % 7)}
    return {
        "add": {"path": f"{number}", "partitionValues": values, "stats": json.dumps(stats)} | facts
    }


def remove(number):
    return {"remove": {"path": f"{number}", "deletionTimestamp": 2**42, "dataChange": True}}


@pytest.fixture
def empty(tmp_path):
    schema = pa.schema({"id": pa.int64(), "part": pa.string()})
    deltalake.DeltaTable.create(tmp_path, schema, partition_by=["part"])
    return tmp_path


def test_a_large_commit_is_read_as_far_as_each_question_needs(empty):
    [metadata] = (json.loads(line) for line in log_file(empty, 0).open() if '{"metaData"' in line)
    metadata["metaData"]["name"] = "renamed"
    commit(empty, 1, [*map(add, range(500)), metadata, *map(add, range(500, 1000))])
    commit(empty, 2, map(remove, range(0, 1000, 2)))
    table = silt.DeltaTable(empty)
    assert table.metadata().name == "renamed"
    assert table.file_uris([("part", "=", "3")]) == [f"{empty}/{n}" for n in range(3, 1000, 14)]
    assert table.file_uris(file_pruning_predicate="id IN (4, 5)") == [f"{empty}/5"]

    log_file(empty, 2).write_bytes(log_file(empty, 2).read_bytes()[:-9])
    with pytest.raises(DeltaError, match="malformed JSON"):
        silt.DeltaTable(empty)


def checkpoint_with(table, version, actions):
    commit(table, version, actions)
    silt.DeltaTable(table).create_checkpoint()
    return log_file(table, version, CHECKPOINT)


def logged_ids(table):
    files = pa.table(deltalake.DeltaTable(table).get_add_actions(flatten=True)).sort_by("min.id")
    assert files["size_bytes"].equals(pc.add(files["min.id"], 1))
    return files["min.id"].to_pylist()


def test_row_groups_that_no_commit_touches_reach_the_next_checkpoint_whole(empty):
    checkpoint_with(empty, 1, map(add, range(80_000)))
    gone = range(30_000, 36_000)
    checkpoint_with(empty, 2, [*map(remove, gone), add(80_000)])
    checkpoint_with(empty, 3, [add(5)])
    checkpoint_with(empty, 4, [add(gone[0])])
    clean_log(empty, before=4)
    assert logged_ids(empty) == [n for n in range(80_001) if n not in gone[1:]]
    removed = sorted(int(row["path"]) for row in checkpoint_actions(empty, 4, "remove"))
    assert removed == list(gone[1:])
    assert (
        json.loads((empty / "_delta_log/_last_checkpoint").read_text())["numOfAddFiles"] == 74_002
    )


def test_a_damaged_row_group_is_not_copied(empty):
    path = checkpoint_with(empty, 1, map(add, range(10_000)))
    group = pq.ParquetFile(path).metadata.row_group(1)
    columns = map(group.column, range(group.num_columns))
    [stats] = (column for column in columns if column.path_in_schema == "add.stats")
    with path.open("r+b") as file:
        file.seek(stats.data_page_offset + 1000)
        file.write(b"\xff" * 1000)
    checkpoint_with(empty, 2, [add(10_000)])
    clean_log(empty, before=2)
    assert logged_ids(empty) == list(range(10_001))


def wordy_add(number):
    """Its statistics are long enough for their pages to be worth copying."""
    action = add(number)
    stats = json.loads(action["add"]["stats"]) | {"padding": f"{number * 7919:x}" * 100}
    action["add"]["stats"] = json.dumps(stats)
    return action


def logged_adds(table, version):
    return [(row["path"], row["stats"]) for row in checkpoint_actions(table, version, "add")]


def expected_adds(numbers):
    return [(str(number), wordy_add(number)["add"]["stats"]) for number in numbers]


def test_files_keep_their_order_through_a_checkpoint_of_many_large_commits(empty):
    checkpoint_with(empty, 1, map(wordy_add, range(100)))
    for version, first in enumerate(range(100, 40_100, 2500), start=2):
        commit(empty, version, [remove(first - 50), *map(wordy_add, range(first, first + 2500))])
    checkpoint_with(empty, 18, [wordy_add(50), wordy_add(7), wordy_add(20_000)])
    gone = {7, 20_000, *range(50, 40_000, 2500)}
    kept = [number for number in range(40_100) if number not in gone]
    assert logged_adds(empty, 18) == expected_adds([*kept, 50, 7, 20_000])
    removed = {int(row["path"]) for row in checkpoint_actions(empty, 18, "remove")}
    assert removed == set(range(2550, 40_000, 2500))


def rewrite_as_one_group(path, **options):
    """As other writers lay it out, with the other actions among the files."""
    rows = pq.read_table(path)
    order = [*range(2, 1500), 0, *range(1500, len(rows)), 1]
    pq.write_table(rows.take(order), path, data_page_size=100_000, write_batch_size=64, **options)


def stats_chunks(path):
    metadata = pq.read_metadata(path).to_dict()
    columns = (column for group in metadata["row_groups"] for column in group["columns"])
    return [each for each in columns if each["path_in_schema"] == "add.stats"]


@pytest.mark.parametrize(
    "options",
    [
        {"use_dictionary": False},
        {"dictionary_pagesize_limit": 200_000, "write_page_index": True},
        {"use_dictionary": False, "data_page_version": "2.0"},
        {"use_dictionary": False, "compression": "zstd"},
    ],
    ids=["plain", "indexed", "version 2", "zstd"],
)
def test_another_writers_pages_reach_the_next_checkpoint_without_removed_files(empty, options):
    rewrite_as_one_group(checkpoint_with(empty, 1, map(wordy_add, range(5000))), **options)
    gone = [0, 2000, *range(3000, 3600), 4999]
    path = checkpoint_with(empty, 2, [*map(remove, gone), wordy_add(5000)])
    kept = [number for number in range(5001) if number not in gone]
    pq.read_table(path, page_checksum_verification=True)
    assert logged_adds(empty, 2) == expected_adds(kept)
    bounds = [each["statistics"] for each in stats_chunks(path) if each["statistics"]["num_values"]]
    texts = [stats for _, stats in expected_adds(kept)]
    assert min(each["min"] for each in bounds) <= min(texts)
    assert max(each["max"] for each in bounds) >= max(texts)
    clean_log(empty, before=2)
    assert logged_ids(empty) == kept
    assert silt.DeltaTable(empty).file_uris(file_pruning_predicate="id = 4321") == [f"{empty}/4321"]


@pytest.mark.parametrize("is_foreign", [False, True])
def test_damaged_statistics_are_not_copied_wherever_the_damage_lies(empty, is_foreign):
    path = checkpoint_with(empty, 1, map(wordy_add, range(5000)))
    if is_foreign:
        rewrite_as_one_group(path, use_dictionary=False)
    whole, stats = path.read_bytes(), stats_chunks(path)[-1]
    commit(empty, 2, [wordy_add(5000)])
    start, size = stats["data_page_offset"], stats["total_compressed_size"]
    # No checksum covers a page's header, and other writers give the rest none either.
    places = [(start + size // 2, 300)] + [(start + n, 1) for n in range(0 if is_foreign else 26)]
    expected = pa.array(stats for _, stats in expected_adds(range(5001)))
    for offset, length in places:
        damaged = bytearray(whole)
        damaged[offset : offset + length] = (byte ^ 0x0A for byte in whole[offset:][:length])
        path.write_bytes(damaged)
        silt.DeltaTable(empty).create_checkpoint()
        written = pq.read_table(log_file(empty, 2, CHECKPOINT), columns=["add.stats"])
        assert written.column(0).drop_null().combine_chunks().equals(expected)
        log_file(empty, 2, CHECKPOINT).unlink()
