"""Looking at what an operation left behind, without going through silt."""

import json
from pathlib import Path

import deltalake
import pyarrow as pa


def log_file(table, version, ending="json"):
    return Path(table) / "_delta_log" / f"{version:020}.{ending}"


def commits(table):
    """The files of the commits, oldest first."""
    return sorted(Path(table).glob(f"_delta_log/{'?' * 20}.json"))


def lines_of(commit):
    return [json.loads(line) for line in commit.read_bytes().splitlines()]


def last_commit(table):
    return lines_of(commits(table)[-1])


def logged(table, kind, version=None):
    """The actions of one kind in that version's commit, or in all the commits."""
    files = commits(table) if version is None else [log_file(table, version)]
    return [line[kind] for file in files for line in lines_of(file) if kind in line]


def last_logged(table, kind):
    return [line[kind] for line in last_commit(table) if kind in line]


def contents(folder):
    """The bytes of every file, and False for every folder."""
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def read_by_peer(table):
    """With the engine of `deltalake` that knows deletion vectors and column mapping."""
    return deltalake.DeltaTable(table).to_pyarrow_table(engine="datafusion")


def as_tuples(rows):
    columns = pa.table(rows).columns
    return list(zip(*(column.to_pylist() for column in columns), strict=True))


def by_id(rows):
    return sorted(pa.table(rows).to_pylist(), key=lambda row: row["id"])


def as_json(rows):
    """Sorted text, in which NaN equals itself and UTC has one spelling."""
    return sorted(json.dumps(row, default=str) for row in rows.to_pylist())
