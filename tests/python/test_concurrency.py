"""Writers that race, in threads and in processes, lose and double nothing."""

import json
import multiprocessing
import random
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress

import deltalake
import pyarrow as pa
import pytest
from inspection import logged

import silt
from silt.exceptions import CommitFailedError
from silt.session import SparkSession
from silt.session.errors import DeltaConcurrentModificationException

COUNTERS = 3
FEATURES = {
    "delta.enableDeletionVectors": "true",
    "delta.enableRowTracking": "true",
    "delta.enableInCommitTimestamps": "true",
    "delta.checkpointPolicy": "v2",
}


def rows_of(ids, part, n=0):
    return pa.table({"id": ids, "part": [part] * len(ids), "n": [n] * len(ids)})


def contents(path, engine=silt):
    rows = engine.DeltaTable(path).to_pyarrow_table()
    return sorted(zip(rows["id"].to_pylist(), rows["n"].to_pylist(), strict=True))


def processes(count):
    return ProcessPoolExecutor(count, mp_context=multiprocessing.get_context("spawn"))


def until_it_lands(statement):
    while True:
        with suppress(CommitFailedError):
            return silt.sql(statement)


def make_mixed_commits(path, writer, count):
    """Gives its own rows, and how often it raised each of the counters that all writers share."""
    chance, table = random.Random(writer), f"delta.`{path}`"
    own, raised = {}, [0] * COUNTERS
    for new in range(1000 * (writer + 1), 1000 * (writer + 1) + count):
        step = chance.choice(["append", "delete", "update", "merge"]) if own else "append"
        counter = chance.randrange(COUNTERS)
        if step == "append":
            silt.write_deltalake(path, rows_of([new], new % 2), mode="append")
        elif step == "delete":
            gone = chance.choice(sorted(own))
            until_it_lands(f"DELETE FROM {table} WHERE id = {gone}")
            del own[gone]
        elif step == "update":
            until_it_lands(f"UPDATE {table} SET n = n + 1 WHERE id = {counter}")
        else:
            until_it_lands(
                f"MERGE INTO {table} t USING (SELECT * FROM VALUES ({counter}), ({new}) AS s(id)) s"
                " ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = t.n + 1"
                " WHEN NOT MATCHED THEN INSERT (id, part, n) VALUES (s.id, 0, 0)"
            )
        if step in ("append", "merge"):
            own[new] = 0
        raised[counter] += step in ("update", "merge")
    return own, raised


@pytest.mark.parametrize(
    ("pool", "writers", "count", "configuration"),
    [
        (ThreadPoolExecutor, 4, 12, {}),
        (ThreadPoolExecutor, 4, 12, FEATURES),
        (processes, 2, 12, FEATURES),
        pytest.param(processes, 8, 100, {}, marks=pytest.mark.exhaustive),
        pytest.param(processes, 8, 100, FEATURES, marks=pytest.mark.exhaustive),
    ],
)
def test_mixed_commits_lose_and_double_nothing(tmp_path, pool, writers, count, configuration):
    path = tmp_path / "table"
    counters = rows_of(list(range(COUNTERS)), 0)
    silt.write_deltalake(path, counters, partition_by=["part"], configuration=configuration)
    with pool(writers) as running:
        jobs = [running.submit(make_mixed_commits, path, each, count) for each in range(writers)]
        results = [job.result() for job in jobs]

    expected = [(n, sum(raised[n] for _, raised in results)) for n in range(COUNTERS)]
    expected += sorted(row for own, _ in results for row in own.items())
    assert contents(path) == expected
    assert silt.DeltaTable(path).version() == writers * count
    files = {add["path"]: add for add in logged(path, "add")}
    stored = {str(file.relative_to(path)) for file in path.glob("part=*/*")}
    assert stored == set(files), "a writer that lost must take its files back"
    if configuration:
        stamps = [info["inCommitTimestamp"] for info in logged(path, "commitInfo")]
        assert stamps == sorted(set(stamps))
        sizes = [(a["baseRowId"], json.loads(a["stats"])["numRecords"]) for a in files.values()]
        row_ids = [first + offset for first, size in sizes for offset in range(size)]
        assert len(row_ids) == len(set(row_ids))
    else:
        assert contents(path, deltalake) == expected


def test_writers_of_different_partitions_never_fail_one_another(tmp_path):
    path = tmp_path / "table"
    rows = pa.concat_tables(rows_of([part], part) for part in range(4))
    silt.write_deltalake(path, rows, partition_by=["part"])

    def count_up(part):
        for _ in range(8):
            silt.sql(f"UPDATE delta.`{path}` SET n = n + 1 WHERE part = {part}")

    with ThreadPoolExecutor(4) as running:
        list(running.map(count_up, range(4)))
    assert contents(path) == [(part, 8) for part in range(4)]


def test_a_conflict_names_the_commit_that_won(tmp_path):
    silt.write_deltalake(tmp_path, rows_of([1, 2], 0))
    stale = [silt.DeltaTable(tmp_path) for _ in range(2)]
    deltalake.write_deltalake(tmp_path, rows_of([2, 3], 0), mode="append")
    with pytest.raises(CommitFailedError, match=r"version 1 of .* \(WRITE by delta-rs") as caught:
        stale[0].delete("id = 2")
    assert caught.value.error_class == "DELTA_CONCURRENT_APPEND"
    stale[1].delete("id = 1")  # The statistics of the new file rule it out.
    assert contents(tmp_path) == [(2, 0), (2, 0), (3, 0)]


def test_deltalake_appends_beside_silts_updates(tmp_path):
    silt.write_deltalake(tmp_path, rows_of([0], 0))

    def append():
        pending = list(range(1, 11))
        while pending:
            # Its appends give way to any commit that removes a file.
            with suppress(deltalake.exceptions.CommitFailedError):
                deltalake.write_deltalake(tmp_path, rows_of(pending[:1], 0), mode="append")
                del pending[0]

    with ThreadPoolExecutor(1) as running:
        appending, updates = running.submit(append), 0
        while updates < 10 or (updates < 50 and not appending.done()):
            silt.sql(f"UPDATE delta.`{tmp_path}` SET n = n + 1 WHERE id = 0")
            updates += 1
        appending.result()
    expected = [(0, updates)] + [(new, 0) for new in range(1, 11)]
    assert contents(tmp_path) == contents(tmp_path, deltalake) == expected


def batch(version):
    return silt.CommitProperties(app_transactions=[silt.Transaction("job", version)])


def test_racing_repeats_write_each_batch_once(tmp_path):
    path = tmp_path / "table"

    def run_job(_):
        for number in range(8):
            rows = rows_of([number], 0)
            silt.write_deltalake(path, rows, mode="append", commit_properties=batch(number))

    with ThreadPoolExecutor(4) as running:
        list(running.map(run_job, range(4)))
    assert contents(path) == [(number, 0) for number in range(8)]
    assert len(list(path.glob("*.parquet"))) == 8
    for engine in (silt, deltalake):
        assert engine.DeltaTable(path).transaction_version("job") == 7


def test_every_change_can_be_repeated_without_effect(tmp_path):
    silt.write_deltalake(tmp_path, rows_of([1, 2], 0))
    for _ in range(2):
        table = silt.DeltaTable(tmp_path)
        table.update({"n": "n + 1"}, commit_properties=batch(1))
        table.delete("id = 1", commit_properties=batch(2))
        merge = table.merge(
            rows_of([1], 0), "s.id = t.id + 9", "s", "t", commit_properties=batch(3)
        )
        merge.when_not_matched_insert_all().execute()
    silt.write_deltalake(tmp_path, rows_of([9], 0), mode="overwrite", commit_properties=batch(3))
    assert contents(tmp_path) == [(1, 0), (2, 1)]
    assert silt.DeltaTable(tmp_path).version() == 3


def test_a_spark_script_repeats_a_batch_without_effect(tmp_path):
    frame = SparkSession.builder.getOrCreate().sql("SELECT 1 AS id, 0 AS n")
    for version in (1, 1, 2):
        writer = frame.write.format("delta").mode("append").option("txnAppId", "job")
        writer.option("txnVersion", version).save(str(tmp_path / "table"))
    assert contents(tmp_path / "table") == [(1, 0), (1, 0)]


def test_identity_values_stay_unique(tmp_path):
    table = f"delta.`{tmp_path}/table`"
    silt.sql(f"CREATE TABLE {table} (id BIGINT GENERATED ALWAYS AS IDENTITY, n INT) USING DELTA")
    with ThreadPoolExecutor(4) as running:
        inserts = (f"INSERT INTO {table} (n) VALUES ({n}), ({n})" for n in range(20))
        list(running.map(until_it_lands, inserts))
    found = contents(tmp_path / "table")
    assert len(dict(found)) == len(found) == 40


@pytest.mark.parametrize("form", ["CREATE OR REPLACE TABLE @ AS", "INSERT OVERWRITE @", "a frame"])
def test_a_table_that_is_replaced_by_its_own_rows_keeps_every_append(tmp_path, form):
    path, spark = str(tmp_path / "t"), SparkSession.builder.getOrCreate()
    silt.write_deltalake(path, pa.table({"n": [0]}))

    def append():
        for n in range(1, 100):
            with suppress(CommitFailedError):
                silt.write_deltalake(path, pa.table({"n": [n]}), mode="append")
                yield n
            time.sleep(0.004)

    def replace():
        if form == "a frame":
            spark.read.format("delta").load(path).write.save(path, "delta", "overwrite")
        else:
            spark.sql(f"{form} SELECT * FROM @".replace("@", f"delta.`{path}`"))

    with ThreadPoolExecutor(1) as pool:
        appended = pool.submit(list, append())
        while not appended.done():
            with suppress(DeltaConcurrentModificationException):
                replace()
    spark.stop()
    found = silt.DeltaTable(path).to_pyarrow_table()["n"].to_pylist()
    assert sorted(found) == [0, *appended.result()]
