"""Language models of random weights, through `export_llm`: small ones of several kinds, and one of 1B parameters."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from executorch.examples.models.llama.export_llama_lib import export_llama
from executorch.examples.models.llama.llama_transformer import construct_transformer
from executorch.examples.models.llama.model_args import ModelArgs

from bench import environment
from bench.export.language import FOUR_BITS, llm_config
from bench.export.prompts import NEW_COUNT, PROMPTS, SMALL_CONTEXT
from bench.models import LARGE_CONTEXT, PTE, Model

Params = dict[str, Any]

_QWEN3 = {
    **{"dim": 64, "hidden_dim": 96, "n_layers": 2, "n_heads": 4, "n_kv_heads": 2, "head_dim": 32, "vocab_size": 100},
    **{"use_qk_norm": True, "qk_norm_before_rope": True, "use_hf_rope": True},
}
_QWEN3_5 = {
    **_QWEN3,
    **{"layer_types": ["linear_attention", "full_attention"], "linear_num_key_heads": 2, "linear_num_value_heads": 4},
    **{"use_q_gate": True, "rms_norm_add_unit_offset": True, "partial_rotary_factor": 0.25},
}
_EXPERTS = {**_QWEN3, "moe": True, "num_experts": 8, "num_activated_experts": 2}
# Four layers of Llama 3 8B, as the exporter's time grows with the layers and hardly with their size.
_LARGE = {"dim": 4096, "hidden_dim": 14336, "n_layers": 4, "n_heads": 32, "n_kv_heads": 8, "vocab_size": 16384}


def qwen3(model: Model) -> None:
    _export_small(model, _QWEN3, is_dynamic=True)


def qwen3_5(model: Model) -> None:
    _export_small(model, _QWEN3_5, is_dynamic=False)


def experts(model: Model) -> None:
    _export_small(model, _EXPERTS, is_dynamic=True)


def gemma3(model: Model) -> None:
    python = environment.prepare("venv-optimum", "requirements-optimum.txt")
    command = [str(python), "-m", "bench.export.gemma3", str(model.folder)]
    printed = subprocess.run(command, stdout=subprocess.PIPE, stderr=sys.stderr, text=True, check=True).stdout
    model.reference_file.write_text(printed.splitlines()[-1] + "\n")


def large(model: Model) -> None:
    """It is only timed, so it has no reference."""
    _export(model, _LARGE, _random_weights(_LARGE), LARGE_CONTEXT, quantization=FOUR_BITS)
    model.reference_file.write_text("{}\n")


def _export_small(model: Model, params: Params, is_dynamic: bool) -> None:
    weights = _random_weights(params)
    greedy = [_greedy_tokens(params, weights, prompt) for prompt in PROMPTS]
    _export(model, params, weights, SMALL_CONTEXT, model_settings={"enable_dynamic_shape": is_dynamic})
    model.reference_file.write_text(json.dumps({"prompts": PROMPTS, "greedy": greedy}) + "\n")


def _random_weights(params: Params) -> dict[str, torch.Tensor]:
    """Large enough that each part of a layer bears on the next token."""
    with torch.device("meta"):
        shapes = {name: each.shape for name, each in construct_transformer(ModelArgs(**params)).named_parameters()}
    return {
        name: torch.empty(shape).uniform_(-2 / shape[-1] ** 0.5, 2 / shape[-1] ** 0.5).add_(len(shape) == 1)
        for name, shape in shapes.items()
    }


def _greedy_tokens(params: Params, weights: dict[str, torch.Tensor], prompt: list[int]) -> list[int]:
    """From the eager module, with PyTorch's own attention, a token at a time."""
    lengths = {"max_seq_len": SMALL_CONTEXT, "max_context_len": SMALL_CONTEXT}
    module = construct_transformer(ModelArgs(use_kv_cache=True, **lengths, **params)).eval()
    module.load_state_dict(weights, strict=False)
    tokens = list(prompt)
    for position in range(len(prompt) + NEW_COUNT - 1):
        logits = module(torch.tensor([[tokens[position]]]), {"input_pos": torch.tensor([position])})
        if position + 1 == len(tokens):
            tokens.append(int(logits.argmax()))
    return tokens[len(prompt) :]


def _export(model: Model, params: Params, weights: dict[str, torch.Tensor], context: int, **settings: Any) -> None:
    with tempfile.TemporaryDirectory(dir=model.folder) as scratch:
        files = {"checkpoint": f"{scratch}/checkpoint.pth", "params": f"{scratch}/params.json"}
        torch.save(weights, files["checkpoint"])
        weights.clear()
        Path(files["params"]).write_text(json.dumps(params))
        export_llama(llm_config(files, model.folder / PTE, context, **settings))
