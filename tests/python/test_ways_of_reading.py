"""Every way of reading gives the same rows, and a pushed filter drops none that its owner keeps."""

import datetime as dt
import json
import math
import operator
import pickle
import struct
import subprocess
import sys
import uuid
import zlib
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import silt
from silt.exceptions import DeltaError, MissingFileError

UTC = dt.timezone.utc
READERS = {
    "table": lambda table: table.to_pyarrow_table(),
    "pandas": lambda table: pa.table(table.to_pandas()),
    "scan": lambda table: pa.table(table.scan()),
    "batches": lambda table: pa.Table.from_batches(table.scan()),
    "dataset": lambda table: table.to_pyarrow_dataset().to_table(),
    "large dataset": lambda table: table.to_pyarrow_dataset(as_large_types=True).to_table(),
    "scanner": lambda table: ds.Scanner.from_dataset(table.to_pyarrow_dataset()).to_table(),
    "pickled": lambda table: pickle.loads(pickle.dumps(table)).to_pyarrow_table(),
    "pickled dataset": lambda t: pickle.loads(pickle.dumps(t.to_pyarrow_dataset())).to_table(),
    "polars": lambda table: table.to_polars().collect().to_arrow(),
    "polars stream": lambda table: pl.DataFrame(table.scan()).to_arrow(),
    "polars dataset": lambda t: (
        pl.scan_pyarrow_dataset(t.to_pyarrow_dataset()).collect().to_arrow()
    ),
    "duckdb": lambda table: duckdb.from_arrow(table.scan()).to_arrow_table(),
    "duckdb dataset": lambda table: duckdb.from_arrow(table.to_pyarrow_dataset()).to_arrow_table(),
    "query": lambda table: silt.QueryBuilder().register("t", table).execute("FROM t").read_all(),
}


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    """Ids 0 to 5 in a table with mapped columns, where a deletion vector hides 1 and 4."""
    root = tmp_path_factory.mktemp("masked")
    pq.write_table(pa.table({"c1": range(6)}), root / "a.parquet", row_group_size=2)
    bitmap = struct.pack("<IQIIIHHIHH", 1681511377, 1, 0, 12346, 1, 0, 1, 16, 1, 4)
    stored = b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    (root / "vector.bin").write_bytes(stored)

    def mapped(name, type, id):
        names = {"delta.columnMapping.id": id, "delta.columnMapping.physicalName": f"c{id}"}
        return silt.Field(name, type, metadata=names)

    features = ["columnMapping", "deletionVectors"]
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
    actions = {
        "protocol": protocol | {"readerFeatures": features, "writerFeatures": features},
        "metaData": {
            "id": str(uuid.uuid4()),
            "format": {"provider": "parquet"},
            "schemaString": silt.Schema(
                [mapped("id", "long", 1), mapped("z", "string", 2)]
            ).to_json(),
            "partitionColumns": ["z"],
            "configuration": {"delta.columnMapping.mode": "name"},
        },
        "add": {
            "path": "a.parquet",
            "partitionValues": {"c2": "east"},
            "size": (root / "a.parquet").stat().st_size,
            "modificationTime": 0,
            "dataChange": True,
            "stats": json.dumps({"numRecords": 6, "maxValues": {"c1": 5}}),
            "deletionVector": {
                "storageType": "p",
                "pathOrInlineDv": (root / "vector.bin").as_uri(),
                "offset": 1,
                "sizeInBytes": len(bitmap),
                "cardinality": 2,
            },
        },
    }
    (root / "_delta_log").mkdir()
    lines = [json.dumps({kind: action}) for kind, action in actions.items()]
    (root / "_delta_log" / f"{0:020}.json").write_text("\n".join(lines))
    return silt.DeltaTable(root)


@pytest.mark.parametrize("way", READERS)
def test_vectors_and_mapping_are_applied(way, masked):
    assert READERS[way](masked).to_pydict() == {"id": [0, 2, 3, 5], "z": ["east"] * 4}


def test_a_masked_table_is_described_by_logical_names(masked):
    assert masked.count() == masked.to_pyarrow_dataset().count_rows() == 4
    assert masked.to_polars().select(pl.len()).collect().item() == 4
    assert masked.partitions() == [{"z": "east"}]
    (action,) = masked.get_add_actions(flatten=True).to_pylist()
    assert (action["max.id"], action["min.id"], action["partition.z"]) == (5, None, "east")
    assert action["deletion_vector.cardinality"] == 2
    kept = [True, False, True, True, False, True]
    (vector,) = masked.deletion_vectors().read_all().to_pylist()
    assert vector == {"filepath": masked.table_uri + "a.parquet", "selection_vector": kept}
    (fragment,) = masked.to_pyarrow_dataset().get_fragments()
    assert fragment.to_table()["id"].to_pylist() == [0, 2, 3, 5]
    assert ds.get_partition_keys(fragment.partition_expression) == {"z": "east"}


VALUES = {
    "small": (pa.int8(), [-128, 0, 1, 127]),
    "big": (pa.int64(), [-1, 0, 2**53]),
    "single": (pa.float32(), [0.1, 1.0, math.nan]),
    "level": (pa.float64(), [-math.inf, -0.0, 0.0, 0.1, math.nan]),
    "it's.`odd`": (pa.string(), ["", "a", "A", "a'\\\"\n\0b", "é"]),
    "zone": (pa.string(), ["east", "west"]),
    "bytes": (pa.binary(), [b"", b"\xff"]),
    "price": (pa.decimal128(5, 2), [Decimal("-1.50"), Decimal("0.01"), Decimal("100")]),
    "day": (pa.date32(), [dt.date(1, 1, 1), dt.date(2020, 1, 1)]),
    "seen": (pa.timestamp("us", "UTC"), [dt.datetime(2020, 1, 1, 0, 0, 0, n, UTC) for n in (1, 2)]),
    "local": (pa.timestamp("us"), [dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 2)]),
    "ok": (pa.bool_(), [False, True]),
}
SAMPLE = pa.table(
    {"id": range(12)}
    | {name: pa.array(([*some, None] * 6)[:12], type) for name, (type, some) in VALUES.items()}
)
OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
ALL_TESTS = [
    test
    for name, (_, some) in VALUES.items()
    for test in [
        *((name, sign, value) for sign in OPERATORS for value in some),
        *((name, sign, [value]) for sign in ("in", "not in") for value in some),
        *((name, sign, [some[0], None]) for sign in ("in", "not in")),
    ]
] + [("small", "<", 300), ("small", ">", 0.5), ("level", "=", 0), ("price", "<", Decimal("0.011"))]
FILTERS = st.lists(
    st.lists(st.sampled_from(ALL_TESTS), min_size=1, max_size=2), min_size=1, max_size=3
)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    root = tmp_path_factory.mktemp("sample")
    for first in (0, 6):
        silt.write_deltalake(root, SAMPLE.slice(first, 6), mode="append", partition_by="zone")
    return silt.DeltaTable(root)


def ids(rows):
    return sorted(
        rows["id"].to_list() if isinstance(rows, pl.DataFrame) else rows["id"].to_pylist()
    )


def polars_test(name, sign, value):
    if sign in OPERATORS:
        return OPERATORS[sign](pl.col(name), value)
    found = pl.col(name).is_in(pl.Series(pa.array(value, VALUES[name][0])).implode())
    return found if sign == "in" else ~found


def check_pyarrow(table, filters):
    expression = pq.filters_to_expression(filters)
    expected = ids(SAMPLE.filter(expression))
    assert ids(table.to_pyarrow_table(columns=["id"], filters=filters)) == expected, filters
    assert ids(table.to_pyarrow_table(columns=["id"], filters=expression)) == expected, filters


def check_polars(table, predicate):
    expected = ids(pl.DataFrame(SAMPLE).filter(predicate))
    assert ids(table.to_polars().filter(predicate).select("id").collect()) == expected, predicate


def test_each_simple_filter_keeps_what_its_owner_keeps(sample):
    for test in ALL_TESTS:
        check_pyarrow(sample, [test])
        check_polars(sample, polars_test(*test))


@given(FILTERS, st.booleans())
def test_combined_filters_keep_what_their_owner_keeps(sample, filters, negate):
    check_pyarrow(sample, filters)
    expression = pq.filters_to_expression(filters)
    groups = [pl.all_horizontal(polars_test(*test) for test in group) for group in filters]
    predicate = pl.any_horizontal(groups)
    if negate:
        expression, predicate = ~expression, ~predicate
    found = sample.to_pyarrow_dataset().to_table(columns=["id"], filter=expression)
    assert ids(found) == ids(SAMPLE.filter(expression))
    check_polars(sample, predicate)


@pytest.mark.parametrize(
    "expression",
    [
        pc.field("level").is_null(),
        pc.field("level").is_null(nan_is_null=True),
        pc.field("zone").is_valid() & (pc.field("id") + 1 > 4),
        pc.field(0) > 3,
        pc.field("id") > pc.field("small"),
        pc.field("seen") > pa.scalar(1577836800000001500, pa.timestamp("ns", "UTC")),
        pc.field("ok"),
        pc.scalar(False),
    ],
    ids=str,
)
def test_other_expressions_are_left_to_pyarrow(sample, expression):
    found = sample.to_pyarrow_table(columns=["id"], filters=expression)
    assert ids(found) == ids(SAMPLE.filter(expression))


def test_tuples_follow_sql_under_the_other_engine(sample):
    def found(*test):
        return ids(sample.to_pyarrow_table(filters=[test], engine="datafusion"))

    assert found("zone", "=", None) == [2, 5, 8, 11]
    assert found("zone", "not in", ["east"]) == [1, 4, 7, 10]
    assert found("zone", "in", ["east", None]) == [0, 2, 3, 5, 6, 8, 9, 11]
    assert found("zone", "in", []) == []
    assert found("level", ">", 1) == [4, 10]
    assert found("price", "=", "0.01") == [1, 5, 9]


def test_a_polars_limit_keeps_its_place(sample):
    frame = sample.to_polars()
    whole, late = frame.collect(), pl.col("id") > 3
    assert ids(frame.head(3).filter(late).collect()) == ids(whole.head(3).filter(late))
    assert ids(frame.filter(late).head(3).collect()) == ids(whole.filter(late).head(3))


@pytest.fixture
def damaged(tmp_path):
    """The file with id 1 is whole, and that with id 2 is gone."""
    silt.write_deltalake(
        tmp_path, pa.table({"id": [1, 2], "zone": ["a", "b"]}), partition_by="zone"
    )
    table = silt.DeltaTable(tmp_path)
    Path(table.file_uris([("id", "=", 2)])[0]).unlink()
    return table


def test_filters_reach_the_scan(damaged):
    first = pc.field("id") < 2
    for rows in [
        damaged.scan(where="id < 2").read_all(),
        damaged.scan(predicate='"id" < 2').read_all(),
        damaged.to_pyarrow_table(filters='"id" < 2'),
        damaged.to_pyarrow_table(filters=[("id", "in", {1})]),
        damaged.to_pyarrow_table(filters=first & (pc.field("id") + 1 > 0)),
        damaged.to_pyarrow_table(filters=pc.field("id").isin([1]) | pc.field("id").is_null()),
        damaged.to_pyarrow_table(partitions=[("zone", "=", "a")]),
        damaged.to_pyarrow_dataset().to_table(filter=first),
        damaged.to_pyarrow_dataset([("zone", "=", "a")]).to_table(),
        damaged.to_pyarrow_dataset().filter(first).to_table(),
        damaged.to_pyarrow_dataset().filter(first).filter(pc.field("id") > 0).head(5),
        ds.Scanner.from_dataset(
            damaged.to_pyarrow_dataset(), filter=pc.field("zone") == "a"
        ).to_table(),
        damaged.to_polars().filter(pl.col("id") < 2).collect(),
        damaged.to_polars().filter(pl.col("id").is_in([0, 1])).collect(),
        damaged.to_polars().filter(pl.col("id").is_between(0, 1)).collect(),
    ]:
        assert ids(rows) == [1]


@pytest.mark.parametrize("way", READERS)
def test_a_missing_file_fails_every_way(way, damaged):
    with pytest.raises(Exception, match="zone=b"):
        READERS[way](damaged)


def test_an_error_keeps_its_class_through_streams(damaged, tmp_path):
    for read in [
        damaged.to_pyarrow_table,
        lambda: damaged.to_pyarrow_table(filters=pc.field("id") + 1 > 0),
        lambda: damaged.to_pyarrow_dataset().to_table(),
        lambda: list(damaged.scan()),
        lambda: silt.write_deltalake(tmp_path / "copy", damaged.scan()),
    ]:
        with pytest.raises(MissingFileError):
            read()
    with pytest.raises(DeltaError) as caught:
        damaged.scan(where="zone = 'a' AND 1 / (id - 1) > 0").read_all()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.error_class, copy.status) == ("DIVIDE_BY_ZERO", "BAD_VALUE")


def test_a_scan_can_be_read_again_and_a_result_only_once(sample):
    scan = sample.scan(["id"], where="id < 3")
    assert duckdb.sql("SELECT count(*) FROM scan a, scan b").fetchall() == [(9,)]
    assert ids(scan.read_all()) == ids(pa.table(scan)) == [0, 1, 2]
    assert sample.scan(limit=5).read_all().num_rows == 5
    first = scan.read_next_batch()
    assert first.num_rows + scan.read_all().num_rows == 3

    result = silt.sql("SELECT 1 AS id")
    assert duckdb.sql("SELECT id FROM result").fetchall() == [(1,)]
    with pytest.raises(ValueError, match="read already"):
        result.read_all()


def test_a_session_keeps_its_views_and_zone(tmp_path):
    session = silt.Session(tmp_path / "house", time_zone="+02:00")
    session.register("source", pa.table({"id": [1, 2]}))
    session.sql("CREATE TABLE copied AS SELECT * FROM source")
    assert ids(silt.DeltaTable(session.locate("copied")).to_pyarrow_table()) == [1, 2]
    assert session.time_zone == "+02:00"
    with pytest.raises(silt.exceptions.TableNotFoundError):
        silt.sql("SELECT * FROM copied")


def test_names_stay_text_in_a_notebook(tmp_path):
    table = silt.DeltaTable.create(tmp_path, "`<b>` INT, other INT", name="<script>")
    page = table._repr_html_()
    assert "&lt;b&gt;" in page and "&lt;script&gt;" in page
    assert "<b>" not in page and "<script>" not in page
    assert repr(table) == f"DeltaTable('{tmp_path}', version=0)"


def test_python_ends_cleanly_while_a_dropped_scanner_reads_ahead(tmp_path):
    rows = pa.table({"id": range(60_000), "part": list(range(60)) * 1000})
    silt.write_deltalake(tmp_path, rows, partition_by=["part"])
    script = """if True:
        import sys, silt, pyarrow.dataset as ds
        dataset = silt.DeltaTable(sys.argv[1]).to_pyarrow_dataset()
        print(ds.Scanner.from_dataset(dataset).head(1).num_rows)"""
    ended = subprocess.run(
        [sys.executable, "-c", script, tmp_path], capture_output=True, text=True, timeout=60
    )
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "1\n", "")
