"""Random operations, on a table and on a list of rows: the two agree at every version.

An operation is a function under `@operation`. It changes the table through `world`, and gives the
change feed that it expects, from which the model's rows follow.
"""

import itertools
import os
import random
from collections import Counter
from typing import NamedTuple

import deltalake
import pyarrow as pa
import pytest

import silt

COLUMNS = "id BIGINT NOT NULL, part INT, n INT, word STRING"
SCHEMA = pa.schema(
    [
        pa.field("id", pa.int64(), nullable=False),
        ("part", pa.int32()),
        ("n", pa.int32()),
        ("word", pa.string()),
    ]
)
PARTS = [0, 1, 2, None]
WORDS = ["", "a", "b", "é" * 40, None]
OPERATIONS = []


class Row(NamedTuple):
    id: int
    part: int | None
    n: int | None
    word: str | None


def as_arrow(rows):
    return pa.Table.from_pylist([row._asdict() for row in rows], SCHEMA)


def as_rows(table):
    return [Row(*(row[name] for name in Row._fields)) for row in table.to_pylist()]


def inserted(rows):
    return [("insert", row) for row in rows]


def deleted(rows):
    return [("delete", row) for row in rows]


def updated(rows, change):
    images = ([("update_preimage", row), ("update_postimage", change(row))] for row in rows)
    return list(itertools.chain.from_iterable(images))


class World:
    def __init__(self, path, seed, partitioned, properties):
        self.path, self.name = path, f"delta.`{path}`"
        self.random = random.Random(seed)
        self.partitioned = partitioned
        self.session = silt.Session()
        self.rows = []
        self.history = [[]]  # The rows of each version.
        self.ids = itertools.count()
        pairs = ", ".join(f"'delta.{key}' = '{value}'" for key, value in properties.items())
        clause = "PARTITIONED BY (part)" if partitioned else ""
        self.sql(
            f"CREATE TABLE {self.name} ({COLUMNS}) USING DELTA {clause} TBLPROPERTIES ({pairs})"
        )

    def sql(self, text, **views):
        for name, rows in views.items():
            self.session.register(name, as_arrow(rows))
        return self.session.sql(text).read_all().to_pylist()

    def new_rows(self, parts=PARTS):
        choose = self.random.choice
        return [
            Row(next(self.ids), choose(parts), choose([*range(10), None]), choose(WORDS))
            for _ in range(choose([0, 1, 8, 40, 300]))
        ]

    def condition(self):
        """SQL, and the test that it stands for."""
        n, part = self.random.randrange(10), self.random.choice(PARTS[:-1])
        edge = self.random.choice(self.rows).id if self.rows else 0
        return self.random.choice(
            [
                (f"id % 7 = {n}", lambda row: row.id % 7 == n),
                (f"id = {edge}", lambda row: row.id == edge),
                (f"id BETWEEN {edge} AND {edge + 50}", lambda row: edge <= row.id <= edge + 50),
                (f"n <> {n}", lambda row: row.n not in (n, None)),
                (f"part = {part}", lambda row: row.part == part),
                ("part IS NULL OR word = 'a'", lambda row: row.part is None or row.word == "a"),
                (f"part = {part} AND n IS NULL", lambda row: row.part == part and row.n is None),
            ]
        )

    def matching(self, test):
        return list(filter(test, self.rows))

    def apply(self, changes):
        gone = Counter(row for kind, row in changes if kind in ("delete", "update_preimage"))
        new = [row for kind, row in changes if kind in ("insert", "update_postimage")]
        self.rows = [*(Counter(self.rows) - gone).elements(), *new]


def operation(weight):
    return lambda function: OPERATIONS.extend([function] * weight)


@operation(4)
def append(world):
    rows = world.new_rows()
    silt.write_deltalake(world.path, as_arrow(rows), mode="append")
    return inserted(rows)


@operation(3)
def delete(world):
    where, test = world.condition()
    rows = world.matching(test)
    result = world.sql(f"DELETE FROM {world.name} WHERE {where}")
    assert result == [{"num_affected_rows": len(rows)}]
    return deleted(rows)


@operation(4)
def update(world):
    where, test = world.condition()
    values, change = world.random.choice(
        [
            ({"n": "id % 10"}, lambda row: row._replace(n=row.id % 10)),
            ({"word": "'b'", "n": "NULL"}, lambda row: row._replace(word="b", n=None)),
            ({"part": "id % 3"}, lambda row: row._replace(part=row.id % 3)),
            ({"part": "part", "word": "NULL"}, lambda row: row._replace(word=None)),
            ({"part": "n", "n": "part"}, lambda row: row._replace(part=row.n, n=row.part)),
        ]
    )
    rows = world.matching(test)
    metrics = silt.DeltaTable(world.path).update(values, predicate=where)
    assert metrics["num_updated_rows"] == len(rows)
    return updated(rows, change)


@operation(3)
def merge(world):
    fresh = world.new_rows()
    targets = world.random.sample(world.rows, min(len(world.rows), len(fresh) // 2))
    matches = {old.id: new._replace(id=old.id) for old, new in zip(targets, fresh, strict=False)}
    unmatched = fresh[len(targets) :]
    world.sql(
        f"MERGE INTO {world.name} t USING new s ON t.id = s.id "
        "WHEN MATCHED AND s.word = 'a' THEN DELETE WHEN MATCHED THEN UPDATE SET * "
        "WHEN NOT MATCHED THEN INSERT *",
        new=[*matches.values(), *unmatched],
    )
    gone = [row for row in targets if matches[row.id].word == "a"]
    kept = [row for row in targets if matches[row.id].word != "a"]
    return deleted(gone) + updated(kept, lambda row: matches[row.id]) + inserted(unmatched)


@operation(2)
def restore(world):
    """Its feed has whole files, so a row that stays may be both deleted and inserted."""
    version = len(world.history)
    if version == 1:
        return []
    target, table = world.random.randrange(version - 1), silt.DeltaTable(world.path)
    table.restore(target)
    world.partitioned = bool(table.metadata().partition_columns)
    before, after = Counter(world.rows), Counter(world.history[target])
    gone, new = before - after, after - before
    if table.metadata().configuration["delta.enableChangeDataFeed"] == "true":
        removed = table.load_cdf(version, predicate="_change_type = 'delete'")
        moved = Counter(as_rows(pa.table(removed))) & before & after
        gone, new = gone + moved, new + moved
    if not gone and not new:
        world.history.append(world.rows)
    return deleted(gone.elements()) + inserted(new.elements())


@operation(1)
def vacuum(world):
    """However old the files look, every version is within the retention."""
    (world.path / "stray").touch()
    for file in world.path.rglob("*"):
        if "_delta_log" not in file.parts:
            os.utime(file, (0, 0))
    assert silt.DeltaTable(world.path).vacuum(dry_run=False, full=True) == ["stray"]
    world.history += [world.rows] * 2
    return []


@operation(1)
def compact_log(world):
    if len(world.history) > 1:
        first, last = sorted(world.random.sample(range(len(world.history)), 2))
        silt.DeltaTable(world.path).compact_logs(first, last)
    return []


@operation(2)
def replace_where(world):
    where, test = world.condition()
    rows = list(filter(test, world.new_rows()))
    world.sql(f"INSERT INTO {world.name} REPLACE WHERE {where} SELECT * FROM new", new=rows)
    return deleted(world.matching(test)) + inserted(rows)


@operation(1)
def overwrite_partitions(world):
    rows = world.new_rows(world.random.sample(PARTS, 2))
    world.sql("SET spark.sql.sources.partitionOverwriteMode = dynamic")
    world.sql(f"INSERT OVERWRITE {world.name} SELECT * FROM new", new=rows)
    parts = {row.part for row in rows}
    replaced = world.matching(lambda row: row.part in parts or not world.partitioned)
    return deleted(replaced) + inserted(rows)


@operation(1)
def overwrite(world):
    rows = world.new_rows()
    silt.write_deltalake(world.path, as_arrow(rows), mode="overwrite")
    return deleted(world.rows) + inserted(rows)


def rearrange(world, statement):
    """Gives None if it made a version, in which no row changes."""
    before = silt.DeltaTable(world.path).version()
    world.sql(statement)
    return [] if silt.DeltaTable(world.path).version() == before else None


@operation(2)
def optimize(world):
    where = world.random.choice(["", "WHERE part = 1"]) if world.partitioned else ""
    order = world.random.choice(["", "ZORDER BY (n, word)", "ZORDER BY id"])
    return rearrange(world, f"OPTIMIZE {world.name} {where} {order}")


@operation(1)
def purge(world):
    return rearrange(world, f"REORG TABLE {world.name} APPLY (PURGE)")


@operation(1)
def repartition(world):
    if silt.DeltaTable(world.path).metadata().configuration["delta.enableChangeDataFeed"] == "true":
        return []  # The feed cannot be read across a change of partitioning.
    world.partitioned = not world.partitioned
    columns = "part" if world.partitioned else ""
    return rearrange(world, f"ALTER TABLE {world.name} REPARTITION BY ({columns})")


def check_feed(feed, expected):
    versions, kinds = (feed[name].to_pylist() for name in ("_commit_version", "_change_type"))
    found = zip(versions, kinds, as_rows(feed), strict=True)
    assert Counter(found) == Counter(expected)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(1, 20))]
)
@pytest.mark.parametrize("partitioned", [False, True], ids=["whole", "partitioned"])
@pytest.mark.parametrize("feed", [False, True], ids=["quiet", "feed"])
@pytest.mark.parametrize("vectors", [False, True], ids=["rewrites", "vectors"])
def test_the_table_follows_the_model(tmp_path, vectors, feed, partitioned, seed):
    properties = {
        "enableDeletionVectors": str(vectors).lower(),
        "enableChangeDataFeed": str(feed).lower(),
        "columnMapping.mode": ["none", "name", "id"][seed % 3],
    }
    world = World(tmp_path / "t", f"{seed}{vectors}{feed}{partitioned}", partitioned, properties)
    history, expected_feed = world.history, []
    for _ in range(40):
        step = world.random.choice(OPERATIONS)
        changes = step(world)
        if changes is None:
            history.append(world.rows)
        elif changes:
            world.apply(changes)
            expected_feed += [(len(history), *change) for change in changes]
            history.append(world.rows)
        table = silt.DeltaTable(world.path)
        assert table.version() == len(history) - 1, step.__name__
        assert Counter(as_rows(table.scan().read_all())) == Counter(world.rows), step.__name__
        assert table.count() == len(world.rows)

    for version, rows in enumerate(history):
        found = silt.DeltaTable(world.path, version).scan().read_all()
        assert Counter(as_rows(found)) == Counter(rows), version
    witness = deltalake.DeltaTable(world.path)
    assert Counter(as_rows(witness.to_pyarrow_table(engine="datafusion"))) == Counter(world.rows)
    if feed:
        check_feed(pa.table(silt.DeltaTable(world.path).load_cdf()), expected_feed)
