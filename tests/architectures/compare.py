"""Runs the architectures that export.py has written, and compares xgr's results with eager PyTorch's.

    compare.py PATH_OF_XGR [NAME]...

It needs numpy. An error is the largest difference in an output, over that output's largest magnitude.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("XGR_CACHE") or _USER_CACHE / "xgr") / "architectures"
TOLERANCE = 1e-4


def error_of(got_file: Path, expected_file: Path) -> float:
    got, expected = np.load(got_file), np.load(expected_file)
    if got.shape != expected.shape or got.dtype != expected.dtype or not np.isfinite(got).all():
        return float("inf")
    return float(np.abs(got - expected).max() / np.abs(expected).max())


def matches(command: str, folder: Path) -> bool:
    inputs = [word for file in sorted(folder.glob("input_*.npy")) for word in ("--input", str(file))]
    with tempfile.TemporaryDirectory() as results:
        words = [command, "run", str(folder / "model.pte"), *inputs, "--output-dir", results]
        run = subprocess.run(words, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            print(f"{folder.name:16} FAILED with status {run.returncode}: {run.stderr.strip()}")
            return False
        error = max(error_of(Path(results) / file.name, file) for file in folder.glob("output_*.npy"))
    print(f"{folder.name:16} {'ok' if error <= TOLERANCE else 'WRONG'}, error {error:.1e}")
    return error <= TOLERANCE


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    folders = [CACHE / name for name in sys.argv[2:]] or sorted(file.parent for file in CACHE.glob("*/model.pte"))
    if not folders:
        sys.exit(f"nothing has been exported into {CACHE}")
    results = [matches(sys.argv[1], folder) for folder in folders]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
