"""Seeded Arrow tables of every type that Parquet files come in, and their values as SQL."""

import datetime as dt
import random
from decimal import Decimal

import pyarrow as pa
from hypothesis import strategies as st

import silt

INTEGERS = [pa.int8(), pa.int16(), pa.int32(), pa.int64()]
UNSIGNED = [pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]
TIMES = [pa.date32(), pa.timestamp("us", "UTC"), pa.timestamp("ms", "UTC"), pa.timestamp("us")]
FLOATS = [pa.float32(), pa.float64()]
DECIMALS = [pa.decimal128(*shape) for shape in [(2, 1), (9, 2), (18, 0), (21, 21), (38, 10)]]
BYTES = [pa.string(), pa.binary()]
FIXED = [*DECIMALS, pa.binary(3)]
ATOMIC = [pa.bool_(), *INTEGERS, *UNSIGNED, *TIMES, *FLOATS, *BYTES, *FIXED]
ENCODINGS = {
    "PLAIN": ATOMIC,
    "RLE": [pa.bool_()],
    "DELTA_BINARY_PACKED": INTEGERS + UNSIGNED + TIMES,
    "DELTA_LENGTH_BYTE_ARRAY": BYTES,
    "DELTA_BYTE_ARRAY": BYTES + FIXED,
    "BYTE_STREAM_SPLIT": INTEGERS + FLOATS + FIXED,
}


def atomic_value(kind, rng):
    if pa.types.is_boolean(kind):
        return rng.random() < 0.5
    if pa.types.is_integer(kind):
        lowest = 0 if kind in UNSIGNED else -(1 << kind.bit_width - 1)
        return lowest + rng.choice([0, (1 << kind.bit_width) - 1, rng.getrandbits(kind.bit_width)])
    if pa.types.is_temporal(kind):
        return rng.randrange(-700_000, 2_000_000) * (1 if kind == pa.date32() else 1_234_567)
    if pa.types.is_floating(kind):
        return rng.randrange(-(10**6), 10**6) / 8
    if pa.types.is_decimal(kind):
        end = 10 ** rng.randint(1, kind.precision)
        return Decimal(f"{rng.randrange(1 - end, end)}e-{kind.scale}")
    if pa.types.is_fixed_size_binary(kind):
        return rng.randbytes(kind.byte_width)
    length = rng.choice([0, 3, 8, 17, 33, 70, 300]) if rng.random() < 0.1 else rng.randrange(6)
    return (
        "".join(rng.choices("abé世😀", k=length)) if kind == pa.string() else rng.randbytes(length)
    )


def random_value(field, rng, nulls):
    kind = field.type
    if field.nullable and rng.random() < nulls:
        return None
    if pa.types.is_struct(kind):
        return {child.name: random_value(child, rng, nulls) for child in kind}
    if pa.types.is_map(kind):
        return [
            (f"k{i}", random_value(kind.item_field, rng, nulls)) for i in range(rng.randrange(3))
        ]
    if pa.types.is_list(kind):
        return [random_value(kind.value_field, rng, nulls) for _ in range(rng.randrange(4))]
    return atomic_value(kind, rng)


def random_table(kinds, rows, nulls=0.2, seed=0):
    """The column `row` counts the rows, and `pick` is a random number below 100."""
    rng = random.Random(seed)
    fields = [pa.field(f"c{i}", kind, nullable=nulls > 0) for i, kind in enumerate(kinds)]
    columns = [[random_value(field, rng, nulls) for _ in range(rows)] for field in fields]
    schema = pa.schema([("row", pa.int64()), ("pick", pa.int64()), *fields])
    return pa.table([range(rows), rng.choices(range(100), k=rows), *columns], schema=schema)


def nested(children):
    def field(name):
        return st.builds(pa.field, st.just(name), children, st.booleans())

    return st.one_of(
        field("element").map(pa.list_),
        field("value").map(lambda value: pa.map_(pa.string(), value)),
        st.tuples(field("a"), field("b")).map(pa.struct),
    )


def literal(value):
    if value is None or isinstance(value, (bool, int)):
        return str(value).replace("None", "NULL")
    if isinstance(value, float):
        return f"CAST('{value}' AS DOUBLE)"
    if isinstance(value, Decimal):
        return f"{value:f}BD"
    if isinstance(value, dt.datetime):
        return f"TIMESTAMP{'' if value.tzinfo else '_NTZ'} '{value}'"
    if isinstance(value, dt.date):
        return f"DATE '{value}'"
    return f"X'{value.hex()}'" if isinstance(value, bytes) else f"'{value}'"


def converted(folder):
    silt.convert_to_deltalake(folder)
    return silt.DeltaTable(folder)
