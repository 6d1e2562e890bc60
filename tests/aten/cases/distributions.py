"""Random operators, for distributions_test.c, which uses PyTorch's results only for their types and shapes."""

from collections.abc import Iterator

import torch
from harness import Case, case

COUNT = 300


def cases() -> Iterator[Case]:
    yield case("rand.out", [COUNT], static_only=True)
    yield case("rand.out", [COUNT], expected=torch.rand(COUNT, dtype=torch.bfloat16), static_only=True)
    yield case("randn.out", [COUNT], static_only=True)
    yield case("native_dropout.out", torch.ones(COUNT), 0.25, True, static_only=True)
