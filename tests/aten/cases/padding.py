"""Borders."""

import math
from collections.abc import Iterator

import torch
from harness import Case, Computed, case
from samples import channels_last, counting, ints, reals

X = counting(2, 3, 4)


def cases() -> Iterator[Case]:
    for amounts in [[1, 2, 0, 1], [-1, 2, 1, -2], [0, -4], [], [Computed(2), Computed(-1), Computed(0), 1]]:
        yield case("constant_pad_nd.out", X, amounts, 0.5)
    for number in [-math.inf, math.nan, Computed(1.5)]:
        yield case("constant_pad_nd.out", channels_last(1, 2, 2, 2), [1, 0, 0, 1], number)
    yield case("constant_pad_nd.out", ints(1, 2), [1, 1], 2**60 + 1)
    yield case("constant_pad_nd.out", torch.tensor([False]), [1, 0], 1)
    yield case("constant_pad_nd.out", reals(2, dtype=torch.complex64), [1, 0], 2)
    yield case("constant_pad_nd.out", reals(2, 0), [1, 1], 3)
    yield case("constant_pad_nd.out", X, [Computed(-5), 0], expected=X, refuses="outside dim 2")
    for name in ["reflection", "replication"]:
        for amounts in [[3, 1], [-2, 3], [Computed(0), Computed(2)]]:
            yield case(f"{name}_pad1d.out", X, amounts)
        yield case(f"{name}_pad2d.out", channels_last(1, 2, 3, 2), [1, 0, 2, -1])
        yield case(f"{name}_pad3d.out", X[None], [0, 1, 2, 0, 1, 1])
    yield case("replication_pad1d.out", ints(1, 2)[None], [5, 0])
    yield case("reflection_pad1d.out", X, [0, Computed(4)], expected=X, refuses="outside dim 2")
