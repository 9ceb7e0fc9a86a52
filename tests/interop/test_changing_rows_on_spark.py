"""silt and real Delta on Spark take turns changing one table, and read the same rows and feed."""

import pytest
from inspection import as_json

import silt

COLUMNS = "id INT, part STRING, box STRUCT<n: INT, word: STRING>"
ROWS = ", ".join(f"({id}, 'p {id % 2}', named_struct('n', {id}, 'word', 'w'))" for id in range(20))
STEPS = [
    ("silt", "DELETE FROM {} WHERE id IN (0, 1)"),
    ("spark", "UPDATE {} SET box.n = -1 WHERE id IN (2, 3)"),
    ("silt", "UPDATE {} SET box.word = concat('new ', id) WHERE id % 3 = 0"),
    ("silt", "UPDATE {} SET part = 'moved' WHERE id IN (6, 7)"),
    ("spark", "DELETE FROM {} WHERE id = 8"),
    ("silt", "INSERT INTO {} REPLACE WHERE id BETWEEN 10 AND 12 VALUES (11, 'p 0', NULL)"),
    ("silt", "UPDATE {} SET id = id + 100 WHERE part = 'p 1'"),
    ("silt", "DELETE FROM {} WHERE id = 4"),
]


@pytest.mark.parametrize(("vectors", "mapping"), [("true", "id"), ("false", "none")])
def test_both_take_turns_and_read_alike(spark, tmp_path, vectors, mapping):
    path = tmp_path / "t"
    name = f"delta.`{path}`"
    engines = {
        "silt": lambda text: silt.sql(text).read_all(),
        "spark": lambda text: spark.sql(text).toArrow(),
    }
    silt.sql(
        f"CREATE TABLE {name} ({COLUMNS}) USING DELTA PARTITIONED BY (part) TBLPROPERTIES ("
        f"'delta.enableDeletionVectors' = '{vectors}', 'delta.columnMapping.mode' = '{mapping}', "
        "'delta.enableChangeDataFeed' = 'true', 'delta.enableRowTracking' = 'true')"
    )
    silt.sql(f"INSERT INTO {name} VALUES {ROWS}")
    row_ids = f"SELECT id % 100, _metadata.row_id FROM {name} WHERE box IS NOT NULL"
    ids_before = dict(spark.sql(row_ids).collect())
    for engine, statement in STEPS:
        engines[engine](statement.format(name))

    kept = set(range(20)) - {0, 1, 4, 8, 10, 11, 12}
    assert dict(spark.sql(row_ids).collect()) == {id: ids_before[id] for id in kept}
    feed = "SELECT id, part, box, _change_type, _commit_version FROM table_changes_by_path"
    for query in (f"SELECT * FROM {name}", f"{feed}('{path}', 2)"):
        assert as_json(engines["silt"](query)) == as_json(engines["spark"](query))


def test_statements_have_the_same_effects_and_metrics(spark, tmp_path):
    outcomes = []
    for engine, run in enumerate([lambda text: silt.sql(text).read_all(), spark.sql]):
        path = tmp_path / str(engine)
        name = f"delta.`{path}`"
        silt.sql(
            f"CREATE TABLE {name} ({COLUMNS}) USING DELTA "
            "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')"
        )
        silt.sql(f"INSERT INTO {name} VALUES {ROWS}, (20, NULL, NULL)")
        run(f"DELETE FROM {name} WHERE id < 2")
        run(f"UPDATE {name} SET box.n = '7', part = 1.50 WHERE id > 18")
        run(f"DELETE FROM {name} WHERE id % 100 < 19")
        varying = ("Bytes", "Ms")
        commits = [
            {key: n for key, n in commit["operationMetrics"].items() if not key.endswith(varying)}
            for commit in silt.DeltaTable(path).history(3)
        ]
        # Spark counts a file that gets a vector as removed in an UPDATE, though not in a DELETE.
        del commits[1]["numRemovedFiles"]
        outcomes.append((commits, as_json(silt.sql(f"SELECT * FROM {name}").read_all())))
    assert outcomes[0] == outcomes[1]
