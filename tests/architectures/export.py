"""Exports well-known architectures with random weights, as a new user would, and saves eager PyTorch's results.

    export.py [NAME]...      with no name, all that are not in the cache yet

It needs the packages that scripts/bench installs. compare.py, beside it, runs what this writes.
"""

import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import timm
import torch
import transformers
from compare import CACHE
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from torch import nn
from torch.utils._pytree import tree_leaves
from torchvision import models


@dataclass
class Architecture:
    model: nn.Module
    inputs: tuple[torch.Tensor, ...]
    call: Callable[..., Any] = lambda model, *inputs: model(*inputs)


class Flattened(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.model = architecture.model
        self.call = architecture.call

    def forward(self, *inputs: torch.Tensor) -> list[torch.Tensor]:
        return [leaf for leaf in tree_leaves(self.call(self.model, *inputs)) if leaf is not None]


def image(side: int, batch: int = 1) -> tuple[torch.Tensor]:
    return (torch.randn(batch, 3, side, side),)


def tokens(count: int) -> torch.Tensor:
    return torch.randint(2, 1000, (1, count))


def lstm() -> Architecture:
    parts = nn.ModuleList([nn.Embedding(1000, 64), nn.LSTM(64, 128, 2, batch_first=True, bidirectional=True)])
    return Architecture(parts, (tokens(6),), lambda parts, ids: parts[1](parts[0](ids)))


def ssdlite() -> Architecture:
    """The backbone and the heads. torch.export refuses the suppression of overlapping boxes that follows them."""
    model = models.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None)
    return Architecture(model, image(320), lambda model, x: model.head(list(model.backbone(x).values())))


def yolos() -> Architecture:
    config = transformers.YolosConfig(hidden_size=192, num_attention_heads=3, intermediate_size=768)
    return Architecture(transformers.YolosForObjectDetection(config), image(96))


def segformer() -> Architecture:
    return Architecture(transformers.SegformerForSemanticSegmentation(transformers.SegformerConfig()), image(96))


def t5() -> Architecture:
    config = transformers.T5Config(d_model=256, d_ff=1024, num_heads=4, num_layers=4, use_cache=False)
    return Architecture(
        transformers.T5ForConditionalGeneration(config),
        (tokens(12), tokens(5)),
        lambda model, source, target: model(input_ids=source, decoder_input_ids=target).logits,
    )


def wav2vec2() -> Architecture:
    model = transformers.Wav2Vec2ForCTC(transformers.Wav2Vec2Config(num_hidden_layers=2))
    return Architecture(model, (torch.randn(1, 8000),))


def gpt2() -> Architecture:
    return Architecture(transformers.GPT2Model(transformers.GPT2Config(n_layer=2, use_cache=False)), (tokens(9),))


ARCHITECTURES: dict[str, Callable[[], Architecture]] = {
    "lstm": lstm,
    "t5": t5,
    "wav2vec2": wav2vec2,
    "lraspp": lambda: Architecture(models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None), image(96)),
    "ssdlite": ssdlite,
    "gpt2": gpt2,
    "shufflenet_v2": lambda: Architecture(models.shufflenet_v2_x0_5(), image(96)),
    "mobilevit": lambda: Architecture(timm.create_model("mobilevit_xxs"), image(128)),
    "segformer": segformer,
    "yolos": yolos,
}


def calibrate(module: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
    """Gives batch norms real statistics. With the initial ones the signal dies out, and any result would match."""
    norms = [layer for layer in module.eval().modules() if isinstance(layer, nn.BatchNorm2d)]
    for norm in norms:
        norm.train().momentum = 1
    if norms:
        module(*(torch.randn(4, *value.shape[1:]) for value in inputs))
    module.eval()


def export(name: str) -> None:
    torch.manual_seed(0)
    architecture = ARCHITECTURES[name]()
    module, inputs, folder = Flattened(architecture), architecture.inputs, CACHE / name
    folder.mkdir(parents=True, exist_ok=True)
    with torch.no_grad():
        calibrate(module, inputs)
        for kind, tensors in (("input", inputs), ("output", module(*inputs))):
            for position, tensor in enumerate(tensors):
                np.save(folder / f"{kind}_{position}.npy", tensor.numpy())
    exported = torch.export.export(module, inputs)
    program = to_edge_transform_and_lower(exported, partitioner=[XnnpackPartitioner()]).to_executorch()
    (folder / "model.pte").write_bytes(program.buffer)


def main() -> int:
    failures = 0
    for name in sys.argv[1:] or [name for name in ARCHITECTURES if not (CACHE / name / "model.pte").exists()]:
        print("exporting", name, flush=True)
        try:
            export(name)
        except Exception:
            traceback.print_exc()
            failures += 1
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
