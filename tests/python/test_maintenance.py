"""VACUUM, RESTORE, SHALLOW CLONE, repair, manifests and the upkeep of the log."""

import json
import os
import time
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import silt
from silt.exceptions import DeltaError
from silt.session import DeltaTable, SparkSession

DAY = 86400
NO_CHECK = "SET spark.databricks.delta.retentionDurationCheck.enabled = false"
KEEP_MANIFESTS = (
    "ALTER TABLE $ SET TBLPROPERTIES ('delta.compatibility.symlinkFormatManifest.enabled' = 'true')"
)


class Table:
    """In its statements, `$` stands for the table."""

    def __init__(self, path):
        self.path, self.name, self.session = path, f"delta.`{path}`", silt.Session()
        self.log = path / "_delta_log"

    def create(self, columns="id BIGINT, part STRING", layout="", **properties):
        pairs = ", ".join(f"'delta.{key}' = '{value}'" for key, value in properties.items())
        self.sql(
            f"CREATE TABLE $ ({columns}) {layout} {f'TBLPROPERTIES ({pairs})' if pairs else ''}"
        )

    def sql(self, *statements):
        for statement in statements:
            result = self.session.sql(statement.replace("$", self.name)).read_all().to_pylist()
        return result

    def insert(self, *ids):
        self.sql("INSERT INTO $ VALUES " + ", ".join(f"({id}, 'p:{id % 2} %')" for id in ids))

    def open(self):
        return silt.DeltaTable(self.path)

    def ids(self, version=None):
        ours = silt.DeltaTable(self.path, version).scan().read_all()["id"].to_pylist()
        theirs = deltalake.DeltaTable(self.path, version).to_pyarrow_table(engine="datafusion")
        assert sorted(ours) == sorted(theirs["id"].to_pylist())
        return sorted(ours)

    def files(self):
        found = (file for file in self.path.rglob("*") if file.is_file())
        return {str(file.relative_to(self.path)) for file in found if self.log not in file.parents}

    def commit(self, version):
        return self.log / f"{version:020}.json"

    def actions(self, version, kind):
        lines = map(json.loads, self.commit(version).read_text().splitlines())
        return [line[kind] for line in lines if kind in line]

    def rewrite(self, version, kind, change):
        lines = [json.loads(line) for line in self.commit(version).read_text().splitlines()]
        for line in lines:
            if kind in line:
                line[kind].update(change(line[kind]))
        self.commit(version).write_text("".join(json.dumps(line) + "\n" for line in lines))

    def age(self, days):
        """Moves all that has happened so far into the past."""
        then = time.time() - days * DAY
        for commit in self.log.glob("?" * 20 + ".json"):
            self.rewrite(
                int(commit.stem), "remove", lambda _: {"deletionTimestamp": int(then * 1000)}
            )
        for file in self.path.rglob("*"):
            os.utime(file, (then, then))


@pytest.fixture
def table(tmp_path):
    return Table(tmp_path / "the table")


def put(file):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("x")


@pytest.mark.parametrize("full", [False, True])
def test_vacuum_deletes_what_expired_and_keeps_what_retained_versions_need(table, full):
    table.create(
        layout="PARTITIONED BY (part)", enableDeletionVectors="true", enableChangeDataFeed="true"
    )
    table.insert(*range(8))
    table.sql("UPDATE $ SET id = 20 WHERE id = 0", "DELETE FROM $ WHERE id % 2 = 1")
    put(table.path / "stray.parquet")
    table.age(10)
    table.sql("UPDATE $ SET id = 22 WHERE id = 2")
    put(table.path / "being written.parquet")
    before = table.files()
    listed = table.open().vacuum(full=full)
    assert table.files() == before
    assert table.open().vacuum(full=full, dry_run=False) == listed == sorted(before - table.files())
    kinds = sorted(name.split("/")[0][:8] for name in listed)
    assert kinds == ["_change_", "part=p%3", *["stray.pa"][:full]]
    assert len(list(table.path.glob("part=*"))) == 1
    assert (table.ids(3), table.ids()) == ([2, 4, 6, 20], [4, 6, 20, 22])
    assert pa.table(table.open().load_cdf(4)).num_rows == 2
    assert [entry["operation"] for entry in table.open().history(2)] == [
        "VACUUM END",
        "VACUUM START",
    ]
    assert table.open().vacuum(full=full) == []


def test_a_short_retention_needs_the_check_switched_off(table):
    table.create()
    table.insert(1)
    table.sql("DELETE FROM $")
    with pytest.raises(silt.exceptions.DeltaError, match="below the table's 168"):
        table.sql("VACUUM $ RETAIN 167.5 HOURS")
    with pytest.raises(silt.exceptions.DeltaError, match="0 or more"):
        table.sql(NO_CHECK, "VACUUM $ RETAIN -1 HOURS")
    assert table.open().vacuum(0, enforce_retention_duration=False, keep_versions=[1]) == []
    (name,) = table.files()
    assert table.sql(f"VACUUM '{table.path}' DRY RUN LITE RETAIN 0 HOURS") == [
        {"path": f"file:{table.path}/{name}"}
    ]
    assert table.sql("VACUUM $ RETAIN 0 HOURS") == [{"path": f"file:{table.path}"}]
    assert not table.files()


def test_a_long_retention_keeps_what_a_checkpoint_has_forgotten(table):
    table.create()
    table.insert(1)
    table.sql("DELETE FROM $")
    table.age(10)
    for name in table.files():
        os.utime(table.path / name, (0, 0))
    table.open().create_checkpoint()
    table.sql("VACUUM $ RETAIN 480 HOURS")
    table.sql(
        "ALTER TABLE $ SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = '20 days')",
        "VACUUM $",
    )
    assert table.ids(1) == [1]
    table.sql(NO_CHECK, "VACUUM $ LITE RETAIN 200 HOURS")
    assert not table.files()


def test_vacuum_through_an_old_handle_keeps_newer_files(table):
    table.create()
    old = table.open()
    table.insert(1)
    assert old.vacuum(0, False, False, full=True) == []


def test_vacuum_stays_out_of_links_other_tables_and_hidden_folders(table, tmp_path):
    table.create("id BIGINT, _part STRING", "PARTITIONED BY (_part)")
    Table(table.path / "deep/inner").create()
    for name in ("../outside/a", "deep/inner/b", "_mine/c", ".d", "_part=x/stray", "deep/stray"):
        put(table.path / name)
    (table.path / "link").symlink_to(tmp_path / "outside")
    removes = [
        {"remove": {"path": path, "deletionTimestamp": 1, "dataChange": True}}
        for path in ("link/a", "../outside/a", "deep/inner/b")
    ]
    table.commit(1).write_text("\n".join(map(json.dumps, removes)))
    assert table.open().vacuum(0, False, False) == []
    assert table.open().vacuum(0, False, False, full=True) == ["_part=x/stray", "deep/stray"]
    assert (table.path / "link/a").exists()


@pytest.mark.parametrize(
    "spelling",
    ["{root}/{name}", "file://{alias}/{name}", "x/../{name}", "%70{rest}", "here/{name}"],
)
def test_vacuum_knows_a_file_by_any_spelling(tmp_path, spelling):
    table = Table(tmp_path / "t")
    table.create()
    table.insert(1)
    (name,) = table.files()
    (tmp_path / "alias").symlink_to(table.path)
    if "here" in spelling:
        (table.path / "here").symlink_to(".")
    path = spelling.format(root=table.path, alias=tmp_path / "alias", name=name, rest=name[1:])
    table.rewrite(1, "add", lambda _: {"path": path})
    assert table.open().vacuum(0, False, False, full=True) == []
    assert table.sql("SELECT id FROM $") == [{"id": 1}]


def test_restore_brings_back_rows_and_columns_but_reuses_no_id(table):
    table.create(
        "id BIGINT, key BIGINT GENERATED ALWAYS AS IDENTITY",
        "CLUSTER BY (id)",
        enableDeletionVectors="true",
        enableRowTracking="true",
        **{"columnMapping.mode": "name"},
    )
    table.sql("INSERT INTO $ (id) VALUES (1), (2), (3)", "DELETE FROM $ WHERE id = 1")
    table.sql(
        "ALTER TABLE $ ADD COLUMN note STRING",
        "ALTER TABLE $ CLUSTER BY (note)",
        "INSERT INTO $ (id) VALUES (4)",
        "DELETE FROM $ WHERE id = 2",
    )
    (highest,) = table.sql("SELECT max(key) AS key FROM $")
    assert table.open().restore(2) == {"numRemovedFile": 2, "numRestoredFile": 1}
    assert table.ids() == [2, 3]
    assert table.actions(7, "add")[0]["baseRowId"] == table.actions(1, "add")[0]["baseRowId"]
    assert table.sql("DESCRIBE DETAIL $")[0]["clusteringColumns"] == ["id"]
    assert table.open().metadata().configuration["delta.columnMapping.maxColumnId"] == "3"
    (row,) = table.sql("INSERT INTO $ (id) VALUES (5)", "SELECT * FROM $ WHERE id = 5")
    assert list(row) == ["id", "key"]
    assert row["key"] > highest["key"]


def test_restore_keeps_the_protocol_and_refuses_what_it_cannot_do(table):
    table.create()
    table.insert(1)
    (lost,) = table.files()
    table.insert(2)
    table.sql(
        "ALTER TABLE $ SET TBLPROPERTIES ('delta.enableDeletionVectors' = true)", "TRUNCATE TABLE $"
    )
    (table.path / lost).unlink()
    with pytest.raises(silt.exceptions.DeltaError, match="give an older one"):
        table.sql("RESTORE $ TO VERSION AS OF 4")
    with pytest.raises(Exception, match=lost):
        table.sql("RESTORE TABLE $ VERSION AS OF 2")
    stale = table.open()
    table.open().restore(2, ignore_missing_files=True)
    with pytest.raises(silt.exceptions.CommitFailedError):
        stale.restore(0)
    assert table.ids() == [2]
    assert "deletionVectors" in table.open().protocol().reader_features
    assert table.open().metadata().configuration == {}


def test_a_clone_shares_files_and_changes_alone(table, tmp_path):
    table.create(
        layout="PARTITIONED BY (part)",
        enableDeletionVectors="true",
        enableRowTracking="true",
        **{"columnMapping.mode": "id"},
    )
    table.insert(*range(6))
    table.sql("UPDATE $ SET id = 10 WHERE id = 0", "DELETE FROM $ WHERE id = 1")
    before, clone = table.files(), Table(tmp_path / "clone")
    clone.sql(f"CREATE TABLE $ SHALLOW CLONE {table.name} VERSION AS OF 2 TBLPROPERTIES (a = 'b')")
    assert not clone.files()
    ours, theirs = clone.open().metadata(), table.open().metadata()
    column = "delta.rowTracking.materializedRowIdColumnName"
    assert (ours.id != theirs.id, ours.configuration["a"]) == (True, "b")
    assert ours.configuration[column] != theirs.configuration[column]
    clone.sql(
        "DELETE FROM $ WHERE id IN (2, 10)",
        NO_CHECK,
        "VACUUM $ RETAIN 0 HOURS",
        "VACUUM $ LITE RETAIN 0 HOURS",
    )
    assert [row["id"] for row in clone.sql("SELECT id FROM $ ORDER BY id")] == [1, 3, 4, 5]
    assert table.files() == before
    with pytest.raises(silt.exceptions.DeltaError, match="cannot replace"):
        clone.sql(f"CREATE OR REPLACE TABLE $ SHALLOW CLONE {table.name}")
    with pytest.raises(Exception, match="already a table"):
        clone.sql(f"CREATE TABLE named SHALLOW CLONE {table.name} LOCATION '{clone.path}'")
    clone.sql("TRUNCATE TABLE $", f"REPLACE TABLE $ SHALLOW CLONE {table.name}")
    assert clone.open().count() == 5


def test_the_session_has_delta_sparks_methods(table):
    table.create()
    table.insert(1)
    table.age(1)
    table.insert(2)
    spark = SparkSession.builder.getOrCreate()
    try:
        delta = DeltaTable.forPath(spark, table.path)
        assert delta.clone("copy", isShallow=True).toDF().count() == 2
        assert delta.cloneAtVersion(1, "copy1", True, properties={"a": "b"}).toDF().count() == 1
        hour_ago = time.strftime("%Y-%m-%d %H:%M:%SZ", time.gmtime(time.time() - 3600))
        assert delta.restoreToTimestamp(hour_ago).first()["num_removed_files"] == 1
        assert delta.restoreToVersion(0).first()["num_of_files_after_restore"] == 0
        spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", "false")
        delta.vacuum(0)
        delta.generate("symlink_format_manifest")
        assert table.files() == {"_symlink_format_manifest/manifest"}
    finally:
        spark.stop()


def test_repair_removes_only_missing_files(table):
    table.create()
    table.insert(1)
    (lost,) = table.files()
    table.insert(2)
    (table.path / lost).unlink()
    assert table.sql("FSCK REPAIR TABLE $ DRY RUN") == [{"dataFilePath": lost}]
    assert table.open().repair() == {"dry_run": False, "files_removed": [lost]}
    assert table.sql("FSCK REPAIR TABLE $") == []
    assert (table.ids(), table.open().version()) == ([2], 3)


def test_manifests_follow_the_partitions(table):
    def listed():
        manifests = (table.path / "_symlink_format_manifest").glob("part=*/manifest")
        lines = [line for manifest in manifests for line in manifest.read_text().splitlines()]
        files = [pq.ParquetFile(Path(line.removeprefix("file:"))) for line in lines]
        return sorted(id for file in files for id in file.read()["id"].to_pylist())

    table.create(layout="PARTITIONED BY (part)", enableDeletionVectors="true")
    table.insert(1, 2, 3, 4)
    table.open().generate()
    assert listed() == [1, 2, 3, 4]
    table.sql("DELETE FROM $ WHERE id % 2 = 1", "GENERATE symlink_format_manifest FOR TABLE $")
    assert listed() == [2, 4]
    with pytest.raises(Exception, match="deletion vectors"):
        table.sql("DELETE FROM $ WHERE id = 2", "GENERATE symlink_format_manifest FOR TABLE $")


def first_version(table):
    return min(int(file.name[:20]) for file in table.log.glob("0*"))


@pytest.mark.parametrize("policy", ["classic", "v2"])
def test_a_checkpoint_cleans_the_log_up_to_an_expired_checkpoint(table, policy):
    table.create(checkpointInterval=3, checkpointPolicy=policy)
    for id in range(1, 8):
        table.insert(id)
    table.age(40)
    table.insert(8)
    assert first_version(table) == 0
    table.insert(9)
    assert first_version(table) == 6
    assert len(list(table.log.glob("_sidecars/*"))) == (2 if policy == "v2" else 0)
    assert (table.ids(6), table.ids()) == (list(range(1, 7)), list(range(1, 10)))


def test_cleanup_obeys_the_property_and_the_hook(table):
    table.create(checkpointInterval=2, enableExpiredLogCleanup="false")
    for id in range(3):
        table.insert(id)
    table.age(40)
    table.insert(3)
    assert first_version(table) == 0
    hooks = silt.PostCommitHookProperties(cleanup_expired_logs=True)
    table.open().delete("id = 0", post_commithook_properties=hooks)
    assert first_version(table) == 2
    table.sql("ALTER TABLE $ UNSET TBLPROPERTIES ('delta.enableExpiredLogCleanup')")
    table.insert(4)
    table.age(40)
    hooks = silt.PostCommitHookProperties(cleanup_expired_logs=False)
    table.open().delete("id = 1", post_commithook_properties=hooks)
    assert first_version(table) == 2
    table.open().cleanup_metadata()
    assert first_version(table) == 6


def test_cleanup_trusts_no_damaged_checkpoint(table):
    table.create(checkpointInterval=1)
    table.insert(1)
    next(table.log.glob("*.checkpoint.parquet")).write_text("damaged")
    table.age(40)
    with pytest.raises(silt.exceptions.DeltaError, match="checkpoint"):
        table.open().cleanup_metadata()
    assert table.open().count() == 1


def test_protected_checkpoints_go_all_at_once(table):
    table.create(
        checkpointInterval=1, enableDeletionVectors="true", enableExpiredLogCleanup="false"
    )
    table.insert(1)
    table.insert(2)
    table.age(40)
    table.sql("ALTER TABLE $ DROP FEATURE deletionVectors")
    table.open().cleanup_metadata()
    assert first_version(table) == 0
    table.age(40)
    table.open().cleanup_metadata()
    assert first_version(table) == table.open().version()


def test_a_compacted_file_stands_for_its_commits(table):
    table.create(enableDeletionVectors="true")
    table.insert(1, 2, 3)
    table.insert(4)
    table.sql("DELETE FROM $ WHERE id = 1", "DELETE FROM $ WHERE id IN (2, 4)")
    table.sql("ALTER TABLE $ SET TBLPROPERTIES (a = 1)", "ALTER TABLE $ SET TBLPROPERTIES (a = 2)")
    table.insert(5)
    with pytest.raises(silt.exceptions.DeltaError, match="from 0 to 7"):
        table.open().compact_logs(2, 8)
    table.open().compact_logs(2, 6)
    assert table.ids() == [3, 5]
    for version in range(2, 7):
        table.commit(version).unlink()
    assert table.sql("SELECT id FROM $ ORDER BY id") == [{"id": 3}, {"id": 5}]
    assert table.open().metadata().configuration["a"] == "2"


def test_the_property_keeps_manifests_current(table):
    def listed():
        manifests = (table.path / "_symlink_format_manifest").rglob("manifest")
        lines = [line for manifest in manifests for line in manifest.read_text().splitlines()]
        files = [pq.ParquetFile(line.removeprefix("file:")) for line in lines]
        return sorted(id for file in files for id in file.read()["id"].to_pylist())

    table.create(layout="PARTITIONED BY (part)")
    table.insert(1, 2)
    for statement, ids in [
        (KEEP_MANIFESTS, [1, 2]),
        ("INSERT INTO $ VALUES (3, 'a'), (4, 'a')", [1, 2, 3, 4]),
        ("DELETE FROM $ WHERE id IN (1, 3)", [2, 4]),
        ("ALTER TABLE $ REPARTITION BY ()", [2, 4]),
        ("RESTORE $ TO VERSION AS OF 3", [1, 2, 3, 4]),
    ]:
        table.sql(statement)
        assert listed() == table.ids() == ids
    for change in ["'delta.enableDeletionVectors' = 'true'", "'delta.columnMapping.mode' = 'name'"]:
        with pytest.raises(DeltaError, match="manifest"):
            table.sql(f"ALTER TABLE $ SET TBLPROPERTIES ({change})")


def test_manifests_are_not_promised_beside_deletion_vectors(table):
    table.create(enableDeletionVectors="true")
    table.insert(1, 2)
    table.sql(
        "DELETE FROM $ WHERE id = 1",
        "ALTER TABLE $ SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'false')",
    )
    with pytest.raises(DeltaError, match="PURGE"):
        table.sql(KEEP_MANIFESTS)
    table.sql("REORG TABLE $ APPLY (PURGE)", KEEP_MANIFESTS)
    assert (table.path / "_symlink_format_manifest" / "manifest").read_text().count("\n") == 1


def test_restore_brings_back_nothing_that_a_vacuum_is_deleting(table):
    table.create()
    table.insert(1)
    table.sql("INSERT OVERWRITE $ VALUES (2, 'a')")
    table.age(10)
    table.insert(3)
    table.sql("INSERT OVERWRITE $ VALUES (4, 'a')")
    before_vacuum = table.open()
    parameters = {"defaultRetentionMillis": 7 * DAY * 1000}
    start = {"operation": "VACUUM START", "operationParameters": parameters}
    table.commit(5).write_text(json.dumps({"commitInfo": start}) + "\n")
    for handle in (before_vacuum, table.open()):
        with pytest.raises(DeltaError, match="VACUUM"):
            handle.restore(1)
    table.sql("RESTORE $ TO VERSION AS OF 3")
    assert table.ids() == [2, 3]
    table.sql("VACUUM $ RETAIN 1000000 HOURS", "RESTORE $ TO VERSION AS OF 1")
    assert table.ids() == [1]
