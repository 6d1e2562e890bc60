"""Times a language model's prefill and decode on xgr, ExecuTorch and llama.cpp, in turns."""

import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import cache
from bench.markdown import table
from bench.models import LARGE, LARGE_CONTEXT, MODELS, PTE, Model
from bench.process import output_of

PROMPT, DECODE = 128, 32
PREFILL, NEAR, FAR = f"Prefill of {PROMPT}", f"Decode from {PROMPT}", "Decode at depth"
LOAD, RELOAD, FIRST = "Load, ms", "With packed weights", "First token, ms"
MEMORY, FAR_MEMORY = "Memory, MiB", "At depth"

Figures = dict[str, float]


def _bench(xgr: Path, model: Model, threads: int, *words: object) -> Figures:
    command = [xgr, "bench", model.folder / PTE, "--threads", threads, "--seconds", 0, "--json", *words]
    return json.loads(output_of(list(map(str, command))))


def _xgr_at_depth(xgr: Path, model: Model, depth: int, options: list[str], threads: int) -> Figures:
    far = _bench(xgr, model, threads, "--decode", DECODE, "--depth", depth, *options)
    return {FAR: far["decode_tokens_per_second"], FAR_MEMORY: far["peak_rss_mb"]}


def _xgr(xgr: Path, model: Model, depth: int, threads: int) -> Figures:
    bench = partial(_bench, xgr, model, threads)
    near = bench("--prefill", PROMPT, "--decode", DECODE)
    with tempfile.TemporaryDirectory() as folder:
        _, again = (bench("--decode", 1, "--option", f"packed_cache_path={folder}/packed") for _ in range(2))
    return {
        PREFILL: near["prefill_tokens_per_second"],
        NEAR: near["decode_tokens_per_second"],
        LOAD: near["load_ms"],
        RELOAD: again["load_ms"],
        FIRST: near["first_token_ms"],
        MEMORY: near["peak_rss_mb"],
        **_xgr_at_depth(xgr, model, depth, [], threads),
    }


def _executorch(model: Model, depth: int, threads: int) -> Figures:
    command = [sys.executable, "-m", "bench.executorch_tokens", model.folder / PTE, threads, depth]
    return json.loads(output_of(list(map(str, command))))


def _llama_cpp(program: list[str], far: int, threads: int) -> Figures:
    """The better of its two kinds of attention."""

    def best(prompt: int, decode: int, depth: int) -> float:
        words = ["-t", threads, "-p", prompt, "-n", decode, "-d", depth, "-fa", "0,1", "-r", 2, "-o", "json"]
        rows = json.loads(output_of([*program, *map(str, words)], seconds=depth / 4))
        return max(max(row["samples_ts"]) for row in rows)

    return {PREFILL: best(PROMPT, 0, 0), NEAR: best(0, DECODE, PROMPT), FAR: best(0, DECODE, far)}


def _cell(rounds_by_threads: list[list[Figures]], column: str) -> str:
    best = max if column in (PREFILL, NEAR, FAR) else min
    found = [[figures[column] for figures in rounds if column in figures] for rounds in rounds_by_threads]
    return " / ".join(f"{best(values):.{int(best(values) < 100)}f}" for values in found if values)


def main(xgr: Path, llama_bench: list[str] | None, thread_counts: list[int], rounds: int, is_large: bool) -> int:
    model, context = (LARGE, LARGE_CONTEXT) if is_large else (MODELS["smollm2_int4"], 2048)
    depth = context - PROMPT
    if not cache.ensure_exported(model):
        return 1
    contenders: dict[str, Callable[[int], Figures]] = {
        "xgr": partial(_xgr, xgr, model, depth),
        "xgr, `float16_cache`": partial(_xgr_at_depth, xgr, model, depth, ["--option", "float16_cache=true"]),
        "ExecuTorch": partial(_executorch, model, depth),
    }
    if llama_bench:
        contenders["llama.cpp"] = partial(_llama_cpp, llama_bench, depth)
    results: dict[str, list[list[Figures]]] = {name: [[] for _ in thread_counts] for name in contenders}
    for number in range(rounds):
        for index, threads in enumerate(thread_counts):
            for name, measure in contenders.items():
                results[name][index].append(measure(threads))
                print(f"  round {number + 1}, {name} on {threads}: {results[name][index][-1]}", file=sys.stderr)
    columns = [PREFILL, NEAR, FAR, LOAD, RELOAD, FIRST, MEMORY, FAR_MEMORY]
    print(f"Tokens a second by thread count ({' / '.join(map(str, thread_counts))}): the best of {rounds} rounds.")
    print(f"The depth is {depth}, and the first token follows a prompt of {PROMPT}.\n")
    print(table(["", *columns], [[name, *(_cell(found, each) for each in columns)] for name, found in results.items()]))
    return 0
