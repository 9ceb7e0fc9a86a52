"""Starts real Delta on Spark, on loopback, tuned for many small jobs."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

CACHE = Path(os.environ.get("SILT_DEV_CACHE") or Path(__file__).parents[2] / "build/cache")
JARS = CACHE.absolute() / "jars"
LOOPBACK = "127.0.0.1"


def make_home(folder):
    """A cluster's workers write under Spark's home, which must not be the installed package."""
    folder.mkdir()
    for name in ("bin", "jars"):
        (folder / name).symlink_to(Path(pyspark.__file__).parent / name)
    os.environ |= {"SPARK_HOME": str(folder), "SPARK_SCALA_VERSION": "2.13"}


def start_spark(scratch, changes=None):
    """A session that keeps its warehouse and temporary files in the folder `scratch`."""
    if not any(JARS.glob("delta-spark*.jar")):
        raise FileNotFoundError(f"no Delta jars in {JARS}; ./dev test-services fetches them")
    make_home(scratch / "home")
    os.environ["SPARK_LOCAL_IP"] = LOOPBACK
    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {
        "spark.master": "local[2]",
        "spark.driver.host": LOOPBACK,
        "spark.driver.bindAddress": LOOPBACK,
        "spark.driver.memory": "5g",
        "spark.driver.extraClassPath": f"{JARS}/*",
        "spark.local.dir": f"{scratch}/local",
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": f"{scratch}/warehouse",
        # Short jobs never repay the optimising compiler, generated code or many partitions.
        "spark.driver.extraJavaOptions": (
            "-Duser.timezone=UTC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=400m "
            "-XX:+UseSerialGC -Xms2g"
        ),
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": "2",
        "spark.databricks.delta.snapshotPartitions": "1",
    }
    return SparkSession.builder.config(map=settings | (changes or {})).getOrCreate()


@contextmanager
def setting(spark, key, value):
    before = spark.conf.get(key, None)
    spark.conf.set(key, value)
    try:
        yield
    finally:
        spark.conf.unset(key) if before is None else spark.conf.set(key, before)
