"""Real Delta on Spark reads the files that silt writes, and skips by their bounds."""

import math
import random
from datetime import date, datetime, timezone
from decimal import Decimal

import pyarrow as pa

import silt

ROWS = 30_000


def test_spark_reads_every_type_in_partitions(spark, tmp_path):
    bits = random.Random(1).getrandbits

    def column(kind, make):
        return pa.array([make(n) if bits(3) else None for n in range(ROWS)], kind)

    item = pa.struct([("name", pa.string()), ("sizes", pa.list_(pa.int16()))])
    table = pa.table(
        {
            "id": range(ROWS),
            "key": column(pa.string(), lambda _: f"{bits(128):032x}"),
            "flag": column(pa.bool_(), lambda n: n % 3 == 0),
            "tiny": column(pa.int8(), lambda n: n % 256 - 128),
            "amount": column(pa.int64(), lambda _: bits(21)),
            "ratio": column(pa.float32(), lambda n: n / 8),
            "small": column(pa.decimal128(9, 2), lambda n: Decimal(-n) / 100),
            "medium": column(pa.decimal128(18, 0), lambda _: Decimal(bits(59))),
            "wide": column(pa.decimal128(25, 0), lambda _: Decimal(bits(80) - 2**79)),
            "day": column(pa.date32(), lambda n: date.fromordinal(1 + 100 * n)),
            "at": column(pa.timestamp("us", "UTC"), lambda _: bits(50)),
            "local": column(pa.timestamp("us"), lambda n: n * 1001),
            "raw": column(pa.binary(), lambda n: bytes([n % 256]) * (n % 4)),
            "items": column(pa.list_(item), lambda n: [None, {"sizes": [n, None]}][: n % 3]),
            "counts": column(pa.map_(pa.string(), pa.int32()), lambda n: [("a", n)][: n % 2]),
            "zone": column(pa.string(), lambda n: "east" if n % 50 else "a:b/c =%+é"),
            "loaded": [datetime(2024, 3, 1, 10, 0, 0, 5, timezone.utc)] * ROWS,
        }
    )
    silt.write_deltalake(tmp_path, table, partition_by=["zone", "loaded"])
    found = spark.read.format("delta").load(str(tmp_path)).orderBy("id").toArrow()
    assert found.cast(table.schema).equals(table)


def test_spark_skips_no_row_that_matches(spark, tmp_path):
    names = [f"{'é' * 40}{n:06}" for n in range(ROWS)]
    levels = [math.nan if n == 7 else float(n) for n in range(ROWS)]
    silt.write_deltalake(tmp_path, pa.table({"id": range(ROWS), "name": names, "level": levels}))
    rows = spark.read.format("delta").load(str(tmp_path))
    for condition, expected in {
        "id = 24576": [24576],
        f"name = '{names[-1]}'": [ROWS - 1],
        f"name <= '{names[0]}'": [0],
        "level > 1e9": [7],
    }.items():
        assert [row.id for row in rows.where(condition).collect()] == expected
