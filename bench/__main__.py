"""Measures silt and its peers on the same input and cores, and compares their answers."""

import argparse
import fnmatch
import sys
from pathlib import Path

from . import report
from .inputs import Inputs
from .jobs import JOBS
from .measure import WrongAnswerError, measure


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description=__doc__, epilog=f"jobs: {' '.join(JOBS)}"
    )
    parser.add_argument("jobs", nargs="*", default=["*"], help="names, or patterns like 'scan-*'")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each program (default 5)")
    parser.add_argument("--scale", type=float, default=1, help="share of the full input size")
    parser.add_argument("--programs", default="*", help="a pattern like 'silt*', to run only those")
    parser.add_argument("--cache", type=Path, required=True, help="where inputs are kept")
    options = parser.parse_args()
    if options.repeats < 1 or options.scale <= 0:
        parser.error("--repeats and --scale must be above zero")
    for pattern in options.jobs:
        if not fnmatch.filter(JOBS, pattern):
            parser.error(f"no job matches '{pattern}'; choose from {', '.join(JOBS)}")
    return options


def main() -> None:
    options = parse_options()
    inputs = Inputs(options.cache.resolve(), options.scale)
    print(report.heading(options.scale, options.repeats), flush=True)
    for name, job in JOBS.items():
        chosen = [each for each in job if fnmatch.fnmatch(each.name, options.programs)]
        if chosen and any(fnmatch.fnmatch(name, pattern) for pattern in options.jobs):
            runs = measure(name, chosen, inputs, options.repeats)
            print(report.job_rows(name, runs), flush=True)


if __name__ == "__main__":
    try:
        main()
    except WrongAnswerError as error:
        sys.exit(f"./dev bench: {error}")
