"""Runs the contenders of a job in turn, each time in a new process."""

import multiprocessing
import os
import re
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from .inputs import Inputs
from .jobs import JOBS, Contender

# pyarrow and deltalake import these on first use, which must not count as their work.
LAZY_IMPORTS = ["pandas", "pyarrow.acero", "pyarrow.dataset", "pyarrow.parquet"]
RESET_PEAK_MEMORY = "5"


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int  # Above what the process held when the timed call began.
    written_bytes: int
    answer: str


Runs = dict[Contender, list[Run]]


class WrongAnswerError(Exception):
    pass


def memory_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) * 1024


def written_bytes(folder: Path) -> int:
    """Leaves out files with a second name: those are linked inputs."""
    files = (path.stat() for path in folder.rglob("*") if path.is_file())
    return sum(file.st_size for file in files if file.st_nlink == 1)


def run_here(job: str, name: str, inputs: Inputs, is_checked: bool) -> Run:
    warnings.simplefilter("ignore", DeprecationWarning)
    for module in LAZY_IMPORTS:
        import_module(module)
    [contender] = (contender for contender in JOBS[job] if contender.name == name)
    # On the cache's disk: the temporary folder may be in memory, where syncing costs nothing.
    with tempfile.TemporaryDirectory(dir=inputs.cache) as folder:
        output = Path(folder)
        call = contender.method(inputs.folder(contender.source), output)
        os.sync()  # Earlier runs' unwritten pages must not slow this one.
        Path("/proc/self/clear_refs").write_text(RESET_PEAK_MEMORY)
        held = memory_bytes("VmRSS")
        start = time.perf_counter()
        result = call()
        seconds = time.perf_counter() - start
        peak = memory_bytes("VmHWM") - held
        answer = contender.answer(result, output) if is_checked else ""
        return Run(seconds, peak, written_bytes(output), answer)


def run_in_new_process(job: str, contender: Contender, inputs: Inputs, is_checked: bool) -> Run:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(run_here, job, contender.name, inputs, is_checked).result()


def check_answers(job: str, runs: Runs) -> None:
    given = sorted({(contender.name, run.answer) for contender in runs for run in runs[contender]})
    if len({answer for _, answer in given}) > 1:
        lines = "".join(f"\n  {name}: {answer}" for name, answer in given)
        raise WrongAnswerError(f"the answers to {job} differ:{lines}")


def measure(job: str, contenders: list[Contender], inputs: Inputs, repeats: int) -> Runs:
    for contender in contenders:
        inputs.folder(contender.source)
    runs: Runs = {contender: [] for contender in contenders}
    for repeat in range(repeats):
        is_checked = repeat == 0  # Reading an answer back takes longer than the job.
        for contender in contenders:
            runs[contender].append(run_in_new_process(job, contender, inputs, is_checked))
        if is_checked:
            check_answers(job, runs)
    return runs
