"""Jobs for the `silt` command. Its memory is another process's, and is not measured."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import deltalake
import polars as pl
import pyarrow.csv

run = partial(subprocess.run, check=True, capture_output=True)


def silt_load(source: Path, output: Path) -> Callable[[], Any]:
    return partial(run, [os.environ["SILT_COMMAND"], "write", output, source / "rows.csv"])


def pyarrow_load(source: Path, output: Path) -> Callable[[], None]:
    empty_is_null = pyarrow.csv.ConvertOptions(strings_can_be_null=True, null_values=[""])
    read = partial(pyarrow.csv.read_csv, source / "rows.csv", convert_options=empty_is_null)
    return lambda: deltalake.write_deltalake(output, read())


def polars_load(source: Path, output: Path) -> Callable[[], None]:
    return lambda: pl.scan_csv(source / "rows.csv", try_parse_dates=True).sink_delta(output)


def silt_start(_source: Path, _output: Path) -> Callable[[], Any]:
    return partial(run, [os.environ["SILT_COMMAND"], "sql", "SELECT 1"])


def python_start(_source: Path, _output: Path) -> Callable[[], Any]:
    return partial(run, [sys.executable, "-c", "import deltalake"])


def exit_status(process: subprocess.CompletedProcess[bytes], _output: Path) -> str:
    return f"exit status {process.returncode}"
