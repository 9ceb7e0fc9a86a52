"""Mistakes that Delta implementations are known to make, and that no other test rules out."""

import datetime as dt
import json
import os
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import silt


class Lake:
    """One table, whose rows are told apart by the column `k`."""

    def __init__(self, path):
        self.path, self.session = path, silt.Session()

    def sql(self, *statements):
        for statement in statements:
            result = self.session.sql(statement.replace("$", f"delta.`{self.path}`")).read_all()
        return [tuple(row.values()) for row in result.to_pylist()]

    def keys(self, where="true"):
        return [k for (k,) in self.sql(f"SELECT k FROM $ WHERE {where} ORDER BY k")]

    def append(self, partition_by=None, **columns):
        silt.write_deltalake(self.path, pa.table(columns), mode="append", partition_by=partition_by)

    def open(self):
        return silt.DeltaTable(self.path)

    def commit(self, version):
        return self.path / "_delta_log" / f"{version:020}.json"

    def logged(self, version, kind):
        lines = map(json.loads, self.commit(version).read_text().splitlines())
        return [line[kind] for line in lines if kind in line]

    def forge(self, version, **fields):
        """Makes the adds of a commit look like another writer's."""
        lines = [json.loads(line) for line in self.commit(version).read_text().splitlines()]
        for line in lines:
            line.get("add", {}).update(fields)
        self.commit(version).write_text("\n".join(map(json.dumps, lines)))

    def statistics(self, version):
        (add,) = self.logged(version, "add")
        return json.loads(add["stats"], parse_float=Decimal)


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "lake")


def test_decimal_bounds_keep_digits_that_a_double_loses(lake):
    low, high = (Decimal(f"123456789012345678901234.0000000{digit}") for digit in (1, 7))
    lake.append(k=[0, 1], price=[low, high])
    statistics = lake.statistics(0)
    assert (statistics["minValues"]["price"], statistics["maxValues"]["price"]) == (low, high)
    assert lake.keys(f"price > {low}") == [1]


def test_a_maximum_in_milliseconds_hides_no_later_microsecond(lake):
    lake.append(k=[0], at=pa.array([1999], pa.timestamp("us", "UTC")))
    bound = {"at": "1970-01-01T00:00:00.001Z"}
    lake.forge(0, stats=json.dumps({"numRecords": 1, "minValues": bound, "maxValues": bound}))
    assert lake.sql("DELETE FROM $ WHERE at >= '1970-01-01 00:00:00.001998'") == [(1,)]


def test_nan_lies_above_every_bound(lake):
    lake.append(k=[0, 1], x=[float("nan"), -1.0])
    lake.sql("DELETE FROM $ WHERE x > 0")
    assert lake.keys() == [1]


@pytest.mark.parametrize("ending", ["~", "\U0010ffff"])
def test_a_shortened_maximum_stays_above_its_string(lake, ending):
    text = "m" * 31 + ending * 40
    lake.append(k=[0], text=[text])
    assert lake.statistics(0)["maxValues"].get("text", text) >= text
    assert lake.keys(f"text = '{text}'") == [0]


def test_a_list_of_nothing_or_of_nulls_is_not_null(lake):
    lake.append(k=[0, 1, 2], items=[[None, 1], [], None])
    assert lake.statistics(0)["nullCount"].get("items", 1) == 1
    assert lake.keys("items IS NOT NULL") == [0, 1]


def test_a_dot_in_a_name_reaches_into_no_struct(lake):
    lake.append(k=[0], a=[{"b": 1}], **{"a.b": [9]})
    assert lake.keys("a.b = 1") == lake.keys("`a.b` = 9") == [0]
    assert lake.keys("a.b = 9") == lake.keys("`a.b` = 1") == []


def test_an_empty_partition_value_stays_null_through_a_checkpoint(lake):
    lake.append(["p"], k=[0], p=["x"])
    lake.forge(0, partitionValues={"p": ""})
    assert lake.keys("p IS NULL") == [0]
    lake.open().create_checkpoint()
    assert lake.sql("DELETE FROM $ WHERE p IS NULL") == [(1,)]


@pytest.mark.parametrize(
    "values",
    [
        [Decimal("-0.004"), Decimal("-31.400"), Decimal("0.020")],
        [b"\x03\x7f", b"plain"],
        ["..", "100%25", "x/y=z", "why?#", "1+ 1", "\\ü\"'[{"],
    ],
    ids=["decimal", "binary", "reserved"],
)
def test_awkward_partition_values_come_back(lake, values):
    lake.append(["p"], k=list(range(len(values))), p=values)
    assert lake.sql("SELECT k, p FROM $ ORDER BY k") == list(enumerate(values))
    assert not any(set(add["path"]) & set(' "#?[\\{') for add in lake.logged(0, "add"))


def test_a_decimal_partition_value_may_lack_its_last_zeros(lake):
    lake.append(["p"], k=[0], p=[Decimal("7.100")])
    lake.forge(0, partitionValues={"p": "7.1"})
    assert lake.sql("SELECT p FROM $") == [(Decimal("7.100"),)]


@pytest.mark.parametrize("spelling", ["two%20words", "%74wo%20words", "file://{}/two%20words"])
def test_a_remove_spells_the_path_as_its_add_did(lake, spelling):
    lake.append(k=[0, 1])
    next(lake.path.glob("*.parquet")).rename(lake.path / "two words")
    path = spelling.format(lake.path)
    lake.forge(0, path=path)
    lake.sql("DELETE FROM $ WHERE k = 0")
    assert [remove["path"] for remove in lake.logged(1, "remove")] == [path]
    assert lake.keys() == [1]


def test_a_merge_keeps_the_rows_that_its_condition_rules_out(lake):
    lake.append(k=[0, 1], v=[5, None])
    lake.sql(
        "MERGE INTO $ t USING VALUES (0), (1) AS s(k) ON t.k = s.k AND t.v > 0 "
        "WHEN MATCHED THEN UPDATE SET v = 6"
    )
    assert lake.sql("SELECT * FROM $ ORDER BY k") == [(0, 6), (1, None)]


def test_a_null_safe_merge_finds_the_null_partition(lake):
    lake.append(["p"], k=[0, 1], p=[None, "x"])
    lake.sql(
        "MERGE INTO $ t USING (SELECT 2 AS k, CAST(NULL AS STRING) AS p) s ON t.p <=> s.p "
        "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    )
    assert lake.keys() == [1, 2]


@pytest.mark.parametrize("value", [0.5, dt.date(2020, 2, 2)])
def test_an_append_changes_no_value_to_fit(lake, value):
    lake.append(k=[0])
    with pytest.raises(silt.exceptions.DeltaError):
        lake.append(k=[value])
    assert lake.keys() == [0]


def test_a_python_predicate_reads_double_quotes_as_a_name(lake):
    lake.append(k=[0, 1], state=["on", "off"])
    lake.open().delete("\"state\" <> 'on'")
    assert lake.keys() == [0]


def test_a_partial_overwrite_with_other_columns_spares_the_remaining_rows(lake):
    lake.append(k=[0, 1], old=["a", "b"])
    rows = pa.table({"k": [1], "new": [True]})
    silt.write_deltalake(lake.path, rows, mode="overwrite", predicate="k = 1", schema_mode="merge")
    assert lake.sql("SELECT * FROM $ ORDER BY k") == [(0, "a", None), (1, None, True)]
    assert len(lake.logged(1, "metaData")) == 1


def test_not_null_is_among_the_listed_features(lake):
    lake.sql("CREATE TABLE $ (k INT NOT NULL, at TIMESTAMP_NTZ)")
    assert {"invariants", "timestampNtz"} <= set(lake.open().protocol().writer_features)


def test_a_vector_counts_in_the_feed_in_vacuum_and_in_a_restore(lake):
    lake.sql(
        "CREATE TABLE $ (k INT) TBLPROPERTIES "
        "('delta.enableDeletionVectors' = true, 'delta.enableChangeDataFeed' = true)",
        "INSERT INTO $ VALUES (0), (1), (2)",
        "DELETE FROM $ WHERE k = 1",
    )
    for file in lake.path.glob("*.*"):
        os.utime(file, (0, 0))
    lake.open().vacuum(0, False, False, full=True)
    assert lake.keys() == [0, 2]
    lake.open().restore(1)
    assert lake.keys() == [0, 1, 2]
    feed = pa.table(lake.open().load_cdf(3, columns=["k", "_change_type"]))
    assert feed.to_pylist() == [{"k": 1, "_change_type": "insert"}]


def test_the_pointer_counts_the_checkpoint_and_may_dangle(lake):
    lake.append(k=[0, 1])
    lake.sql("DELETE FROM $ WHERE k = 0")
    lake.open().create_checkpoint()
    (checkpoint,) = lake.path.glob("_delta_log/*.parquet")
    actions = pq.read_table(checkpoint)
    pointer = json.loads(checkpoint.with_name("_last_checkpoint").read_text())
    assert pointer["size"] == len(actions)
    assert len(actions["remove"].drop_null()) == 1
    checkpoint.unlink()
    assert lake.keys() == [1]


def test_converting_keeps_unsigned_numbers_and_milliseconds(lake):
    lake.path.mkdir()
    columns = {
        "k": pa.array([255], pa.uint8()),
        "large": pa.array([2**32 - 1], pa.uint32()),
        "at": pa.array([1500], pa.timestamp("ms", "UTC")),
    }
    pq.write_table(pa.table(columns), lake.path / "f.parquet", store_schema=False)
    silt.convert_to_deltalake(lake.path)
    assert lake.keys("large = 4294967295 AND at = '1970-01-01 00:00:01.5'") == [255]
