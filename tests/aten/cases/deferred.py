"""Calls with a number that deferred_test.c changes from run to run. It uses only the shapes of these results."""

from collections.abc import Iterator

import torch
from harness import Case, Computed, Const, case


def cases() -> Iterator[Case]:
    weight = Const(torch.tensor([[[1.0, 10.0], [100.0, 1000.0]]]))
    yield case("convolution.out", torch.zeros(1, 2, 12), weight, None, [1], [0], [Computed(1)], False, [0], 1)
    yield case("exponential.out", torch.zeros(1, 2, 12), Computed(1))
