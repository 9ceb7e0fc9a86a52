"""Parquet files that other programs wrote, converted and read by silt."""

import datetime as dt
import json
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
from random_tables import (
    ATOMIC,
    BYTES,
    DECIMALS,
    ENCODINGS,
    FLOATS,
    INTEGERS,
    UNSIGNED,
    converted,
    literal,
    nested,
    random_table,
)

import silt
from silt.exceptions import DeltaError

FILE = "part.parquet"
CODECS = ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]


def assert_same(got, expected):
    got.validate(full=True)
    assert got.to_pylist() == expected.to_pylist()


def assert_reads(folder, expected):
    """The whole file, and selections that are sparse, dense and a range."""
    table = converted(folder)
    row, pick, middle = pc.field("row"), pc.field("pick"), len(expected) // 2
    whole = table.to_pyarrow_table()
    assert_same(whole, expected)
    for where, condition in [
        ("pick = 7", pick == 7),
        ("pick <> 7", pick != 7),
        (f"`row` >= {middle} AND `row` < {middle + 9}", (row >= middle) & (row < middle + 9)),
    ]:
        assert pa.table(table.scan(where=where)).equals(whole.filter(condition))


def replace_data_file(folder, declared, stored):
    """A table of `declared`'s types without statistics, whose one file holds `stored`."""
    silt.write_deltalake(folder, declared.slice(0, 0))
    pq.write_table(stored, folder / FILE)
    size = (folder / FILE).stat().st_size
    add = {"path": FILE, "size": size, "partitionValues": {}, "dataChange": True}
    (folder / f"_delta_log/{1:020}.json").write_text(json.dumps({"add": add}))
    return silt.DeltaTable(str(folder))


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("nulls", [0, 0.3])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_of_every_type(tmp_path, encoding, nulls, version):
    table = random_table(ENCODINGS[encoding], 700, nulls)
    pq.write_table(
        table,
        tmp_path / FILE,
        use_dictionary=False,
        column_encoding=dict.fromkeys(table.column_names[2:], encoding),
        data_page_version=version,
        max_rows_per_page=300,
    )
    assert encoding in pq.read_metadata(tmp_path / FILE).row_group(0).column(2).encodings
    assert_reads(tmp_path, table)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("codec", CODECS)
def test_every_codec_with_dictionaries_that_fill_up(tmp_path, codec, version):
    table = random_table(ATOMIC, 600)
    pq.write_table(
        table,
        tmp_path / FILE,
        compression=codec,
        data_page_version=version,
        dictionary_pagesize_limit=500,
        write_batch_size=64,
        write_page_checksum=True,
        store_decimal_as_integer=version == "2.0",
    )
    assert_reads(tmp_path, table)


@given(
    kinds=st.lists(
        nested(st.recursive(st.sampled_from(ATOMIC), nested, max_leaves=4)), min_size=1, max_size=3
    ),
    rows=st.sampled_from([1, 70, 400]),
    nulls=st.sampled_from([0, 0.02, 0.4, 1]),
    options=st.fixed_dictionaries(
        {
            "data_page_version": st.sampled_from(["1.0", "2.0"]),
            "data_page_size": st.sampled_from([1, 200, 1 << 20]),
            "write_batch_size": st.sampled_from([3, 1000]),
            "row_group_size": st.sampled_from([150, 1000]),
            "use_dictionary": st.booleans(),
            "use_compliant_nested_type": st.booleans(),
            "write_page_index": st.booleans(),
        }
    ),
)
def test_any_nesting_in_any_pages(tmp_path, kinds, rows, nulls, options):
    folder = Path(tempfile.mkdtemp(dir=tmp_path))
    table = random_table(kinds, rows, nulls)
    pq.write_table(table, folder / FILE, **options)
    assert_reads(folder, table)


@pytest.mark.parametrize("page_index", [False, True])
def test_rows_and_pages_longer_than_a_decoding_step(tmp_path, page_index):
    lengths = [0, 9000, 1, 4096, 0, 30_000, 2] * 3
    lists = [[None if i % 97 == 0 else i for i in range(length)] for length in lengths]
    table = random_table([], len(lists)).append_column("lists", pa.array(lists))
    pq.write_table(table, tmp_path / FILE, data_page_size=20_000, write_page_index=page_index)
    assert_reads(tmp_path, table)


@pytest.mark.parametrize("writer", ["V1", "V2", "polars"])
def test_files_of_duckdb_and_polars(tmp_path, writer):
    kinds = [pa.bool_(), *INTEGERS, *UNSIGNED, *FLOATS, *BYTES, *DECIMALS, pa.date32()]
    kinds += [pa.list_(pa.struct([("a", pa.string()), ("b", pa.list_(pa.int32()))]))]
    table = random_table(kinds, 1500)
    if writer == "polars":
        pl.from_arrow(table).write_parquet(tmp_path / FILE, data_page_size=2000)
    else:
        copy = f"COPY source TO '{tmp_path / FILE}' (PARQUET_VERSION {writer})"
        duckdb.connect().register("source", table).execute(copy)
    assert_reads(tmp_path, table)


def test_a_small_dictionary_of_huge_strings_is_read_in_batches(tmp_path):
    """The row group would take 3 GB, and its footer does not say so."""
    query = "SELECT repeat('1', 100000) AS s FROM range(30000)"
    duckdb.connect().execute(f"COPY ({query}) TO '{tmp_path / FILE}'")
    batch = pa.RecordBatchReader.from_stream(converted(tmp_path).scan()).read_next_batch()
    assert batch["s"][1].as_py() == "1" * 100_000


@pytest.mark.exhaustive
def test_huge_strings_that_crowd_together_are_read_in_smaller_batches(tmp_path):
    """The footer suggests short values, yet the first 4096 rows would take over 2 GiB."""
    huge, crowd = "1" * 530_000, 4096
    codes = pa.array([0] * crowd + [1] * 4_000_000, pa.int32())
    names = pa.DictionaryArray.from_arrays(codes, [huge, "2"])
    pq.write_table(
        pa.table({"s": names}), tmp_path / FILE, store_schema=False, row_group_size=len(names)
    )
    batch = pa.RecordBatchReader.from_stream(converted(tmp_path).scan()).read_next_batch()
    assert batch["s"][1].as_py() == huge


def test_sixty_lists_inside_one_another(tmp_path):
    column = pa.array([1, None])
    for _ in range(60):
        column = pa.ListArray.from_arrays([0, 2, 2], column)
    table = pa.table({"deep": column})
    pq.write_table(table, tmp_path / FILE, store_schema=False)
    assert_same(converted(tmp_path).to_pyarrow_table(), table)


@pytest.mark.parametrize("kind", ATOMIC, ids=str)
def test_bounds_and_bloom_filters_never_hide_a_value(tmp_path, kind):
    table = random_table([kind], 300).sort_by("c0")
    filters = {} if kind == pa.bool_() else {"c0": {"ndv": 100}}
    pq.write_table(
        table,
        tmp_path / FILE,
        row_group_size=100,
        max_rows_per_page=20,
        write_page_index=True,
        use_dictionary=False,
        bloom_filter_options=filters,
    )
    delta = converted(tmp_path)
    values = [value for value in table["c0"].to_pylist() if value is not None]
    for value in values[::23] + values[-1:]:
        for operator, count in [("=", values.count(value)), (">", sum(v > value for v in values))]:
            assert len(pa.table(delta.scan(where=f"c0 {operator} {literal(value)}"))) == count


def test_a_bloom_filter_spares_reading_pages(tmp_path):
    table = pa.table({"n": range(0, 2000, 2)})
    pq.write_table(
        table,
        tmp_path / FILE,
        use_dictionary=False,
        bloom_filter_options={"n": {"fpp": 1e-6, "ndv": 1000}},
    )
    delta = converted(tmp_path)
    with (tmp_path / FILE).open("r+b") as file:
        file.write(b"\xff" * 40)
    assert len(delta.to_pyarrow_table(filters=[("n", "=", 501)])) == 0
    with pytest.raises(DeltaError, match=FILE):
        delta.to_pyarrow_table(filters=[("n", "=", 500)])


def test_nan_is_found_beyond_the_bounds_of_footers_and_pages(tmp_path):
    table = pa.table({"x": [1.0, float("nan"), 2.0, 3.0]})
    pq.write_table(table, tmp_path / FILE, write_page_index=True, max_rows_per_page=2)
    assert len(pa.table(converted(tmp_path).scan(where="x > 100"))) == 1


def test_int96_timestamps_far_from_1970(tmp_path):
    times = [dt.datetime(year, 3, 1, 2, 3, 4, 5, dt.UTC) for year in (1, 1969, 2024, 9999)]
    table = pa.table({"t": [*times, None]})
    pq.write_table(table, tmp_path / FILE, use_deprecated_int96_timestamps=True)
    assert_same(converted(tmp_path).to_pyarrow_table(), table)


def test_nanoseconds_in_the_files_of_a_table_are_rounded_down(tmp_path):
    declared = pa.table({"t": pa.array([-2, 1], pa.timestamp("us", "UTC"))})
    stored = pa.table({"t": pa.array([-1001, 1999], pa.timestamp("ns", "UTC"))})
    assert_same(replace_data_file(tmp_path, declared, stored).to_pyarrow_table(), declared)


def test_an_unsigned_value_never_wraps_around(tmp_path):
    stored = pa.table({"n": pa.array([1 << 63], pa.uint64())})
    with pytest.raises(DeltaError, match="does not fit bigint"):
        replace_data_file(tmp_path, pa.table({"n": [0]}), stored).to_pyarrow_table()


@pytest.mark.parametrize(
    ("keys", "day"),
    [
        ({"version": "2.4.8"}, dt.date(1000, 1, 1)),
        ({"version": "3.5.0", "legacyDateTime": ""}, dt.date(1000, 1, 1)),
        ({"version": "3.5.0"}, dt.date(1000, 1, 6)),
    ],
)
def test_old_spark_files_are_read_in_their_own_calendar(tmp_path, keys, day):
    """The Julian 1 January 1000 is the Gregorian 6 January."""
    days = [dt.date(1000, 1, 6), dt.date(2024, 1, 1)]
    times = [dt.datetime.combine(day, dt.time(12), dt.UTC) for day in days]
    metadata = {f"org.apache.spark.{key}": value for key, value in keys.items()}
    pq.write_table(pa.table({"d": days, "t": times}, metadata=metadata), tmp_path / FILE)
    found = converted(tmp_path).to_pyarrow_table(filters=[("d", "=", day)])
    assert found.to_pylist() == [{"d": day, "t": dt.datetime.combine(day, dt.time(12), dt.UTC)}]


def test_a_page_that_fails_its_checksum_is_refused(tmp_path):
    table = pa.table({"s": ["needle"]})
    pq.write_table(table, tmp_path / FILE, compression="none", write_page_checksum=True)
    delta = converted(tmp_path)
    (tmp_path / FILE).write_bytes((tmp_path / FILE).read_bytes().replace(b"needle", b"noodle", 1))
    with pytest.raises(DeltaError, match=f"{FILE}.*checksum"):
        delta.to_pyarrow_table()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_damage_gives_valid_arrays_or_an_error_that_names_the_file(tmp_path, encoding):
    table = random_table(ENCODINGS[encoding][:3], 60).drop_columns(["row", "pick"])
    path = tmp_path / FILE
    options = {"use_dictionary": False, "compression": "none", "store_schema": False}
    pq.write_table(table, path, column_encoding=encoding, **options)
    delta, whole, rng, messages = converted(tmp_path), path.read_bytes(), random.Random(1), []
    for _ in range(150):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.randrange(256)
        path.write_bytes(damaged)
        try:
            delta.to_pyarrow_table().validate(full=True)
        except DeltaError as error:
            messages.append(str(error))
    assert messages
    assert all(FILE in message for message in messages)


def test_files_of_deltalake(tmp_path):
    kinds = [pa.bool_(), *INTEGERS, *FLOATS, *BYTES, *DECIMALS, pa.map_(pa.string(), pa.int64())]
    table = random_table(kinds, 1500)
    properties = deltalake.WriterProperties(data_page_row_count_limit=100, write_batch_size=50)
    deltalake.write_deltalake(tmp_path / "table", table, writer_properties=properties)
    (tmp_path / "copy").mkdir()
    next((tmp_path / "table").glob("*.parquet")).rename(tmp_path / "copy" / FILE)
    assert_reads(tmp_path / "copy", table)
