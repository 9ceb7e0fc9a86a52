"""`df.write.parquet`, read back by pyarrow."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest
from inspection import contents

from silt.session import AnalysisException, ArithmeticException, SparkSession


@pytest.fixture
def spark(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with SparkSession.builder.getOrCreate() as session:
        yield session


@pytest.fixture
def frame(spark):
    return spark.createDataFrame([(1, "a"), (2, "x/y z"), (3, None)], ["id", "kind"])


def ids(folder):
    files = Path(folder).rglob("*.parquet")
    return sorted(
        number for file in files for number in pq.ParquetFile(file).read()["id"].to_pylist()
    )


def test_partitions_become_folders(frame):
    frame.write.partitionBy("kind").parquet("lake", compression="zstd")
    assert sorted(path.name for path in Path("lake").iterdir()) == [
        "_SUCCESS",
        "kind=__HIVE_DEFAULT_PARTITION__",
        "kind=a",
        "kind=x%2Fy z",
    ]
    (file,) = Path("lake/kind=a").glob("part-*.zstd.parquet")
    assert pq.ParquetFile(file).read().to_pydict() == {"id": [1]}


def test_modes_decide_what_stays(frame):
    frame.write.parquet("lake")
    with pytest.raises(AnalysisException, match="PATH_ALREADY_EXISTS"):
        frame.write.parquet("lake")
    frame.write.parquet("lake", "ignore")
    frame.limit(1).write.parquet("lake", "append")
    assert ids("lake") == [1, 1, 2, 3]
    frame.limit(0).write.parquet("lake", "overwrite")
    assert pq.read_table("lake").to_pydict() == {"id": [], "kind": []}
    assert Path("lake/_SUCCESS").exists()


def test_a_frame_can_overwrite_the_folder_that_it_reads(spark, frame):
    frame.write.partitionBy("kind").parquet("lake")
    spark.read.parquet("lake").where("id < 3").write.parquet("lake", "overwrite", "kind")
    assert ids("lake") == [1, 2]
    assert not Path("lake/kind=__HIVE_DEFAULT_PARTITION__").exists()


@pytest.mark.parametrize(
    "folder, mode", [("new/lake", None), ("lake", "append"), ("lake", "overwrite")]
)
def test_a_failed_write_changes_nothing(spark, frame, folder, mode):
    frame.write.parquet("lake")
    before = contents(".")
    failing = spark.range(300_000).selectExpr("1 div (299999 - id) AS id", "id % 3 AS kind")
    with pytest.raises(ArithmeticException):
        failing.write.parquet(folder, mode, "kind")
    assert contents(".") == before


def test_an_overwrite_does_not_delete_through_links(frame):
    frame.write.parquet("outside")
    frame.write.parquet("lake")
    Path("lake/link").symlink_to(Path("outside").absolute())
    frame.write.parquet("lake", "overwrite")
    assert ids("outside") == [1, 2, 3]
    assert not Path("lake/link").is_symlink()


@pytest.mark.parametrize(
    "folder, mode", [("lake/t", "append"), ("lake/t", "overwrite"), ("lake", "overwrite")]
)
def test_a_delta_table_is_left_alone(frame, folder, mode):
    frame.write.save("lake/t", "delta")
    before = contents(".")
    with pytest.raises(AnalysisException, match="holds a Delta table"):
        frame.write.parquet(folder, mode)
    assert contents(".") == before


def test_options_of_tables_are_refused(frame):
    with pytest.raises(AnalysisException, match="plain Parquet lacks"):
        frame.write.option("userMetadata", "x").parquet("lake")
