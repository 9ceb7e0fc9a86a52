"""What a job asks for, whatever program does it.

`stage` fills the output folder, and gives what else the operation needs. `statement` does so too,
and gives the operation as Spark SQL, with any rows in a Parquet file.
"""

from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

import deltalake
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from .datasets import load_rows
from .inputs import link_files, link_table

Filter = tuple[str, str, Any]
TARGET_FILE_SIZE = "delta.targetFileSize"
SMALLEST_TARGET = 1 << 20  # deltalake overshoots a smaller one, and would write far fewer files.


def data_files(table: Path) -> list[str]:
    """In the log's order, which is the order that the Delta readers see."""
    return deltalake.DeltaTable(table).file_uris()


def connect_duckdb(**config: bool) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config=config).execute("SET enable_progress_bar = false")


def as_parquet(rows: pa.Table, output: Path) -> Path:
    path = output.with_name("rows.parquet")
    pq.write_table(rows, path)
    return path


def literal(value: object) -> str:
    if isinstance(value, date):
        return f"{'TIMESTAMP' if isinstance(value, datetime) else 'DATE'} '{value}'"
    return f"'{value}'" if isinstance(value, str) else str(value)


@dataclass(frozen=True)
class Write:
    partition_by: list[str] | None = None
    zstd: bool = False

    def statement(self, source: Path, output: Path) -> str:
        rows = as_parquet(load_rows(source), output)
        layout = f"PARTITIONED BY ({', '.join(self.partition_by)})" if self.partition_by else ""
        query = f"SELECT * FROM parquet.`{rows}`"
        return f"CREATE TABLE delta.`{output}` USING delta {layout} AS {query}"


@dataclass(frozen=True)
class Convert:
    column: str

    def statement(self, source: Path, output: Path) -> str:
        link_files(source, output)
        return f"CONVERT TO DELTA parquet.`{output}` PARTITIONED BY ({self.column} STRING)"


@dataclass(frozen=True)
class Query:
    columns: list[str] | None = None
    filters: list[Filter] | None = None
    key: str | None = None  # Looks up the value that this column has in the middle of the table.

    def filters_for(self, table: Path) -> list[Filter] | None:
        if not self.key:
            return self.filters
        files = data_files(table)
        file = pq.ParquetFile(files[len(files) // 2])
        [keys] = file.read_row_group(file.num_row_groups // 2, [self.key]).columns
        return [(self.key, "=", keys[len(keys) // 2].as_py())]

    def condition(self, table: Path) -> str | None:
        filters = self.filters_for(table) or []
        terms = (f"{column} {comparison} {literal(value)}" for column, comparison, value in filters)
        return " AND ".join(terms) or None

    def statement(self, source: Path, _output: Path) -> str:
        columns = ", ".join(self.columns or ["*"])
        return f"SELECT {columns} FROM delta.`{source}` WHERE {self.condition(source) or 'true'}"


@dataclass(frozen=True)
class Edit:
    predicate: str
    updates: dict[str, str] | None = None  # Deletes if there are none.
    zstd: bool = False

    def statement(self, source: Path, output: Path) -> str:
        link_table(source, output)
        if not self.updates:
            return f"DELETE FROM delta.`{output}` WHERE {self.predicate}"
        changes = ", ".join(f"{column} = {value}" for column, value in self.updates.items())
        return f"UPDATE delta.`{output}` SET {changes} WHERE {self.predicate}"


@dataclass(frozen=True)
class Upsert:
    """The source is the table's rows that satisfy `predicate`, twice: once with the replacements
    `changed`, and once with `new`, which gives them keys that the table lacks."""

    keys: list[str]
    predicate: str
    changed: str
    new: str
    zstd: bool = False

    @property
    def on(self) -> str:
        return " AND ".join(f"t.{key} = s.{key}" for key in self.keys)

    def stage(self, source: Path, output: Path) -> pa.Table:
        link_table(source, output)
        found = (
            connect_duckdb()
            .read_parquet(data_files(source))
            .filter(self.predicate)
            .to_arrow_table()
        )
        chosen = duckdb.from_arrow(found)
        parts = (chosen.project(f"* REPLACE ({part})") for part in (self.changed, self.new))
        schema = pa.schema(deltalake.DeltaTable(source).schema().to_arrow())
        return pa.concat_tables(part.to_arrow_table() for part in parts).cast(schema)

    def statement(self, source: Path, output: Path) -> str:
        rows = as_parquet(self.stage(source, output), output)
        return (
            f"MERGE INTO delta.`{output}` t USING parquet.`{rows}` s ON {self.on} "
            "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        )


@dataclass(frozen=True)
class Optimize:
    zorder_by: list[str] | None = None
    file_count: int = 1
    zstd: bool = False

    def stage(self, source: Path, output: Path) -> int:
        """Gives the file size to aim at."""
        link_table(source, output)
        total = sum(Path(file).stat().st_size for file in data_files(source))
        return max(total // self.file_count + 1, SMALLEST_TARGET)

    def text(self, table: Path) -> str:
        order = f"ZORDER BY ({', '.join(self.zorder_by)})" if self.zorder_by else ""
        return f"OPTIMIZE delta.`{table}` {order}"

    def statement(self, source: Path, output: Path) -> str:
        size = {TARGET_FILE_SIZE: str(self.stage(source, output))}
        deltalake.DeltaTable(output).alter.set_table_properties(size, raise_if_not_exists=False)
        return self.text(output)


Operation = Write | Convert | Query | Edit | Upsert | Optimize
