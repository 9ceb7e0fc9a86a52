"""The folder-order check of ./dev lint passes what the layout allows, and nothing else."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / "tools/check_folder_order.py"
HEADERS = ["include/silt/silt.h", "src/base/arena.h", "src/log/snapshot.h", "cli/options.h"]


def check(root, source, included):
    files = dict.fromkeys(HEADERS, "") | {source: f"#include <stdio.h>\n#include {included}\n"}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    process = subprocess.run([sys.executable, CHECK, root], capture_output=True, text=True)
    return process.returncode, process.stderr


@pytest.mark.parametrize(
    ("source", "included"),
    [
        ("src/log/commit.c", '"base/arena.h"'),
        ("src/log/commit.c", '"log/snapshot.h"'),
        ("src/base/error.c", "<silt/silt.h>"),
        ("cli/main.c", "<silt/silt.h>"),
        ("cli/main.c", '"options.h"'),
    ],
)
def test_a_folder_may_include_itself_and_earlier_ones(tmp_path, source, included):
    assert check(tmp_path, source, included) == (0, "")


@pytest.mark.parametrize(
    ("folder", "included"),
    [
        ("src/base", '"log/snapshot.h"'),
        ("src/base", "<log/snapshot.h>"),
        ("src/base", '"../log/snapshot.h"'),
        ("include/silt", '"base/arena.h"'),
        ("cli", '"base/arena.h"'),
        ("python", '"../cli/options.h"'),
    ],
)
def test_any_other_include_is_reported_with_its_line(tmp_path, folder, included):
    report = f"{folder}/wrong.h:2: {folder} may not include {included[1:-1]}\n"
    assert check(tmp_path, f"{folder}/wrong.h", included) == (1, report)


def test_a_new_folder_must_be_given_a_place(tmp_path):
    status, report = check(tmp_path, "src/extra/extra.c", '"base/arena.h"')
    assert status == 1
    assert report.startswith("src/extra/extra.c: its folder has no place in the order")
