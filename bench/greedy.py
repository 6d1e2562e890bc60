"""Checks xgr's greedy tokens against PyTorch's, on small language models of several kinds."""

import json
from pathlib import Path

from bench import cache
from bench.models import KINDS, PTE, Model
from bench.process import output_of


def _tokens(xgr: Path, model: Model, prompt: list[int], count: int, options: tuple[str, ...]) -> list[int]:
    words = ["--tokens", ",".join(map(str, prompt)), "--max-new", str(count), "--end-tokens", "none", "--json"]
    return json.loads(output_of([str(xgr), "generate", str(model.folder / PTE), *words, *options]))["tokens"]


def holds(xgr: Path, model: Model, *options: str) -> bool:
    reference = json.loads(model.reference_file.read_text())
    wanted = reference["greedy"]
    pairs = zip(reference["prompts"], wanted, strict=True)
    found = [_tokens(xgr, model, prompt, len(each), options) for prompt, each in pairs]
    title = " ".join((model.title, *options))
    print(f"{title}: {sum(map(len, wanted))} tokens {'equal' if found == wanted else 'DIFFER FROM'} PyTorch's")
    return found == wanted


def main(xgr: Path) -> int:
    verdicts = [cache.ensure_exported(model) and holds(xgr, model) for model in KINDS]
    return 0 if all(verdicts) else 1
