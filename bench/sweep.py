"""Times single operators against what the machine allows.

A case's limit is the longer of two times: its bytes at the rate of a float32 add, and its arithmetic at the rate of a
float32 linear, both measured in the same run. Functions such as exp count as no arithmetic, so they are always some
times off. Images come and go as NCHW, so a time includes any transposes.
"""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.markdown import table
from bench.paths import CACHE
from bench.process import output_of

BANDWIDTH = "add"
ARITHMETIC = "linear"
_MOST_TIMES_OFF = 10


@dataclass(frozen=True)
class _Timing:
    name: str
    bytes: int
    flops: int
    milliseconds: float


def _time(xgr: Path, folder: Path, seconds: float) -> _Timing:
    command = [str(xgr), "bench", str(folder / "model.pte"), "--threads", "1", "--seconds", str(seconds), "--json"]
    command += [word for path in sorted(folder.glob("input_*.npy")) for word in ("--input", str(path))]
    return _Timing(
        **json.loads((folder / "work.json").read_text()), milliseconds=json.loads(output_of(command))["best_ms"]
    )


def main(xgr: Path, seconds: float) -> int:
    """Fails if a case is more than ten times off."""
    root = CACHE / "operators"
    subprocess.run([sys.executable, "-m", "bench.export.operators", str(root)], check=True)
    timings = {each.name: each for each in (_time(xgr, work.parent, seconds) for work in root.glob("*/work.json"))}
    bytes_per_ms = timings[BANDWIDTH].bytes / timings[BANDWIDTH].milliseconds
    flops_per_ms = timings[ARITHMETIC].flops / timings[ARITHMETIC].milliseconds
    ratios = {n: t.milliseconds / max(t.bytes / bytes_per_ms, t.flops / flops_per_ms) for n, t in timings.items()}
    worst_first = sorted(ratios, key=lambda name: -ratios[name])
    print(f"On one thread, against {bytes_per_ms / 1e6:.0f} GB/s and {flops_per_ms / 1e6:.0f} GFLOP/s.\n")
    rows = [[name, f"{timings[name].milliseconds:.3f}", f"{ratios[name]:.1f}"] for name in worst_first]
    print(table(["Operator", "ms", "Times its limit"], rows))
    return int(ratios[worst_first[0]] > _MOST_TIMES_OFF)
