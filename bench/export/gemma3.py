"""`python -m bench.export.gemma3 FOLDER` exports a small Gemma 3, and prints transformers' greedy tokens as JSON.

It runs in optimum-executorch's environment.
"""

import json
import sys
import tempfile
from pathlib import Path

import torch
from optimum.exporters.executorch.__main__ import main_export
from transformers import Gemma3ForCausalLM, Gemma3TextConfig

from bench.export.prompts import NEW_COUNT, PROMPTS, SMALL_CONTEXT


def main(folder: Path) -> None:
    torch.manual_seed(0)
    config = Gemma3TextConfig(
        vocab_size=100,
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        head_dim=16,
        sliding_window=8,
        layer_types=["sliding_attention", "full_attention"],
        max_position_embeddings=SMALL_CONTEXT,
        initializer_range=0.3,
        tie_word_embeddings=False,
    )
    model = Gemma3ForCausalLM(config).eval()
    greedy = [
        model.generate(torch.tensor([prompt]), max_new_tokens=NEW_COUNT, do_sample=False, eos_token_id=None)
        for prompt in PROMPTS
    ]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        model.save_pretrained(scratch)
        options = {"use_custom_sdpa": True, "use_custom_kv_cache": True, "max_seq_len": SMALL_CONTEXT}
        main_export(scratch, "text-generation", "xnnpack", str(folder), **options)
    print(json.dumps({"prompts": PROMPTS, "greedy": [each[0, -NEW_COUNT:].tolist() for each in greedy]}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
