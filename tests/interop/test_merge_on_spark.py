"""The same MERGE statements give the same rows, changes and metrics in Spark and in silt."""

import shutil
from collections import Counter

import pyarrow as pa
import pytest

import silt

SOURCE = (
    "(SELECT CAST(nullif(id, 12) AS INT) id, CAST(id % 2 AS STRING) part, id * 1.5 qty, "
    "named_struct('y', 'new', 'x', id) at, id > 9 flag FROM range(6, 14)) s"
)
STATEMENTS = [
    f"""MERGE INTO {{}} t USING {SOURCE} ON t.id <=> s.id AND t.qty >= 0
        WHEN MATCHED AND s.id = 6 THEN DELETE
        WHEN MATCHED AND t.part = '1' THEN UPDATE SET at.x = t.at.x + s.qty, part = 'moved'
        WHEN MATCHED THEN UPDATE SET *
        WHEN NOT MATCHED AND id = 11 THEN INSERT (id, qty) VALUES (-id, '7')
        WHEN NOT MATCHED THEN INSERT *
        WHEN NOT MATCHED BY SOURCE AND id = 1 THEN DELETE
        WHEN NOT MATCHED BY SOURCE AND id < 3 THEN UPDATE SET qty = qty + 100""",
    """MERGE WITH SCHEMA EVOLUTION INTO {} t
        USING (SELECT id, named_struct('z', 1, 'x', 2) at, 'n' note FROM range(12, 15)) s
        ON t.id > s.id - 1 AND t.id < s.id + 1
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""",
    """MERGE INTO {} t USING (VALUES (0), (0), (50), (50) AS v(id)) s ON t.id = s.id
        WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)""",
]


def counted(rows):
    return Counter(map(repr, rows.to_pylist()))


def row_metrics(commit):
    """After the first merge the two tables' files differ, and so do the rows that are copied."""
    by_layout = ("numTargetRowsCopied", "numOutputRows") if commit["version"] > 1 else ()
    metrics = commit["operationMetrics"]
    return {
        name: int(metrics[name]) for name in metrics if "Rows" in name and name not in by_layout
    }


@pytest.mark.parametrize("vectors", ["false", "true"])
def test_merges_agree_with_spark(spark, tmp_path, vectors):
    our_root, their_root = tmp_path / "ours", tmp_path / "theirs"
    ours, theirs = f"delta.`{our_root}`", f"delta.`{their_root}`"
    silt.sql(
        f"CREATE TABLE {ours} PARTITIONED BY (part) TBLPROPERTIES "
        f"(delta.enableChangeDataFeed = true, delta.enableDeletionVectors = {vectors}) AS "
        "SELECT CAST(nullif(id, 4) AS INT) id, CAST(id % 2 AS STRING) part, id qty, "
        "named_struct('x', id, 'y', 'old') at FROM range(10)"
    )
    shutil.copytree(our_root, their_root)
    for statement in STATEMENTS:
        result = pa.table(silt.sql(statement.format(ours)))
        assert result.to_pylist() == spark.sql(statement.format(theirs)).toArrow().to_pylist()

    our_history, their_history = (
        silt.DeltaTable(root).history(len(STATEMENTS)) for root in (our_root, their_root)
    )
    for our_commit, their_commit in zip(our_history, their_history, strict=True):
        assert row_metrics(our_commit) == row_metrics(their_commit)
        assert our_commit["operationMetrics"].keys() == their_commit["operationMetrics"].keys()
        assert (
            our_commit["operationParameters"].keys() == their_commit["operationParameters"].keys()
        )
    for query in (
        "SELECT * FROM delta.`{}`",
        "SELECT * EXCEPT (_commit_timestamp) FROM table_changes_by_path('{}', 1)",
    ):
        expected = counted(spark.sql(query.format(their_root)).toArrow())
        assert counted(spark.sql(query.format(our_root)).toArrow()) == expected
