"""The extension's manners: signals, threads, fork, memory and imports."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import silt

ROW = pa.table({"id": [1]})


@pytest.fixture
def run_python(tmp_path):
    """Runs a script in a process of its own, in `tmp_path`, and gives what it printed, as JSON."""

    def run(script):
        package_folder = os.path.dirname(os.path.dirname(silt.__file__))
        process = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": package_folder},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert process.returncode == 0, process.stderr
        return json.loads(process.stdout)

    return run


def test_reading_the_log_imports_nothing_heavy(run_python, tmp_path):
    silt.write_deltalake(tmp_path / "t", ROW)
    modules = run_python("""
        import json, sys, silt
        table = silt.DeltaTable("t")
        table.file_uris([("id", "=", 1)]), table.schema(), table.history(), table.count()
        print(json.dumps(list(sys.modules)))
    """)
    assert not {"pyarrow", "pandas", "numpy", "polars", "duckdb", "inspect"} & set(modules)


@pytest.mark.parametrize("failure", [KeyError("mine"), KeyboardInterrupt()], ids=repr)
def test_what_the_input_raises_comes_back_as_itself(failure, tmp_path):
    def batches():
        yield from ROW.to_batches()
        raise failure

    with pytest.raises(type(failure)) as caught:
        silt.write_deltalake(
            tmp_path / "t", pa.RecordBatchReader.from_batches(ROW.schema, batches())
        )
    assert caught.value is failure
    assert not (tmp_path / "t").exists()


# Without the signal, each of these would take minutes.
@pytest.mark.parametrize(
    "operation",
    [
        'silt.write_deltalake("t", pa.concat_tables([rows] * 20000), mode="append")',
        'silt.sql(f"INSERT INTO delta.`t` SELECT * FROM delta.`many` WHERE {slow}")',
        'silt.sql(f"SELECT count(*) FROM delta.`many` WHERE {slow}").read_all()',
        'silt.DeltaTable("many").scan(where=slow).read_all()',
        'with contextlib.suppress(OSError): pa.table(silt.DeltaTable("many").scan(where=slow))',
    ],
)
def test_ctrl_c_stops_an_operation_and_commits_nothing(operation, run_python, tmp_path):
    seconds = run_python(f"""
        import contextlib, glob, os, signal, time, pyarrow as pa, silt
        rows = pa.table({{"id": pa.arange(0, 200_000)}})
        silt.write_deltalake("t", rows)
        silt.write_deltalake("many", rows)
        (file,) = glob.glob("many/*.parquet")
        adds = []
        for number in range(5000):
            os.link(file, f"many/{{number}}")
            adds.append(
                silt.transaction.AddAction(str(number), os.path.getsize(file), {{}}, 0, True, "")
            )
        silt.DeltaTable("many").create_write_transaction(adds, "append", rows.schema)
        slow = "upper(repeat(CAST(id AS STRING), 20)) = 'X'"
        pa.table(silt.DeltaTable("t").scan())  # It imports pandas, where the signal must not land.

        # Both clocks count processor time, so a busy machine changes nothing.
        signal.signal(signal.SIGPROF, signal.default_int_handler)
        start = time.process_time()
        try:
            signal.setitimer(signal.ITIMER_PROF, 0.2)
            {operation}
        except KeyboardInterrupt:
            print(time.process_time() - start)
    """)
    assert seconds < 10
    table = silt.DeltaTable(tmp_path / "t")
    assert table.version() == 0
    assert [str(file) for file in tmp_path.glob("t/*.parquet")] == table.file_uris()


def test_the_gil_is_released(warehouse):
    silt.sql("CREATE TABLE first (id INT)")
    # The statement cannot end until this thread has run again, and unlocked the catalog.
    catalog = sqlite3.connect(warehouse / "catalog.sqlite")
    catalog.execute("BEGIN EXCLUSIVE")
    interval = sys.getswitchinterval()
    # Now a thread gives up the GIL only of its own accord.
    sys.setswitchinterval(1000)
    try:
        with ThreadPoolExecutor(1) as pool:
            with contextlib.closing(catalog):
                creating = pool.submit(silt.sql, "CREATE TABLE second (id INT)")
                assert not creating.done()
            creating.result()
    finally:
        sys.setswitchinterval(interval)


def test_one_name_is_not_taken_for_its_letters(path):
    silt.write_deltalake(path, pa.table({"a": [1], "b": [2], "ab": [3]}))
    table = silt.DeltaTable(path)
    table.optimize.z_order("ab")
    assert next(table.history())["operationParameters"]["zOrderBy"] == '["ab"]'
    with pytest.raises(ValueError, match="list"):
        table.to_pyarrow_table(columns="ab")


@pytest.mark.parametrize(
    "call",
    [
        lambda table, commit: table.alter.set_table_name("new", commit),
        lambda table, commit: table.alter.add_constraint({"positive": "id > 0"}, None, commit),
        lambda table, commit: table.optimize.z_order(["id"], *[None] * 8, commit),
        lambda table, commit: table.delete(None, None, None, commit),
    ],
)
def test_commit_arguments_by_position_count_and_the_warning_names_the_caller(call, path):
    silt.write_deltalake(path, ROW)
    table = silt.DeltaTable(path)
    with pytest.warns(DeprecationWarning, match="by keyword") as warnings:
        call(table, silt.CommitProperties({"run": 7}))
    assert [warning.filename for warning in warnings] == [__file__]
    assert next(table.history())["run"] == 7


def test_threads_share_a_table(tmp_path):
    silt.write_deltalake(tmp_path, ROW)
    shared = silt.DeltaTable(tmp_path)

    def work(id):
        silt.write_deltalake(shared, pa.table({"id": [id]}), mode="append")
        assert shared.to_pyarrow_table(filters=[("id", "=", 1)]) == ROW
        assert shared.to_pyarrow_table(filters=[("id", "=", id)]).num_rows == 1

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(2, 42)))
    assert sorted(shared.to_pyarrow_table()["id"].to_pylist()) == list(range(1, 42))


def test_forked_children_go_on_while_the_parent_is_busy(run_python):
    assert run_python("""
        import json, os, threading, pyarrow as pa, silt
        silt.write_deltalake("t", pa.table({"id": range(100), "p": [1, 2] * 50}), partition_by="p")
        table = silt.DeltaTable("t")
        scan = table.scan()
        stop = threading.Event()

        def read():
            while not stop.is_set():
                silt.DeltaTable("t", version=0).to_pyarrow_table()

        scan.read_all(), table.to_pyarrow_table()
        reader = threading.Thread(target=read)
        reader.start()
        statuses = []
        for _ in range(20):
            if (child := os.fork()) == 0:
                silt.write_deltalake("t", scan, mode="append")
                os._exit(table.to_pyarrow_table().num_rows)
            statuses.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        stop.set()
        reader.join()
        print(json.dumps([*set(statuses), silt.DeltaTable("t").count()]))
    """) == [100, 2100]


def test_ten_thousand_operations_leak_nothing(run_python):
    growth = run_python("""
        import contextlib, ctypes, gc, json, os, sys, pyarrow as pa, silt
        rows = pa.table({"id": [1, 2], "zone": ["a", "b"]})
        silt.write_deltalake("t", rows, partition_by="zone")

        def ten_operations():
            table = silt.DeltaTable("t")
            table.to_pyarrow_table(columns=["id"], filters=[("zone", "=", "a")])
            table.file_uris([("id", ">", 1)])
            table.get_add_actions()
            list(table.history())
            table.scan().__arrow_c_stream__()
            silt.Schema.from_arrow(table.schema().to_arrow())
            silt.sql("SELECT max(id) FROM delta.`t`").read_all()
            with contextlib.suppress(silt.exceptions.DeltaError):
                table.scan(["id", "nothing"])
            with contextlib.suppress(silt.exceptions.DeltaError):
                silt.write_deltalake("t", rows.to_reader(), mode="append", partition_by=["id"])

        class Heap(ctypes.Structure):
            _fields_ = [("before", ctypes.c_size_t * 7), ("used", ctypes.c_size_t * 3)]

        mallinfo = ctypes.CDLL(None).mallinfo2
        mallinfo.restype = Heap

        def after(count):
            for _ in range(count):
                ten_operations()
            gc.collect()
            files = len(os.listdir("/proc/self/fd"))
            return mallinfo().used[0], sys.getallocatedblocks(), pa.total_allocated_bytes(), files

        before = after(200)
        print(json.dumps([late - early for early, late in zip(before, after(1000))]))
    """)
    heap_bytes, objects, arrow_bytes, files = growth
    # One allocation lost in each round would be 32,000 bytes, or 1,000 objects.
    assert heap_bytes < 30_000 and objects < 500
    assert (arrow_bytes, files) == (0, 0)
