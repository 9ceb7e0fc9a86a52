"""The results as a Markdown table."""

import os
import platform
from importlib.metadata import version
from statistics import median

from .jobs import Role
from .measure import Runs

PEERS = ["deltalake", "polars", "duckdb", "pyarrow"]
COLUMNS = ["Job", "Program", "Seconds", "Speed", "Peak MB", "Written MB", "Size"]
MEGABYTE = 10**6


def table_row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def heading(scale: float, repeats: int) -> str:
    peers = ", ".join(f"{package} {version(package)}" for package in PEERS)
    lines = [
        f"Scale {scale:g}, median of {repeats}, {len(os.sched_getaffinity(0))} cores "
        f"({platform.machine()}); {peers}.",
        "Speed is over the fastest baseline (*), and size is against deltalake.",
        "",
        table_row(COLUMNS),
        table_row(["---"] * 2 + ["---:"] * (len(COLUMNS) - 2)),
    ]
    return "\n".join(lines)


def job_rows(job: str, runs: Runs) -> str:
    seconds = {contender: median(run.seconds for run in runs[contender]) for contender in runs}
    written = {
        contender.name: median(run.written_bytes for run in runs[contender]) for contender in runs
    }
    baselines = (contender for contender in runs if contender.role is Role.BASELINE)
    fastest = min(baselines, key=seconds.__getitem__, default=None)
    rows = []
    for contender in runs:
        size = written[contender.name]
        cells = [
            job,
            contender.name + (" *" if contender is fastest else ""),
            f"{seconds[contender]:.3f}",
            f"{seconds[fastest] / seconds[contender]:.2f}x" if fastest else "",
            f"{median(run.peak_bytes for run in runs[contender]) / MEGABYTE:.0f}",
            f"{size / MEGABYTE:.1f}" if size else "",
            f"{size / written['deltalake']:.3f}" if size and written.get("deltalake") else "",
        ]
        rows.append(table_row(cells))
    return "\n".join(rows)
