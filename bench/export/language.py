"""SmolLM2-135M-Instruct with 4-bit weights in groups of 32, through ExecuTorch's `export_llm`."""

import json
import tempfile
from pathlib import Path
from typing import Any

import torch
from executorch.examples.models.llama.export_llama_lib import _prepare_for_llama_export, export_llama
from executorch.extension.llm.export.config.llm_config import LlmConfig
from omegaconf import OmegaConf
from transformers import AutoModelForCausalLM, AutoTokenizer

from bench.export import reference
from bench.export.prose import PASSAGE
from bench.models import PTE, SMOLLM2, Model
from examples.export_for_mlx import generate_serializers

FOUR_BITS = {"qmode": "8da4w", "group_size": 32, "embedding_quantize": "4,32"}

_CONTEXT = 2048
_PREFILL = 128
_QUESTION = "Why is the sky blue?"
_ANSWER_LENGTH = 32

# Parts of Hugging Face's weight names, and what the exporter calls them.
_RENAMES = {
    "model.": "",
    "embed_tokens": "tok_embeddings",
    "lm_head": "output",
    "input_layernorm": "attention_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.q_proj": "attention.wq",
    "self_attn.k_proj": "attention.wk",
    "self_attn.v_proj": "attention.wv",
    "self_attn.o_proj": "attention.wo",
    "mlp.gate_proj": "feed_forward.w1",
    "mlp.down_proj": "feed_forward.w2",
    "mlp.up_proj": "feed_forward.w3",
}


def smollm2(model: Model) -> None:
    """The call is a prefill from position 0, so its result does not depend on earlier calls."""
    tokens = AutoTokenizer.from_pretrained(SMOLLM2)(PASSAGE, return_tensors="pt").input_ids[:, :_PREFILL]
    start = torch.tensor([0])
    with tempfile.TemporaryDirectory(dir=model.folder) as scratch:
        config = llm_config(_write_checkpoint(Path(scratch)), model.folder / PTE, _CONTEXT, FOUR_BITS)
        expected, noise = _quantised_reference(config, tokens, start)
        export_llama(config)
    reference.save(model, (tokens, start), expected, noise)


def smollm2_for_mlx(model: Model) -> None:
    """MLX has no quantised activations, so only the weights are. The reference is a greedy answer to a question."""
    chat = [{"role": "user", "content": _QUESTION}]
    prompt = AutoTokenizer.from_pretrained(SMOLLM2).apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
    with tempfile.TemporaryDirectory(dir=model.folder) as scratch:
        config = llm_config(_write_checkpoint(Path(scratch)), model.folder / PTE, _CONTEXT, FOUR_BITS | {"qmode": "4w"})
        answer = _greedy_tokens(_prepare_for_llama_export(config).model, prompt)
        generate_serializers()
        config.backend.xnnpack.enabled, config.backend.mlx.enabled = False, True
        export_llama(config)
    model.reference_file.write_text(json.dumps({"prompts": [prompt], "greedy": [answer]}) + "\n")


def _greedy_tokens(module: torch.nn.Module, prompt: list[int]) -> list[int]:
    answer: list[int] = []
    while len(answer) < _ANSWER_LENGTH:
        tokens, start = (answer[-1:], len(prompt) + len(answer) - 1) if answer else (prompt, 0)
        answer.append(int(module(torch.tensor([tokens]), {"input_pos": torch.tensor([start])}).argmax()))
    return answer


def _quantised_reference(config: LlmConfig, tokens: torch.Tensor, start: torch.Tensor) -> tuple[torch.Tensor, float]:
    """The last token's logits from the eager module that the exporter traces, and their rounding noise."""
    module = _prepare_for_llama_export(config).model

    def call() -> torch.Tensor:
        return module(tokens, {"input_pos": start})

    return call(), reference.rounding_noise(module, call)


def llm_config(
    base: dict[str, str],
    output: Path,
    context: int,
    quantization: dict[str, Any] | None = None,
    model_settings: dict[str, Any] | None = None,
) -> LlmConfig:
    settings = {
        "base": {"model_class": "smollm2", "metadata": '{"get_bos_id":1, "get_eos_ids":[2]}', **base},
        "model": {
            "use_kv_cache": True,
            "use_sdpa_with_kv_cache": True,
            "enable_dynamic_shape": True,
            "dtype_override": "fp32",
            **(model_settings or {}),
        },
        "quantization": quantization or {},
        "export": {"max_seq_length": context, "max_context_length": context, "output_name": str(output)},
        "backend": {"xnnpack": {"enabled": True, "extended_ops": True}},
    }
    return OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(LlmConfig), settings))


def _write_checkpoint(folder: Path) -> dict[str, str]:
    """Converts the weights to Meta's layout, and returns the settings that name the files.

    The exporter's own converter needs torchtune, which does not import beside the torchao that ExecuTorch pins.
    """
    source = AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32)
    weights = dict(_convert_weight(name, w, source.config.head_dim) for name, w in source.state_dict().items())
    checkpoint, params = folder / "checkpoint.pth", folder / "params.json"
    torch.save(weights, checkpoint)
    params.write_text(json.dumps(_params(source.config)))
    return {"checkpoint": str(checkpoint), "params": str(params)}


def _convert_weight(name: str, weight: torch.Tensor, head_dim: int) -> tuple[str, torch.Tensor]:
    if "q_proj" in name or "k_proj" in name:
        # Meta's rotary embedding pairs neighbouring rows; Hugging Face's pairs the two halves of a head.
        weight = weight.view(-1, 2, head_dim // 2, weight.shape[1]).transpose(1, 2).reshape(weight.shape)
    for old, new in _RENAMES.items():
        name = name.replace(old, new)
    return name, weight.clone()


def _params(config: Any) -> dict[str, Any]:
    return {
        "dim": config.hidden_size,
        "hidden_dim": config.intermediate_size,
        "n_heads": config.num_attention_heads,
        "n_kv_heads": config.num_key_value_heads,
        "n_layers": config.num_hidden_layers,
        "norm_eps": config.rms_norm_eps,
        "rope_theta": float(config.rope_parameters["rope_theta"]),
        "vocab_size": config.vocab_size,
    }
