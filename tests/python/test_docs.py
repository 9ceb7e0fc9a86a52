"""The README and the docs: examples run, links lead somewhere, and references lack nothing."""

import gzip
import os
import re
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import silt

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


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "examples/README.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def assert_names(page, names):
    words = set(re.findall(r"[\w-]+", (ROOT / "docs" / page).read_text()))
    assert names
    assert set(names) - words == set()


def test_the_c_reference_has_every_function():
    headers = "".join(header.read_text() for header in ROOT.glob("include/silt/*.h"))
    assert_names("c-api.md", re.findall(r"^SILT_API [^(]*?(\w+)\(", headers, re.MULTILINE))


def test_the_command_reference_has_every_command_and_option(run_silt):
    names = re.findall(r"(?<=Usage: silt )\w+|--[a-z-]+", run_silt("--help").stdout)
    assert_names("command-line.md", names)


def test_the_sql_reference_has_the_words_of_every_statement():
    table = re.findall(r'\{"([A-Z ]+)", \w+\}', (ROOT / "src/sql/statement.c").read_text())
    assert_names("sql.md", " ".join(table).split())


def test_the_python_reference_has_every_public_name():
    names = [*silt.__all__, *silt.exceptions.__all__, *silt.schema.__all__]
    names += silt.transaction.__all__
    for owner in ("DeltaTable", "TableAlterer", "TableMerger", "TableOptimizer"):
        names += dir(getattr(silt.table, owner))
    names += dir(silt.Session) + dir(silt.Stream)
    assert_names("python.md", [name for name in names if not name.startswith("_")])
