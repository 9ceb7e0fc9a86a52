"""Short summaries of what a run gave, equal for two runs only if their results are equal.

An answer takes the timed call's result and the folder that it wrote in. What was written is read
back by a peer, never by silt.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import deltalake
import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from .features import is_hidden

Answer = Callable[[Any, Path], str]


def summarise(rows: pa.Table) -> str:
    """Ignores the order of rows and columns, and how Arrow lays out strings."""
    columns = ", ".join(sorted(rows.column_names))
    [(checksum,)] = duckdb.from_arrow(rows).aggregate(f"sum(hash({columns}))").fetchall()
    return f"{len(rows)} rows of ({columns}) with checksum {checksum}"


def returned_rows(rows: pa.Table, _output: Path) -> str:
    return summarise(rows)


def returned_rows_without_hidden(rows: pa.Table, _output: Path) -> str:
    return summarise(rows.filter(~is_hidden(rows)))


def returned_files(files: list[str], _output: Path) -> str:
    checksum = hashlib.sha256("\n".join(sorted(files)).encode()).hexdigest()[:16]
    return f"{len(files)} files with checksum {checksum}"


def summarise_written(rows: pa.Table, output: Path) -> str:
    folders = {file.parent for file in output.rglob("*.parquet")} - {output / "_delta_log"}
    return f"{summarise(rows)} in {len(folders)} folders"


def written_table(_result: None, output: Path) -> str:
    rows = deltalake.DeltaTable(output).to_pyarrow_table(engine="datafusion")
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
    files = duckdb.read_parquet(f"{output}/**/*.parquet", hive_partitioning=False)
    return summarise_written(files.to_arrow_table(), output)


def converted_table(result: None, output: Path) -> str:
    """Includes statistics, because a conversion that leaves them out is a smaller job."""
    files = pa.table(deltalake.DeltaTable(output).get_add_actions(flatten=True))
    totals = [pc.sum(files[name]).as_py() for name in ("num_records", "max.bytes_sent")]
    return f"{written_table(result, output)} and {len(files)} files with statistics {totals}"
