"""`python -m bench.executorch_tokens MODEL THREADS DEPTH` prints ExecuTorch's figures for bench.tokens, as JSON."""

import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.peers import executorch_loader
from bench.tokens import DECODE, FAR, LOAD, MEMORY, NEAR, PREFILL, PROMPT


def _memory_mib(field: str) -> float:
    match = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(match[1]) / 1024 if match else float("nan")


def _rate(call: Callable[[list[np.ndarray]], object], first: int, count: int, step: int) -> float:
    start = time.perf_counter()
    for position in range(first, first + count, step):
        call([np.arange(position, position + step)[np.newaxis] * 7 % 16, np.array([position])])
    return count / (time.perf_counter() - start)


def main(model: Path, threads: int, depth: int) -> None:
    load = executorch_loader(threads)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak that importing reached
    before, start = _memory_mib("VmRSS"), time.perf_counter()
    call = load(model, "forward")
    figures = {LOAD: 1000 * (time.perf_counter() - start)}
    figures[PREFILL] = max(_rate(call, 0, PROMPT, PROMPT) for _ in range(3))
    figures[NEAR] = _rate(call, PROMPT, DECODE, 1)
    figures[MEMORY] = _memory_mib("VmHWM") - before
    _rate(call, PROMPT, depth - PROMPT, PROMPT)
    figures[FAR] = _rate(call, depth, DECODE, 1)
    print(json.dumps(figures))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
