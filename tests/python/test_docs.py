"""Runs the examples of the README and the docs, each page in a folder of its own."""

import gzip
import os
import re
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# A block after this comment needs more than the built package, or only shows a form.
BLOCK = re.compile(r"(<!-- not run: .*? -->\n)?```(sh|sql|python)\n(.*?)```", re.DOTALL)


def examples(page):
    return [(kind, text) for mark, kind, text in BLOCK.findall(page.read_text()) if not mark]


def save_inputs(folder):
    """The files that examples take for granted."""
    (folder / "march.csv").write_text("id,amount\n1,9.5\n2,20\n")
    (folder / "april.csv.gz").write_bytes(gzip.compress(b"id,amount\n3,12.25\n"))
    (folder / "events.jsonl").write_text('{"id": 1, "day": "2024-03-01"}\n')
    (folder / "nightly.sql").write_text("SHOW TABLES;\n")
    sales = pa.table({"id": [1, 2], "year": [2024, 2025], "country": ["DE", "FR"]})
    pq.write_to_dataset(sales, folder / "lake/sales", partition_cols=["year", "country"])


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.exists() and examples(page)], ids=lambda page: page.name
)
def test_the_examples_run(page, silt_command, tmp_path):
    save_inputs(tmp_path)
    variables = os.environ | {"PATH": f"{silt_command.parent}{os.pathsep}{os.environ['PATH']}"}
    commands = {
        "sh": ["bash", "-e", "-c"],
        "sql": [silt_command, "sql", "--"],
        "python": [sys.executable, "-c"],
    }
    blocks = examples(page)
    # A page's Python blocks are one program, which runs after its other blocks.
    program = "\n".join(text for kind, text in blocks if kind == "python")
    for kind, text in [*(block for block in blocks if block[0] != "python"), ("python", program)]:
        assert "://" not in text, "an example that names a server must be marked as not run"
        done = subprocess.run(
            [*commands[kind], text], cwd=tmp_path, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{text}\n{done.stderr}"
