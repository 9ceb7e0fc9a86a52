"""Runs the SQL walk-throughs of examples/ with `silt sql`, showing each step."""

import argparse
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).absolute().parents[1] / "examples/sql"


def as_typed(statement: str) -> str:
    """The statement quoted so that it can be pasted into a shell."""
    return '"' + statement.replace("`", r"\`") + '"'


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the silt command")
    parser.add_argument("folder", type=Path, help="a new folder to work in")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    subprocess.check_call([sys.executable, EXAMPLES / "write_parquet.py"], cwd=options.folder)
    # The demo's tables must not enter the user's own catalog.
    os.environ.pop("SILT_WAREHOUSE", None)
    command = options.command.absolute()
    script = "".join((EXAMPLES / name).read_text() for name in ("create.sql", "convert.sql"))
    for comment, statement in re.findall(r"(?:-- (.*)\n)?(\S[^;]*);", script):
        if comment:
            print(f"\n# {comment}")
        print(f"\n$ silt sql {as_typed(statement)}", flush=True)
        if status := subprocess.call([command, "sql", statement], cwd=options.folder):
            return status
    print("\nThe tables are still there. To go on:")
    print(f"  cd {shlex.quote(str(options.folder))}")
    print(f'  {shlex.quote(str(command))} sql "SHOW TABLES"')
    return 0


if __name__ == "__main__":
    sys.exit(main())
