"""Simulates 4, 8 and 4+4 cores from the measured times of the pieces of work: see tests/simulator/cores.c."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench import cache
from bench.markdown import table
from bench.models import PTE, Model
from bench.paths import ROOT
from bench.process import output_of

MODELS = ("resnet50", "vit", "smollm2_int4")
_TARGET = 0.8
_CORES = {"4": [1.0] * 4, "8": [1.0] * 8, "4 big, 4 little": [1.0] * 4 + [0.4] * 4}


def _time_and_output(model: Model, speeds: list[float], seconds: float) -> tuple[float, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        command = [ROOT / "build" / "xgr_simulated", "bench", model.folder / PTE, "--method", model.method, "--json"]
        command += ["--threads", len(speeds), "--seconds", seconds / sum(speeds), "--output-dir", folder]
        command += [word for path in model.arrays("input") for word in ("--input", path)]
        printed = output_of(list(map(str, command)), {"XGR_SIMULATED_CORES": ",".join(map(str, speeds))})
        return json.loads(printed)["best_ms"], Path(folder, "output_0.npy").read_bytes()


def _efficiencies(model: Model, rounds: int, seconds: float) -> tuple[list[float], bool]:
    """Also whether every output is the same to the bit."""
    setups = [[1.0], *_CORES.values()]
    results = [[_time_and_output(model, speeds, seconds) for speeds in setups] for _ in range(rounds)]
    alone, *shared = (min(time for time, _ in column) for column in zip(*results, strict=True))
    efficiencies = [alone / time / sum(speeds) for time, speeds in zip(shared, _CORES.values(), strict=True)]
    return efficiencies, len({output for row in results for _, output in row}) == 1


def main(models: Sequence[Model], rounds: int, seconds: float) -> int:
    """Fails if an efficiency is below the target, or an output depends on the cores."""
    subprocess.run([ROOT / "scripts" / "build", "--target", "xgr_simulated"], stdout=sys.stderr, check=True)
    rows, passed = [], True
    for model in models:
        if not cache.ensure_exported(model):
            return 1
        efficiencies, is_same = _efficiencies(model, rounds, seconds)
        rows.append([model.title, *(f"{each:.0%}" for each in efficiencies), "same" if is_same else "DIFFERENT"])
        passed = passed and is_same and min(efficiencies) >= _TARGET
    print(f"A simulation: the gain over one core, as a share of the cores' summed speeds. Target: {_TARGET:.0%}.\n")
    print(table(["Model", *_CORES, "Outputs"], rows))
    return 0 if passed else 1
