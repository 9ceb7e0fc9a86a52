"""DELETE, UPDATE, TRUNCATE and partial overwrites, with `deltalake` as the witness."""

import datetime as dt

import deltalake
import pyarrow as pa
import pytest
from inspection import as_tuples, last_commit, read_by_peer

import silt
from silt.exceptions import CommitFailedError, DeltaError
from silt.session import DeltaTable, SparkSession
from silt.session.functions import col, lit

VECTORS = "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')"
FEED = "TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')"


@pytest.fixture
def sql(warehouse):
    session = silt.Session(warehouse)
    return lambda text: as_tuples(session.sql(text).read_all())


@pytest.fixture
def create(sql, path):
    def run(clauses="", columns="id INT, p INT", values="(1, 1), (2, 1), (3, 2), (NULL, 2)"):
        sql(f"CREATE TABLE t ({columns}) USING DELTA {clauses} LOCATION '{path}'")
        sql(f"INSERT INTO t VALUES {values}")

    return run


def witnessed(path):
    return sorted(as_tuples(read_by_peer(path)), key=str)


def metrics(path, *names):
    found = last_commit(path)[0]["commitInfo"]["operationMetrics"]
    return [int(found[f"num{name}"]) for name in names]


def listing(path):
    return sorted(path.rglob("*"))


def test_only_files_with_a_match_change_and_no_match_commits_nothing(create, sql, path):
    create("PARTITIONED BY (p)")
    before = listing(path)
    assert sql("DELETE FROM t WHERE id * 2 = 3") == [(0,)]
    assert sql("UPDATE t SET id = 0 WHERE id * 2 = 3") == [(0,)]
    assert listing(path) == before
    assert sql("DELETE FROM t AS a WHERE a.id % 2 = 0") == [(1,)]
    assert metrics(path, "DeletedRows", "CopiedRows", "AddedFiles", "RemovedFiles") == [1, 1, 1, 1]
    assert witnessed(path) == [(1, 1), (3, 2), (None, 2)]


def test_a_delete_by_partition_reads_no_data(create, sql, path):
    create(f"PARTITIONED BY (p) {FEED}")
    for file in (path / "p=1").iterdir():
        file.write_bytes(b"damaged")
    assert sql("DELETE FROM t WHERE p < 2") == [(2,)]
    assert witnessed(path) == [(3, 2), (None, 2)]
    assert not (path / "_change_data").exists()


def test_vectors_grow_until_the_file_is_removed(create, sql, path):
    create(VECTORS)
    names = ["DeletionVectorsAdded", "DeletionVectorsUpdated", "AddedFiles", "RemovedFiles"]
    sql("DELETE FROM t WHERE id = 1")
    assert metrics(path, *names) == [1, 0, 0, 0]
    sql("UPDATE t SET p = 9 WHERE id = 2")
    assert metrics(path, *names) == [1, 1, 1, 0]
    assert witnessed(path) == [(2, 9), (3, 2), (None, 2)]
    sql("DELETE FROM t WHERE p = 2")
    assert metrics(path, *names, "DeletionVectorsRemoved") == [0, 0, 0, 1, 1]
    assert witnessed(path) == [(2, 9)]


def test_fields_are_set_one_by_one_or_by_name(create, sql, path):
    create(
        columns="id INT, s STRUCT<a: INT, inner: STRUCT<b: STRING, c: DATE>>",
        values="(1, struct(1, struct('x', NULL))), (2, NULL)",
    )
    sql("UPDATE t SET t.s.inner.c = '2024-01-02', s.a = s.a + id")
    day = dt.date(2024, 1, 2)
    assert witnessed(path) == [
        (1, {"a": 2, "inner": {"b": "x", "c": day}}),
        (2, {"a": None, "inner": {"b": None, "c": day}}),
    ]
    sql("UPDATE t SET s.inner = named_struct('C', NULL, 'b', 7), id = DEFAULT WHERE id = 1")
    assert sql("SELECT s.inner FROM t WHERE id IS NULL") == [({"b": "7", "c": None},)]


def test_an_update_computes_generated_columns_and_meets_constraints(create, sql, path):
    columns = "a INT, b INT, total INT GENERATED ALWAYS AS (a + b)"
    create(
        "PARTITIONED BY (total) TBLPROPERTIES ('delta.constraints.ordered' = 'a < b')",
        columns,
        "(1, 5, 6), (2, 4, 6)",
    )
    sql("UPDATE t SET a = 3 WHERE a = 1")
    assert witnessed(path) == [(2, 4, 6), (3, 5, 8)]
    for wrong in ("a = 4", "total = 0"):
        with pytest.raises(DeltaError, match="violate"):
            sql(f"UPDATE t SET {wrong}")


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("UPDATE t SET id = 1, ID = 2", "DELTA_CONFLICT_SET_COLUMN"),
        ("UPDATE t SET s = NULL, s.a = 2", "DELTA_CONFLICT_SET_COLUMN"),
        ("UPDATE t SET s.a = 2, s = NULL", "DELTA_CONFLICT_SET_COLUMN"),
        ("UPDATE t SET s = named_struct('a', 1)", "lacks the field `b`"),
        ("UPDATE t SET l.a = 1", "only columns and the fields of structs"),
        ("UPDATE t SET idd = 1 WHERE false", "idd"),
        ("UPDATE t SET id = NULL WHERE id = 2", "NOT NULL"),
        ("UPDATE t SET id = id * 2000000000L", "DELTA_CAST_OVERFLOW_IN_TABLE_WRITE"),
        ("UPDATE t SET id = word", "'ab'"),
        ("UPDATE t SET word = 'abc'", r"varchar\(2\)"),
        ("DELETE FROM t WHERE 1 / (id - 2) > 0", "DIVIDE_BY_ZERO"),
        (
            "DELETE FROM t WHERE id IN (SELECT max(x) FROM u)",
            r"USING \(SELECT max\(x\) FROM u\) AS",
        ),
        ("UPDATE t SET id = 1 WHERE EXISTS (SELECT 1)", "THEN UPDATE SET"),
        ("TRUNCATE TABLE t PARTITION (id = 1)", "use DELETE"),
        ("INSERT INTO t REPLACE WHERE id = 1 SELECT * FROM t", 'MISMATCH.*"id":2'),
        ("INSERT INTO t REPLACE WHERE s.a = 1 SELECT * FROM t", "DELTA_REPLACE_WHERE_MISMATCH"),
    ],
)
def test_a_refused_statement_leaves_nothing(create, sql, path, statement, words):
    create(
        f"PARTITIONED BY (id) {FEED}",
        "id INT NOT NULL, word VARCHAR(2), s STRUCT<a: INT, b: INT>, l ARRAY<STRUCT<a: INT>>",
        "(1, '1', NULL, NULL), (2, 'ab', NULL, NULL)",
    )
    before = listing(path)
    with pytest.raises(DeltaError, match=words):
        sql(statement)
    assert listing(path) == before


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM t WHERE false",
        "UPDATE t SET id = 1",
        "TRUNCATE TABLE t",
        "INSERT INTO t REPLACE WHERE id = 9 VALUES (9, 9)",
    ],
)
def test_an_append_only_table_refuses(create, sql, statement):
    create("TBLPROPERTIES ('delta.appendOnly' = 'true')")
    with pytest.raises(DeltaError, match="DELTA_CANNOT_MODIFY_APPEND_ONLY"):
        sql(statement)


def test_truncate_empties_the_table(create, sql, path):
    create("PARTITIONED BY (p)")
    sql("TRUNCATE TABLE t")
    assert last_commit(path)[0]["commitInfo"]["operation"] == "TRUNCATE"
    assert (metrics(path, "RemovedFiles"), witnessed(path)) == ([2], [])


def test_overwriting_a_partition_keeps_the_others(create, sql, path):
    create(
        "PARTITIONED BY (day, kind)",
        "id INT, day DATE, kind STRING",
        "(1, '2024-01-01', 'a'), (2, '2024-01-01', 'b'), (3, '2024-01-02', NULL)",
    )
    sql("INSERT OVERWRITE t PARTITION (day = '2024-01-01', kind) VALUES (4, 'a'), (5, 'c')")
    sql("INSERT OVERWRITE t PARTITION (day = '2024-01-02', kind = '') VALUES (6)")
    assert [row[0] for row in witnessed(path)] == [4, 5, 6]
    sql("SET spark.sql.sources.partitionOverwriteMode = dynamic")
    sql("INSERT OVERWRITE t PARTITION (day = '2024-01-01', kind) VALUES (7, 'a')")
    assert [row[0] for row in witnessed(path)] == [5, 6, 7]


def test_inserting_from_the_table_itself_is_no_blind_append(create, sql, path):
    create()
    assert last_commit(path)[0]["commitInfo"]["isBlindAppend"]
    sql(f"CREATE TEMP VIEW v AS SELECT max(id) + 1, 0 FROM delta.`{path}`")
    sql("INSERT INTO t SELECT * FROM v")
    assert not last_commit(path)[0]["commitInfo"]["isBlindAppend"]


def test_writers_conflict_only_over_what_they_read(create, path):
    create("PARTITIONED BY (p)")
    first, other_partition, same_file = (silt.DeltaTable(path) for _ in range(3))
    first.delete("p = 1 AND id = 1")
    other_partition.update({"id": "0"}, predicate="p = 2")
    before = listing(path)
    with pytest.raises(CommitFailedError, match="version 2"):
        same_file.update({"id": "7"}, predicate="p = 1")
    assert listing(path) == before
    assert witnessed(path) == [(0, 2), (0, 2), (2, 1)]


def test_the_python_methods_answer_as_deltalake_does(tmp_path):
    moment = dt.datetime(2024, 3, 1, 10, 0, 0, 5, tzinfo=dt.timezone.utc)
    rows = pa.table(
        {
            "id": [1, 2, 3, 4],
            "Note": list("abcd"),
            "at": [moment] * 4,
            "l": [[1]] * 4,
            "p": [1, 1, 2, 2],
        }
    )
    outcomes = []
    for package in (silt, deltalake):
        path = tmp_path / package.__name__
        package.write_deltalake(path, rows, partition_by=["p"])
        table = package.DeltaTable(path)
        values = {'"Note"': "it's \\n", "at": moment.replace(year=2025), "l": [2, 3]}
        results = [
            table.update(new_values=values, predicate="id = 1"),
            table.update({"id": "'x'"}, predicate="id = 2", error_on_type_mismatch=False),
            table.delete("\"Note\" = 'c'"),
        ]
        package.write_deltalake(table, rows[3:], mode="overwrite", predicate='"id" > 3')
        counts = [{key: key.startswith("num") and n for key, n in each.items()} for each in results]
        outcomes.append((counts, table.version(), witnessed(path)))
    assert outcomes[0] == outcomes[1]


def test_a_session_deletes_updates_and_overwrites_in_part(create, path):
    create("PARTITIONED BY (p)")
    spark = SparkSession.builder.getOrCreate()
    try:
        table = DeltaTable.forPath(spark, path)
        table.alias("a").delete(col("a.id").isNull())
        table.update("id = 1", {"id": "id + 10", "p": lit(3)})
        assert witnessed(path) == [(11, 3), (2, 1), (3, 2)]

        def writer(row):
            frame = spark.createDataFrame([row], "id INT, p INT")
            return frame.write.format("delta").mode("overwrite")

        writer((4, 1)).option("partitionOverwriteMode", "dynamic").save(path)
        spark.conf.set("spark.sql.sources.partitionOverwriteMode", "dynamic")
        writer((12, 1)).option("replaceWhere", "id > 10").save(path)
        writer((5, 2)).insertInto("t")
        assert witnessed(path) == [(12, 1), (4, 1), (5, 2)]
    finally:
        spark.stop()
