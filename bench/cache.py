"""Exports a model into the cache, once. Delete its folder to export it again."""

import fcntl
import subprocess
import sys

from bench.models import Model


def ensure_exported(model: Model) -> bool:
    """Returns whether the model is ready. Concurrent runs wait for each other's export."""
    if model.reference_file.exists():
        return True
    model.folder.mkdir(parents=True, exist_ok=True)
    log = model.folder / "export.log"
    print(f"  exporting, once; the log is {log}", file=sys.stderr)
    with log.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not model.reference_file.exists():
            file.truncate(0)
            command = [sys.executable, "-m", "bench.export", model.name]
            subprocess.run(command, stdout=file, stderr=subprocess.STDOUT, check=False)
    if not model.reference_file.exists():
        ending = log.read_text(errors="replace").splitlines()[-5:]
        print("  the export failed:", *ending, sep="\n    ", file=sys.stderr)
    return model.reference_file.exists()
