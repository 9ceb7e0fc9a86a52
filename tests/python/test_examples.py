"""The walk-throughs in SQL and Python. tests/packaging runs those in C."""

import runpy
import subprocess
import sys

import pytest
from walkthroughs import EXAMPLES, check_converted, check_created

from silt.session import SparkSession


@pytest.fixture
def run_script(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(name):
        with SparkSession.builder.getOrCreate():
            runpy.run_path(str(EXAMPLES / name))
        return capsys.readouterr().out

    return run


def test_creating_in_sql(run_silt, tmp_path):
    shown = run_silt("sql", "-f", EXAMPLES / "sql/create.sql").stdout
    assert "e1" in shown.split() and "e0" not in shown.split()
    check_created(tmp_path)


def test_converting_in_sql(run_silt, run_script, tmp_path):
    run_script("sql/write_parquet.py")
    shown = run_silt("sql", "-f", EXAMPLES / "sql/convert.sql").stdout
    assert (shown.count("English"), shown.count("Hindi")) == (2, 2)
    assert "1 of 2 files" in shown
    check_converted(tmp_path)


def test_the_demo_runs_both(silt_command, tmp_path):
    demo = EXAMPLES.parent / "tools/demo.py"
    subprocess.check_call([sys.executable, demo, silt_command, tmp_path])
    check_created(tmp_path)
    check_converted(tmp_path)


def test_creating_in_python(run_script, run_silt, tmp_path):
    assert run_script("python/create.py").endswith("+--------+\n|      e1|\n+--------+\n\n")
    check_created(tmp_path)
    counted = run_silt("sql", "--format", "csv", "SELECT count(*) AS n FROM events")
    assert counted.stdout == "n\n3\n"


def test_converting_in_python(run_script, tmp_path):
    shown = run_script("python/convert.py")
    assert "Refused: DELTA_UNEXPECTED_NUM_PARTITION_COLUMNS_FROM_FILE_NAME" in shown
    check_converted(tmp_path)
