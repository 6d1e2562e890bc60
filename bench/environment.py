"""Creates the pinned Python environments in the cache. It needs only the standard library.

`python3 -m bench.environment` prepares the main one and prints the path of its interpreter.
"""

import subprocess
import sys
import venv
from pathlib import Path

from bench.paths import CACHE, SOURCES

_UV = "uv==0.13.15"
_OLDEST_PYTHON = (3, 11)


def prepare(name: str = "venv", requirements: str = "requirements.txt") -> Path:
    """Installs the requirements unless these very ones are in place. Returns the environment's interpreter."""
    folder = CACHE / name
    python = folder / "bin" / "python"
    wanted = SOURCES / requirements
    installed = folder / "installed.txt"
    if python.exists() and installed.exists() and installed.read_text() == wanted.read_text():
        return python
    print(f"Installing {requirements} into {folder} (about 5 GB, once)", file=sys.stderr)
    if not (folder / "bin" / "uv").exists():
        venv.create(folder, with_pip=True, symlinks=True)
        _pip(python, "pip", "install", "--quiet", _UV)
    _pip(python, "uv", "pip", "install", "--python", str(python), "--no-deps", "--requirements", str(wanted))
    installed.write_text(wanted.read_text())
    return python


def _pip(python: Path, *arguments: str) -> None:
    subprocess.run([python, "-m", *arguments], stdout=sys.stderr, check=True)


if __name__ == "__main__":
    if sys.version_info < _OLDEST_PYTHON:
        sys.exit("The benchmark's pinned packages need Python 3.11 or later.")
    print(prepare())
