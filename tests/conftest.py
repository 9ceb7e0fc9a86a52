"""Settings and fixtures that every Python test shares."""

import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

BUILT_COMMAND = Path(__file__).parents[1] / "build/release/silt"
COMMAND_TIMEOUT_SECONDS = 120

# Cloud clients would otherwise ask an instance-metadata address for credentials.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

settings.register_profile(
    "quick",
    max_examples=30,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.register_profile("exhaustive", settings.get_profile("quick"), max_examples=150)


def pytest_addoption(parser):
    parser.addoption(
        "--exhaustive",
        action="store_true",
        help="also run the tests marked exhaustive, and draw more examples in property tests",
    )


def pytest_configure(config):
    settings.load_profile("exhaustive" if config.getoption("exhaustive") else "quick")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("exhaustive"):
        slow = [item for item in items if item.get_closest_marker("exhaustive")]
        items[:] = [item for item in items if not item.get_closest_marker("exhaustive")]
        config.hook.pytest_deselected(items=slow)


@pytest.fixture(autouse=True)
def warehouse(tmp_path_factory, monkeypatch):
    """The test's own catalog folder. It is outside `tmp_path` and does not exist until needed."""
    folder = tmp_path_factory.mktemp("catalog") / "warehouse"
    monkeypatch.setenv("SILT_WAREHOUSE", str(folder))
    return folder


@pytest.fixture
def path(tmp_path):
    """A place for a table, which does not exist yet."""
    return tmp_path / "t"


@pytest.fixture(scope="session")
def silt_command():
    """The absolute path of the `silt` command under test."""
    return Path(os.environ.get("SILT_COMMAND", BUILT_COMMAND)).absolute()


@pytest.fixture
def run_silt(silt_command, tmp_path):
    """Runs the command in `tmp_path`, checks its exit status, and returns the finished process.

    `run_silt("sql", "SELECT 1").stdout`, or `run_silt("sql", "SELEC", status=1).stderr`.
    Other keywords, such as `input` and `cwd`, go to `subprocess.run`.
    """

    def run(*arguments, status=0, **options):
        defaults = {"cwd": tmp_path, "input": "", "timeout": COMMAND_TIMEOUT_SECONDS}
        process = subprocess.run(
            [silt_command, *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            **defaults | options,
        )
        assert process.returncode == status, process.stderr
        return process

    return run
