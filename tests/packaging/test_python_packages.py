"""Installing with pip. The library is compiled once, from a git URL, and that wheel is repaired."""

import shutil
import sys
import venv
from pathlib import Path

import pytest
from walkthroughs import EXAMPLES, check_converted

from tools.package import build_wheel, repair_wheel

CHECKOUT = EXAMPLES.parent
# The libraries that a manylinux wheel may expect of every system.
SYSTEM_LIBRARIES = {
    "libc",
    "libm",
    "libdl",
    "libpthread",
    "libgcc_s",
    "libstdc++",
    "libexpat",
    "libz",
}


@pytest.fixture(scope="module")
def repository(run, tmp_path_factory):
    """The working tree as a repository, so that what is not yet committed is tested too."""
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(
        CHECKOUT,
        folder,
        ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "build", "dist"),
        dirs_exist_ok=True,
    )
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Snapshot"]):
        run(*git, *step)
    return folder


@pytest.fixture(scope="module")
def wheel_from_git(repository, tmp_path_factory):
    return build_wheel(f"git+{repository.as_uri()}", tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module")
def self_contained_wheel(wheel_from_git, tmp_path_factory):
    return repair_wheel(wheel_from_git, tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def install(request, run, tmp_path_factory):
    """Gives a clean environment with the wheel of the named fixture, made once for each."""
    folders = {}

    def install(wheel):
        if wheel not in folders:
            folder = tmp_path_factory.mktemp("environment")
            venv.create(folder, with_pip=True)
            package = request.getfixturevalue(wheel)
            run(folder / "bin/pip", "install", "--no-compile", package, PYTHONPATH="")
            folders[wheel] = folder
        return folders[wheel]

    return install


both_wheels = pytest.mark.parametrize("wheel", ["wheel_from_git", "self_contained_wheel"])


@both_wheels
def test_the_package_converts_a_folder(wheel, install, run, tmp_path):
    assert "|   Hindi|" in run(install(wheel) / "bin/python", EXAMPLES / "python/convert.py")
    check_converted(tmp_path)
    assert list(install(wheel).rglob("silt/py.typed"))


@both_wheels
def test_the_package_brings_the_command(wheel, install, check_command):
    check_command(install(wheel) / "bin/silt")


def test_the_repaired_wheel_carries_its_libraries(self_contained_wheel, install, run):
    assert "-cp310-abi3-manylinux_" in self_contained_wheel.name
    folder = install("self_contained_wheel")
    (extension,) = folder.glob("lib/*/site-packages/silt/_native.abi3.so")
    (command,) = folder.glob("lib/*/site-packages/silt_delta.scripts/silt")
    for program in (extension, command):
        found = [line.split() for line in run("ldd", program).splitlines() if "=>" in line]
        outside = {words[0] for words in found if not Path(words[2]).is_relative_to(folder)}
        assert {name.partition(".so")[0] for name in outside} <= SYSTEM_LIBRARIES
        assert len(outside) < len(found)


@pytest.mark.parametrize("form", ["{}", "git+file://{}"])
def test_pip_names_the_missing_system_packages(form, repository, run):
    hide_headers = "--config-settings=cmake.define.CMAKE_IGNORE_PATH=/usr/include"
    pip = [sys.executable, "-m", "pip", "install", "--target=site", "--no-deps", "--no-cache-dir"]
    output = run(*pip, "--no-build-isolation", hide_headers, form.format(repository), status=1)
    assert "sudo apt-get install libsnappy-dev libzstd-dev" in " ".join(output.split())
