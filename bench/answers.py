"""Short summaries of what a run gave, equal for two runs only if their results are equal.

An answer takes the timed call's result and the folder that it wrote in. What was written is read
back by a peer, never by silt.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import deltalake
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .features import is_hidden
from .operations import connect_duckdb

Answer = Callable[[Any, Path], str]


def summarise(rows: pa.Table | pa.RecordBatchReader) -> str:
    """Ignores the order of rows and columns, how Arrow lays out strings, and the unit of times."""
    times = {field.name for field in rows.schema if pa.types.is_timestamp(field.type)}
    names = sorted(rows.schema.names)
    columns = ", ".join(f"epoch_us({name})" if name in times else name for name in names)
    totals = connect_duckdb().from_arrow(rows).aggregate(f"count(*), sum(hash({columns}))")
    [(count, checksum)] = totals.fetchall()
    return f"{count} rows of ({columns}) with checksum {checksum}"


def nothing(_result: object, _output: Path) -> str:
    """For a job that only has to end without an error."""
    return ""


def exported_rows(_result: object, output: Path) -> str:
    return summarise(connect_duckdb().read_parquet(f"{output}/rows.parquet").to_arrow_reader())


def returned_rows(rows: pa.Table, _output: Path) -> str:
    return summarise(rows)


def returned_rows_without_hidden(rows: pa.Table, _output: Path) -> str:
    return summarise(rows.filter(~is_hidden(rows)))


def returned_files(files: list[str], _output: Path) -> str:
    checksum = hashlib.sha256("\n".join(sorted(files)).encode()).hexdigest()[:16]
    return f"{len(files)} files with checksum {checksum}"


def summarise_written(rows: pa.Table | pa.RecordBatchReader, output: Path) -> str:
    folders = {file.parent for file in output.rglob("*.parquet")} - {output / "_delta_log"}
    return f"{summarise(rows)} in {len(folders)} folders"


def written_table(_result: None, output: Path) -> str:
    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(output))
    rows = pa.RecordBatchReader.from_stream(query.execute("SELECT * FROM t"))
    return summarise_written(rows, output)


def written_without_parts(_result: None, output: Path) -> str:
    """Leaves out the columns named after parts of `event_time`, if they hold those parts."""
    rows = deltalake.DeltaTable(output).to_pyarrow_table(engine="datafusion")
    parts = {"year": pc.year, "month": pc.month, "day": pc.day, "hour": pc.hour}
    for name, part in parts.items():
        if rows[name].equals(part(rows["event_time"]).cast(pa.int32())):
            rows = rows.drop_columns(name)
    return summarise_written(rows, output)


def written_parquet(_result: None, output: Path) -> str:
    files = connect_duckdb().read_parquet(f"{output}/**/*.parquet", hive_partitioning=False)
    return summarise_written(files.to_arrow_reader(), output)


def converted_table(result: None, output: Path) -> str:
    """Includes statistics, because a conversion that leaves them out is a smaller job."""
    files = pa.table(deltalake.DeltaTable(output).get_add_actions(flatten=True))
    totals = [pc.sum(files[name]).as_py() for name in ("num_records", "max.bytes_sent")]
    return f"{written_table(result, output)} and {len(files)} files with statistics {totals}"


def share_of_files_read(table: Path, column: str) -> float:
    """The mean over look-ups of the values of about 1,000 rows, by the log's bounds."""
    opened = deltalake.DeltaTable(table)
    files = pa.table(opened.get_add_actions(flatten=True))
    [values] = opened.to_pyarrow_table(columns=[column], engine="datafusion").columns
    sought = np.array(values.cast(files[f"min.{column}"].type)[:: len(values) // 1000 + 1])
    low, high = (np.array(files[f"{end}.{column}"].to_pylist()) for end in ("min", "max"))
    return float(np.mean((low <= sought[:, None]) & (sought[:, None] <= high)))
