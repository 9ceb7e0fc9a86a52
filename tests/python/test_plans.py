"""An operation that is cut into tasks does what it does in one piece."""

import subprocess
import sys
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import silt
from silt import _native
from silt._options import WriteOptions
from silt._plan import Plan, run_task, run_writer, scan_task
from silt._stream import Request

SCHEMA = pa.schema({"id": pa.int64(), "zone": pa.string(), "n": pa.int64()})
APPEND, OVERWRITE = 1, 2
FEATURES = st.fixed_dictionaries(
    {
        "delta.enableChangeDataFeed": st.just("true"),
        "delta.enableDeletionVectors": st.sampled_from(["true", "false"]),
        "delta.enableRowTracking": st.sampled_from(["true", "false"]),
        "delta.columnMapping.mode": st.sampled_from(["none", "name"]),
    }
)
CONDITIONS = st.sampled_from(["id < 13", "id % 3 = 0", "zone = 'a b'", "zone IS NULL OR id > 34"])
STEPS = st.lists(
    st.tuples(st.sampled_from(["delete", "update", "move", "replace", "optimize"]), CONDITIONS),
    min_size=1,
    max_size=3,
)


def rows_of(ids):
    zones = [["a b", "c", None][number // 4 % 3] for number in ids]
    return pa.table([list(ids), zones, [0] * len(ids)], SCHEMA)


def handle(path):
    return silt.DeltaTable(path)._snapshot.handle


def finish(plan):
    """Every task runs twice, and the results come in reverse."""
    with plan:
        while plan.info.task_count:
            plan.accept(run_task(task, ()) for task in reversed(plan.tasks() * 2))
            plan.advance()
        return plan.commit()


def write_in_tasks(path, shares, options):
    schema = silt.Schema.from_arrow(SCHEMA).to_json()
    plan = Plan(_native.plan_write(str(path), schema, options, None, (4, 0)))
    [task] = plan.tasks()
    plan.accept(run_writer(task, (), rows, number, 0) for number, rows in enumerate(shares))
    plan.advance()
    return finish(plan)


def in_order(rows):
    return sorted(rows.to_pylist(), key=str)


def state(path):
    table = silt.DeltaTable(path)
    changes = table.load_cdf(starting_version=0).read_all().drop_columns("_commit_timestamp")
    return in_order(table.to_pyarrow_table()), in_order(changes)


@settings(max_examples=settings().max_examples // 2)
@given(FEATURES, st.sampled_from([None, "zone"]), STEPS, st.integers(1, 6))
def test_tasks_leave_the_same_rows_and_changes(tmp_path, features, partition, steps, width):
    whole, cut = (tmp_path / uuid.uuid4().hex for _ in range(2))
    for path in (whole, cut):
        for first in range(0, 40, 10):
            rows = rows_of(range(first, first + 10))
            silt.write_deltalake(
                path, rows, mode="append", partition_by=partition, configuration=features
            )
    plain, sizing = WriteOptions(), (width, 0)
    for action, where in steps:
        if action == "optimize":
            silt.DeltaTable(whole).optimize.compact()
            finish(Plan(_native.plan_optimize(handle(cut), plain, None, None, 0, 0, sizing)))
        elif action == "replace":
            session = silt.Session()
            session.register("new", rows_of(range(5, 45, 2)))
            rows = session.sql(f"SELECT * FROM new WHERE {where}").read_all()
            silt.write_deltalake(whole, rows, mode="overwrite", predicate=where)
            write_in_tasks(cut, [rows[:2], rows[2:]], WriteOptions(OVERWRITE, replace_where=where))
        else:
            sets = {"update": ("n", "n + id"), "move": ("zone", "'c'")}.get(action)
            _native.edit_rows(handle(whole), plain, sets, where)
            finish(Plan(_native.plan_edit(handle(cut), plain, sets, where, sizing)))
    assert state(cut) == state(whole)


def test_a_scan_cuts_a_large_file_and_joins_small_ones(tmp_path):
    ids = pa.table({"id": range(400_000)})
    pq.write_table(ids[:399_990], tmp_path / "a.parquet", row_group_size=10_000)
    for number in range(10):
        pq.write_table(ids[399_990 + number :][:1], tmp_path / f"b{number}.parquet")
    silt.convert_to_deltalake(tmp_path, configuration={"delta.enableDeletionVectors": "true"})
    silt.DeltaTable(tmp_path).delete("id % 1000 = 1")
    with Plan(_native.plan_scan(handle(tmp_path), Request(), (2, 1 << 20))) as plan:
        parts = [scan_task(task, ()).read_all() for task in plan.tasks()]
    assert pa.concat_tables(parts) == silt.DeltaTable(tmp_path).to_pyarrow_table()
    assert len(parts) < 10
    assert max(map(len, parts)) < len(ids) / 2


def test_a_commit_gives_the_compaction_that_the_table_asks_for(tmp_path):
    options = WriteOptions(APPEND, properties=("delta.autoOptimize.autoCompact", "true"))
    compaction = write_in_tasks(tmp_path, [rows_of([number]) for number in range(50)], options)
    assert len(silt.DeltaTable(tmp_path).file_uris()) == 50
    finish(compaction)
    assert len(silt.DeltaTable(tmp_path).file_uris()) == 1


def test_a_writer_refuses_rows_outside_the_condition(tmp_path):
    silt.write_deltalake(tmp_path, rows_of([1]))
    with pytest.raises(silt.exceptions.DeltaError, match="DELTA_REPLACE_WHERE_MISMATCH"):
        write_in_tasks(tmp_path, [rows_of([9])], WriteOptions(OVERWRITE, replace_where="id < 5"))
    assert len(list(tmp_path.glob("*.parquet"))) == 1


def test_pyspark_is_optional():
    script = """
import sys
import silt, silt.session
assert "pyspark" not in sys.modules
sys.modules["pyspark"] = None
import silt.spark
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'pyspark[sql]>=4.1'" in run.stderr
