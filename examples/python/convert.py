"""Writes folders of Parquet files, and converts them to Delta tables in place."""

from os.path import abspath

from silt.session import DeltaTable, SparkSession
from silt.session.errors import AnalysisException

spark = (
    SparkSession.builder.appName("convert")
    .config("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension")
    .config("spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog")
    .getOrCreate()
)
rows = spark.sparkContext.parallelize([("English", "1.5"), ("Hindi", "0.6")])
languages = rows.toDF(["language", "num_speakers"])

# Converting adds a log, and leaves the files as they are.
lake1 = abspath("tmp/lake1")
languages.write.format("parquet").save(lake1)
DeltaTable.convertToDelta(spark, f"parquet.`{lake1}`").toDF().orderBy("language").show()

# Folders such as language=Hindi do not say their type, so the call must.
lake2 = abspath("tmp/lake2")
languages.write.partitionBy("language").format("parquet").save(lake2)
try:
    DeltaTable.convertToDelta(spark, f"parquet.`{lake2}`")
except AnalysisException as error:
    print("Refused:", error.getCondition())
table = DeltaTable.convertToDelta(spark, f"parquet.`{lake2}`", "language STRING")
table.toDF().where("language = 'Hindi'").show()
table.history().select("version", "operation").show()
