"""Runs packaged programs as a user would: outside the checkout, with none of its settings."""

import os
import subprocess
import sys

import pytest
from walkthroughs import EXAMPLES, check_converted

CHECKOUT_SETTINGS = ("PYTHONPATH", "LD_LIBRARY_PATH", "SILT_COMMAND")


@pytest.fixture(autouse=True)
def outside_the_checkout(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in CHECKOUT_SETTINGS:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def run():
    """Gives a command's output and errors as one text. Keywords join its environment."""

    def run(*command, status=0, **environment):
        process = subprocess.run(
            list(map(str, command)),
            env=os.environ | {name: str(value) for name, value in environment.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert process.returncode == status, process.stdout
        return process.stdout

    return run


@pytest.fixture
def check_command(run, tmp_path):
    """Has a `silt` command convert folders and read them back."""

    def check(command):
        run(sys.executable, EXAMPLES / "sql/write_parquet.py")
        assert run(command, "sql", "-f", EXAMPLES / "sql/convert.sql").count("Hindi") == 2
        check_converted(tmp_path)

    return check
