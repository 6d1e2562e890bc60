"""The mixture of experts, against ExecuTorch's own kernel, which is given experts of random bytes."""

from collections.abc import Iterator

import torch
from executorch.extension.llm.custom_ops import custom_ops  # noqa: F401
from harness import Case, Const, case
from torch import randn

NAME = "llama::quantized_moe_ffn.out"
EXPERTS, HIDDEN, DIM = 3, 32, 32


def packed(outputs: int, inputs: int, group_size: int, bits: int, packing: int = 1) -> torch.Tensor:
    groups = (EXPERTS, outputs // 8 * (inputs // group_size))
    levels = torch.randint(256, (*groups, group_size * bits), dtype=torch.uint8)
    scales_and_sums = (torch.rand(*groups, 16) / 2**bits).view(torch.uint8)
    header = torch.tensor([6712, packing, bits, 0, 0, 8, 16, 2] + [0] * 8, dtype=torch.int32).view(torch.uint8)
    return torch.cat([header.expand(EXPERTS, -1), torch.cat([levels, scales_and_sums], 2).flatten(1)], 1)


def mixture(tokens: int, bias: int, group_size: int, bits: int, scoring: str, packing: int = 1, **options) -> Case:
    up, down = packed(2 * HIDDEN, DIM, group_size, bits, packing), packed(DIM, HIDDEN, group_size, bits)
    tensors = (randn(tokens, DIM), *map(Const, (randn(EXPERTS, DIM) / 4, randn(bias), up, down)))
    return case(NAME, *tensors, 2, EXPERTS, HIDDEN, DIM, group_size, bits, scoring, 1.5, **options)


def cases() -> Iterator[Case]:
    yield mixture(5, EXPERTS, 16, 4, "sigmoid")
    yield mixture(1, 0, 32, 4, "sigmoid")
    yield mixture(3, 0, 32, 8, "softmax")
    yield mixture(1, 0, 32, 4, "softmax", packing=3, expected=randn(1, DIM), refuses="universal packing")
