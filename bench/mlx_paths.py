"""SmolLM2 as exported for MLX, on both of its paths: its tokens against PyTorch's, and its speed against its peers'.

The peer of the graph runtime is the export for XNNPACK, and that of the bridge is MLX's own API.
"""

import json
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from bench import cache, greedy
from bench.markdown import table
from bench.models import MODELS, PTE, SMOLLM2_FOR_MLX, Model
from bench.paths import ROOT
from bench.process import output_of

PROMPT, DECODE = 8, 4  # On MLX, whose CPU build is slow.
PREFILL_RATE, DECODE_RATE = "prefill_tokens_per_second", "decode_tokens_per_second"
_ON_MLX = ("--option", "use_graph_runtime=false")
_CACHED = ROOT / "tests" / "fixtures" / "programs" / "mlx_off_graph_cache"
_TOKEN_COLUMNS = {PREFILL_RATE: "Prefill, tokens/s", DECODE_RATE: "Decode, tokens/s", "peak_rss_mb": "Memory, MiB"}

Figures = dict[str, float]


def _json_of(*words: object) -> Figures:
    return json.loads(output_of(list(map(str, words))))


def _tokens(xgr: Path, model: Model, prompt: int, decode: int, *options: str) -> Figures:
    counts = ("--prefill", prompt, "--decode", decode)
    return _json_of(xgr, "bench", model.folder / PTE, "--threads", 1, "--seconds", 0, "--json", *counts, *options)


def _one_token(xgr: Path, length: int, callers: int) -> Figures:
    inputs = [word for number in range(2) for word in ("--input", _CACHED / f"1_input_{number}.npy")]
    options = (*_ON_MLX, "--option", f"mlx_cache_length={length}", "--callers", callers, "--threads", 1)
    return _json_of(xgr, "bench", _CACHED / PTE, *options, "--method", "step", *inputs, "--seconds", 1, "--json")


def _compare(contenders: Mapping[str, Callable[[], Figures]], columns: Mapping[str, str], rounds: int) -> None:
    """They take turns. Each figure is the highest of its rounds."""
    turns = [{name: measure() for name, measure in contenders.items()} for _ in range(rounds)]
    rows = [
        [name, *(f"{max(turn[name][key] for turn in turns):.5g}" if key in first else "" for key in columns)]
        for name, first in turns[0].items()
    ]
    print(f"\n{table(['', *columns.values()], rows)}")


def _has_bridge(xgr: Path) -> bool:
    report = json.loads(output_of([str(xgr), "inspect", str(_CACHED / PTE), *_ON_MLX, "--json"]))
    return report["methods"][0]["delegates"][0]["path"] == "mlx"


def main(xgr: Path, rounds: int) -> int:
    if not _has_bridge(xgr):
        print(f"{xgr} has no bridge to MLX: run scripts/build --mlx", file=sys.stderr)
        return 1
    model, for_xnnpack = SMOLLM2_FOR_MLX, MODELS["smollm2_int4"]
    if not (cache.ensure_exported(model) and cache.ensure_exported(for_xnnpack)):
        return 1
    verdicts = [greedy.holds(xgr, model, *options) for options in ((), _ON_MLX)]
    on_the_graph_runtime = {
        "Exported for MLX": partial(_tokens, xgr, model, 128, 32),
        "The same, `quantize_inputs`": partial(_tokens, xgr, model, 128, 32, "--option", "quantize_inputs=true"),
        "Exported for XNNPACK": partial(_tokens, xgr, for_xnnpack, 128, 32),
    }
    _compare(on_the_graph_runtime, _TOKEN_COLUMNS, rounds)
    on_mlx = {
        "MLX through xgr": partial(_tokens, xgr, model, PROMPT, DECODE, *_ON_MLX),
        "MLX through its own API": partial(_json_of, sys.executable, "-m", "bench.mlx_tokens"),
    }
    _compare(on_mlx, _TOKEN_COLUMNS, rounds)
    tiny = {
        f"A tiny model on MLX: {length} positions, {callers} at once": partial(_one_token, xgr, length, callers)
        for length, callers in ((16, 1), (1 << 22, 1), (16, 2))
    }
    _compare(tiny, {"runs_per_second": "Tokens/s"}, rounds)
    return 0 if all(verdicts) else 1
