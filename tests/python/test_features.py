"""Table features: the documented table of them, switching them on, and dropping them."""

import json
import re
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from inspection import logged

import silt
from silt.exceptions import DeltaError

PROJECT = Path(__file__).parents[2]
ROWS = pa.table({"id": [1, 2, 3]})


def documented_features():
    section = (PROJECT / "docs/protocol.md").read_text().split("## Table features")[1]
    rows = re.findall(
        r"^\| `(\w+)` \| (\w+) \| ([\w ]+) \|(.*?)\|", section.split("\n## ")[0], re.M
    )
    return {name: (read, write, switch) for name, read, write, switch in rows}


def succeeds(feature, operation):
    try:
        operation()
    except DeltaError as error:
        if f"'{feature}'" not in str(error):
            raise
        return False
    return True


def alter(path, change):
    silt.sql(f"ALTER TABLE delta.`{path}` {change}")


def test_the_docs_list_every_feature():
    source = (PROJECT / "src/log/features.c").read_text()
    assert set(documented_features()) == set(re.findall(r'^    \{"(\w+)", \d, \d,', source, re.M))


@pytest.mark.parametrize("feature", documented_features())
def test_a_feature_is_read_and_written_as_documented(tmp_path, feature):
    read, write, switch = documented_features()[feature]
    silt.write_deltalake(tmp_path, ROWS)
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "writerFeatures": [feature]}
    protocol["readerFeatures"] = [feature] if read == "no" or write == "yes" else []
    (tmp_path / f"_delta_log/{1:020}.json").write_text(json.dumps({"protocol": protocol}))

    assert succeeds(feature, lambda: silt.DeltaTable(tmp_path).to_pyarrow_table()) == (
        read == "yes"
    )
    assert succeeds(feature, lambda: silt.DeltaTable(tmp_path).create_checkpoint()) == (
        write != "no"
    )
    appended = succeeds(feature, lambda: silt.write_deltalake(tmp_path, ROWS, mode="append"))
    assert appended == (write == "yes")

    for key, value in re.findall(r"`(\w[\w.]+) = (\w+)`", switch):
        silt.write_deltalake(tmp_path / value, ROWS, configuration={f"delta.{key}": value})
        detail = silt.sql(f"DESCRIBE DETAIL delta.`{tmp_path / value}`").read_all()
        assert feature in detail["tableFeatures"][0].as_py()


def test_column_ids_are_never_given_twice(tmp_path):
    rows = pa.table({"id": [1], "s": [[{"x": 1}]], "old": [1]})
    silt.write_deltalake(tmp_path, rows, configuration={"delta.dataSkippingStatsColumns": "id,old"})
    alter(tmp_path, "SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')")
    alter(tmp_path, "DROP COLUMN old")
    alter(tmp_path, "RENAME COLUMN id TO `the id`")
    alter(tmp_path, "ADD COLUMN old BIGINT")
    (metadata,) = logged(tmp_path, "metaData", 4)
    fields = [field["metadata"] for field in json.loads(metadata["schemaString"])["fields"]]
    assert [field["delta.columnMapping.id"] for field in fields] == [1, 2, 5]
    assert [field["delta.columnMapping.physicalName"][:4] for field in fields] == [
        "id",
        "s",
        "col-",
    ]
    assert metadata["configuration"]["delta.columnMapping.maxColumnId"] == "5"
    assert metadata["configuration"]["delta.dataSkippingStatsColumns"] == "`the id`"
    found = silt.DeltaTable(tmp_path).to_pyarrow_table().to_pylist()
    assert found == [{"the id": 1, "s": [{"x": 1}], "old": None}]


@pytest.mark.parametrize(
    ("definition", "change", "error_class"),
    [
        ("", "SET TBLPROPERTIES ('delta.columnMapping.mode' = 'id')", "MAPPING_MODE_CHANGE"),
        ("", "UNSET TBLPROPERTIES ('delta.columnMapping.mode')", "MAPPING_MODE_CHANGE"),
        ("", "UNSET TBLPROPERTIES ('delta.columnMapping.maxColumnId')", "TABLE_PROPERTY"),
        ("", "SET TBLPROPERTIES ('delta.enableIcebergCompatV2' = 'true')", "FEATURES_FOR_WRITE"),
        ("", "SET TBLPROPERTIES ('delta.universalFormat.enabledFormats' = 'hudi')", "FOR_WRITE"),
        ("", "DROP FEATURE deletionVectors", "FEATURE_NOT_PRESENT"),
        ("", "DROP FEATURE columnMapping", "NONREMOVABLE_FEATURE"),
        ("", "CLUSTER BY (flag)", "DATATYPE_NOT_SUPPORTED"),
        ("CLUSTER BY (id)", "DROP COLUMN id", "DROP_CLUSTERING_COLUMN"),
        ("PARTITIONED BY (flag)", "CLUSTER BY (id)", "PARTITIONED"),
    ],
)
def test_what_a_feature_forbids_commits_nothing(tmp_path, definition, change, error_class):
    path = tmp_path / "table"
    silt.sql(
        f"CREATE TABLE delta.`{path}` (id INT, flag BOOLEAN) USING DELTA {definition}"
        " TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
    )
    with pytest.raises(DeltaError) as caught:
        alter(path, change)
    assert error_class in caught.value.error_class
    assert silt.DeltaTable(path).version() == 0


def test_files_without_statistics_get_row_ids(tmp_path):
    for name in "ab":
        pq.write_table(ROWS, tmp_path / f"{name}.parquet")
    silt.sql(f"CONVERT TO DELTA parquet.`{tmp_path}` NO STATISTICS")
    alter(tmp_path, "SET TBLPROPERTIES ('delta.enableRowTracking' = 'true')")
    adds = logged(tmp_path, "add", 1)
    assert [(add["baseRowId"], add["dataChange"]) for add in adds] == [(0, False), (3, False)]
    (domain,) = logged(tmp_path, "domainMetadata", 1)
    assert json.loads(domain["configuration"]) == {"rowIdHighWaterMark": 5}
    checksum = json.loads((tmp_path / f"_delta_log/{1:020}.crc").read_text())
    assert (checksum["numFiles"], checksum["domainMetadata"]) == (2, [domain])


@pytest.mark.parametrize(
    "configuration", [{"delta.columnMapping.mode": "name"}, {"delta.constraints.big": "id > 2"}]
)
def test_files_that_may_not_suit_a_feature_are_not_converted(tmp_path, configuration):
    pq.write_table(ROWS, tmp_path / "a.parquet")
    with pytest.raises(DeltaError, match="files that are added unread"):
        silt.convert_to_deltalake(tmp_path, configuration=configuration)
    assert not (tmp_path / "_delta_log").exists()


def test_a_reader_without_the_features_opens_the_table_after_they_are_dropped(tmp_path):
    configuration = {"delta.enableDeletionVectors": "true", "delta.checkpointPolicy": "v2"}
    silt.write_deltalake(tmp_path, ROWS, configuration=configuration)
    silt.DeltaTable(tmp_path).delete("id = 2")
    (vectors,) = tmp_path.glob("*.bin")
    alter(tmp_path, "DROP FEATURE v2Checkpoint")
    alter(tmp_path, "DROP FEATURE deletionVectors")

    table = deltalake.DeltaTable(tmp_path)
    assert table.protocol().min_reader_version == 1
    assert table.to_pyarrow_table()["id"].to_pylist() == [1, 3]
    version = table.version()
    protected = table.metadata().configuration["delta.requireCheckpointProtectionBeforeVersion"]
    assert protected == str(version)
    for barrier in range(version - 3, version + 1):
        assert (tmp_path / f"_delta_log/{barrier:020}.checkpoint.parquet").exists()
    assert [remove["path"] for remove in logged(tmp_path, "remove", version - 4)] == [vectors.name]
    assert silt.DeltaTable(tmp_path, version=1).to_pyarrow_table()["id"].to_pylist() == [1, 3]

    silt.DeltaTable.create(tmp_path, ROWS.schema, mode="overwrite")
    assert protected in silt.DeltaTable(tmp_path).metadata().configuration.values()


def test_deltalake_reads_a_v2_checkpoint_alone(tmp_path):
    configuration = {"delta.checkpointPolicy": "v2", "delta.checkpointInterval": "2"}
    silt.write_deltalake(tmp_path, ROWS, configuration=configuration)
    for mode in ("overwrite", "append"):
        silt.write_deltalake(tmp_path, ROWS, mode=mode)
    for version in (0, 1):
        (tmp_path / f"_delta_log/{version:020}.json").unlink()
    (sidecar,) = tmp_path.glob("_delta_log/_sidecars/*")
    assert pq.read_schema(sidecar).names == ["add", "remove"]
    files = [sorted(engine.DeltaTable(tmp_path).file_uris()) for engine in (silt, deltalake)]
    assert files[0] == files[1]
    assert len(files[0]) == 2


def test_random_folders_replace_partition_folders(tmp_path):
    configuration = {"delta.randomizeFilePrefixes": "true", "delta.randomPrefixLength": "3"}
    rows = pa.table({"id": [1], "part": ["a"]})
    silt.write_deltalake(tmp_path, rows, partition_by=["part"], configuration=configuration)
    assert re.match(r"\w{3}/part-", logged(tmp_path, "add", 0)[0]["path"])
    assert deltalake.DeltaTable(tmp_path).to_pyarrow_table().to_pylist() == rows.to_pylist()
