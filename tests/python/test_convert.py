"""Converting folders that pyarrow and DuckDB wrote."""

import datetime as dt
import decimal
import json
import shlex

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from inspection import by_id, logged, read_by_peer

import silt

SPARK_SCHEMA = "org.apache.spark.sql.parquet.row.metadata"
NOON = dt.datetime(2024, 3, 1, 12, 0, 0, 250000, dt.UTC)


def put(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)


def actions(folder, kind):
    return logged(folder, kind, version=0)


def statistics(folder):
    return [json.loads(add["stats"]) for add in actions(folder, "add")]


def fields(folder):
    return json.loads(actions(folder, "metaData")[0]["schemaString"])["fields"]


def rows(folder):
    return by_id(read_by_peer(folder))


def test_a_folder_converts_in_place_and_only_once(run_silt, tmp_path):
    lake = tmp_path / "lake"
    put(lake / "a.parquet", {"id": [1, 2]})
    put(lake / "deeper/no-extension", {"id": [3]})
    put(lake / "empty.parquet", {"id": pa.array([], pa.int64())})
    put(lake / "_temporary/b.parquet", {"id": [9]})
    (lake / "_SUCCESS").touch()
    (lake / ".a.parquet.crc").write_text("x")
    before = {path: path.stat().st_mtime_ns for path in lake.rglob("*") if path.is_file()}

    run_silt("sql", "CONVERT TO DELTA parquet.`lake`")
    assert rows(lake) == [{"id": 1}, {"id": 2}, {"id": 3}]
    assert {path: path.stat().st_mtime_ns for path in before} == before
    assert [add["path"] for add in actions(lake, "add")] == ["a.parquet", "deeper/no-extension"]
    assert json.loads((lake / "_delta_log/_last_checkpoint").read_text())["version"] == 0

    again = run_silt("sql", "CONVERT TO DELTA parquet.`lake` PARTITIONED BY (x INT)")
    assert "already a delta table" in again.stderr
    (lake / "_delta_log" / f"{0:020}.json").unlink()
    assert len(rows(lake)) == 3  # From the checkpoint alone.


def test_the_missing_clause_is_given_ready_to_paste(run_silt, tmp_path):
    lake = tmp_path / "lake"
    duckdb.sql(f"""COPY (SELECT range AS id, 'a/b ' || range % 2 AS language, 2023 + range AS year
                   FROM range(3)) TO '{lake}' (FORMAT parquet, PARTITION_BY (language, year))""")
    message = run_silt("sql", "CONVERT TO DELTA parquet.`lake`", status=1).stderr
    assert (
        "Expecting 0 partition column(s): [], but found 2 partition column(s): "
        f"[`language`, `year`] from parsing the file name: file:{lake}/language="
    ) in message
    assert not (lake / "_delta_log").exists()

    clause = message[message.index("PARTITIONED BY") :]
    assert clause.strip() == "PARTITIONED BY (language STRING, year INT)"
    run_silt("sql", f"CONVERT TO DELTA parquet.`lake` {clause}")
    assert rows(lake) == [{"id": n, "language": f"a/b {n % 2}", "year": 2023 + n} for n in range(3)]


@pytest.mark.parametrize(
    ("declared", "zone", "logged"),
    [
        ("STRING", "UTC", "2022-09-21"),
        ("DATE", "UTC", "2022-09-21"),
        ("TIMESTAMP", "UTC", "2022-09-21T00:00:00.000000Z"),
        ("TIMESTAMP", "Asia/Tokyo", "2022-09-20T15:00:00.000000Z"),
    ],
)
def test_a_folder_takes_the_declared_type(run_silt, tmp_path, declared, zone, logged):
    put(tmp_path / "date=2022-09-21/a.parquet", {"date": [0], "id": [1]})
    convert = f"CONVERT TO DELTA parquet.`.` PARTITIONED BY (date {declared})"
    run_silt("sql", f"SET TIME ZONE '{zone}'; {convert}")
    assert actions(tmp_path, "add")[0]["partitionValues"] == {"date": logged}
    assert [(f["name"], f["type"]) for f in fields(tmp_path)] == [
        ("date", declared.lower()),
        ("id", "long"),
    ]


@given(
    st.lists(
        st.none() | st.text(st.characters(min_codepoint=1, codec="utf-8"), min_size=1, max_size=8),
        min_size=1,
        max_size=4,
    )
)
def test_any_partition_value_survives(tmp_path_factory, values):
    lake = tmp_path_factory.mktemp("lake")
    table = pa.table({"id": range(len(values)), "p": pa.array(values, pa.string())})
    pq.write_to_dataset(table, lake, partition_cols=["p"])
    silt.convert_to_deltalake(lake, partition_by=silt.Schema([silt.Field("p", "string")]))
    assert rows(lake) == table.to_pylist()
    assert silt.DeltaTable(lake).to_pyarrow_table().sort_by("id").to_pylist() == table.to_pylist()


@pytest.mark.parametrize("write_statistics", [True, False])
def test_statistics_are_exact_or_absent(tmp_path, write_statistics):
    wide = decimal.Decimal("12345678901234567890.12")
    columns = {
        "id": [5, None, -7],
        "price": [wide, -wide, None],
        "name": ["b", "é", "a"],
        "box": [{"day": NOON.date()}, None, {"day": None}],
        "ratio": [1.5, float("nan"), 4.5],
        "zero": [0.0, 1.0, 2.0],
    }
    put(tmp_path / "a.parquet", columns, row_group_size=2, write_statistics=write_statistics)
    silt.convert_to_deltalake(tmp_path)
    found = json.loads(actions(tmp_path, "add")[0]["stats"], parse_float=decimal.Decimal)
    least, greatest = found["minValues"], found["maxValues"]
    assert greatest.pop("ratio", "NaN") == "NaN"
    assert least.pop("ratio", 1.5) == 1.5
    assert not decimal.Decimal(least.pop("zero", 0)).is_signed()
    assert greatest.pop("zero", 2) == 2
    assert least == {"id": -7, "price": -wide, "name": "a", "box": {"day": "2024-03-01"}}
    assert greatest == {"id": 5, "price": wide, "name": "é", "box": {"day": "2024-03-01"}}
    assert (found["nullCount"]["id"], found["nullCount"]["box"]) == (1, {"day": 2})


@pytest.mark.parametrize(
    ("flags", "bounded"),
    [([], {"id", "seen"}), (["--footers-only"], {"id"}), (["--no-statistics"], None)],
)
def test_int96_is_decoded_unless_switched_off(run_silt, tmp_path, flags, bounded):
    put(tmp_path / "a.parquet", {"id": [1], "seen": [NOON]}, use_deprecated_int96_timestamps=True)
    run_silt("convert", tmp_path, *flags)
    (add,) = actions(tmp_path, "add")
    assert (set(json.loads(add["stats"])["minValues"]) if "stats" in add else None) == bounded
    assert rows(tmp_path) == [{"id": 1, "seen": NOON}]


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_files_with_other_columns_are_merged_and_all_indexed(tmp_path, names):
    put(tmp_path / names[0], {"id": pa.array([1], pa.int16())})
    put(tmp_path / names[1], {"id": pa.array([2], pa.int32()), "note": ["x"]})
    silt.convert_to_deltalake(tmp_path)
    assert rows(tmp_path) == [{"id": 1, "note": None}, {"id": 2, "note": "x"}]
    found = sorted((s["minValues"]["id"], s["nullCount"]["note"]) for s in statistics(tmp_path))
    assert found == [(1, 1), (2, 0)]


@pytest.mark.parametrize(("names", "kind"), [(["id"], "string"), (["id", "added"], "binary")])
def test_the_spark_schema_wins_unless_it_is_stale(tmp_path, names, kind):
    field = {"name": "id", "type": "string", "nullable": False, "metadata": {}}
    metadata = {SPARK_SCHEMA: json.dumps({"type": "struct", "fields": [field]})}
    pq.write_table(pa.table({name: [b"x"] for name in names}, metadata=metadata), tmp_path / "a")
    silt.convert_to_deltalake(tmp_path)
    assert [(f["name"], f["type"], f["nullable"]) for f in fields(tmp_path)] == [
        (name, kind, True) for name in names
    ]


@pytest.mark.parametrize(
    ("first", "second", "rewritten"),
    [
        (pa.array([1], pa.int32()), pa.array([2**40]), [1, 2**40]),
        (
            pa.array([0], pa.timestamp("us", "UTC")),
            pa.array([1999], pa.timestamp("ns", "UTC")),
            [dt.datetime(1970, 1, 1, 0, 0, 0, micros, dt.UTC) for micros in (0, 1)],
        ),
    ],
)
def test_a_refusal_names_a_command_that_works(run_silt, tmp_path, first, second, rewritten):
    lake = tmp_path / "it's a lake"
    put(lake / "p=1/a.parquet", {"id": [1], "odd": first})
    put(lake / "p=2/b.parquet", {"id": [2], "odd": second})
    message = run_silt("convert", lake, "--infer-partitions", status=1).stderr
    assert "p=2/b.parquet" in message
    assert "odd" in message
    assert not (lake / "_delta_log").exists()

    run_silt(*shlex.split(message.splitlines()[-1])[1:])
    assert rows(tmp_path / "new_table") == [
        {"id": n, "odd": value, "p": n} for n, value in enumerate(rewritten, 1)
    ]


def test_what_is_no_lake_is_refused(run_silt, tmp_path):
    assert "No file found" in run_silt("convert", tmp_path, status=1).stderr
    put(tmp_path / "a.parquet", {"the id": [1]})
    assert "the id" in run_silt("convert", tmp_path, "--dry-run", status=1).stderr
    (tmp_path / "README.md").write_text("This folder holds Parquet files.")
    assert "README.md" in run_silt("convert", tmp_path, status=1).stderr
    assert not (tmp_path / "_delta_log").exists()
