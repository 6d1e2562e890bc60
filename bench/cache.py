"""Exports a model into the cache, once. A file that is added to its entry is added to its folder.

Delete the folder to export it again.
"""

import fcntl
import subprocess
import sys
import time
from pathlib import Path

from bench.models import Model


def _show_progress(export: subprocess.Popen[bytes], log: Path) -> None:
    """Shows the time so far and the log's last line, which is a progress bar during a download."""
    start, is_terminal = time.monotonic(), sys.stderr.isatty()
    while True:
        try:
            export.wait(timeout=0.5 if is_terminal else 20)
            break
        except subprocess.TimeoutExpired:
            lines = log.read_text(errors="replace").strip().splitlines() or ["starting PyTorch"]
            last = "".join(filter(str.isprintable, lines[-1]))[:68]
            print(f"  {time.monotonic() - start:4.0f} s  {last:68}", end="\r" if is_terminal else "\n", file=sys.stderr)
    if is_terminal:
        print(file=sys.stderr)


def ensure_exported(model: Model) -> bool:
    """Returns whether the model is ready. Concurrent runs wait for each other's export."""
    if not model.missing_files():
        return True
    model.folder.mkdir(parents=True, exist_ok=True)
    log = model.folder / "export.log"
    print(f"  exporting, once; the log is {log}", file=sys.stderr)
    with log.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if model.missing_files():
            file.truncate(0)
            command = [sys.executable, "-m", "bench.export", model.name]
            with subprocess.Popen(command, stdout=file, stderr=subprocess.STDOUT) as export:
                _show_progress(export, log)
    if model.missing_files():
        ending = log.read_text(errors="replace").splitlines()[-5:]
        print("  the export failed:", *ending, sep="\n    ", file=sys.stderr)
    return not model.missing_files()
