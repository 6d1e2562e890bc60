"""Times SmolLM2's prefill and decode on xgr, ExecuTorch and llama.cpp, in turns."""

import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import cache
from bench.markdown import table
from bench.models import MODELS, PTE
from bench.process import output_of

PROMPT, DECODE, DEEP = 128, 64, 1920
PREFILL, NEAR, FAR = f"Prefill of {PROMPT}", f"Decode from {PROMPT}", f"Decode from {DEEP}"
LOAD, RELOAD, MEMORY = "Load, ms", "With packed weights", "Memory, MiB"

Figures = dict[str, float]

_MODEL = MODELS["smollm2_int4"]


def _xgr(xgr: Path, threads: int) -> Figures:
    def bench(*words: object) -> Figures:
        command = [xgr, "bench", _MODEL.folder / PTE, "--threads", threads, "--seconds", 0, "--json", *words]
        return json.loads(output_of(list(map(str, command))))

    near = bench("--prefill", PROMPT, "--decode", DECODE)
    far = bench("--decode", DECODE, "--depth", DEEP)
    with tempfile.TemporaryDirectory() as folder:
        _, again = (bench("--decode", 1, "--option", f"packed_cache_path={folder}/packed") for _ in range(2))
    return {
        PREFILL: near["prefill_tokens_per_second"],
        NEAR: near["decode_tokens_per_second"],
        FAR: far["decode_tokens_per_second"],
        LOAD: near["load_ms"],
        RELOAD: again["load_ms"],
        MEMORY: near["peak_rss_mb"],
    }


def _executorch(threads: int) -> Figures:
    command = [sys.executable, "-m", "bench.executorch_tokens", str(_MODEL.folder / PTE), str(threads)]
    return json.loads(output_of(command))


def _llama_cpp(program: list[str], threads: int) -> Figures:
    def best(prompt: int, decode: int, depth: int) -> float:
        words = ["-t", threads, "-p", prompt, "-n", decode, "-d", depth, "-fa", "0,1", "-r", 2, "-o", "json"]
        return max(max(row["samples_ts"]) for row in json.loads(output_of([*program, *map(str, words)])))

    return {PREFILL: best(PROMPT, 0, 0), NEAR: best(0, DECODE, PROMPT), FAR: best(0, DECODE, DEEP)}


def _cell(rounds_by_threads: list[list[Figures]], column: str) -> str:
    best = max if column in (PREFILL, NEAR, FAR) else min
    found = [[figures[column] for figures in rounds if column in figures] for rounds in rounds_by_threads]
    return " / ".join(f"{best(values):.0f}" for values in found if values)


def main(xgr: Path, llama_bench: list[str] | None, thread_counts: list[int], rounds: int) -> int:
    if not cache.ensure_exported(_MODEL):
        return 1
    contenders: dict[str, Callable[[int], Figures]] = {"xgr": partial(_xgr, xgr), "ExecuTorch": _executorch}
    if llama_bench:
        contenders["llama.cpp"] = partial(_llama_cpp, llama_bench)
    results: dict[str, list[list[Figures]]] = {name: [[] for _ in thread_counts] for name in contenders}
    for number in range(rounds):
        for index, threads in enumerate(thread_counts):
            for name, measure in contenders.items():
                results[name][index].append(measure(threads))
                print(f"  round {number + 1}, {name} on {threads}: {results[name][index][-1]}", file=sys.stderr)
    columns = [PREFILL, NEAR, FAR, LOAD, RELOAD, MEMORY]
    print(f"Tokens a second by thread count ({' / '.join(map(str, thread_counts))}): the best of {rounds} rounds.\n")
    print(table(["", *columns], [[name, *(_cell(found, each) for each in columns)] for name, found in results.items()]))
    return 0
