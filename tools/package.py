"""Builds the Debian package and the self-contained wheel."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def _deliver(scratch: str, pattern: str, folder: Path) -> Path:
    (package,) = Path(scratch).glob(pattern)
    folder.mkdir(parents=True, exist_ok=True)
    return Path(shutil.move(package, folder / package.name))


def build_deb(build: Path, folder: Path) -> Path:
    """Packs what is built in `build`."""
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["cpack", "-B", scratch], cwd=build, check=True)
        return _deliver(scratch, "*.deb", folder)


def build_wheel(source: str, folder: Path) -> Path:
    """Compiles a folder or URL as `pip install` does, into a wheel that needs system libraries."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-cache-dir"]
        subprocess.run([*command, "--wheel-dir", scratch, source], check=True)
        return _deliver(scratch, "*.whl", folder)


def repair_wheel(wheel: Path, folder: Path) -> Path:
    """Gives a copy of `wheel` that carries those libraries."""
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["auditwheel", "repair", "--wheel-dir", scratch, wheel], check=True)
        return _deliver(scratch, "*.whl", folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a finished CMake build")
    parser.add_argument("folder", type=Path, help="where the packages go")
    options = parser.parse_args()
    deb = build_deb(options.build, options.folder)
    with tempfile.TemporaryDirectory() as scratch:
        plain = build_wheel(str(Path(__file__).absolute().parents[1]), Path(scratch))
        wheel = repair_wheel(plain, options.folder)
    print(deb, wheel, sep="\n")


if __name__ == "__main__":
    main()
