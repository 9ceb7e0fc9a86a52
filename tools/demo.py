"""Creates, fills, queries and converts tables with `silt sql`, showing each step."""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

COLUMNS = (
    "(event_id STRING, user_id STRING, event_type STRING, event_time TIMESTAMP, page_url STRING)"
)
CHAPTERS = {
    "Create a table": [
        f"CREATE TABLE IF NOT EXISTS user_events\n    {COLUMNS}\n"
        "    USING DELTA LOCATION 'data/user_events'",
        "DESCRIBE EXTENDED user_events",
    ],
    "Create a partitioned table, fill it and query it": [
        f"CREATE TABLE IF NOT EXISTS user_events_partitioned\n    {COLUMNS}\n"
        "    USING DELTA PARTITIONED BY (event_date STRING, event_type STRING)\n"
        "    LOCATION 'data/user_events_partitioned'",
        "INSERT INTO user_events_partitioned VALUES\n"
        "    ('e0', 'u1', 'click', TIMESTAMP '2024-02-29 23:59:00', '/sale', '2024-02-29'),\n"
        "    ('e1', 'u1', 'click', TIMESTAMP '2024-03-01 10:00:00', '/home', '2024-03-01'),\n"
        "    ('e2', 'u2', 'view', TIMESTAMP '2024-03-01 10:05:00', '/cart', '2024-03-01')",
        "SELECT event_id FROM user_events_partitioned\n"
        "    WHERE event_date >= '2024-03-01' AND event_type = 'click'",
    ],
    "Convert a folder of Parquet files in place": [
        "CONVERT TO DELTA parquet.`tmp/lake1`",
        "SELECT * FROM delta.`tmp/lake1`",
    ],
    "Convert a partitioned folder, and read only the files that matter": [
        "CONVERT TO DELTA parquet.`tmp/lake2` PARTITIONED BY (language STRING)",
        "SELECT * FROM delta.`tmp/lake2` WHERE language = 'English'",
        "EXPLAIN SELECT * FROM delta.`tmp/lake2` WHERE language = 'English'",
    ],
}


def write_lakes(folder: Path) -> None:
    books = pa.table(
        {
            "title": ["Emma", "Dracula", "Candide", "Don Quijote"],
            "year": [1815, 1897, 1759, 1605],
            "language": ["English", "English", "French", "Spanish"],
        }
    )
    pq.write_to_dataset(books, folder / "tmp/lake1")
    pq.write_to_dataset(books, folder / "tmp/lake2", partition_cols=["language"])


def as_typed(statement: str) -> str:
    """The statement quoted so that it can be pasted into a shell."""
    return '"' + statement.replace("`", r"\`") + '"'


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the silt command")
    parser.add_argument("folder", type=Path, help="a new folder to work in")
    options = parser.parse_args()
    write_lakes(options.folder)
    # The demo's tables must not enter the user's own catalog.
    os.environ.pop("SILT_WAREHOUSE", None)
    command = options.command.absolute()
    for title, statements in CHAPTERS.items():
        print(f"\n# {title}")
        for statement in statements:
            print(f"\n$ silt sql {as_typed(statement)}", flush=True)
            if status := subprocess.call([command, "sql", statement], cwd=options.folder):
                return status
    print("\nThe tables are still there. To go on:")
    print(f"  cd {shlex.quote(str(options.folder))}")
    print(f'  {shlex.quote(str(command))} sql "SHOW TABLES"')
    return 0


if __name__ == "__main__":
    sys.exit(main())
