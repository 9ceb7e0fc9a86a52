"""MERGE through SQL, `DeltaTable.merge` and `silt.session`."""

import math

import deltalake
import pyarrow as pa
import pytest
from inspection import as_tuples, read_by_peer

import silt
from silt.exceptions import CommitFailedError, DeltaError
from silt.session import DeltaTable, SparkSession, col, lit

UPSERT = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"


def query(text):
    return as_tuples(silt.sql(text))


def rows_of(root):
    """As another program reads them, in the order of the first column."""
    return sorted(as_tuples(read_by_peer(root)), key=lambda row: str(row[0]))


def merge(table, data, on="t.id = s.id", **options):
    return table.merge(pa.table(data), on, source_alias="s", target_alias="t", **options)


def upsert(table, data, on="t.id = s.id", **options):
    merger = merge(table, data, on, **options)
    return merger.when_matched_update_all().when_not_matched_insert_all().execute()


@pytest.fixture
def root(tmp_path):
    silt.write_deltalake(tmp_path / "t", pa.table({"id": [1, 2, 3], "qty": [10, 20, 30]}))
    return tmp_path / "t"


def test_every_kind_of_clause_agrees_with_deltalake(tmp_path):
    target = pa.table({"id": range(8), "qty": range(8), "note": list("abcdefgh")})
    source = {"id": [0, 1, 2, 3, 20, 21, 22], "qty": [9, 0, 5, None, 1, 2, 3], "extra": [0] * 7}
    results = []
    for module in (silt, deltalake):
        folder = tmp_path / module.__name__
        deltalake.write_deltalake(folder, target)
        metrics = (
            merge(module.DeltaTable(folder), source)
            .when_matched_delete("s.qty = 0")
            .when_matched_update({"note": "'back\\slash'", "t.qty": '"extra"'}, "s.qty = 9")
            .when_matched_update_all("s.qty > t.qty")
            .when_not_matched_insert({"id": "s.id * 2"}, "s.qty = 1")
            .when_not_matched_insert_all("s.qty = 2", except_cols=["qty"])
            .when_not_matched_by_source_delete("t.id = 4")
            .when_not_matched_by_source_update({"qty": "t.qty + 100"}, "t.id > 5")
            .execute()
        )
        counts = {name: count for name, count in metrics.items() if "rows" in name}
        results.append((rows_of(folder), sorted(metrics), counts))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("rest", "error_class"),
    [
        ("t.id = s.id", "DELTA_MERGE_MISSING_WHEN"),
        ("id = 1 WHEN MATCHED THEN DELETE", "AMBIGUOUS_REFERENCE"),
        (f"t.id = s.idd {UPSERT}", "DELTA_MERGE_UNRESOLVED_EXPRESSION"),
        (f"t.id = s.id {UPSERT}", "DELTA_MERGE_UNRESOLVED_EXPRESSION"),
        ("rand() < 2 WHEN MATCHED THEN DELETE", "DELTA_NON_DETERMINISTIC"),
        ("true WHEN MATCHED AND rand() < 2 THEN DELETE", "DELTA_NON_DETERMINISTIC"),
        ("true WHEN MATCHED AND max(s.id) < 2 THEN DELETE", "DELTA_AGGREGATION_NOT_SUPPORTED"),
        ("true WHEN MATCHED THEN DELETE WHEN MATCHED THEN DELETE", "NON_LAST_MATCHED_CLAUSE"),
        ("true WHEN MATCHED THEN UPDATE SET other = 1", "DELTA_MERGE_UNRESOLVED_EXPRESSION"),
        ("true WHEN MATCHED THEN UPDATE SET qty = 1, t.qty = 2", "DELTA_CONFLICT_SET_COLUMN"),
        ("true WHEN NOT MATCHED THEN INSERT (id) VALUES (t.id)", "DELTA_MERGE_UNRESOLVED"),
        ("true WHEN NOT MATCHED THEN INSERT (id) VALUES (1, 2)", "VALUE_COUNT_MISMATCH"),
        ("true WHEN NOT MATCHED THEN INSERT (id, ID) VALUES (1, 2)", "DUPLICATE_COLUMNS"),
        ("true WHEN NOT MATCHED BY SOURCE AND s.id = 1 THEN DELETE", "DELTA_MERGE_UNRESOLVED"),
        ("true WHEN NOT MATCHED BY SOURCE THEN UPDATE SET *", "PARSE_SYNTAX_ERROR"),
        ("t.id = s.id WHEN MATCHED AND false THEN DELETE", "DELTA_MULTIPLE_SOURCE_ROW"),
        ("false WHEN NOT MATCHED THEN INSERT (id) VALUES ('x')", "CAST_INVALID_INPUT"),
    ],
)
def test_a_refused_merge_leaves_nothing(root, rest, error_class):
    before = sorted(root.rglob("*"))
    with pytest.raises(DeltaError, match=error_class):
        silt.sql(f"MERGE INTO delta.`{root}` t USING VALUES (1), (1) AS s(id) ON {rest}")
    assert sorted(root.rglob("*")) == before


def test_repeated_keys_may_delete_or_be_inserted(root):
    start = f"MERGE INTO delta.`{root}` t USING VALUES (1), (1), (7), (7) s(id) ON t.id = s.id"
    assert query(f"{start} WHEN NOT MATCHED THEN INSERT (id) VALUES (id)") == [(2, 0, 0, 2)]
    [commit] = silt.DeltaTable(root).history(1)
    assert int(commit["operationMetrics"]["numTargetFilesRemoved"]) == 0
    assert query(f"{start} WHEN MATCHED THEN DELETE") == [(3, 0, 3, 0)]
    assert rows_of(root) == [(2, 20), (3, 30)]


def test_no_change_is_no_commit(root):
    table = silt.DeltaTable(root)
    merger = merge(table, {"id": [1, 8]}).when_matched_delete("t.qty > 10")
    assert merger.execute()["num_source_rows"] == 2
    assert table.version() == 0
    with pytest.raises(ValueError, match="has read its source"):
        merger.execute()


def test_a_source_that_fails_changes_nothing(root):
    def batches():
        yield pa.record_batch({"id": [1]})
        raise KeyError("the source broke")

    source = pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches())
    merger = silt.DeltaTable(root).merge(source, "t.id = s.id", "s", "t")
    with pytest.raises(KeyError, match="the source broke"):
        merger.when_not_matched_by_source_delete().execute()
    assert len(rows_of(root)) == 3


def test_values_that_do_not_fit_may_become_null(root):
    upsert(silt.DeltaTable(root), {"id": [1, 9], "qty": ["x", "y"]}, error_on_type_mismatch=False)
    assert rows_of(root) == [(1, None), (2, 20), (3, 30), (9, None)]


@pytest.mark.parametrize("count", [3, 3000])
@pytest.mark.parametrize("on", ["t.id = s.id", "t.id = s.id OR t.id IS NULL AND s.id IS NULL"])
def test_the_keys_of_the_source_skip_files(tmp_path, on, count):
    for first in range(0, 20000, 5000):
        ids = range(first, first + 5000)
        silt.write_deltalake(tmp_path, pa.table({"id": pa.array(ids, pa.int32())}), mode="append")
    source = {"id": [None, *range(6000, 6000 + count)]}
    metrics = upsert(silt.DeltaTable(tmp_path), source, on)
    assert metrics["num_target_files_scanned"] == 1
    assert metrics["num_target_files_skipped_during_scan"] == 3
    assert (metrics["num_target_rows_updated"], metrics["num_target_rows_inserted"]) == (count, 1)


@pytest.mark.parametrize("others", [0, 2000])
@pytest.mark.parametrize(
    "on",
    [
        "t.id = s.id",
        "t.id <=> s.id",
        "s.id IS NOT DISTINCT FROM t.id",
        "(s.id IS NULL AND t.id IS NULL) OR t.id = s.id",
    ],
)
def test_skipping_misses_no_odd_key(tmp_path, on, others):
    for keys in ([math.nan, -5000.0], [None], [-0.0]):
        rows = pa.table({"id": pa.array(keys, pa.float64())})
        deltalake.write_deltalake(tmp_path, rows, mode="append")
    keys = [math.nan, None, 0.0, *range(1, others + 1)]
    metrics = upsert(silt.DeltaTable(tmp_path), {"id": keys}, on)
    assert metrics["num_target_rows_updated"] == (2 if on == "t.id = s.id" else 3)


@pytest.mark.parametrize("count", [10, 1500])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("CAST(id AS SMALLINT)", "CAST(id AS DECIMAL(30, 3))"),
        ("CAST(id / 4 AS DECIMAL(9, 2))", "CAST(id / 4 AS DECIMAL(12, 4))"),
        ("CAST(id / 4 AS FLOAT)", "id / 4"),
        ("CAST(id AS STRING)", "id"),
        ("concat(repeat('é', 99), id)",) * 2,
        ("CAST(concat('k', id) AS BINARY)",) * 2,
        ("DATE '2020-01-01' + CAST(id AS INT)", "timestamp(DATE '2020-01-01' + CAST(id AS INT))"),
        ("timestamp_micros(id)",) * 2,
        ("named_struct('a', id, 'b', array(id, NULL))",) * 2,
    ],
)
def test_keys_of_any_type_find_their_rows(ours, theirs, count):
    silt.sql(f"CREATE TABLE t AS SELECT {ours} k FROM range(-1000, 1000)")
    source = f"(SELECT {theirs} k FROM range(-9, {count - 9})) s"
    [(deleted, *_)] = query(f"MERGE INTO t USING {source} ON t.k = s.k WHEN MATCHED THEN DELETE")
    assert deleted == min(count, 1009)


def test_a_source_may_not_repeat_a_name(root):
    with pytest.raises(DeltaError, match="DELTA_DUPLICATE_COLUMNS_FOUND"):
        silt.sql(f"MERGE INTO delta.`{root}` USING (SELECT 1 id, 2 qty, 3 QTY) ON false {UPSERT}")


def test_only_merges_that_could_meet_conflict(tmp_path):
    rows = {"id": [1, 1, 1], "day": ["a", "b", "c"], "qty": [0, 0, 0]}
    silt.write_deltalake(tmp_path, pa.table(rows), partition_by="day")
    first, second, third = (silt.DeltaTable(tmp_path) for _ in range(3))
    on = "t.id = s.id AND t.day = s.day"
    upsert(first, {"id": [1, 9], "day": ["b", "b"], "qty": [1, 1]}, on)
    upsert(second, {"id": [1, 1], "day": ["a", "c"], "qty": [2, 2]}, on)
    with pytest.raises(CommitFailedError, match="DELTA_CONCURRENT_APPEND"):
        upsert(third, {"id": [9], "day": ["b"], "qty": [3]}, on)
    assert sorted(rows_of(tmp_path)) == [(1, "a", 2), (1, "b", 1), (1, "c", 2), (9, "b", 1)]


@pytest.mark.parametrize("vectors", ["false", "true"])
def test_the_schema_evolves_at_every_depth(vectors):
    silt.sql(
        "CREATE TABLE t (id INT, at STRUCT<x: INT, y: INT>, old STRING) "
        f"TBLPROPERTIES (delta.enableDeletionVectors = {vectors})"
    )
    silt.sql("INSERT INTO t VALUES (1, struct(1, 1), 'a'), (2, struct(2, 2), 'b')")
    source = "(SELECT id, named_struct('z', 7, 'x', 8) at, 'n' new, 0 unused FROM range(2, 4)) s"
    start = f"MERGE WITH SCHEMA EVOLUTION INTO t USING {source} ON t.id = s.id"
    silt.sql(f"{start} WHEN MATCHED THEN UPDATE SET t.at.z = 6, t.new = s.new")
    assert query("SELECT * FROM t ORDER BY id") == [
        (1, {"x": 1, "y": 1, "z": None}, "a", None),
        (2, {"x": 2, "y": 2, "z": 6}, "b", "n"),
    ]
    silt.sql(f"{start} {UPSERT}")
    assert query("SELECT * FROM t WHERE id > 1 ORDER BY id") == [
        (2, {"x": 8, "y": 2, "z": 7}, "b", "n", 0),
        (3, {"x": 8, "y": None, "z": 7}, None, "n", 0),
    ]


def test_merge_schema_adds_the_columns_that_are_set(root):
    merger = merge(silt.DeltaTable(root), {"id": [1], "a": ["x"], "b": [0]}, merge_schema=True)
    merger.when_matched_update_all(except_cols=["b"]).execute()
    assert rows_of(root) == [(1, 10, "x"), (2, 20, None), (3, 30, None)]


def test_computed_columns_and_constraints_hold():
    silt.sql(
        "CREATE TABLE t (id INT, qty INT DEFAULT 5, twice INT GENERATED ALWAYS AS (qty * 2), "
        "serial BIGINT GENERATED ALWAYS AS IDENTITY) TBLPROPERTIES "
        "(delta.feature.allowColumnDefaults = 'supported')"
    )
    silt.sql("ALTER TABLE t ADD CONSTRAINT small CHECK (qty < id + 50)")
    silt.sql("INSERT INTO t (id, qty) VALUES (1, 1)")
    start = "MERGE INTO t USING range(1, 4) s ON t.id = s.id"
    silt.sql(
        f"{start} WHEN MATCHED THEN UPDATE SET qty = DEFAULT "
        "WHEN NOT MATCHED AND id = 2 THEN INSERT (id, qty) VALUES (id, DEFAULT) "
        "WHEN NOT MATCHED THEN INSERT (id, qty) VALUES (id, 7)"
    )
    assert query("SELECT * FROM t ORDER BY id") == [(1, 5, 10, 1), (2, 5, 10, 2), (3, 7, 14, 3)]
    with pytest.raises(DeltaError, match="small"):
        silt.sql(f"{start} WHEN MATCHED THEN UPDATE SET qty = 52")


def test_a_table_merges_with_itself_by_name():
    silt.sql("CREATE TABLE t AS SELECT id, id AS qty FROM range(3)")
    silt.sql(
        "MERGE INTO t USING t AS other ON default.t.id = other.id + 1 AND current_date IS NOT NULL "
        "WHEN MATCHED THEN UPDATE SET qty = other.qty * 10 + t.qty"
    )
    assert query("SELECT * FROM t ORDER BY id") == [(0, 0), (1, 1), (2, 12)]


def test_the_builder_of_delta_spark(root):
    spark = SparkSession.builder.getOrCreate()
    source = spark.createDataFrame(
        [(1, 0, "a"), (2, 5, "b"), (4, 6, "c")], "id int, qty int, x string"
    )
    result = (
        DeltaTable.forPath(spark, str(root))
        .alias("t")
        .merge(source.alias("s"), col("t.id") == col("s.id"))
        .withSchemaEvolution()
        .whenMatchedDelete("s.qty = 0")
        .whenMatchedUpdate(col("s.qty") > 9, {"qty": "DEFAULT"})
        .whenMatchedUpdateAll()
        .whenNotMatchedInsert(values={"id": "s.id", "qty": lit(-1)})
        .whenNotMatchedBySourceUpdate(set={"t.qty": "t.qty + 1"})
        .execute()
    )
    assert tuple(result.first()) == (4, 2, 1, 1)
    assert rows_of(root) == [(2, 5, "b"), (3, 31, None), (4, -1, None)]
    spark.stop()


@pytest.mark.parametrize(
    ("clauses", "ids"),
    [
        ("WHEN MATCHED THEN UPDATE SET id = s.id, qty = 0", [1, 2, 3]),
        ("WHEN MATCHED THEN UPDATE SET id = s.qty", [3, 7, 8]),
        (
            "WHEN MATCHED AND s.id = 1 THEN UPDATE SET * WHEN MATCHED THEN UPDATE SET id = 5",
            [1, 3, 5],
        ),
        (
            "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED BY SOURCE THEN UPDATE SET id = 9",
            [1, 2, 9],
        ),
    ],
)
def test_a_key_changes_unless_every_clause_sets_it_to_its_match(root, clauses, ids):
    source = "(SELECT * FROM VALUES (1L, 7L), (2L, 8L) AS v(id, qty))"
    silt.sql(f"MERGE INTO delta.`{root}` t USING {source} s ON t.id = s.id {clauses}")
    assert [row[0] for row in rows_of(root)] == ids


def test_a_key_takes_the_sign_of_the_zero_that_matched_it(tmp_path):
    silt.write_deltalake(tmp_path, pa.table({"id": [0.0, 1.0]}))
    upsert(silt.DeltaTable(tmp_path), {"id": [-0.0]})
    assert [str(row[0]) for row in rows_of(tmp_path)] == ["-0.0", "1.0"]


def test_a_merge_that_changes_nothing_starts_no_compaction(tmp_path):
    for number in range(60):
        silt.write_deltalake(tmp_path, pa.table({"id": [number]}), mode="append")
    table = silt.DeltaTable(tmp_path)
    table.alter.set_table_properties({"delta.autoOptimize.autoCompact": "true"})
    before = table.version()
    merge(table, {"id": [-1]}).when_matched_delete().execute()
    assert silt.DeltaTable(tmp_path).version() == before
    upsert(table, {"id": [-1]})
    assert len(silt.DeltaTable(tmp_path).file_uris()) == 1
