"""With PySpark's imports put back, the Python walk-throughs give the same output and tables."""

import uuid
from unittest import mock

import pyspark.sql
import pytest
from deltalake import DeltaTable
from walkthroughs import EXAMPLES

import silt.session

IMPORTS = {
    "from silt.session import DeltaTable, SparkSession": (
        "from delta import DeltaTable; from pyspark.sql import SparkSession"
    ),
    "from silt.session.errors ": "from pyspark.errors ",
    "from silt.session.": "from pyspark.sql.",
}
TABLES = {
    "create.py": ["data/user_events", "data/user_events_partitioned", "managed/events"],
    "convert.py": ["tmp/lake1", "tmp/lake2"],
}


def described(path):
    table = DeltaTable(path)
    return {
        "schema": table.schema().to_json(),
        "partitions": table.metadata().partition_columns,
        "properties": table.metadata().configuration,
        "protocol": tuple(table.protocol()),
        # deltalake cannot parse the history of a table that Spark converted.
        "operations": [commit["operation"] for commit in silt.DeltaTable(path).history()],
        "rows": sorted(table.to_pyarrow_dataset().to_table().to_pylist(), key=str),
    }


@pytest.fixture
def run_in(tmp_path, monkeypatch, capsys):
    def run(name, source):
        (tmp_path / name).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / name)
        exec(source, {})
        return capsys.readouterr().out

    return run


@pytest.fixture
def shared_spark(spark, tmp_path):
    """The builder gives the shared session, in a database of this test's own."""
    database = f"examples_{uuid.uuid4().hex}"
    spark.sql(f"CREATE DATABASE {database} LOCATION '{tmp_path}/real/managed'")
    spark.sql(f"USE {database}")
    with mock.patch.object(pyspark.sql.SparkSession.Builder, "getOrCreate", return_value=spark):
        yield
    spark.sql("USE default")
    spark.sql(f"DROP DATABASE {database} CASCADE")


@pytest.mark.parametrize("script", TABLES)
def test_walkthrough_agrees_with_spark(script, shared_spark, run_in, tmp_path):
    source = (EXAMPLES / "python" / script).read_text()
    builder = silt.session.SparkSession.builder
    with builder.config("spark.sql.warehouse.dir", tmp_path / "own/managed").getOrCreate():
        own_output = run_in("own", source)
    for own, real in IMPORTS.items():
        source = source.replace(own, real)
    assert "silt" not in source

    assert run_in("real", source) == own_output
    for table in TABLES[script]:
        assert described(tmp_path / "own" / table) == described(tmp_path / "real" / table)
