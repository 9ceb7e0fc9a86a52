"""silt and Spark take turns on tables that have each writer feature."""

import json
from typing import NamedTuple

import pytest
from test_log_on_spark import keep_only_the_checkpoint, validate_checksum

import silt


class Kind(NamedTuple):
    """A table of `id`, `p` and `n`, and what is added to it."""

    features: str
    properties: str = ""
    columns: str = ""
    layout: str = ""
    afterwards: tuple[str, ...] = ()
    holds: str = "true"  # Of every row.


def together(*kinds):
    return Kind(
        " ".join(kind.features for kind in kinds),
        " ".join(kind.properties for kind in kinds),
        "".join(kind.columns for kind in kinds),
        "".join(kind.layout for kind in kinds),
        tuple(statement for kind in kinds for statement in kind.afterwards),
        " AND ".join(kind.holds for kind in kinds),
    )


PARTITIONED = Kind("", layout="PARTITIONED BY (p)")
NAMES = Kind("columnMapping", "columnMapping.mode=name", ", `a b` STRUCT<`c;d`: INT>")
IDS = Kind("columnMapping", "columnMapping.mode=id")
VECTORS = Kind("deletionVectors", "enableDeletionVectors=true")
FEED = Kind("changeDataFeed", "enableChangeDataFeed=true")
ROW_IDS = Kind("rowTracking domainMetadata", "enableRowTracking=true")
STAMPS = Kind("inCommitTimestamp", "enableInCommitTimestamps=true")
SIDECARS = Kind("v2Checkpoint", "checkpointPolicy=v2")
CLUSTERED = Kind("clustering domainMetadata", layout="CLUSTER BY (id, p)")
TYPES = Kind(
    "timestampNtz typeWidening variantType variantShredding",
    "enableTypeWidening=true enableVariantShredding=true",
    ", at TIMESTAMP_NTZ, v VARIANT",
)
GUARDS = Kind(
    "checkpointProtection vacuumProtocolCheck",
    "feature.checkpointProtection=supported feature.vacuumProtocolCheck=supported",
)
STORED = Kind("materializePartitionColumns", "feature.materializePartitionColumns=supported")
RULES = Kind(
    "checkConstraints generatedColumns identityColumns allowColumnDefaults",
    "feature.allowColumnDefaults=supported",
    ", twice BIGINT GENERATED ALWAYS AS (id * 2), serial BIGINT GENERATED ALWAYS AS IDENTITY,"
    " note STRING DEFAULT 'none'",
    afterwards=("ADD CONSTRAINT positive CHECK (id > 0)",),
    holds="twice = id * 2 AND note = 'none' AND count(*) OVER (PARTITION BY serial) = 1",
)
SEPARATELY = {
    "names": together(NAMES, PARTITIONED, FEED),
    "ids": together(IDS, PARTITIONED, VECTORS),
    "row ids": together(ROW_IDS, PARTITIONED, STORED),
    "log": together(STAMPS, SIDECARS, GUARDS, Kind("", "randomizeFilePrefixes=true")),
    "types": together(TYPES, CLUSTERED),
    "rules": RULES,
}
EVERYTHING = together(
    NAMES, VECTORS, FEED, ROW_IDS, STAMPS, SIDECARS, CLUSTERED, TYPES, GUARDS, STORED, RULES
)
each_kind = pytest.mark.parametrize(
    "kind",
    [pytest.param(EVERYTHING, id="everything")]
    + [pytest.param(k, id=name, marks=pytest.mark.exhaustive) for name, k in SEPARATELY.items()],
)
FIRST_ROWS = "(id, p, n) VALUES (1, 'a', 10), (2, 'a', 20), (3, 'a', 30), (4, 'b', 40)"


def create(engine, path, kind):
    pairs = (setting.split("=") for setting in kind.properties.split())
    properties = ", ".join(f"'delta.{key}' = '{value}'" for key, value in pairs)
    engine.sql(
        f"CREATE TABLE delta.`{path}` (id BIGINT, p STRING, n INT{kind.columns}) USING DELTA"
        f" {kind.layout} TBLPROPERTIES ({properties})"
    )
    for change in kind.afterwards:
        engine.sql(f"ALTER TABLE delta.`{path}` {change}")
    engine.sql(f"INSERT INTO delta.`{path}` {FIRST_ROWS}")


def spark_rows(spark, path, kind):
    """The values of `n` by id, and the row ids if there are any."""
    row_id = "_metadata.row_id" if "rowTracking" in kind.features else "id"
    rows = spark.sql(f"SELECT id, n, {row_id}, {kind.holds} FROM delta.`{path}`").collect()
    assert all(row[3] for row in rows)
    assert len({row[0] for row in rows}) == len({row[2] for row in rows}) == len(rows)
    return {row[0]: row[1] for row in rows}, {row[0]: row[2] for row in rows}


def silt_rows(path, condition="true"):
    rows = silt.sql(f"SELECT id, n FROM delta.`{path}` WHERE {condition}").read_all()
    return sorted(zip(rows["id"].to_pylist(), rows["n"].to_pylist(), strict=True))


def change_with_silt(path, kind):
    table = f"delta.`{path}`"
    if "typeWidening" in kind.features:
        silt.sql(f"ALTER TABLE {table} ALTER COLUMN n TYPE BIGINT")
    silt.sql(f"INSERT INTO {table} (id, p, n) VALUES (5, 'b', 50), (6, NULL, 60)")
    silt.sql(f"UPDATE {table} SET n = n + 1 WHERE id = 1")
    silt.sql(
        f"MERGE INTO {table} t USING (SELECT * FROM VALUES (2, 22), (7, 70) AS s(id, n)) s"
        " ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = s.n"
        " WHEN NOT MATCHED THEN INSERT (id, p, n) VALUES (s.id, 'c', s.n)"
    )
    silt.sql(f"DELETE FROM {table} WHERE id = 5")
    keep_only_the_checkpoint(path)
    return {1: 11, 2: 22, 3: 30, 4: 40, 6: 60, 7: 70}


def features_of(path):
    detail = silt.sql(f"DESCRIBE DETAIL delta.`{path}`").read_all()
    return {name.removesuffix("-preview") for name in detail["tableFeatures"][0].as_py()}


@each_kind
@pytest.mark.parametrize("creator", ["spark", "silt"])
def test_each_carries_on_what_the_other_wrote(spark, tmp_path, creator, kind):
    path = tmp_path / "table"
    create(spark if creator == "spark" else silt, path, kind)
    assert features_of(path) >= set(kind.features.split())
    first_ids = spark_rows(spark, path, kind)[1] if "rowTracking" in kind.features else {}

    expected = change_with_silt(path, kind)
    assert validate_checksum(spark, path)
    assert bool(list(path.glob("_delta_log/_sidecars/*"))) == ("v2Checkpoint" in kind.features)
    assert bool(list(path.rglob("*.bin"))) == ("deletionVectors" in kind.features)
    found, row_ids = spark_rows(spark, path, kind)
    assert found == expected
    assert first_ids.items() <= row_ids.items()

    spark.sql(
        f"MERGE INTO delta.`{path}` t"
        " USING (SELECT * FROM VALUES (3, 33), (8, 80) AS s(id, n)) s ON t.id = s.id"
        " WHEN MATCHED THEN UPDATE SET n = s.n"
        " WHEN NOT MATCHED THEN INSERT (id, p, n) VALUES (s.id, 'a', s.n)"
    )
    assert silt_rows(path) == sorted((expected | {3: 33, 8: 80}).items())
    assert silt_rows(path, "p = 'a' AND id > 2") == [(3, 33), (8, 80)]


@pytest.mark.exhaustive
def test_spark_follows_features_that_silt_switches_on_later(spark, tmp_path):
    path, kind = tmp_path / "table", together(ROW_IDS, STAMPS, NAMES._replace(columns=""))
    create(silt, path, Kind("", "appendOnly=false", layout="PARTITIONED BY (p)"))
    silt.sql(
        f"ALTER TABLE delta.`{path}` SET TBLPROPERTIES ('delta.enableRowTracking' = 'true',"
        " 'delta.enableInCommitTimestamps' = 'true', 'delta.columnMapping.mode' = 'name')"
    )
    silt.sql(f"ALTER TABLE delta.`{path}` RENAME COLUMN p TO `the part`")
    spark.sql(f"INSERT INTO delta.`{path}` VALUES (5, 'b', 50)")
    found, row_ids = spark_rows(spark, path, kind)
    assert found == {1: 10, 2: 20, 3: 30, 4: 40, 5: 50}
    assert sorted(row_ids.values()) == [0, 1, 2, 3, 4]
    assert silt_rows(path, "`the part` = 'b'") == [(4, 40), (5, 50)]

    logged = json.loads((path / f"_delta_log/{2:020}.json").read_text().splitlines()[0])
    history = spark.sql(f"DESCRIBE HISTORY delta.`{path}`").where("version = 2")
    millis = history.selectExpr("unix_millis(timestamp)").first()[0]
    assert millis == logged["commitInfo"]["inCommitTimestamp"]


@pytest.mark.exhaustive
def test_spark_carries_on_after_silt_drops_features(spark, tmp_path):
    path, kind = tmp_path / "table", together(VECTORS, STAMPS, SIDECARS)
    create(silt, path, kind)
    expected = change_with_silt(path, kind)
    for feature in kind.features.split():
        silt.sql(f"ALTER TABLE delta.`{path}` DROP FEATURE {feature}")
    assert features_of(path) == {"appendOnly", "invariants", "checkpointProtection"}
    assert validate_checksum(spark, path)
    spark.sql(f"DELETE FROM delta.`{path}` WHERE id = 7")
    del expected[7]
    assert spark_rows(spark, path, kind)[0] == expected == dict(silt_rows(path))


@pytest.mark.exhaustive
def test_spark_skips_files_by_a_checkpoint_whatever_form_of_statistics_is_asked(spark, tmp_path):
    path = tmp_path / "table"
    create(silt, path, Kind("", "checkpoint.writeStatsAsJson=false"))
    silt.sql(f"INSERT INTO delta.`{path}` VALUES (9, 'a', 90)")
    keep_only_the_checkpoint(path)
    assert len(spark.sql(f"SELECT * FROM delta.`{path}` WHERE id > 5").inputFiles()) == 1


@pytest.mark.exhaustive
def test_files_that_spark_clustered_stay_so(spark, tmp_path):
    path = tmp_path / "table"
    create(silt, path, together(CLUSTERED, VECTORS))
    silt.sql(f"INSERT INTO delta.`{path}` VALUES (9, 'a', 90)")
    spark.sql(f"OPTIMIZE delta.`{path}`")
    silt.sql(f"DELETE FROM delta.`{path}` WHERE id = 2")
    keep_only_the_checkpoint(path)
    (checkpoint,) = path.glob("_delta_log/*.checkpoint.parquet")
    adds = spark.read.parquet(str(checkpoint)).where("add IS NOT NULL")
    assert [row[0] for row in adds.select("add.clusteringProvider").collect()] == ["liquid"]
