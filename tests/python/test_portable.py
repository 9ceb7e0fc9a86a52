"""Each kernel's portable build gives what its AVX2 build gives.

This file is also the program that is run both ways. It reaches every KERNEL in src/ that a query
can, on lengths that leave a tail after the last whole vector, and prints a digest of each result.
"""

import hashlib
import itertools
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import silt
from silt.session import SparkSession

COUNT = 2500 + 37
NUMBERS = {
    "TINYINT": pa.int8(),
    "SMALLINT": pa.int16(),
    "INT": pa.int32(),
    "BIGINT": pa.int64(),
    "FLOAT": pa.float32(),
    "DOUBLE": pa.float64(),
    "DECIMAL(7, 2)": pa.decimal128(7, 2),
    "DECIMAL(16, 4)": pa.decimal128(16, 4),
    "DECIMAL(30, 6)": pa.decimal128(30, 6),
}
NAMES = [f"n{index}" for index in range(len(NUMBERS))]


def generate():
    random = np.random.default_rng(1)

    def integers(limit):
        return random.integers(-limit, limit, COUNT)

    def nullable(values, type=None):
        return pa.array(values, type, mask=random.random(COUNT) < 0.2)

    def number(type):
        if pa.types.is_decimal(type):
            return nullable([Decimal(int(value)) / 100 for value in integers(10_000)], type)
        return nullable(
            integers(10_000) / 100 if pa.types.is_floating(type) else integers(60), type
        )

    texts = [f"{value:x}é" * (value % 40) for value in random.integers(2**30, size=COUNT)]
    return pa.table(
        dict(zip(NAMES, map(number, NUMBERS.values()), strict=True))
        | {
            "odd": nullable(random.choice([np.nan, np.inf, -np.inf, -0.0, 0.0, 1e30], COUNT)),
            "unsigned": nullable(integers(100) + 100, pa.uint8()),
            "time": nullable(integers(2**52), pa.timestamp("us", "UTC")),
            "day": nullable(integers(20_000).astype(np.int32), pa.date32()),
            "text": nullable(texts),
            "unique": nullable([f"{value:x}" for value in integers(2**62)]),
            "large": nullable(texts, pa.large_string()),
            "word": nullable([f"w{value}" for value in integers(20)]),
            "lists": nullable([{"items": [1, None, 3][: value % 4]} for value in integers(9)]),
            "part": integers(2),
        }
    )


def queries():
    for name, target in itertools.product(NAMES, NUMBERS):
        yield f"SELECT CAST({name} AS {target}) AS x FROM t"
    for name in [*NAMES, "odd"]:
        tests = ", ".join(f"{name} {sign} -{name}, {name} {sign} 7" for sign in ("<", "=", ">="))
        yield f"SELECT {tests}, {name} * 3, {name} + {name}, {name} - n2 FROM t"
        yield f"SELECT * FROM t WHERE {name} > 0"
    yield "SELECT try_cast(odd AS INT), try_cast(n3 * 100 AS TINYINT), CAST(odd AS FLOAT) FROM t"
    yield "SELECT hour(time), minute(time), second(time) FROM t"
    yield "SELECT CAST(time AS DATE), CAST(day AS TIMESTAMP) FROM t"
    yield "SELECT text FROM t WHERE word = 'w3' ORDER BY text"


def show(label, *parts):
    print(label, hashlib.sha256(b"".join(parts)).hexdigest())


def show_rows(label, rows):
    show(label, *(repr(column.to_pylist()).encode() for column in rows.columns))


def show_files(label, folder):
    show(label, *sorted(path.read_bytes() for path in Path(folder).rglob("*.parquet")))


def run_everything():
    rows, session = generate(), SparkSession.builder.getOrCreate()
    silt.write_deltalake("t", rows)
    silt.write_deltalake("parted", rows, partition_by="part")
    session.sql("CREATE TEMPORARY VIEW t AS SELECT * FROM delta.`t`")
    for query in queries():
        show_rows(query, session.sql(query).toArrow())
    silt.DeltaTable("t").delete("n0 = 3")
    show_files("written", "t")
    show_files("partitioned", "parted")

    Path("split").mkdir()
    floats = rows.select(["n4", "n5"])
    pq.write_table(floats, "split/a.parquet", use_dictionary=False, use_byte_stream_split=True)
    silt.convert_to_deltalake("split", configuration={"delta.enableTypeWidening": "true"})
    session.sql("ALTER TABLE delta.`split` ALTER COLUMN n4 TYPE DOUBLE")
    show_rows("split and widened", silt.DeltaTable("split").to_pyarrow_table())

    Path("rows.csv").write_text("a,b\n" + "".join(f"{i},x{i}\n" for i in range(COUNT)))
    show_rows("csv", session.read.csv("rows.csv", header=True).toArrow())


def test_portable_kernels_give_the_same_rows_and_files(tmp_path):
    def digests(name, **settings):
        (tmp_path / name).mkdir()
        plain = {key: value for key, value in os.environ.items() if key != "SILT_PORTABLE"}
        plain["SILT_THREADS"] = "1"  # Which blocks are stored depends on the order of the columns.
        return subprocess.check_output(
            [sys.executable, __file__], cwd=tmp_path / name, env=plain | settings, text=True
        ).splitlines()

    usual = digests("usual")
    assert len(usual) > len(list(queries()))
    assert digests("portable", SILT_PORTABLE="1") == usual


if __name__ == "__main__":
    run_everything()
