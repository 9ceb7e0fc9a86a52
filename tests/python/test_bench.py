"""The benchmark notices a wrong answer, and its hand-built tables hold what they should."""

import subprocess
import sys
from pathlib import Path

import deltalake
import pyarrow as pa
import pytest

from bench import answers, datasets, features, report
from bench.inputs import Inputs
from bench.jobs import JOBS
from bench.measure import Run, WrongAnswerError, check_answers

ROWS = pa.table({"id": [1, 2, 3], "name": ["a", "b", None]})


def test_a_summary_ignores_order_and_layout():
    views = pa.table({"name": pa.array([None, "b", "a"], pa.string_view()), "id": [3, 2, 1]})
    assert answers.summarise(views) == answers.summarise(ROWS)


@pytest.mark.parametrize("names", [["b", "a", None], ["a", "b", ""], ["a", "c", None]])
def test_a_summary_changes_with_any_value(names):
    assert answers.summarise(ROWS.set_column(1, "name", [names])) != answers.summarise(ROWS)


def test_one_differing_run_fails_the_job():
    silt, peer = JOBS["convert"]
    right, wrong = Run(1, 0, 0, "3 rows"), Run(1, 0, 0, "2 rows")
    check_answers("convert", {silt: [right, right], peer: [right, right]})
    with pytest.raises(WrongAnswerError, match="silt: 2 rows"):
        check_answers("convert", {silt: [right, wrong], peer: [right, right]})


def test_speed_is_the_median_over_the_fastest_baseline():
    silt, peer, beside = JOBS["write-clicks"]
    runs = {
        silt: [Run(seconds, 5e6, 21e6, "") for seconds in (1, 2, 9)],
        peer: [Run(6, 8e6, 20e6, "")],
        beside: [Run(3, 4e6, 10e6, "")],
    }
    assert report.job_rows("write", runs).splitlines() == [
        "| write | silt | 2.000 | 3.00x | 5 | 21.0 | 1.050 |",
        "| write | deltalake * | 6.000 | 1.00x | 8 | 20.0 | 1.000 |",
        "| write | Polars, bare Parquet | 3.000 | 2.00x | 4 | 10.0 | 0.500 |",
    ]


def test_deltalake_finds_the_clicks_in_the_tables_with_features(tmp_path):
    inputs = Inputs(tmp_path, scale=0.02)
    clicks = datasets.load_rows(inputs.folder(datasets.clicks))
    hidden = features.is_hidden(clicks)
    assert hidden.mean() == pytest.approx(0.01, rel=0.2)
    for table, expected in [
        (features.clicks_with_vectors, clicks.filter(~hidden)),
        (features.clicks_with_mapping, clicks),
    ]:
        rows = deltalake.DeltaTable(inputs.folder(table)).to_pyarrow_table(engine="datafusion")
        assert answers.summarise(rows) == answers.summarise(expected)


@pytest.mark.exhaustive
@pytest.mark.parametrize("job", JOBS)
def test_silt_and_its_peers_agree(job, tmp_path):
    options = ["--scale=0.01", "--repeats=1", f"--cache={tmp_path}"]
    output = subprocess.check_output(
        [sys.executable, "-m", "bench", job, *options], cwd=Path(__file__).parents[2], text=True
    )
    assert output.count(f"\n| {job} |") == len(JOBS[job])
