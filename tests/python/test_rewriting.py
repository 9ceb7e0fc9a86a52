"""DELETE and UPDATE on the files of every writer: what is copied equals what is encoded anew."""

import datetime as dt
import json
import math
import random
import tempfile
from pathlib import Path

import deltalake
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from inspection import last_logged
from random_tables import (
    ATOMIC,
    BYTES,
    DECIMALS,
    ENCODINGS,
    FLOATS,
    INTEGERS,
    converted,
    nested,
    random_table,
)

import silt

FILE = "part.parquet"
ROWS = 200
COMMON = [pa.bool_(), *INTEGERS, *FLOATS, *BYTES, *DECIMALS, pa.date32()]
NESTED = [pa.list_(pa.string()), pa.struct([("a", pa.int32()), ("b", pa.list_(pa.int64()))])]


def last_add(folder):
    (add,) = last_logged(folder, "add")
    return add


def chunk_bytes(path, group, column):
    chunk = pq.read_metadata(path).row_group(group).column(column)
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    return path.read_bytes()[start : start + chunk.total_compressed_size]


def assert_sound_footer(path):
    file = pq.ParquetFile(path)
    for number in range(file.num_row_groups):
        rows, group = file.read_row_group(number), file.metadata.row_group(number)
        for chunk in map(group.column, range(group.num_columns)):
            assert chunk.compression == "SNAPPY"
            assert chunk.has_offset_index
            if chunk.path_in_schema not in rows.column_names:
                continue
            column, known = rows[chunk.path_in_schema], chunk.statistics
            values = column.drop_null().to_pylist()
            assert known.null_count == column.null_count
            assert known.has_min_max == bool(values)
            if values and column.type in BYTES:
                assert known.min <= min(values)
                assert known.max >= max(values)
            elif values:
                assert (known.min, known.max) == (min(values), max(values))


def assert_exact_statistics(add, rows):
    stats = json.loads(add["stats"])
    assert stats["numRecords"] == len(rows)
    for name, column in zip(rows.column_names, rows.columns, strict=True):
        if not pa.types.is_struct(column.type):
            assert stats["nullCount"][name] == column.null_count
        if column.type in [*INTEGERS, pa.float64()]:
            assert stats["minValues"].get(name) == pc.min(column).as_py()
            assert stats["maxValues"].get(name) == pc.max(column).as_py()


def assert_holds(folder, expected):
    add = last_add(folder)
    path = folder / add["path"]
    by_duckdb = duckdb.read_parquet(str(path)).to_arrow_table()
    table = silt.DeltaTable(str(folder))
    wanted = expected.to_pylist()
    assert table.to_pyarrow_table().to_pylist() == wanted
    assert pq.read_table(path, page_checksum_verification=True).to_pylist() == wanted
    assert by_duckdb.to_pylist() == wanted
    assert_sound_footer(path)
    assert_exact_statistics(add, expected)
    for row in wanted[::67]:  # By way of the page indexes.
        found = table.scan(where=f"`row` = {row['row']} AND pick = {row['pick']}")
        assert pa.table(found).to_pylist() == [row]


def check_edits(folder, table, seed):
    """An update and a delete of rows that lie together, then a delete of scattered ones."""
    rng = random.Random(seed)
    rows = table.to_pyarrow_table()
    first = rng.randrange(len(rows) - 9)
    chosen = pc.is_in(rows["row"], pa.array(range(first, first + 9)))
    name = rng.choice(rows.column_names[2:])
    changes = {"pick": "pick + 100"} | ({name: "NULL"} if rows.field(name).nullable else {})
    table.update(changes, predicate=f"`row` BETWEEN {first} AND {first + 8}")
    records = rows.to_pylist()
    for record in (
        record for record, is_chosen in zip(records, chosen, strict=True) if is_chosen.as_py()
    ):
        record.update(dict.fromkeys(changes), pick=record["pick"] + 100)
    rows = pa.Table.from_pylist(records, rows.schema)
    assert_holds(folder, rows)

    row = rng.randrange(len(rows))
    for where, condition in [
        (f"`row` = {row}", pc.field("row") == row),
        ("pick < 10", pc.field("pick") < 10),
    ]:
        table.delete(where)
        rows = rows.filter(~condition)
        assert_holds(folder, rows)


@pytest.mark.parametrize(("version", "page_index"), [("1.0", True), ("2.0", False)])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_of_every_type(tmp_path, encoding, page_index, version):
    rows = random_table(ENCODINGS[encoding], 80)
    pq.write_table(
        rows,
        tmp_path / FILE,
        use_dictionary=False,
        column_encoding=dict.fromkeys(rows.column_names[2:], encoding),
        data_page_version=version,
        row_group_size=50,
        max_rows_per_page=10,
        write_page_index=page_index,
    )
    check_edits(tmp_path, converted(tmp_path), encoding)


@given(
    kinds=st.lists(
        st.recursive(st.sampled_from(ATOMIC), nested, max_leaves=3), min_size=1, max_size=4
    ),
    nulls=st.sampled_from([0, 0.3, 0.98, 1]),
    distinct=st.sampled_from([4, ROWS]),
    seed=st.integers(0, 1000),
    options=st.fixed_dictionaries(
        {
            "compression": st.sampled_from(["snappy", "snappy", "zstd"]),
            "data_page_version": st.sampled_from(["1.0", "2.0"]),
            "max_rows_per_page": st.sampled_from([20, 1000]),
            "row_group_size": st.sampled_from([80, 1000]),
            "dictionary_pagesize_limit": st.sampled_from([100, 1 << 20]),
            "write_batch_size": st.just(10),
            "use_dictionary": st.booleans(),
            "write_statistics": st.sampled_from([True, True, False]),
            "write_page_index": st.sampled_from([True, True, False]),
            "write_page_checksum": st.booleans(),
            "store_decimal_as_integer": st.booleans(),
            "use_compliant_nested_type": st.booleans(),
        }
    ),
)
def test_any_file_of_pyarrow(tmp_path, kinds, nulls, distinct, seed, options):
    folder = Path(tempfile.mkdtemp(dir=tmp_path))
    rows = random_table([], ROWS, seed=seed)
    drawn = random_table(kinds, distinct, nulls, seed)
    drawn = drawn.take(random.Random(seed).choices(range(distinct), k=ROWS))
    for field in list(drawn.schema)[2:]:
        rows = rows.append_column(field, drawn[field.name])
    pq.write_table(rows, folder / FILE, **options)
    check_edits(folder, converted(folder), seed)


def write_with(writer, folder, rows):
    """A table of one file, in several row groups and pages where the writer allows."""
    if writer == "silt":
        silt.write_deltalake(folder, rows)
    elif writer == "deltalake":
        properties = deltalake.WriterProperties(
            compression="SNAPPY",
            max_row_group_size=80,
            data_page_row_count_limit=20,
            write_batch_size=20,
            dictionary_page_size_limit=200,
        )
        deltalake.write_deltalake(folder, rows, writer_properties=properties)
    elif writer == "polars":
        pl.from_arrow(rows).write_parquet(folder / FILE, compression="snappy", row_group_size=80)
    elif writer == "pyarrow":
        pq.write_table(
            rows, folder / FILE, row_group_size=80, write_page_index=True, data_page_version="1.0"
        )
    else:
        copy = f"COPY source TO '{folder / FILE}' (PARQUET_VERSION {writer[-2:]})"
        duckdb.connect().register("source", rows).execute(copy)
    return silt.DeltaTable(str(folder)) if writer in ("silt", "deltalake") else converted(folder)


WRITERS = ["silt", "deltalake", "polars", "pyarrow", "duckdb V1"]


@pytest.mark.parametrize("writer", [*WRITERS, "duckdb V2"])
def test_files_of_other_writers(tmp_path, writer):
    table = write_with(writer, tmp_path, random_table(COMMON + NESTED, ROWS))
    check_edits(tmp_path, table, writer)


@pytest.mark.parametrize("writer", WRITERS)
def test_an_update_copies_the_other_columns(tmp_path, writer):
    rows = random_table([pa.string(), pa.float64(), pa.date32()], ROWS)
    table = write_with(writer, tmp_path, rows)
    (old,) = tmp_path.glob("*.parquet")
    table.update({"pick": "-1"}, predicate="`row` = 3")
    new = tmp_path / last_add(tmp_path)["path"]
    assert chunk_bytes(new, 0, 1) != chunk_bytes(old, 0, 1)
    for group in range(pq.read_metadata(old).num_row_groups):
        for column in (0, 2, 3, 4):
            assert chunk_bytes(new, group, column) == chunk_bytes(old, group, column)


@pytest.mark.parametrize("writer", WRITERS)
def test_an_upsert_copies_the_columns_that_stay_the_same(tmp_path, writer):
    rows = random_table([pa.string(), pa.float64(), pa.date32()], ROWS)
    table = write_with(writer, tmp_path, rows)
    (old,) = tmp_path.glob("*.parquet")
    is_changed = pc.less(rows["pick"], 20)
    rows = rows.set_column(1, "pick", pc.if_else(is_changed, -1, rows["pick"]))
    merger = table.merge(rows.filter(is_changed), "t.row = s.row", "s", "t")
    merger.when_matched_update_all().execute()
    assert_holds(tmp_path, rows)
    new = tmp_path / last_add(tmp_path)["path"]
    for column in (0, 2, 3, 4):
        assert chunk_bytes(new, 0, column) == chunk_bytes(old, 0, column)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (0.0, -0.0),
        ("", None),
        ([0.0], [-0.0]),
        ([1], [1, 1]),
        ([1, None], [1, 0]),
        ({"a": 1, "b": "x"}, {"a": 1, "b": "y"}),
    ],
)
def test_the_least_change_among_equal_values_is_written(tmp_path, old, new):
    count = 30_000
    silt.write_deltalake(tmp_path, pa.table({"row": range(count), "value": [old] * count}))
    values = [old] * (count - 1) + [new]
    source = pa.table({"row": range(count), "value": values})
    silt.DeltaTable(tmp_path).merge(
        source, "t.row = s.row", "s", "t"
    ).when_matched_update_all().execute()
    found = pq.read_table(tmp_path / last_add(tmp_path)["path"])
    assert repr(found["value"][-2:].to_pylist()) == repr([old, new])


def test_a_delete_keeps_a_dictionary_only_where_it_pays(tmp_path):
    rng = random.Random(1)
    words = [rng.randbytes(50).hex() for _ in range(160_000)]
    rows = pa.table(
        {
            "row": range(160_000),
            "often": rng.choices(words[:20_000], k=160_000),
            "once": words,
        }
    )
    deltalake.write_deltalake(tmp_path, rows)
    (old,) = tmp_path.glob("*.parquet")
    silt.DeltaTable(tmp_path).delete("`row` % 100 = 0")
    new = tmp_path / last_add(tmp_path)["path"]
    assert pq.read_table(new).equals(rows.filter([row % 100 > 0 for row in range(len(rows))]))
    assert len(chunk_bytes(new, 0, 1)) < len(chunk_bytes(old, 0, 1)) / 3
    once = pq.read_metadata(new).row_group(0).column(2)
    assert once.data_page_offset - once.dictionary_page_offset < 3_000_000


def test_a_copied_nan_is_not_hidden_by_bounds(tmp_path):
    rows = pa.table({"row": range(4), "real": [1.0, 2.0, math.nan, 3.0]})
    pq.write_table(rows, tmp_path / FILE, row_group_size=2, write_page_index=True)
    table = converted(tmp_path)
    table.delete("`row` = 0")
    assert pa.table(table.scan(where="real > 5"))["row"].to_pylist() == [2]


@pytest.mark.parametrize("options", [{"use_deprecated_int96_timestamps": True}, {}])
def test_the_old_calendar_and_int96_are_converted(tmp_path, options):
    days = [dt.date(1000, 3, 1), dt.date(1500, 1, 1), dt.date(2020, 1, 1)]
    times = [dt.datetime.combine(day, dt.time(), dt.UTC) for day in days]
    rows = pa.table({"row": range(3), "day": days, "time": times})
    rows = rows.replace_schema_metadata({"org.apache.spark.version": "2.4.8"})
    pq.write_table(rows, tmp_path / FILE, row_group_size=1, **options)
    table = converted(tmp_path)
    before = table.to_pyarrow_table().to_pylist()
    assert before[0]["day"] != days[0]
    table.delete("`row` = 2")
    assert pq.read_table(tmp_path / last_add(tmp_path)["path"]).to_pylist() == before[:2]


def test_partition_columns_are_stored_where_the_table_asks(tmp_path):
    rows = pa.table({"part": ["a"] * 5000, "row": range(5000)})
    silt.write_deltalake(tmp_path, rows, partition_by=["part"])
    feature = "'delta.feature.materializePartitionColumns' = 'supported'"
    silt.sql(f"ALTER TABLE delta.`{tmp_path}` SET TBLPROPERTIES ({feature})")
    silt.DeltaTable(str(tmp_path)).delete("`row` = 0")
    stored = pq.ParquetFile(tmp_path / last_add(tmp_path)["path"]).read()
    assert stored.to_pylist() == rows[1:].to_pylist()


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def skip_thrift_struct(data, at):
    """Only for the kinds of fields that page headers have."""
    while kind := data[at] & 0x0F:
        at += 1
        if kind == 12:
            at = skip_thrift_struct(data, at)
        elif kind > 2:
            size, at = varint(data, at)
            at += size if kind == 8 else 0
    return at + 1


def all_bytes(path):
    """The file, followed by each of its Snappy pages of version 1, decompressed."""
    metadata, found = pq.read_metadata(path), [path.read_bytes()]
    for group in range(metadata.num_row_groups):
        for column in range(metadata.num_columns):
            pages = chunk_bytes(path, group, column)
            while pages:
                size, at = varint(pages, 3)
                stored_size = varint(pages, at + 1)[0] // 2
                start = skip_thrift_struct(pages, 0)
                body = pages[start : start + stored_size]
                found.append(pa.decompress(body, size // 2, "snappy", asbytes=True))
                pages = pages[start + stored_size :]
    return b"".join(found)


@pytest.mark.parametrize("operation", ["delete", "update"])
@pytest.mark.parametrize("writer", [*WRITERS, "categories"])
def test_a_removed_value_leaves_no_trace(tmp_path, writer, operation):
    secret, number = "zz-secret", 0x7A5EC2E75EC2E7
    names = [secret if row == 7 else f"name {row % 5}" for row in range(ROWS)]
    columns = {
        "row": range(ROWS),
        "name": names,
        "own": [secret if row == 7 else f"own {row}" for row in range(ROWS)],
        "number": [number if row == 7 else row % 3 for row in range(ROWS)],
        "names": [[name] for name in names],
    }
    if writer == "categories":  # Every row group gets the whole dictionary.
        writer, columns["name"] = "pyarrow", pa.array(names).dictionary_encode()
    table = write_with(writer, tmp_path, pa.table(columns))
    traces = [secret.encode(), number.to_bytes(8, "little")]
    (old,) = tmp_path.glob("*.parquet")
    assert all(trace in all_bytes(old) for trace in traces)

    if operation == "delete":
        table.delete("`row` = 7")
    else:
        table.update(
            {"name": "'a'", "own": "'b'", "number": "1", "names": "NULL"}, predicate="`row` = 7"
        )
    add = last_add(tmp_path)
    everything = all_bytes(tmp_path / add["path"]) + json.dumps(add).encode()
    assert not any(trace in everything for trace in [*traces, str(number).encode()])


def test_rows_that_a_vector_hid_leave_no_trace(tmp_path):
    names = ["secret" if row == 170 else f"name {row}" for row in range(ROWS)]
    table = write_with("deltalake", tmp_path, pa.table({"row": range(ROWS), "name": names}))
    vectors = f"ALTER TABLE delta.`{tmp_path}` SET TBLPROPERTIES (delta.enableDeletionVectors = "
    silt.sql(vectors + "true)")
    silt.sql(f"DELETE FROM delta.`{tmp_path}` WHERE `row` = 170")
    assert b"secret" in all_bytes(tmp_path / last_add(tmp_path)["path"])
    silt.sql(vectors + "false)")
    silt.sql(f"UPDATE delta.`{tmp_path}` SET `row` = -1 WHERE `row` = 0")
    assert b"secret" not in all_bytes(tmp_path / last_add(tmp_path)["path"])
    table.update_incremental()
    assert table.to_pyarrow_table()["row"].to_pylist() == [-1, *range(1, 170), *range(171, ROWS)]


def test_an_identity_column_is_carried_like_any_other(tmp_path):
    name = f"delta.`{tmp_path}`"
    silt.sql(f"CREATE TABLE {name} (id BIGINT GENERATED ALWAYS AS IDENTITY, n INT) USING delta")
    silt.sql(f"INSERT INTO {name} (n) VALUES (1), (2), (3)")
    table = silt.DeltaTable(str(tmp_path))
    before = table.to_pyarrow_table().to_pylist()
    table.delete("n = 1")
    assert table.to_pyarrow_table().to_pylist() == before[1:]
