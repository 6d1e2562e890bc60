"""Builds tools/executorch_runner and the plug-in, against the C++ SDK in the installed `executorch` wheel."""

import subprocess
import sys
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

from bench.paths import ROOT

_FOLDER = ROOT / "build" / "bench"


class Built(NamedTuple):
    runner: Path
    plugin: Path


@cache
def build() -> Built:
    sdk = str(distribution("executorch").locate_file("executorch"))
    targets = ("--target", "executorch_runner", "--target", "xgr_plugin")
    subprocess.run(
        [ROOT / "scripts" / "build", "--dir", _FOLDER, "--sdk", sdk, *targets], stdout=sys.stderr, check=True
    )
    return Built(_FOLDER / "executorch_runner", _FOLDER / "plugin" / "libexecutorch_backend_xnnpack.so")
