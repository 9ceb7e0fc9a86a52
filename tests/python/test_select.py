"""SELECT on real tables: random queries held against DuckDB, pruning, and time travel."""

import datetime
import math
import os
import random
from decimal import Decimal

import deltalake
import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from inspection import as_tuples

import silt

VALUES = {
    "part": (pa.string(), ["north", "south", "east"]),
    "small": (pa.int32(), range(-3, 4)),
    "big": (pa.int64(), range(-(10**12), 10**12, 10**9 + 7)),
    # Halves add up exactly, in any order.
    "ratio": (pa.float64(), [number / 2 for number in range(-9, 9)]),
    "odd": (pa.float64(), [math.nan, math.inf, -math.inf, 0.0, 1.5]),
    "price": (pa.decimal128(9, 2), [Decimal(cents) / 100 for cents in range(-500, 500, 7)]),
    "word": (pa.string(), ["", "a", "A", "ab", "é", "one long start, 1", "one long start, 2"]),
    "flag": (pa.bool_(), [False, True]),
    "born": (pa.date32(), [datetime.date(2024, month, 1) for month in range(1, 13)]),
}
NUMBERS = ["small", "big", "ratio", "price", "small + 1", "abs(small)"]
SCALARS = [*VALUES, "small % 2", "length(word)", "coalesce(word, part)", "big > 0"]
CONDITIONS = [
    "small > 0",
    "part = 'north'",
    "part <> 'east' OR flag",
    "word IS NULL",
    "word LIKE 'one%'",
    "odd > 1",
    "price BETWEEN -1 AND 2.5",
    "born >= DATE '2024-07-01'",
    "small IN (1, 2, NULL)",
    "NOT flag",
    "big < -2000000000000",
]


def rows(query):
    return as_tuples(silt.sql(query))


def plan(query):
    return "\n".join(line for (line,) in rows(f"EXPLAIN {query}"))


def comparable(table):
    def plain(value):
        if isinstance(value, float):
            return "NaN" if math.isnan(value) else float(f"{value:.12g}")
        return value

    columns = [map(plain, column.to_pylist()) for column in table.columns]
    return list(zip(*columns, strict=True))


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """The same random rows as a Delta table of nine files or more, and in DuckDB."""
    chance = random.Random(1)
    columns = {
        name: pa.array(
            [None if chance.random() < 0.1 else chance.choice(values) for _ in range(3000)], kind
        )
        for name, (kind, values) in VALUES.items()
    }
    data = pa.table(columns)
    path = tmp_path_factory.mktemp("sample")
    for start in range(0, len(data), 1000):
        deltalake.write_deltalake(
            path, data[start : start + 1000], mode="append", partition_by="part"
        )
    with duckdb.connect() as peer:
        peer.execute("SET default_null_order = 'nulls_first_on_asc_last_on_desc'")
        peer.from_arrow(data).create("sample")
        yield f"delta.`{path}`", peer


def random_aggregate(chance):
    function = chance.choice(["count", "sum", "avg", "min", "max"])
    argument = chance.choice(NUMBERS if function in ("sum", "avg") else SCALARS)
    if function == "avg" and argument == "price":  # DuckDB's mean of decimals is a double.
        argument = "ratio"
    argument = chance.choice(["", "", "DISTINCT "]) + argument
    call = "count(*)" if chance.random() < 0.15 else f"{function}({argument})"
    return call + (f" FILTER (WHERE {chance.choice(CONDITIONS)})" if chance.random() < 0.3 else "")


def random_where(chance):
    conditions = chance.sample(CONDITIONS, chance.choice([0, 0, 1, 1, 2]))
    return "WHERE " + " AND ".join(f"({each})" for each in conditions) if conditions else ""


def random_source(chance):
    source = "{table}"
    for _ in range(chance.choice([0, 0, 1, 3])):
        changed = {"small": "-small", "word": "upper(word)", "flag": "small > 1"}
        items = [
            f"{changed[name]} AS {name}" if name in changed and chance.random() < 0.4 else name
            for name in chance.sample(list(VALUES), len(VALUES))
        ]
        inner = f"SELECT {', '.join(items)} FROM {source} {random_where(chance)}"
        tail = chance.choice(["", "", "", "ORDER BY ALL LIMIT 700", f"UNION ALL {inner}"])
        source = f"({inner} {tail}) AS t"
    return source


def random_query(chance):
    """A query that orders by all its columns, so that it has one right answer."""
    keys = chance.sample(SCALARS, chance.randint(0, 3))
    grouping = distinct = ""
    if keys and chance.random() < 0.4:
        items, distinct = keys, chance.choice(["", "DISTINCT"])
    else:
        items = keys + [random_aggregate(chance) for _ in range(chance.randint(1, 3))]
        spellings = [keys, range(1, len(keys) + 1), [f"c{i}" for i in range(len(keys))], ["ALL"]]
        if keys:
            grouping = "GROUP BY " + ", ".join(map(str, chance.choice(spellings)))
        if chance.random() < 0.3:
            grouping += f" HAVING count({chance.choice(SCALARS)}) > {chance.choice([1, 20])}"
    order = [
        chance.choice([f"c{i}", str(i + 1)])
        + chance.choice(["", " DESC"])
        + chance.choice(["", " NULLS FIRST", " NULLS LAST"])
        for i in chance.sample(range(len(items)), len(items))
    ]
    limit = chance.choice(["", "", "LIMIT 5", "LIMIT 40 OFFSET 3", "OFFSET 2"])
    columns = ", ".join(f"{item} AS c{i}" for i, item in enumerate(items))
    return (
        f"SELECT {distinct} {columns} FROM {random_source(chance)} {random_where(chance)}"
        f" {grouping} ORDER BY {', '.join(order)} {limit}"
    )


@pytest.mark.parametrize(
    "seeds", [range(200), pytest.param(range(200, 3000), marks=pytest.mark.exhaustive)]
)
def test_random_queries_agree_with_duckdb(sample, seeds):
    table, peer = sample
    for seed in seeds:
        query = random_query(random.Random(seed))
        expected = pa.table(peer.sql(query.format(table="sample")))
        got = pa.table(silt.sql(query.format(table=table)))
        assert comparable(got) == comparable(expected), query


def test_conditions_on_a_column_that_earlier_ones_left_all_null(sample):
    conditions = "upper(word) IS NULL AND -small IN (1, 2, NULL) AND upper(word) LIKE 'one%'"
    assert rows(f"SELECT count(*) FROM {sample[0]} WHERE {conditions}") == [(0,)]


def test_nested_subqueries_and_views_prune_as_a_flat_query_does(sample):
    table, _ = sample
    flat = plan(f"SELECT word FROM {table} WHERE upper(part) = 'NORTH' AND small > 0")
    inner = f"SELECT upper(part) AS region, word AS w, small, big FROM {table}"
    nested = (
        f"SELECT w FROM (SELECT * FROM ({inner}) WHERE region = 'NORTH' ORDER BY w) WHERE small > 0"
    )
    silt.sql(f"CREATE OR REPLACE TEMPORARY VIEW regions AS {inner}")
    viewed = "SELECT w FROM regions WHERE region = 'NORTH' AND small > 0"
    scan = flat.splitlines()[-1].strip()
    assert "[word]" in scan
    assert "3 of 12 files" in scan
    for query in (nested, viewed):
        assert plan(query).splitlines()[-1].strip() == scan
        assert "Filter" not in plan(query)


@pytest.mark.parametrize(
    "inner",
    [
        "SELECT part FROM {} LIMIT 5",
        "SELECT max(part) AS part FROM {}",
        "SELECT part, rand() FROM {}",
        "SELECT part FROM {} WHERE rand() < 0.5",
    ],
)
def test_a_filter_stays_above_what_it_would_change(sample, inner):
    assert "12 of 12 files" in plan(
        f"SELECT * FROM ({inner.format(sample[0])}) WHERE part = 'east'"
    )


def test_count_comes_from_the_log_only_where_that_is_exact(tmp_path):
    data = pa.table({"part": [1, 1, 2], "value": [1, 2, 3]})
    deltalake.write_deltalake(tmp_path, data, partition_by="part")
    count = f"SELECT count(*) FROM (SELECT * FROM delta.`{tmp_path}`)"
    assert rows(f"{count} WHERE value > 1") == [(2,)]
    for file in tmp_path.glob("part=*/*.parquet"):
        file.unlink()
    assert rows(count) == [(3,)]
    assert rows(f"{count} WHERE part = 1") == [(2,)]
    assert "counted from the log" in plan(count)


def test_earlier_versions_and_changes(tmp_path):
    path = tmp_path / "t"
    feed = {"delta.enableChangeDataFeed": "true"}
    deltalake.write_deltalake(path, pa.table({"id": [1]}), configuration=feed)
    deltalake.write_deltalake(path, pa.table({"id": [2]}), mode="append")
    for version, day in enumerate([1, 3]):
        moment = datetime.datetime(2024, 3, day, tzinfo=datetime.UTC).timestamp()
        os.utime(path / f"_delta_log/{version:020}.json", (moment, moment))
    silt.sql(f"CREATE TABLE travel USING DELTA LOCATION '{path}'")
    for source in (
        f"delta.`{path}` VERSION AS OF 0",
        f"delta.`{path}` FOR SYSTEM_VERSION AS OF '0' AS t",
        f"delta.`{path}@v0`",
        f"delta.`{path}@20240302000000000`",
        "travel TIMESTAMP AS OF '2024-03-02'",
        "travel TIMESTAMP AS OF date_add(DATE '2024-03-01', 1) t",
        "travel@v0",
    ):
        assert rows(f"SELECT id FROM {source}") == [(1,)], source
    for source in ("table_changes('travel', 0)", f"table_changes_by_path('{path}', 0, 1)"):
        changes = f"SELECT _change_type, id FROM {source} WHERE _commit_version = 1"
        assert rows(changes) == [("insert", 2)]
    assert rows("SELECT id FROM table_changes('travel', '2024-03-02')") == [(2,)]
    silt.sql("DROP TABLE travel")
    with pytest.raises(Exception, match="whole number"):
        rows(f"SELECT * FROM delta.`{path}` VERSION AS OF 0.5")


def test_a_path_that_ends_like_a_version_is_first_a_path(tmp_path):
    deltalake.write_deltalake(tmp_path / "t", pa.table({"id": [1]}))
    deltalake.write_deltalake(tmp_path / "t@v0", pa.table({"id": [2]}))
    assert rows(f"SELECT * FROM delta.`{tmp_path}/t@v0`") == [(2,)]


def test_default_names_leave_out_the_table():
    query = "SELECT t.a, t.A + 1, t.s.x, -t.s.x FROM VALUES (1, named_struct('x', 2)) AS t(a, s)"
    assert pa.table(silt.sql(query)).column_names == ["a", "(A + 1)", "x", "(- s.x)"]


def test_parquet_files_are_a_table(tmp_path):
    pq.write_to_dataset(
        pa.table({"k": ["a", "b", "a"], "v": [1, 2, 3]}), tmp_path, partition_cols=["k"]
    )
    assert rows(f"SELECT k, sum(v) FROM parquet.`{tmp_path}` GROUP BY k ORDER BY k") == [
        ("a", 4),
        ("b", 2),
    ]


def test_a_hundred_thousand_rows_of_values():
    cells = ", ".join(f"({i}, 'row {i}', {i}.5, NULL)" for i in range(100_000))
    totals = rows(f"SELECT count(DISTINCT b), sum(a), max(c) FROM VALUES {cells} AS t(a, b, c, d)")
    assert totals == [(100_000, sum(range(100_000)), Decimal("99999.5"))]


@pytest.mark.parametrize("memory", [None, "48MB"])
@pytest.mark.parametrize("key", ["number", "word", "sparse"])
def test_many_rows_are_ordered_as_by_pyarrow(tmp_path, key, memory):
    random, count = np.random.default_rng(3), 300_000
    numbers = random.integers(-(2**62), 2**62, size=count // 3).repeat(3)
    random.shuffle(numbers)
    rows = pa.table(
        {
            "number": numbers,
            "word": pa.array(numbers).cast(pa.string()),
            "sparse": pa.array(numbers % 1000, mask=numbers % 7 == 0),
            "list": pa.ListArray.from_arrays(np.arange(count + 1), np.arange(count)),
        }
    )
    silt.write_deltalake(tmp_path, rows)
    silt.set_memory_limit(memory)
    try:
        found = silt.sql(f"SELECT * FROM delta.`{tmp_path}` ORDER BY {key} NULLS LAST").read_all()
    finally:
        silt.set_memory_limit(None)
    assert found.cast(rows.schema).equals(rows.sort_by(key))
