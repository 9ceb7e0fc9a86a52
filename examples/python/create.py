"""Creates, fills and queries Delta tables."""

from datetime import datetime, timezone
from os.path import abspath

from silt.session import DeltaTable, SparkSession
from silt.session.functions import col, date_format
from silt.session.types import StringType, StructField, StructType, TimestampType

spark = (
    SparkSession.builder.appName("create")
    .config("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension")
    .config("spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog")
    .getOrCreate()
)
schema = StructType(
    [
        StructField("event_id", StringType(), False),
        StructField("user_id", StringType()),
        StructField("event_type", StringType()),
        StructField("event_time", TimestampType()),
        StructField("page_url", StringType()),
    ]
)

# An empty table that has a path, but no name in the catalog.
path = abspath("data/user_events")
spark.createDataFrame([], schema).write.format("delta").save(path)
DeltaTable.forPath(spark, path).toDF().printSchema()

# A table with a name, which SQL can use.
events = spark.createDataFrame(
    [
        ("e0", "u1", "click", datetime(2024, 2, 29, 23, 59, tzinfo=timezone.utc), "/sale"),
        ("e1", "u1", "click", datetime(2024, 3, 1, 10, 0, tzinfo=timezone.utc), "/home"),
        ("e2", "u2", "view", datetime(2024, 3, 1, 10, 5, tzinfo=timezone.utc), "/cart"),
    ],
    schema,
)
events.write.format("delta").saveAsTable("events")
spark.sql("SELECT * FROM events ORDER BY event_id").show()

# A partitioned table keeps a folder for each day and type of event.
path = abspath("data/user_events_partitioned")
dated = events.withColumn("event_date", date_format("event_time", "yyyy-MM-dd"))
dated.write.format("delta").partitionBy("event_date", "event_type").mode("append").save(path)

# This opens one file of the three.
wanted = (col("event_date") >= "2024-03-01") & (col("event_type") == "click")
spark.read.format("delta").load(path).where(wanted).select("event_id").show()
