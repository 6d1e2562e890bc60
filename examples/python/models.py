"""Where the examples get their models: from the benchmark's cache. bench/export has the recipes."""

import subprocess
import sys
from pathlib import Path

_BENCH = Path(__file__).resolve().parents[2] / "scripts" / "bench"


def exported(name: str) -> Path:
    """The folder of `model.pte`. The first use installs PyTorch in the cache, downloads the weights and exports."""
    done = subprocess.run([_BENCH, "--export-only", "--models", name], stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{name} could not be exported")
    return Path(done.stdout.splitlines()[0])
