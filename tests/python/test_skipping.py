"""Skipping by partition, file, row group, page, dictionary or bloom filter never changes a result.

A condition in the select list is evaluated on every row, so it is the oracle for the same
condition in WHERE.
"""

import datetime as dt
import math
import random
from decimal import Context, Decimal

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_tables import literal

import silt

MOMENT = dt.datetime(2031, 5, 6, 7, 8, 9, 250000)
MICROS = [dt.timedelta(microseconds=n) for n in (0, 1, 100, 900, 999, 1000, 10**6)]
MOMENTS = [
    start + step for start in (dt.datetime(1969, 12, 31, 23, 59, 59), MOMENT) for step in MICROS
]
WIDE = Decimal("70000000000000000.000000000000000003")
EXACT = Context(prec=38)
FLOATS = [-math.inf, -1.5, -0.0, 0.0, 0.1, 4.5, 16777217.0, math.inf, math.nan]
TAILS = ["", "a", "z", "\x7f", "\ufffd", "\U0001f30d", "\U0010ffff"]

# Each column's values crowd around the places where writers round, cut or misorder bounds.
COLUMNS = {
    "tiny": (pa.int8(), [-128, -1, 0, 1, 127]),
    "whole": (pa.int64(), [-(2**63), -1, 0, 7, 2**53, 2**53 + 1, 2**63 - 1]),
    "single": (pa.float32(), FLOATS),
    "real": (pa.float64(), FLOATS),
    "price": (
        pa.decimal128(9, 2),
        [Decimal(n) / 100 for n in (-12800, -1, 0, 127, 128, 10**9 - 1)],
    ),
    "wide": (
        pa.decimal128(38, 18),
        [
            EXACT.add(s, Decimal(d))
            for s in (WIDE.copy_negate(), 0, WIDE)
            for d in ("0", "6e-18", "3")
        ],
    ),
    "label": (pa.string(), ["q" * n + tail for n in (0, 31, 32, 64, 300) for tail in TAILS]),
    "bytes": (pa.binary(), [b"", b"\x00", b"a", b"\x7f", b"\x80", b"\xff" * 70]),
    "flag": (pa.bool_(), [False, True]),
    "day": (pa.date32(), [dt.date(1, 1, 1), dt.date(1969, 12, 31), MOMENT.date(), dt.date.max]),
    "seen": (pa.timestamp("us", "UTC"), [moment.replace(tzinfo=dt.UTC) for moment in MOMENTS]),
    "wall": (pa.timestamp("us"), MOMENTS),
}
VALUES = {name: values for name, (_, values) in COLUMNS.items()}
VALUES |= {"box.real": FLOATS, "zone": ["east", "north", "west"]}


def column_values(chance, values, count):
    """Runs of few neighbouring values, so that pages, groups and files have narrow bounds."""
    start = chance.randrange(len(values))
    local = values[start : start + chance.choice([1, 2, 4])]
    local = chance.choice([local, local, [*local, None], [*local, values[-1]], [None]])
    column = []
    while len(column) < count:
        column += [chance.choice(local)] * chance.randint(1, 6)
    return column[:count]


def random_parts(seed):
    chance, next_id = random.Random(seed), 0
    for _ in range(14):
        count = chance.randint(1, 30)
        part = {"id": pa.array(range(next_id, next_id + count))}
        for name, (kind, values) in COLUMNS.items():
            part[name] = pa.array(column_values(chance, values, count), kind)
        boxes = [{"real": real} for real in column_values(chance, FLOATS, count)]
        boxes = [box if chance.random() < 0.9 else None for box in boxes]
        part["box"] = pa.array(boxes, pa.struct([("real", pa.float64())]))
        yield chance.choice([*VALUES["zone"], None]), pa.table(part)
        next_id += count


def write_with(engine, folder, parts):
    for zone, part in parts:
        zones = pa.array([zone] * len(part), pa.string())
        engine.write_deltalake(
            folder, part.append_column("zone", zones), mode="append", partition_by=["zone"]
        )


def convert_pyarrow_files(folder, parts):
    for number, (zone, part) in enumerate(parts):
        partition = folder / f"zone={zone or '__HIVE_DEFAULT_PARTITION__'}"
        partition.mkdir(exist_ok=True)
        blooms = {name: {"ndv": 32} for name in COLUMNS if name != "flag"}
        pq.write_table(
            part,
            partition / f"{number}.parquet",
            row_group_size=12,
            max_rows_per_page=3,
            write_page_index=True,
            use_dictionary=number % 2 == 0,
            bloom_filter_options=blooms if number % 3 == 0 else None,
        )
    silt.sql(f"CONVERT TO DELTA parquet.`{folder}` PARTITIONED BY (zone STRING)")


@pytest.fixture(scope="module", params=["silt", "deltalake", "pyarrow"])
def tables(request, tmp_path_factory):
    """Random tables by one writer; the last is read through a checkpoint."""
    folders = [tmp_path_factory.mktemp(request.param) for _ in range(4)]
    for seed, folder in enumerate(folders):
        if request.param == "pyarrow":
            convert_pyarrow_files(folder, random_parts(seed))
        else:
            write_with(
                {"silt": silt, "deltalake": deltalake}[request.param], folder, random_parts(seed)
            )
    (deltalake if request.param == "deltalake" else silt).DeltaTable(
        folders[-1]
    ).create_checkpoint()
    return folders


@st.composite
def comparisons(draw):
    column = draw(st.sampled_from(sorted(VALUES)))
    a, b, c = (literal(draw(st.sampled_from([*VALUES[column], None]))) for _ in range(3))
    operator = draw(st.sampled_from(["=", "<>", "<", "<=", ">", ">=", "<=>"]))
    forms = [f"{column} {operator} {a}"] * 4 + [
        f"{a} {operator} {column}",
        f"{column} IS NULL",
        f"{column} IS NOT NULL",
        f"{column} IN ({a}, {b}, {c})",
        f"{column} BETWEEN {a} AND {b}",
    ]
    if column == "label":
        forms += [f"label LIKE {a} || '%'", f"startswith(label, {a})"]
    if column in ("tiny", "whole", "price", "wide"):
        other = literal(draw(st.sampled_from(FLOATS + VALUES["whole"] + VALUES["price"])))
        forms += [f"{column} {operator} {other}"] * 2
    if column in ("seen", "wall"):
        forms += [f"CAST({column} AS DATE) {operator} CAST({a} AS DATE)"]
    return draw(st.sampled_from(forms))


conditions = st.recursive(
    comparisons(),
    lambda inner: (
        st.builds("NOT ({})".format, inner)
        | st.builds("({}) {} ({})".format, inner, st.sampled_from(["AND", "OR"]), inner)
    ),
    max_leaves=4,
)


def ids_where(folder, condition):
    rows = pa.table(silt.sql(f"SELECT id FROM delta.`{folder}` WHERE {condition}"))
    return sorted(rows["id"].to_pylist())


def ids_without_skipping(folder, condition):
    rows = pa.table(silt.sql(f"SELECT id, CAST({condition} AS BOOLEAN) AS m FROM delta.`{folder}`"))
    return sorted(rows.filter(rows["m"])["id"].to_pylist())


@settings(max_examples=settings().max_examples * 8)
@given(condition=conditions)
def test_skipping_never_changes_a_result(tables, condition):
    for folder in tables:
        assert ids_where(folder, condition) == ids_without_skipping(folder, condition)


def test_every_value_finds_the_rows_that_were_written_with_it(tables):
    def key(value):
        return "nan" if value != value else value

    for seed, folder in enumerate(tables):
        written = pa.concat_tables(part for _, part in random_parts(seed))
        for name in COLUMNS:
            values = written[name].to_pylist()
            for value in written[name].drop_null().unique().to_pylist():
                expected = [row for row, other in enumerate(values) if key(other) == key(value)]
                assert ids_where(folder, f"{name} = {literal(value)}") == expected, (name, value)


def test_these_tables_do_get_skipped(tables):
    for condition in ("whole = 7", "price > 2", "label = 'z'", "real < 0"):
        query = f"EXPLAIN SELECT id FROM delta.`{tables[0]}` WHERE {condition}"
        plan = "\n".join(pa.table(silt.sql(query))[0].to_pylist())
        kept = int(plan.partition(" of 14")[0].split()[-1])
        assert kept < 14, plan
