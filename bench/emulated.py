"""Counts the aarch64 instructions of one call under QEMU, beside the wheels of ExecuTorch and ONNX Runtime.

Each contender makes the call twice on one thread, and the second is counted and checked against PyTorch. A peer's
counts do not change, so they are kept in the model's folder. Nothing here is a time.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench import accuracy, blocks, markdown
from bench.blocks import Block
from bench.models import ONNX, PTE, Model
from bench.paths import ROOT
from bench.process import Failure, output_of

MODELS = (
    *("mobilenet_v2", "cnn_fp32", "minilm", "cnn_fp16", "prefill_fp16"),
    *("mobilenet_v2_int8", "minilm_int8", "prefill_8da4w", "token_8da4w"),
)

_BUILD = ROOT / "build" / "aarch64"
_COUNTER = _BUILD / "instruction_counter.so"
_HOT_SHARE = 0.1


@dataclass(frozen=True)
class Cpu:
    name: str
    qemu: str
    part: int  # of Arm's, by which the libraries choose their kernels
    core: str  # llvm-mca's model
    small_core: str  # the in-order one that phones pair with it


# LLVM has a true model of the Cortex-A76 and the A710 only under the names of their twins for servers.
_TABLE = (
    Cpu("cortex-a55", "cortex-a76", 0xD05, "cortex-a55", "cortex-a55"),
    Cpu("cortex-a76", "cortex-a76", 0xD0B, "neoverse-n1", "cortex-a55"),
    Cpu("cortex-a710", "max,sve=off,sme=off,pauth-impdef=on", 0xD47, "neoverse-n2", "cortex-a510"),
)
CPUS = {cpu.name: cpu for cpu in _TABLE}


@dataclass(frozen=True)
class Program:
    title: str
    words: tuple[str, ...]
    file: str = PTE
    version: str | None = None  # of a peer


def _prepare() -> list[Program]:
    """Builds the programs. The first is xgr, and the second ExecuTorch."""
    folders = subprocess.run([ROOT / "scripts" / "emulated-peers"], stdout=subprocess.PIPE, text=True, check=True)
    executorch, onnxruntime = map(Path, folders.stdout.splitlines())
    library = next(onnxruntime.glob("libonnxruntime.so.*"))
    return [
        Program("xgr", (str(_BUILD / "xgr"),)),
        Program("ExecuTorch", (str(_BUILD / "executorch_runner"),), PTE, f"executorch-{executorch.name}"),
        Program("ONNX Runtime", (str(_BUILD / "onnxruntime_runner"), str(library)), ONNX, library.name),
    ]


def _make_root(root: Path, cpu: Cpu) -> None:
    """QEMU looks for files here first. Otherwise the libraries would read the description of this machine's CPU."""
    topology = root / "sys" / "devices" / "system" / "cpu"
    topology.mkdir(parents=True)
    for name in "possible", "present", "online":
        (topology / name).write_text("0\n")
    (root / "lib").symlink_to("/usr/aarch64-linux-gnu/lib")
    (root / "proc").mkdir()
    fields = {"processor": 0, "CPU implementer": "0x41", "CPU architecture": 8, "CPU variant": "0x2"}
    fields |= {"CPU part": hex(cpu.part), "CPU revision": 0}
    (root / "proc" / "cpuinfo").write_text("".join(f"{key}\t: {value}\n" for key, value in fields.items()))


class Count(NamedTuple):
    blocks: list[Block]
    is_right: bool


def _run(program: Program, model: Model, cpu: Cpu, kept: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _make_root(Path(folder), cpu)
        call = ["--method", model.method, *(word for path in model.arrays("input") for word in ("--input", str(path)))]
        command = ["qemu-aarch64", "-L", folder, "-cpu", cpu.qemu, "-plugin", f"{_COUNTER},out={folder}/counts"]
        command += [*program.words, "run", str(model.folder / program.file), "--threads", "1"]
        command += [*call, "--output-dir", f"{folder}/1", "--then", *call, "--output-dir", f"{folder}/2"]
        output_of(command, {"ORT_DISABLE_TELEMETRY": "1"})
        shutil.move(Path(folder, "2", "output_0.npy"), kept.with_suffix(".npy"))
        shutil.move(Path(folder, "counts"), kept)


def _count(program: Program, model: Model, cpu: Cpu) -> Count | None:
    """None if the program does not take the model, or fails."""
    if program.file not in model.files or (program.version and (model.whole_graph or model.llm_kernels)):
        return None
    print(f"  {model.name}, {program.title}, {cpu.name}", file=sys.stderr)
    kept = model.folder / f"{program.version or 'xgr'}.{cpu.name}.blocks"
    try:
        if not (program.version and kept.exists()):
            _run(program, model, cpu, kept)
        accuracy.check(model, [np.load(kept.with_suffix(".npy"))])
    except Failure as failure:
        print(f"    {failure.status}: {failure}", file=sys.stderr)
        return Count(blocks.read(kept), False) if failure.status == "wrong" else None
    return Count(blocks.read(kept), True)


def _cell(count: Count | None) -> str:
    return f"{blocks.instructions(count.blocks) / 1e6:.1f}{'' if count.is_right else ', wrong'}" if count else ""


def _ratios(ours: list[Block], theirs: list[Block], cpu: Cpu) -> list[float]:
    cycles = blocks.total_cycles(theirs, cpu.core) / blocks.total_cycles(ours, cpu.core)
    return [blocks.instructions(theirs) / blocks.instructions(ours), cycles]


def _hot_loops(counted: Sequence[list[Block]], cpu: Cpu) -> str:
    hot = {b.words: b for each in counted for b in each if b.instructions >= _HOT_SHARE * blocks.instructions(each)}
    pairs = zip(hot.values(), blocks.disassemble(list(hot.values())), strict=True)
    rows, cores = [], dict.fromkeys((cpu.core, cpu.small_core))
    for block, listing in pairs:
        if 3 * len(products := blocks.products(listing)) > len(listing):
            counts = len(listing), len(products), blocks.spills(listing)
            shares = (f"{blocks.share_of_peak(listing, core):.0%}" for core in cores)
            rows.append([block.function, *map(str, counts), *shares])
    headings = ["xgr's hot loop in", "Instructions", "That multiply", "Spills"]
    return markdown.table([*headings, *(f"Of the peak, {core}" for core in cores)], rows)


def _report(programs: Sequence[Program], models: Sequence[Model], cpu: Cpu) -> bool:
    """Returns whether xgr gave every answer, and gave it right."""
    rows, all_ratios, counted = [], [], []
    for model in models:
        ours, theirs, *_ = counts = [_count(program, model, cpu) for program in programs]
        ratios = ["", ""]
        if ours and ours.is_right:
            counted.append(ours.blocks)
            if theirs:
                all_ratios.append(_ratios(ours.blocks, theirs.blocks, cpu))
                ratios = [f"{ratio:.2f}" for ratio in all_ratios[-1]]
        rows.append([model.title, *map(_cell, counts), *ratios])
    if all_ratios:
        means = [f"{statistics.geometric_mean(column):.2f}" for column in zip(*all_ratios, strict=True)]
        rows.append(["Geometric mean", *("" for _ in programs), *means])
    headings = ["Model", *(program.title for program in programs), "ExecuTorch over xgr", "In modelled cycles"]
    print(f"### Millions of instructions on an emulated {cpu.name}: counts, not times\n")
    print(markdown.table(headings, rows), end="\n\n")
    print(_hot_loops(counted, cpu), end="\n\n")
    return len(counted) == len(models)


def main(models: Sequence[Model], cpus: Sequence[Cpu]) -> int:
    programs = _prepare()
    passed = [_report(programs, models, cpu) for cpu in cpus]
    return 0 if all(passed) else 1
