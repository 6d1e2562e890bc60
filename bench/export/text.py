"""Text encoders, from token ids and a padding mask to their last hidden states."""

import torch
from transformers import AutoModel, AutoTokenizer

from bench.export import formats
from bench.export.prose import PASSAGE
from bench.export.reference import Inputs
from bench.models import Model

_MINILM = "sentence-transformers/all-MiniLM-L6-v2"


class _Encoder(torch.nn.Module):
    def __init__(self, name: str = _MINILM) -> None:
        super().__init__()
        self.bert = AutoModel.from_pretrained(name)
        self.bert.pooler = None

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.bert(input_ids=ids, attention_mask=mask).last_hidden_state


def minilm(model: Model) -> None:
    inputs = _tokens(used=100, length=128)
    if model.quantised:
        formats.write_int8(model, _Encoder(), [inputs], dynamic=True)
    else:
        formats.write_fp32(model, _Encoder(), inputs)


def minilm_dynamic(model: Model) -> None:
    length = torch.export.Dim("length", min=1, max=256)
    formats.write_fp32(model, _Encoder(), _tokens(used=40, length=48), ({1: length}, {1: length}))


def distilbert(model: Model) -> None:
    """It has MiniLM's vocabulary."""
    formats.write_fp32(model, _Encoder("distilbert/distilbert-base-uncased"), _tokens(used=50, length=64))


def _tokens(used: int, length: int) -> Inputs:
    """Ids and mask of shape [1, length], with padding after the first `used`."""
    tokenizer = AutoTokenizer.from_pretrained(_MINILM)
    text = tokenizer([PASSAGE], truncation=True, max_length=used)
    batch = tokenizer.pad(text, padding="max_length", max_length=length, return_tensors="pt")
    return batch["input_ids"], batch["attention_mask"]
