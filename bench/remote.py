"""Measures silt and deltalake on MinIO, through a proxy that makes each request slower."""

import argparse
import io
import multiprocessing
import os
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

import deltalake
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tools.storage import servers, web
from tools.storage.servers import Storage

from .measure import LAZY_IMPORTS, WrongAnswerError
from .report import table_row

DELAY_SECONDS = 0.02
COMMITS, DAYS, ROWS_PER_FILE, LAKE_FILES = 25, 8, 20_000, 1000
Options = dict[str, str]


def rows(first: int, count: int) -> pa.Table:
    ids = np.arange(first, first + count)
    values = np.random.default_rng(first).random(count)
    return pa.table({"id": ids, "day": (ids % DAYS).astype(str), "value": values})


def make_table(storage: Storage, name: str, rows_per_file: int = ROWS_PER_FILE) -> None:
    """Written by deltalake, with a checkpoint every ten commits as Spark and silt make."""
    for commit in range(COMMITS):
        deltalake.write_deltalake(
            f"{storage.root}/{name}",
            rows(commit * DAYS * rows_per_file, DAYS * rows_per_file),
            mode="append",
            partition_by="day",
            configuration={"delta.checkpointInterval": "10"},
            storage_options=storage.options,
        )


def make_lake(storage: Storage, name: str) -> None:
    def put(number: int) -> None:
        file = io.BytesIO()
        pq.write_table(rows(number * 100, 100).drop_columns("day"), file)
        storage.put(f"{name}/day={number % 50}/{number}.parquet", file.getvalue())

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(put, range(LAKE_FILES)))


def open_table(delta: Any, url: str, options: Options) -> int:
    return len(delta.DeltaTable(url, storage_options=options).file_uris())


def convert(delta: Any, url: str, options: Options) -> None:
    schema = delta.Schema([delta.Field("day", "string")])
    delta.convert_to_deltalake(
        url, partition_by=schema, partition_strategy="hive", storage_options=options
    )


def select(delta: Any, url: str, options: Options, engine: str = "datafusion") -> int:
    table = delta.DeltaTable(url, storage_options=options)
    filters = [("day", "=", "3"), ("value", "<", 0.01)]
    return len(table.to_pyarrow_table(columns=["id"], filters=filters, engine=engine))


def append(delta: Any, url: str, options: Options) -> None:
    delta.write_deltalake(url, rows(0, 1), mode="append", storage_options=options)


@dataclass(frozen=True)
class Job:
    make: Callable[[Storage, str], None]
    run: Callable[[Any, str, Options], int | None]  # None if it writes.
    writes: bool = False


JOBS = {
    "open": Job(make_table, open_table),
    "convert": Job(make_lake, convert, writes=True),
    "select": Job(make_table, select),
    "select, pyarrow engine": Job(make_table, partial(select, engine="pyarrow")),
    "append": Job(partial(make_table, rows_per_file=10), append, writes=True),
}


def run_here(job: str, package: str, url: str, options: Options) -> tuple[float, int | None]:
    warnings.simplefilter("ignore", DeprecationWarning)
    for module in LAZY_IMPORTS:
        import_module(module)
    delta = import_module(package)
    start = time.perf_counter()
    answer = JOBS[job].run(delta, url, options)
    return time.perf_counter() - start, answer


def measure(name: str, storage: Storage, proxy: web.Server, repeats: int) -> None:
    job, slow = JOBS[name], storage.through(proxy.address)
    runs: dict[str, list[tuple[float, int]]] = {"silt": [], "deltalake": []}
    answers = set()
    for number, package in enumerate([*runs] * repeats):
        folder = f"{name}-{number}" if job.writes else "read"
        url = f"{storage.root}/{folder}"
        if not deltalake.DeltaTable.is_deltatable(url, storage.options):
            job.make(storage, folder)
        proxy.seen.clear()
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            seconds, answer = process.submit(run_here, name, package, url, slow.options).result()
        runs[package].append((seconds, len(proxy.seen)))
        answers.add(open_table(deltalake, url, storage.options) if job.writes else answer)
    if len(answers) > 1:
        raise WrongAnswerError(f"the answers to {name} differ: {answers}")
    baseline = median(seconds for seconds, _ in runs["deltalake"])
    for package, results in runs.items():
        seconds, requests = map(median, zip(*results, strict=True))
        cells = [name, package, f"{seconds:.3f}", f"{baseline / seconds:.2f}x", f"{requests:.0f}"]
        print(table_row(cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench-remote", description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="runs of each program (default 3)")
    parser.add_argument("--job", action="append", choices=JOBS, help="run only this job")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be above zero")
    environment = servers.isolated_environment()
    os.environ.clear()
    os.environ.update(environment)
    print(table_row(["Job", "Program", "Seconds", "Speed", "Requests"]))
    print(table_row(["---"] * 2 + ["---:"] * 3))
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.minio(Path(folder)) as storage,
        web.serve(web.delayed(partial(web.send, storage.address), DELAY_SECONDS)) as proxy,
    ):
        for name in options.job or JOBS:
            measure(name, storage, proxy, options.repeats)


if __name__ == "__main__":
    main()
