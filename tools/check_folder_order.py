"""Checks that each folder includes only itself and the folders before it in LAYERS."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC_API = "include/silt"
LAYERS = [
    PUBLIC_API,
    "src/base",
    "src/store",
    "src/column",
    "src/parquet",
    "src/text",
    "src/expr",
    "src/query",
    "src/log",
    "src/table",
    "src/catalog",
    "src/sql",
    "src/api",
]
FRONT_ENDS = ["cli", "python"]
MAY_INCLUDE = {
    **{layer: LAYERS[: position + 1] for position, layer in enumerate(LAYERS)},
    **{front_end: [PUBLIC_API, front_end] for front_end in FRONT_ENDS},
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def folder_of(path: Path, root: Path) -> str | None:
    return next((folder for folder in MAY_INCLUDE if path.is_relative_to(root / folder)), None)


def find_header(name: str, source: Path, root: Path) -> Path | None:
    """The project's file that an #include names, or None for a system header."""
    candidates = (folder / name for folder in (source.parent, root / "include", root / "src"))
    return next((path.resolve() for path in candidates if path.is_file()), None)


def faults_in(source: Path, root: Path) -> Iterator[str]:
    shown = source.relative_to(root)
    folder = folder_of(source, root)
    if folder is None:
        yield f"{shown}: its folder has no place in the order; add it to LAYERS in {__file__}"
        return
    for number, line in enumerate(source.read_text(encoding="utf-8").splitlines(), start=1):
        include = INCLUDE.match(line)
        header = find_header(include[1], source, root) if include else None
        if header and folder_of(header, root) not in MAY_INCLUDE[folder]:
            yield f"{shown}:{number}: {folder} may not include {include[1]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the top folder of the project")
    root = parser.parse_args().root.resolve()
    faults = [
        fault
        for top in ["include", "src", *FRONT_ENDS]
        for source in sorted((root / top).rglob("*"))
        if source.suffix in (".c", ".cc", ".h")
        for fault in faults_in(source, root)
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
