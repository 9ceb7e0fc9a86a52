"""Runs the contenders of a job in turn, each time in a new process."""

import mmap
import multiprocessing
import os
import re
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import pyarrow as pa

from . import answers, floor
from .commands import Process
from .contenders import Contender, Role, Way, zorder_columns
from .inputs import Inputs
from .jobs import JOBS
from .operations import Convert, Query, data_files

# pyarrow and deltalake import these on first use, which must not count as their work.
LAZY_IMPORTS = ["pandas", "pyarrow.acero", "pyarrow.dataset", "pyarrow.parquet"]
RESET_PEAK_MEMORY = "5"
TINY_SCALE = 0.00025  # 1,000 clicks.
WARM_CALLS = 5
DECODED_GROWTH = 6  # Rows in memory take up to so many times the size of their files.
OUT_OF_REACH = 1.3  # A baseline so many times slower than another is not run again.

FORK_SERVER = multiprocessing.get_context("forkserver")
FORK_SERVER.set_forkserver_preload([__name__, *LAZY_IMPORTS])


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: float  # Above what the process held when the timed call began, less its result.
    written_bytes: int
    answer: str = ""
    floor: "floor.Floor | None" = None
    shares_read: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Settings:
    inputs: Inputs
    repeats: int
    has_floor: bool


Runs = dict[Contender, list[Run]]


class WrongAnswerError(Exception):
    pass


def memory_bytes(name: str) -> int:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{name}:\s*(\d+) kB", status)[0]) * 1024


def written_bytes(folder: Path) -> int:
    """Leaves out files with a second name: those are linked inputs."""
    files = (path.stat() for path in folder.rglob("*") if path.is_file())
    return sum(file.st_size for file in files if file.st_nlink == 1)


def touch_memory(size: int) -> None:
    """A virtual machine hands free memory back to its host, and is slow to get it again. Without
    this, a full scan's time would depend on how much the program before it had just freed."""
    mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close()


def read_into_cache(folder: Path) -> None:
    """Otherwise the first program, or one after a large result, would pay for reading the disk."""
    with open(os.devnull, "wb") as nowhere:
        for path in folder.rglob("*"):
            if path.is_file() and path.suffix != ".arrow":  # Those are loaded before the call.
                with path.open("rb") as file:
                    while os.sendfile(nowhere.fileno(), file.fileno(), None, 1 << 30):
                        pass


def timed(call: Callable[[], Any], output: Path) -> tuple[Run, Any]:
    os.sync()  # Earlier runs' unwritten pages must not slow this one.
    Path("/proc/self/clear_refs").write_text(RESET_PEAK_MEMORY)
    held = memory_bytes("VmRSS")
    start = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - start
    peak = memory_bytes("VmHWM") - held
    if isinstance(result, Process):
        seconds, peak = result.seconds, result.peak_bytes
    elif isinstance(result, pa.Table):
        peak = max(peak - result.get_total_buffer_size(), 0)
    return Run(seconds, peak, written_bytes(output)), result


def call_once(job: str, contender: Contender, settings: Settings, is_checked: bool) -> Run:
    source, operation = settings.inputs.folder(contender.source), JOBS[job].operation
    # On the cache's disk: the temporary folder may be in memory, where syncing costs nothing.
    with tempfile.TemporaryDirectory(dir=settings.inputs.cache) as folder:
        output = Path(folder) / "output"
        output.mkdir()
        call = contender.method(source, output)
        if operation == Query() and contender.way not in (Way.COMMAND, Way.SPARK):
            touch_memory(DECODED_GROWTH * sum(map(os.path.getsize, data_files(source))))
        read_into_cache(source)
        run, result = timed(call, output)
        if not is_checked:
            return run
        columns = zorder_columns(operation)
        shares = {column: answers.share_of_files_read(output, column) for column in columns}
        run = replace(run, answer=contender.answer(result, output), shares_read=shares)
        is_snappy = operation and not isinstance(operation, Convert) and "zstd" not in job
        if settings.has_floor and is_snappy and contender is JOBS[job].contenders[0]:
            run = replace(run, floor=floor.measure(operation, source, output, result))
        return run


def run_here(job: str, index: int, settings: Settings, is_checked: bool) -> Run:
    warnings.simplefilter("ignore")
    contender = JOBS[job].contenders[index]
    if contender.way is Way.ONE_THREAD:
        os.environ["SILT_THREADS"] = "1"
        # Or a thread that is back from the disk would finish its work on another core.
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    if contender.way is Way.SPARK:  # The JVM compiles the job's code first.
        call_once(job, contender, replace(settings, inputs=tiny(settings.inputs)), False)
    if settings.inputs.scale > TINY_SCALE or contender.way in (Way.COMMAND, Way.SPARK):
        return call_once(job, contender, settings, is_checked)
    # A first call mostly loads code and starts threads.
    runs = [call_once(job, contender, settings, False) for _ in range(WARM_CALLS)]
    runs.append(call_once(job, contender, settings, is_checked))
    seconds = median(run.seconds for run in runs[1:])
    return replace(runs[-1], seconds=seconds, peak_bytes=runs[0].peak_bytes)


def tiny(inputs: Inputs) -> Inputs:
    return replace(inputs, scale=TINY_SCALE)


@cache
def spark_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, FORK_SERVER)


def run_elsewhere(job: str, contender: Contender, settings: Settings, is_checked: bool) -> Run:
    task = run_here, job, JOBS[job].contenders.index(contender), settings, is_checked
    if contender.way is Way.SPARK:
        return spark_process().submit(*task).result()
    with ProcessPoolExecutor(1, FORK_SERVER) as process:
        return process.submit(*task).result()


def check_answers(job: str, runs: Runs) -> None:
    given = {f"{each.name} ({each.way.value})": runs[each][0].answer for each in runs}
    if len(set(given.values())) > 1:
        lines = "".join(f"\n  {name}: {answer}" for name, answer in given.items())
        raise WrongAnswerError(f"the answers to {job} differ:{lines}")


def seconds_of(runs: list[Run]) -> float:
    return median(run.seconds for run in runs)


def rivals(contender: Contender, runs: Runs) -> list[Contender]:
    """The others that are timed alike: as whole processes, or not."""
    is_process = contender.way is Way.COMMAND
    alike = (each for each in runs if (each.way is Way.COMMAND) == is_process)
    return [each for each in alike if each.role is not Role.SUBJECT]


def fastest_baseline(contender: Contender, runs: Runs) -> Contender | None:
    baselines = (each for each in rivals(contender, runs) if each.role is Role.BASELINE)
    return min(baselines, key=lambda each: seconds_of(runs[each]), default=None)


def is_repeated(contender: Contender, runs: Runs) -> bool:
    if contender.role is not Role.BASELINE:
        return contender.way is not Way.SPARK
    best = seconds_of(runs[fastest_baseline(contender, runs)])
    return seconds_of(runs[contender]) < OUT_OF_REACH * best


def measure(job: str, contenders: list[Contender], settings: Settings) -> Runs:
    for source in {contender.source for contender in contenders}:
        settings.inputs.folder(source)
    # Only the first round is checked: reading an answer back takes longer than the job.
    runs = {each: [run_elsewhere(job, each, settings, True)] for each in contenders}
    check_answers(job, runs)
    for _ in range(settings.repeats - 1):
        for contender in contenders:
            if is_repeated(contender, runs):
                runs[contender].append(run_elsewhere(job, contender, settings, False))
    return runs
