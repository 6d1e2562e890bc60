"""`python -m bench.export.operators FOLDER` exports the cases of the sweep: one operator each, on common shapes.

A case's folder has model.pte, its inputs, and work.json: the bytes that it must touch, and its arithmetic.
"""

import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from torch import Tensor, nn, randint, randn
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from bench.sweep import ARITHMETIC, BANDWIDTH

Body = Callable[..., Tensor | tuple[Tensor, ...]]
Case = tuple[str, Body, tuple[Tensor, ...]]


class _Call(nn.Module):
    def __init__(self, body: Body) -> None:
        super().__init__()
        self.body = body

    def forward(self, *inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        return self.body(*inputs)


def _rows() -> Tensor:
    return randn(512, 1024)


def _image(channels: int = 64, side: int = 64) -> Tensor:
    return randn(1, channels, side, side)


def _elementwise() -> Iterator[Case]:
    yield BANDWIDTH, torch.add, (_rows(), _rows())
    for name in ("exp", "log", "sqrt", "tanh", "sigmoid", "erf", "sin", "atan", "expm1", "floor", "sign", "reciprocal"):
        yield name, getattr(torch, name), (_rows().abs(),)
    for name in ("gelu", "softplus", "elu", "hardswish", "glu", "logsigmoid"):
        yield name, getattr(functional, name), (_rows(),)
    for name in ("div", "maximum", "pow", "atan2", "remainder", "lt"):
        yield name, getattr(torch, name), (_rows().abs(), _rows())
    yield "where", torch.where, (_rows() > 0, _rows(), _rows())
    yield "add over short rows", torch.add, (randn(65536, 4), randn(65536, 1))
    yield "add, float16", torch.add, (_rows().half(), _rows().half())
    yield "add, float64", torch.add, (_rows().double(), _rows().double())
    for dtype in (torch.int64, torch.int32, torch.uint8):
        numbers = randint(100, (512, 1024), dtype=dtype)
        yield f"add, {str(dtype).removeprefix('torch.')}", torch.add, (numbers, numbers + 1)
    yield "and, bool", torch.logical_and, (_rows() > 0, _rows() > 0)
    yield "uint8 to float32", lambda x: x.float() / 255, (randint(256, (512, 1024), dtype=torch.uint8),)
    yield "float32 to int32", lambda x: x.int(), (_rows(),)


def _reductions() -> Iterator[Case]:
    for name in ("sum", "mean", "amax", "argmax", "var", "softmax", "log_softmax", "cumsum"):
        for dim, words in (-1, "along rows"), (0, "across rows"):
            yield f"{name} {words}", partial(getattr(torch, name), dim=dim), (_rows(),)
    yield "sum of all", torch.sum, (_rows(),)
    yield "max with indices", lambda x: tuple(x.max(-1)), (_rows(),)
    yield "any", lambda x: x.any(-1), (_rows() > 5,)
    yield "top 5", lambda x: tuple(x.topk(5)), (_rows(),)
    yield "softmax over channels", lambda x: x.softmax(1), (_image(21, 160),)
    yield "normalize", functional.normalize, (_rows(),)
    yield "layer norm", nn.LayerNorm(1024), (_rows(),)
    yield "group norm", nn.GroupNorm(8, 64), (_image(),)
    yield "batch norm", nn.BatchNorm2d(64), (_image(),)


def _moves() -> Iterator[Case]:
    yield "transpose", lambda x: x.t().contiguous(), (_rows(),)
    yield "concat", lambda x, y: torch.cat([x, y], 1), (_rows(), _rows())
    yield "stack last", lambda x, y: torch.stack([x, y], -1), (_rows(), _rows())
    yield "flip", lambda x: x.flip(-1), (_rows(),)
    yield "roll", lambda x: x.roll(3, -1), (_rows(),)
    yield "repeat", lambda x: x.repeat(1, 2), (_rows(),)
    yield "tril", torch.tril, (_rows(),)
    for mode in ("constant", "reflect", "replicate"):
        yield f"{mode} pad", lambda x, mode=mode: functional.pad(x, (2, 2, 2, 2), mode), (_image(),)
    yield "index rows", lambda x, i: x[i], (_rows(), randint(512, (512,)))
    yield "gather", lambda x, i: x.gather(1, i), (_rows(), randint(1024, (512, 1024)))
    yield "scatter add", lambda x, i, y: x.scatter_add(0, i, y), (_rows(), randint(512, (512, 1024)), _rows())
    yield "index add", lambda x, i, y: x.index_add(0, i, y), (_rows(), randint(512, (512,)), _rows())
    yield "embedding bag", nn.EmbeddingBag(4096, 128, mode="sum"), (randint(4096, (256, 16)),)
    yield "pixel shuffle", nn.PixelShuffle(2), (_image(),)
    yield "unfold", nn.Unfold(3), (_image(16),)


def _images() -> Iterator[Case]:
    yield "max pool", nn.MaxPool2d(3, 2, 1), (_image(),)
    yield "max pool, 3-D", nn.MaxPool3d(2), (randn(1, 32, 8, 32, 32),)
    yield "average pool", nn.AvgPool2d(3, 1, 1), (_image(),)
    yield "average pool, 3-D", nn.AvgPool3d(2), (randn(1, 32, 8, 32, 32),)
    yield "adaptive pool", nn.AdaptiveAvgPool2d(6), (_image(),)
    for mode in ("nearest", "bilinear"):
        yield f"{mode} upsampling", nn.Upsample(scale_factor=2, mode=mode), (_image(32),)
    grid = torch.rand(1, 64, 64, 2) * 2 - 1
    yield "grid sample", lambda x, at: functional.grid_sample(x, at, align_corners=False), (_image(), grid)


def _products() -> Iterator[Case]:
    yield ARITHMETIC, nn.Linear(512, 512), (randn(256, 512),)
    yield "linear, one output", nn.Linear(1024, 1), (_rows(),)
    yield "linear, float16", nn.Linear(512, 512).half(), (randn(256, 512).half(),)
    yield "linear of computed weights", functional.linear, (randn(256, 512), randn(512, 512))
    yield "small matrices", torch.bmm, (randn(4096, 8, 8), randn(4096, 8, 8))
    yield "matrices by vectors", torch.bmm, (randn(64, 128, 64), randn(64, 64, 1))
    yield "distances", torch.cdist, (randn(256, 64), randn(256, 64))
    yield "conv, dilated", nn.Conv2d(64, 64, 3, padding=6, dilation=6), (_image(),)
    yield "conv, groups of 4", nn.Conv2d(64, 64, 3, padding=1, groups=16), (_image(),)
    yield "conv, patches", nn.Conv2d(3, 192, 16, 16), (_image(3, 224),)
    yield "conv, one channel in", nn.Conv1d(1, 128, 10, 5), (randn(1, 1, 16000),)
    yield "conv, 3-D in groups", nn.Conv3d(32, 32, 3, padding=1, groups=8), (randn(1, 32, 4, 32, 32),)
    yield "depthwise, 31 long", nn.Conv1d(256, 256, 31, padding=15, groups=256), (randn(1, 256, 500),)
    yield "depthwise, 3 channels", nn.Conv2d(3, 3, 5, padding=2, groups=3), (_image(3, 256),)
    yield "transposed conv", nn.ConvTranspose2d(64, 32, 4, 2, 1), (_image(),)
    yield "transposed depthwise", nn.ConvTranspose2d(64, 64, 4, 2, 1, groups=64), (_image(64, 32),)
    yield "attention", functional.scaled_dot_product_attention, tuple(randn(1, 8, 256, 64) for _ in range(3))


def _export(folder: Path, name: str, body: Body, inputs: tuple[Tensor, ...]) -> None:
    module = _Call(body).eval()
    with FlopCounterMode(display=False) as counter:
        results = module(*inputs)
    touched = [*inputs, *module.parameters(), *((results,) if isinstance(results, Tensor) else results)]
    lowered = to_edge_transform_and_lower(
        torch.export.export(module, inputs),
        partitioner=[XnnpackPartitioner()],
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.pte").write_bytes(lowered.to_executorch().buffer)
    for position, tensor in enumerate(inputs):
        np.save(folder / f"input_{position}.npy", tensor.numpy())
    work = {"name": name, "bytes": sum(each.nbytes for each in touched), "flops": counter.get_total_flops()}
    (folder / "work.json").write_text(json.dumps(work))


def main(root: Path) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    with torch.no_grad(), nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
        for group in (_elementwise, _reductions, _moves, _images, _products):
            for name, body, inputs in group():
                folder = root / name.replace(",", "").replace(" ", "_")
                if not (folder / "work.json").exists():
                    print(name, file=sys.stderr)
                    _export(folder, name, body, inputs)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
