"""OPTIMIZE, clustering, REORG, REPARTITION and ANALYZE, with `deltalake` and pyarrow as readers."""

import itertools
import json
from decimal import Decimal

import deltalake
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from inspection import by_id, last_logged, read_by_peer

import silt
from silt.exceptions import CommitFailedError
from silt.session import DeltaTable, SparkSession

VECTORS = {"enableDeletionVectors": "true"}


class Table:
    def __init__(self, path, columns="id BIGINT, part INT, word STRING", layout="", **properties):
        self.path, self.session = path, silt.Session()
        pairs = ", ".join(f"'delta.{key}' = '{value}'" for key, value in properties.items())
        clause = f"TBLPROPERTIES ({pairs})" if pairs else ""
        self.sql(f"CREATE TABLE @ ({columns}) USING DELTA {layout} {clause}")

    def sql(self, text):
        return self.session.sql(text.replace("@", f"delta.`{self.path}`")).read_all().to_pylist()

    def insert(self, *edges):
        for start, end in itertools.pairwise(edges):
            self.sql(f"INSERT INTO @ SELECT id, id % 2, 'w' || id FROM range({start}, {end})")

    def open(self):
        return silt.DeltaTable(self.path)

    def rows(self):
        return by_id(read_by_peer(self.path))

    def last(self, kind):
        return last_logged(self.path, kind)

    def stored(self):
        return [pq.ParquetFile(self.path / add["path"]) for add in self.last("add")]


def test_compaction_makes_one_row_group_for_each_chosen_partition(path):
    table = Table(path, layout="PARTITIONED BY (part)")
    table.insert(0, 10, 20, 30)
    before = table.rows()
    [result] = table.sql("OPTIMIZE @ WHERE part = 1")
    metrics = result["metrics"]
    assert (metrics["numFilesAdded"], metrics["numFilesRemoved"]) == (1, 3)
    [add], [file] = table.last("add"), table.stored()
    assert metrics["filesAdded"]["totalSize"] == add["size"]
    assert not any(action["dataChange"] for action in [add, *table.last("remove")])
    assert file.num_row_groups == 1
    assert file.read()["id"].to_pylist() == list(range(1, 30, 2))
    assert table.sql(f"OPTIMIZE '{path}'")[0]["metrics"]["totalFilesSkipped"] == 1
    version = table.open().version()
    assert table.sql("OPTIMIZE @")[0]["metrics"]["numFilesAdded"] == 0
    assert (table.open().version(), table.rows()) == (version, before)


def test_metrics_agree_with_deltalake(tmp_path):
    results = []
    for package in (silt, deltalake):
        path = tmp_path / package.__name__
        for number in range(3):
            rows = pa.table({"id": [number] * 3, "part": ["a", "b", "c"]})
            deltalake.write_deltalake(path, rows, mode="append", partition_by="part")
        results.append(package.DeltaTable(path).optimize.compact([("part", "in", ["a", "b"])]))
    ours, theirs = results
    for key in ours.keys() - {"filesAdded", "filesRemoved", "numBatches"}:
        assert ours[key] == theirs[key], key
    assert json.loads(ours["filesRemoved"]) == json.loads(theirs["filesRemoved"])


def test_bins_end_at_the_target_size(path):
    table = Table(path, targetFileSize="1gb")
    table.insert(*range(100, 170, 10))
    size = max(pa.table(table.open().get_add_actions())["size_bytes"].to_pylist())
    assert table.open().optimize.compact(target_size=3 * size)["numFilesAdded"] == 2
    table.sql("ALTER TABLE @ SET TBLPROPERTIES ('delta.targetFileSize' = '100')")
    assert table.open().optimize.compact()["numFilesAdded"] == 0


def test_appends_go_on_but_a_stale_rewrite_never_undoes_a_delete(path):
    table = Table(path, **VECTORS)
    table.insert(0, 10, 20)
    stale = table.open()
    table.insert(20, 30)
    assert stale.optimize.compact()["numFilesRemoved"] == 2
    stale = table.open()
    table.insert(30, 40)
    with pytest.raises(CommitFailedError):
        stale.optimize.repartition("part")
    stale = table.open()
    table.sql("DELETE FROM @ WHERE id = 3")
    files = set(path.rglob("*.parquet"))
    with pytest.raises(CommitFailedError):
        stale.optimize.compact()
    assert set(path.rglob("*.parquet")) == files
    assert [row["id"] for row in table.rows()] == [n for n in range(40) if n != 3]


@pytest.mark.parametrize("mapping", ["none", "name", "id"])
def test_rows_keep_their_ids(path, mapping):
    table = Table(path, enableRowTracking="true", **VECTORS, **{"columnMapping.mode": mapping})
    table.insert(0, 10, 20)
    table.sql("DELETE FROM @ WHERE id % 5 = 0")
    for statement in (
        "OPTIMIZE @",
        "OPTIMIZE @ ZORDER BY word, part",
        "ALTER TABLE @ REPARTITION BY (part)",
    ):
        table.sql(statement)
        rows = [list(row.values()) for file in table.stored() for row in file.read().to_pylist()]
        found = sorted((row[0], *row[-2:]) for row in rows)
        assert found == [(n, n, 1 + n // 10) for n in range(20) if n % 5]
        assert "_row" not in table.last("add")[0]["stats"]


@pytest.mark.parametrize("side", [4, 16])
def test_clustering_steps_from_each_cell_to_a_neighbour(path, side):
    table = Table(path, "id BIGINT, x STRING, box STRUCT<y: DOUBLE>", "CLUSTER BY (x, box.y)")
    table.sql(
        f"INSERT INTO @ SELECT id, 'key ' || (100 + id % {side}), "
        f"named_struct('y', pow(2, id DIV {side})) FROM range({side * side})"
    )
    table.sql("OPTIMIZE @")
    cells = [divmod(n, side) for n in table.stored()[0].read()["id"].to_pylist()]
    assert len(set(cells)) == side * side
    assert {abs(a - c) + abs(b - d) for (a, b), (c, d) in itertools.pairwise(cells)} == {1}


def test_clustering_is_incremental_unless_full(path):
    table = Table(path, layout="CLUSTER BY (word, id)")

    def removed(statement="OPTIMIZE @"):
        return table.sql(statement)[0]["metrics"]["numFilesRemoved"]

    table.insert(0, 10, 20)
    assert removed() == 2
    [add] = table.last("add")
    assert add["clusteringProvider"] == "liquid"
    assert json.loads(add["tags"]["ZCUBE_ZORDER_BY"]) == ["word", "id"]
    assert removed() == 0
    table.sql("ALTER TABLE @ CLUSTER BY (id)")
    table.insert(20, 30)
    assert removed() == 1
    assert removed("OPTIMIZE @ FULL") == 2
    assert table.stored()[0].read()["id"].to_pylist() == list(range(30))
    table.insert(30, 40)
    assert table.open().optimize.compact(target_size=5)["numFilesRemoved"] == 1


@pytest.mark.parametrize("memory", [None, "4MB"])
def test_zorder_skips_files_on_each_column_however_skewed(path, memory):
    random, count = np.random.default_rng(1), 120_000
    skewed = pa.array(random.lognormal(0, 4, count), mask=random.random(count) < 0.01)
    urls = [f"https://example.org/page/{n:04}" for n in random.integers(1000, size=count)]
    rows = pa.table({"id": np.arange(count), "x": skewed, "url": urls})
    silt.write_deltalake(path, rows)
    table = silt.DeltaTable(path)
    [size] = pa.table(table.get_add_actions())["size_bytes"].to_pylist()
    silt.set_memory_limit(memory)
    try:
        assert (
            table.optimize.z_order(["x", "url"], target_size=size // 64 + 1)["numFilesAdded"] == 64
        )
    finally:
        silt.set_memory_limit(None)
    stats = pa.table(deltalake.DeltaTable(path).get_add_actions(flatten=True)).to_pylist()
    for column, value in (("x", 0.3), ("url", "https://example.org/page/0700")):
        assert sum(file[f"min.{column}"] <= value <= file[f"max.{column}"] for file in stats) <= 24
    found = deltalake.DeltaTable(path).to_pyarrow_table(engine="datafusion")
    assert found.cast(rows.schema).sort_by("id").equals(rows)


def repeating_strings(count):
    """Columns whose codes have each width, or are given up at once, late, or in the last rows."""
    random, ids = np.random.default_rng(2), np.arange(count)

    def words(numbers, nulls=0.1):
        return pa.array(numbers, mask=random.random(count) < nulls).cast(pa.string())

    return pa.table(
        {
            "id": ids,
            "few": pa.array(["", None, "a", "b" * 70]).take(random.integers(4, size=count)),
            "growing": words(ids // 1000),
            "many": words(random.integers(40_000, size=count)).cast(pa.binary()),
            "unique": words(ids, 0),
            "late": words(np.where(ids < count // 4, 7, ids), 0),
            "last": words(np.where(ids < count // 2 - 5000, 7, ids), 0),
            "nulls": pa.nulls(count, pa.string()),
        }
    )


def test_sorts_keep_strings_that_repeat(path):
    rows = repeating_strings(300_000)
    silt.write_deltalake(path, rows, target_file_size=500_000)
    found = silt.Session().sql(f"SELECT * FROM delta.`{path}` ORDER BY growing DESC, id").read_all()
    assert found.equals(rows.sort_by([("growing", "descending"), ("id", "ascending")]))

    for columns in (["growing", "many"], ["growing"]):
        table = silt.DeltaTable(path)
        size = sum(pa.table(table.get_add_actions())["size_bytes"].to_pylist())
        assert table.optimize.z_order(columns, target_size=size // 20 + 1)["numFilesAdded"] == 20
        files = [pq.read_table(file) for file in table.file_uris()]
        assert {len(file) for file in files} == {15_000}
        assert max(len(file["growing"].unique()) for file in files) <= 160
        assert pa.concat_tables(files).sort_by("id").equals(rows)


@pytest.mark.parametrize(
    "word", ["NULL", "''", "(id % 5) || repeat('x', 20) || id", "if(id < 9, NULL, 'a')"]
)
def test_zorder_takes_any_strings_and_wide_decimals(path, word):
    table = Table(path, "id BIGINT, part DECIMAL(30, 1), word STRING")
    table.sql(f"INSERT INTO @ SELECT id, nullif(id % 5, 0), {word} FROM range(50)")
    rows = table.rows()
    table.sql("OPTIMIZE @ ZORDER BY (word, part)")
    assert table.rows() == rows
    assert table.stored()[0].read()["part"].to_pylist()[::49] == [None, 4]


def test_purge_leaves_no_deleted_row_or_dropped_field(path):
    columns = "id BIGINT, box STRUCT<kept: INT, secret: STRING>"
    table = Table(path, columns, **VECTORS, **{"columnMapping.mode": "name"})
    table.sql("INSERT INTO @ SELECT id, named_struct('kept', 1, 'secret', 'hush') FROM range(100)")
    table.sql("DELETE FROM @ WHERE id = 1")
    assert table.open().optimize.compact()["numFilesRemoved"] == 0
    [result] = table.sql("REORG TABLE @ APPLY (PURGE)")
    assert list(result["metrics"]["deletionVectorStats"].values()) == [1, 1]
    assert table.stored()[0].metadata.num_rows == 99
    assert table.open().optimize.purge()["numFilesRemoved"] == 0
    table.sql("ALTER TABLE @ DROP COLUMN box.secret")
    assert table.open().optimize.purge()["numFilesRemoved"] == 1
    assert b"hush" not in (path / table.last("add")[0]["path"]).read_bytes()
    table.sql("DELETE FROM @ WHERE id < 20")
    assert table.open().optimize.compact()["numFilesRemoved"] == 1


def test_auto_compaction_follows_the_fiftieth_file_and_may_fail(path):
    table = Table(path, **{"autoOptimize.autoCompact": "true"})
    table.insert(*range(50))
    assert len(table.open().file_uris()) == 49
    victim = next(path.glob("*.parquet"))
    victim.rename(path / "aside")
    table.insert(49, 50)
    (path / "aside").rename(victim)
    assert len(table.open().file_uris()) == 50
    table.insert(50, 51)
    assert table.last("commitInfo")[0]["operationParameters"]["auto"] == "true"
    assert (len(table.open().file_uris()), len(table.rows())) == (1, 51)


def test_repartitioning_keeps_all_else(path):
    table = Table(path, layout="PARTITIONED BY (part)", appendOnly="true")
    table.sql("ALTER TABLE @ ADD CONSTRAINT positive CHECK (id >= 0)")
    table.insert(0, 3, 6)
    rows, before = table.rows(), deltalake.DeltaTable(path)
    for columns, files in ((["word"], 6), ([], 1)):
        table.sql(f"ALTER TABLE @ REPARTITION BY ({', '.join(columns)})")
        after = deltalake.DeltaTable(path)
        assert (after.metadata().partition_columns, len(after.file_uris())) == (columns, files)
        assert after.metadata().id == before.metadata().id
        assert after.metadata().configuration == before.metadata().configuration
        assert (after.schema(), table.rows()) == (before.schema(), rows)
        assert table.sql("SELECT * FROM @ ORDER BY id") == rows
    assert table.sql(f"SELECT * FROM @ VERSION AS OF {before.version()} ORDER BY id") == rows


def test_analyze_gives_the_statistics_of_a_write(path):
    columns = "id BIGINT, price DECIMAL(5, 2), box STRUCT<word: STRING>, tags ARRAY<INT>"
    table = Table(path, columns, dataSkippingNumIndexedCols=0, **VECTORS)
    insert = (
        "INSERT INTO @ SELECT id, id / 4, named_struct('word', nullif('w' || id, 'w2')), NULL "
        "FROM range(5)"
    )
    table.sql(insert)
    table.sql("ALTER TABLE @ UNSET TBLPROPERTIES ('delta.dataSkippingNumIndexedCols')")
    stale = table.open()
    table.sql("DELETE FROM @ WHERE id = 4")
    with pytest.raises(CommitFailedError):
        stale.optimize.analyze()
    table.sql("ANALYZE TABLE @ COMPUTE DELTA STATISTICS")
    [analyzed] = table.last("add")
    assert not analyzed["dataChange"]
    assert [row["price"] for row in table.rows()] == [Decimal(n) / 4 for n in range(4)]
    table.sql(insert)
    [written] = table.last("add")
    assert json.loads(analyzed["stats"]) == json.loads(written["stats"]) | {"tightBounds": False}
    table.open().optimize.analyze()
    assert table.last("add") == [written]


@pytest.mark.parametrize(
    ("layout", "statement", "words"),
    [
        ("PARTITIONED BY (part)", "OPTIMIZE @ WHERE id = 1", "only partition columns"),
        ("PARTITIONED BY (part)", "OPTIMIZE @ ZORDER BY (part)", "partitions the table"),
        ("", "OPTIMIZE @ ZORDER BY (missing)", "missing"),
        ("", "OPTIMIZE @ FULL", "clustering columns"),
        ("", "ALTER TABLE @ REPARTITION BY (word)", "empty value"),
        ("", "ALTER TABLE @ REPARTITION BY (id, part, word)", "all columns"),
        ("CLUSTER BY (id)", "OPTIMIZE @ ZORDER BY (id)", "leave out ZORDER BY"),
        ("CLUSTER BY (id)", "OPTIMIZE @ WHERE id = 1", "leave out WHERE"),
        ("CLUSTER BY (id)", "ALTER TABLE @ REPARTITION BY (part)", "cannot be partitioned"),
    ],
)
def test_refusals_change_nothing(path, layout, statement, words):
    table = Table(path, layout=layout)
    table.sql("INSERT INTO @ VALUES (1, 1, '')")
    files = set(path.rglob("*"))
    with pytest.raises(Exception, match=words):
        table.sql(statement)
    assert set(path.rglob("*")) == files


def test_the_session_builder(path):
    table = Table(path, layout="PARTITIONED BY (part)")
    table.insert(0, 10, 20)
    delta = DeltaTable.forPath(SparkSession.builder.getOrCreate(), path)
    [row] = delta.optimize().where("part = 0").executeCompaction().collect()
    assert row.metrics.numFilesRemoved == 2
    [row] = delta.optimize().executeZOrderBy(["id", "word"]).collect()
    assert (row.metrics.numFilesRemoved, row.metrics.numFilesAdded) == (3, 2)
