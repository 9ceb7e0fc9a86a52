"""Writes the folders that convert.sql converts."""

import pyarrow as pa
import pyarrow.parquet as pq

languages = pa.table({"language": ["English", "Hindi"], "num_speakers": ["1.5", "0.6"]})
pq.write_to_dataset(languages, "tmp/lake1")
pq.write_to_dataset(languages, "tmp/lake2", partition_cols=["language"])
