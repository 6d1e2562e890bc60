"""Compares the rate of runs on all threads with that on one, while other work wants the same cores."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from bench.markdown import table
from bench.process import Entrant, Failure

MODELS = ("small_layers", "mobilenet_v3_small", "minilm")
CONTENDERS = ("xgr", "xgr-xnnpack", "executorch-xgr", "executorch")
_TARGET = 0.8


@dataclass(frozen=True)
class Load:
    title: str
    copies: int  # of the contender, each a process
    busy_loops: int


def _loads(cores: int) -> list[Load]:
    return [
        Load("Alone", 1, 0),
        Load(f"{cores + 1} processes", cores + 1, 0),
        Load("One core busy", 1, 1),
        Load("All cores busy", 1, cores),
    ]


@contextmanager
def _busy_loops(count: int) -> Iterator[None]:
    """Each keeps to a core of its own. Left to move, two may pair up and leave the contender a whole core."""
    with ExitStack() as stack:
        for core in sorted(os.sched_getaffinity(0))[:count]:
            loop = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(loop.kill)
            os.sched_setaffinity(loop.pid, {core})
        yield


def _rate(entrant: Entrant, load: Load, seconds: float) -> float:
    """Of all copies together, by the count of runs: a median time would hide the stalls."""
    with _busy_loops(load.busy_loops), ThreadPoolExecutor(load.copies) as pool:
        return sum(figures["runs"] for figures in pool.map(entrant.bench, [seconds] * load.copies)) / seconds


def _ratio(entrant: Entrant, load: Load, rounds: int, seconds: float) -> float:
    pair = (entrant, replace(entrant, threads=1))
    rates = [[_rate(each, load, seconds) for each in pair] for _ in range(rounds)]
    ratio = sum(many for many, _ in rates) / sum(one for _, one in rates)
    print(f"  {entrant}, {load.title.lower()}: {ratio:.2f}", file=sys.stderr)
    return ratio


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def main(entrants: Sequence[Entrant], rounds: int, seconds: float) -> int:
    """Fails if one of ours fails, or falls below the target."""
    loads, rows, passed = _loads(core_count()), [], True
    for entrant in entrants:
        try:
            entrant.bench(0.01)  # Builds whatever it needs, before the cores are taken.
            ratios = [_ratio(entrant, load, rounds, seconds) for load in loads]
            cells, is_good = [f"{ratio:.2f}" for ratio in ratios], min(ratios) >= _TARGET
        except Failure as failure:
            print(f"  {entrant}: {failure}", file=sys.stderr)
            cells, is_good = [failure.status] * len(loads), False
        rows.append([entrant.model.title, entrant.contender.title, *cells])
        passed = passed and (is_good or not entrant.contender.ours)
    print(f"Runs a second on {core_count()} threads, over those on one. xgr's target is {_TARGET}.\n")
    print(table(["Model", "Runtime", *(load.title for load in loads)], rows))
    return 0 if passed else 1
