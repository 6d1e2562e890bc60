"""Tensors made from numbers. distributions.py has the random ones that are not empty."""

import math
from collections.abc import Iterator

import torch
from harness import Case, Computed, case
from samples import channels_last, ints, reals


def cases() -> Iterator[Case]:
    yield case("empty.out", [2, Computed(3)], expected=torch.zeros(2, 3))
    yield case("dim_order_ops::_empty_dim_order.out", [2, 3], expected=torch.zeros(2, 3))
    yield case("zeros.out", [2, 0])
    yield case("zeros.out", [2], expected=torch.zeros(2, dtype=torch.complex64))
    yield case("ones.out", [])
    yield case("ones.out", [Computed(3), 2], expected=torch.ones(3, 2, dtype=torch.bool))
    yield case("zeros_like.out", ints(1, 2))
    yield case("ones_like.out", reals(2, 3, dtype=torch.float16))
    for number in [-math.inf, True, 2**60 + 1, Computed(0.25)]:
        yield case("full.out", [2, Computed(3)], number)
    yield case("full.out", [Computed(-2)], 1.0, expected=torch.ones(1), refuses="cannot be -2")
    yield case("full_like.out", channels_last(1, 3, 2, 2), 0.1)
    yield case("full_like.out", ints(1, 2), -2.7)
    yield case("fill.Scalar_out", reals(2, 2, dtype=torch.bfloat16), 0.3)
    yield case("fill.Tensor_out", ints(1, 2, dtype=torch.int32), torch.tensor(7.9))
    yield case("scalar_tensor.out", 0.1)
    yield case("scalar_tensor.out", Computed(2**60 + 1), expected=torch.tensor(2**60 + 1))
    for stop in [0, 2.5, Computed(5)]:
        yield case("arange.out", stop)
    for numbers in [(7, -2, -3), (0.5, 1.0, 0.125), (Computed(2**60), Computed(2**60 + 3), 1)]:
        yield case("arange.start_out", *numbers)
    yield case("arange.start_out", 0, 3, Computed(0), expected=ints(0), refuses="steps of 0")
    for name in ["rand", "randn"]:
        yield case(f"{name}.out", [Computed(0), 3])
        yield case(f"{name}_like.out", reals(2, 0, dtype=torch.float64))
    for probability, trains in [(0.5, False), (0.0, True), (1.0, True), (1.0, None)]:
        yield case("native_dropout.out", reals(2, 3), probability, trains)
