"""What silt writes, as pyarrow, DuckDB and the deltalake package read it."""

import json
import math
import random
import tempfile
import uuid
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path

import deltalake
import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from inspection import logged

import silt

pytestmark = pytest.mark.filterwarnings("ignore:The pyarrow engine:DeprecationWarning")

UTC_MICROS = pa.timestamp("us", "UTC")
TEXT = st.text(max_size=8) | st.text("aé€\U0010ffff", min_size=60, max_size=70)


def whole_numbers(bits):
    return st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def decimals(precision, scale):
    digits = st.integers(1 - 10**precision, 10**precision - 1)
    return pa.decimal128(precision, scale), digits.map(lambda n: Decimal(f"{n}E-{scale}"))


ATOMS = dict(
    [
        (pa.bool_(), st.booleans()),
        (pa.int8(), whole_numbers(8)),
        (pa.int16(), whole_numbers(16)),
        (pa.int32(), whole_numbers(32)),
        (pa.int64(), whole_numbers(64)),
        (pa.float32(), st.floats(width=32)),
        (pa.float64(), st.floats()),
        *(decimals(*shape) for shape in [(9, 2), (10, 0), (18, 18), (19, 4), (28, 1), (38, 10)]),
        (pa.date32(), st.dates()),
        (pa.timestamp("us"), st.datetimes()),
        (UTC_MICROS, st.datetimes(timezones=st.just(timezone.utc))),
        (pa.string(), TEXT),
        (pa.binary(), st.binary(max_size=70)),
    ]
)


def fields_of(types):
    shapes = st.lists(st.tuples(types, st.booleans()), min_size=1, max_size=4)
    return shapes.map(lambda found: [pa.field(f"f{i}", *shape) for i, shape in enumerate(found)])


def containers_of(types):
    return (
        fields_of(types).map(pa.struct)
        | fields_of(types).map(lambda fields: pa.list_(fields[0].with_name("element")))
        | st.builds(pa.map_, st.sampled_from([pa.string(), pa.int32()]), types)
    )


TYPES = st.recursive(st.sampled_from(list(ATOMS)), containers_of, max_leaves=5)


def values_of(field):
    kind = field.type
    if pa.types.is_struct(kind):
        values = st.fixed_dictionaries({child.name: values_of(child) for child in kind})
    elif pa.types.is_map(kind):
        pairs = st.dictionaries(ATOMS[kind.key_type], values_of(kind.item_field), max_size=3)
        values = pairs.map(lambda found: list(found.items()))
    elif pa.types.is_list(kind):
        values = st.lists(values_of(kind.value_field), max_size=3)
    else:
        values = ATOMS[kind]
    return st.none() | values if field.nullable else values


@st.composite
def tables(draw, types=TYPES):
    """A few drawn rows, repeated to fill up to several pages, in batches that are slices."""
    fields = draw(fields_of(types))
    row = st.fixed_dictionaries({field.name: values_of(field) for field in fields})
    few = pa.Table.from_pylist(draw(st.lists(row, min_size=1, max_size=8)), pa.schema(fields))
    order = random.Random(draw(st.integers()))
    picks = order.choices(range(len(few)), k=draw(st.sampled_from([5, 40, 300, 3000, 26000])))
    many = few.take(sorted(picks) if draw(st.booleans()) else picks)[draw(st.integers(0, 4)) :]
    return pa.Table.from_batches(many.to_batches(draw(st.sampled_from([37, 2500, 10**6]))))


def assert_same_rows(found, expected):
    """Falls back on text, in which NaN equals itself."""
    found = found.cast(expected.schema)
    assert found.equals(expected) or repr(found.to_pylist()) == repr(expected.to_pylist())


def data_files(root):
    return sorted(Path(root).rglob("part-*.parquet"))


def logged_adds(root):
    return logged(root, "add", version=0)


@given(tables(), st.sampled_from(["SNAPPY", "ZSTD", "UNCOMPRESSED"]))
def test_other_readers_get_the_same_rows(table, codec):
    with tempfile.TemporaryDirectory() as root:
        silt.write_deltalake(
            root, table, writer_properties=silt.WriterProperties(compression=codec)
        )
        [file] = data_files(root)
        assert pq.read_metadata(file).row_group(0).column(0).compression == codec
        assert_same_rows(pq.read_table(file), table)
        assert_same_rows(deltalake.DeltaTable(root).to_pyarrow_table(), table)
        with duckdb.connect() as database:
            read = database.read_parquet(str(file)).to_arrow_table()
            assert_same_rows(read, database.from_arrow(table).to_arrow_table())


@given(tables(st.sampled_from(list(ATOMS))))
def test_footer_and_log_bounds_enclose_the_values(table):
    with tempfile.TemporaryDirectory() as root:
        silt.write_deltalake(root, table)
        group = pq.read_metadata(*data_files(root)).row_group(0)
        [add] = logged_adds(root)
    logged = json.loads(add["stats"], parse_float=Decimal)
    assert logged["numRecords"] == len(table)
    for number, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        footer = group.column(number).statistics
        assert footer.null_count == logged["nullCount"][name] == column.null_count
        values = column.unique().drop_null().to_pylist()
        if not values or any(isinstance(value, float) and math.isnan(value) for value in values):
            assert not footer.has_min_max
        elif isinstance(values[0], str | bytes):
            assert footer.min <= min(values)
            assert footer.max >= max(values)
            assert max(values)[:1] <= footer.max[:1]
            assert min(values).startswith(footer.min)
        else:
            assert (footer.min, footer.max) == (min(values), max(values))
        if values and (pa.types.is_integer(column.type) or pa.types.is_decimal(column.type)):
            assert logged["minValues"][name] == min(values)
            assert logged["maxValues"][name] == max(values)


def test_zero_bounds_enclose_both_signs(tmp_path):
    silt.write_deltalake(tmp_path, pa.table({"plus": [0.0], "minus": [-0.0]}))
    group = pq.read_metadata(*data_files(tmp_path)).row_group(0)
    for footer in (group.column(0).statistics, group.column(1).statistics):
        assert (str(footer.min), str(footer.max)) == ("-0.0", "0.0")


def test_values_hidden_under_nulls_reach_neither_rows_nor_bounds(tmp_path):
    hidden = pa.array([False, True, False])
    table = pa.table(
        {
            "box": pa.StructArray.from_arrays([pa.array([1, 99, 2])], ["size"], mask=hidden),
            "list": pa.ListArray.from_arrays([1, 2, 4, 5], [-9, 3, 99, 99, 4, 77], mask=hidden),
        }
    )
    silt.write_deltalake(tmp_path, table)
    [file] = data_files(tmp_path)
    assert pq.read_table(file).to_pylist() == table.to_pylist()
    footers = [pq.read_metadata(file).row_group(0).column(i).statistics for i in range(2)]
    assert [(footer.min, footer.max) for footer in footers] == [(1, 2), (3, 4)]


PARTITION_VALUES = {
    pa.string(): st.text(" \"#%'*/:=?\\{}[]^+.é\n\x7fa", min_size=1, max_size=6),
    pa.bool_(): st.booleans(),
    pa.int8(): whole_numbers(8),
    pa.int64(): whole_numbers(64),
    pa.float64(): st.floats(allow_nan=False, allow_infinity=False).map(lambda x: x + 0.0),
    pa.date32(): st.dates(date(1900, 1, 1)),
    UTC_MICROS: st.datetimes(datetime(1900, 1, 1), timezones=st.just(timezone.utc)),
    pa.decimal128(30, 0): st.sampled_from([0, 1, 2**64, 2**64 + 1, 2**65]).map(Decimal),
}


@given(st.lists(st.sampled_from(list(PARTITION_VALUES)), min_size=1, max_size=2), st.data())
def test_each_partition_gets_one_file_with_its_rows(kinds, data):
    order = random.Random(data.draw(st.integers()))
    count = data.draw(st.sampled_from([1, 30, 5000]))
    table = pa.table({"id": range(count), "tags": [[str(n)] * ((n + 1) % 3) for n in range(count)]})
    keys = [f"key{number}" for number in range(len(kinds))]
    for key, kind in zip(keys, kinds, strict=True):
        values = data.draw(st.lists(st.none() | PARTITION_VALUES[kind], min_size=1, max_size=4))
        table = table.append_column(key, pa.array(order.choices(values, k=count), kind))
    with tempfile.TemporaryDirectory() as root:
        silt.write_deltalake(root, table, partition_by=keys)
        assert_same_rows(deltalake.DeltaTable(root).to_pyarrow_table().sort_by("id"), table)
        assert len(data_files(root)) == len(table.group_by(keys).aggregate([]))
        assert pq.read_schema(data_files(root)[0]).names == ["id", "tags"]


def column_of(shape, count):
    draw, bits = np.random.default_rng(7), random.Random(7).getrandbits
    makers = {
        "hex ids": lambda: [f"{bits(128):032x}" for _ in range(count)],
        "digits": lambda: [f"{bits(64):020}" for _ in range(count)],
        "uuids": lambda: [str(uuid.UUID(int=bits(128), version=4)) for _ in range(count)],
        "users": lambda: [f"user-{n:07}" for n in draw.integers(count, size=count)],
        "urls": lambda: [f"https://example.com/{n % 97}/{n}" for n in draw.zipf(1.2, count)],
        "pages": lambda: [
            f"https://example.com/item/{n * 7919:x}" for n in draw.integers(60_000, size=count)
        ],
        "wide rates": lambda: pa.array(draw.integers(-999, 999, count)).cast(pa.decimal128(38, 18)),
        "few words": lambda: draw.choice(["view", "click", "purchase"], count),
        "long runs": lambda: [f"batch number {n // 300} of the day" for n in range(count)],
        "few, then many": lambda: [str(n if n > 9000 else n % 5) * 3 for n in range(count)],
        "counter": lambda: np.arange(count),
        "cycle": lambda: draw.integers(2**60, size=20000)[np.arange(count) % 20000],
        "keys": lambda: np.sort(draw.integers(count // 4, size=count)),
        "times": lambda: pa.array(np.sort(draw.integers(10**12, size=count)), UTC_MICROS),
        "prices": lambda: draw.lognormal(3, 1, count).round(2),
        "sparse": lambda: pa.array(draw.random(count), mask=draw.random(count) < 0.9),
        "flags": lambda: draw.random(count) < 0.01,
    }
    return makers[shape]()


def assert_about_as_small(folder, table, codec):
    sizes = []
    for package in (silt, deltalake):
        root = folder / package.__name__
        properties = package.WriterProperties(compression=codec)
        package.write_deltalake(root, table, writer_properties=properties)
        sizes.append(sum(file.stat().st_size for file in data_files(root)))
    assert sizes[0] <= 1.05 * sizes[1]
    assert pq.read_table(*data_files(folder / "silt")).equals(table)


@pytest.mark.parametrize("codec", ["SNAPPY", "ZSTD"])
@pytest.mark.parametrize(
    "shape",
    [
        *["hex ids", "uuids", "digits", "users", "urls", "few words", "long runs"],
        "few, then many",
        *["counter", "cycle", "keys", "times", "prices", "sparse", "flags", "wide rates"],
    ],
)
def test_files_are_about_as_small_as_deltalakes(tmp_path, shape, codec):
    assert_about_as_small(tmp_path, pa.table({"value": column_of(shape, 150_000)}), codec)


@pytest.mark.parametrize(
    "shapes", [("pages", "hex ids", "times"), ("prices", "uuids", "users"), ("cycle", "digits")]
)
def test_what_one_column_saves_and_another_spends_keeps_files_as_small(tmp_path, shapes):
    table = pa.table([column_of(shape, 400_000) for shape in shapes], list("abc"[: len(shapes)]))
    assert_about_as_small(tmp_path, table, "SNAPPY")


@given(
    st.lists(st.binary(max_size=34) | st.integers(0, 34).map(bytes), min_size=1, max_size=70),
    st.integers(0, 2**32),
)
def test_a_rare_string_among_a_few_common_ones_keeps_its_value(common, seed):
    order = random.Random(seed)
    values = order.choices(common, k=5000)
    for row in order.sample(range(1000, 5000), 4):
        value = values[row]
        at = order.randrange(len(value) + 1)
        values[row] = order.choice([value + b"\0", value[:-1], value[:at] + b"?" + value[at + 1 :]])
    with tempfile.TemporaryDirectory() as root:
        silt.write_deltalake(root, pa.table({"value": values}))
        assert pq.read_table(*data_files(root))["value"].to_pylist() == values


def test_a_reader_that_skips_pages_by_their_index_loses_no_row(tmp_path):
    count = 100_000
    names = pc.utf8_lpad(pa.array(range(count)).cast(pa.string()), 8, "0")
    table = pa.table({"id": range(count), "name": names, "tags": [[n] for n in range(count)]})
    silt.write_deltalake(tmp_path, table)
    group = pq.read_metadata(*data_files(tmp_path)).row_group(0)
    assert all(group.column(i).has_column_index for i in range(3))
    assert all(group.column(i).has_offset_index for i in range(3))
    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(tmp_path))
    for row in (0, 24575, 24576, 73728, count - 1):
        for condition in (f"id = {row}", f"name = '{row:08}'"):
            found = pa.table(query.execute(f"SELECT * FROM t WHERE {condition}").read_all())
            assert found.to_pylist() == table[row : row + 1].to_pylist()


def test_a_long_stream_becomes_row_groups_in_order(tmp_path):
    table = pa.table({"id": np.arange(2_300_000, dtype=np.int32)})
    silt.write_deltalake(tmp_path, table.to_reader(50_000))
    file = pq.ParquetFile(*data_files(tmp_path))
    groups = [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)]
    assert len(groups) == 3
    assert max(groups) <= 2**20
    assert file.read().equals(table)


def test_a_stream_that_fails_leaves_nothing(tmp_path):
    batch = pa.record_batch({"id": range(5000), "part": [n % 3 for n in range(5000)]})

    def batches():
        yield from [batch] * 10
        raise OSError("the source went away")

    rows = pa.RecordBatchReader.from_batches(batch.schema, batches())
    with pytest.raises(Exception, match="the source went away"):
        silt.write_deltalake(tmp_path / "new", rows, partition_by="part", target_file_size=10_000)
    assert list(tmp_path.iterdir()) == []


def test_a_changed_bit_in_a_page_is_an_error_and_not_another_value(tmp_path):
    values = [0x1122334455667788, 7]
    silt.write_deltalake(tmp_path, pa.table({"id": values}))
    (path,) = tmp_path.glob("*.parquet")
    assert pq.read_table(path, page_checksum_verification=True)["id"].to_pylist() == values

    contents = bytearray(path.read_bytes())
    contents[contents.index(values[0].to_bytes(8, "little"))] ^= 1
    path.write_bytes(contents)
    with pytest.raises(OSError, match="checksum"):
        pq.read_table(path, page_checksum_verification=True)
    with pytest.raises(silt.exceptions.DeltaError, match=f"{path.name}.*checksum"):
        silt.DeltaTable(tmp_path).to_pyarrow_table()


@given(
    start=st.text("ab", max_size=40),
    ends=st.lists(st.text("\0ab", max_size=10), min_size=1, max_size=60),
)
def test_strings_with_a_shared_start_get_exact_bounds(tmp_path_factory, start, ends):
    folder, words = tmp_path_factory.mktemp("t"), [start + end for end in ends]
    silt.write_deltalake(folder, pa.table({"word": words}))
    known = pq.read_metadata(*data_files(folder)).row_group(0).column(0).statistics
    assert (known.min, known.max) == (min(words), max(words))


def test_long_texts_make_several_row_groups_of_about_snappys_size(tmp_path):
    """Snappy gives up on some blocks of these texts, and not on others."""
    chance = np.random.default_rng(1)
    letters = chance.integers(ord("a"), ord("z") + 1, (20_000, 12), dtype=np.uint8)
    words = pa.array(bytes(word[: 3 + i % 10]).decode() for i, word in enumerate(letters))
    chosen = words.take((chance.random(3_000_000) ** 3 * len(words)).astype(int))
    texts = pc.binary_join(pa.ListArray.from_arrays(range(0, len(chosen) + 1, 500), chosen), " ")
    rows = pa.table({"text": texts})
    silt.write_deltalake(tmp_path / "t", rows)
    [file] = (tmp_path / "t").glob("*.parquet")
    assert pq.read_table(file) == rows
    assert pq.read_metadata(file).num_row_groups > 1
    pq.write_table(rows, tmp_path / "peer.parquet", use_dictionary=False)
    assert file.stat().st_size < 1.06 * (tmp_path / "peer.parquet").stat().st_size


@pytest.mark.parametrize("count", [30_000, 40_000, 50_000])
def test_hashes_that_start_to_repeat_are_compressed_in_a_small_file(tmp_path, count):
    """No sample of a block shows the repeats, and few blocks follow to make up for them."""
    rng = random.Random(count)
    hashes = [rng.randbytes(32).hex() for _ in range(count)]
    for row in range(count * 3 // 5, count):
        if rng.random() < 0.4:
            hashes[row] = hashes[row - rng.randrange(1, 50)]
    assert_about_as_small(tmp_path, pa.table({"hash": hashes}), "SNAPPY")


def test_text_between_random_bytes_is_still_compressed(tmp_path):
    rng = random.Random(1)
    sizes = [rng.randrange(50_000, 200_000) for _ in range(60)]
    blobs = [
        rng.randbytes(size) if number % 2 else b"%08d" % number * (size // 8)
        for number, size in enumerate(sizes)
    ]
    rows = pa.table({"blob": blobs})
    silt.write_deltalake(tmp_path / "ours", rows)
    deltalake.write_deltalake(tmp_path / "theirs", rows)
    (ours,), (theirs,) = data_files(tmp_path / "ours"), data_files(tmp_path / "theirs")
    assert pq.read_table(ours).equals(rows)
    assert ours.stat().st_size <= 1.05 * theirs.stat().st_size
