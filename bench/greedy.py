"""Checks xgr's greedy tokens against PyTorch's, on small language models of several kinds."""

import json
from pathlib import Path

from bench import cache
from bench.models import KINDS, PTE, Model
from bench.process import output_of


def _tokens(xgr: Path, model: Model, prompt: list[int], count: int) -> list[int]:
    words = ["--tokens", ",".join(map(str, prompt)), "--max-new", str(count), "--end-tokens", "none", "--json"]
    return json.loads(output_of([str(xgr), "generate", str(model.folder / PTE), *words]))["tokens"]


def _holds(xgr: Path, model: Model) -> bool:
    reference = json.loads(model.reference_file.read_text())
    wanted = reference["greedy"]
    found = [_tokens(xgr, model, prompt, len(each)) for prompt, each in zip(reference["prompts"], wanted, strict=True)]
    print(f"{model.title}: {sum(map(len, wanted))} tokens {'equal' if found == wanted else 'DIFFER FROM'} PyTorch's")
    return found == wanted


def main(xgr: Path) -> int:
    verdicts = [cache.ensure_exported(model) and _holds(xgr, model) for model in KINDS]
    return 0 if all(verdicts) else 1
