"""Random operators, with parameters that leave them no choice. quantiles.py has their distributions."""

import math
from collections.abc import Iterator

import torch
from harness import Case, Computed, case
from samples import ints, reals
from torch import tensor, zeros


def continuous() -> Iterator[Case]:
    x = reals(2, 3)
    yield case("uniform.out", x, 2.5, 2.5)
    yield case("uniform.out", zeros(50).bfloat16(), 256.0, 258.0, expected=torch.full((50,), 256.0).bfloat16())
    yield case("uniform.out", x, Computed(1.0), 0.0, expected=x, refuses="to - from cannot be -1")
    yield case("normal.out", x.half(), 1.5, 0.0)
    yield case("normal.float_float_out", -2.0, 0.0, [2, Computed(1)])
    yield case("normal.Tensor_float_out", x, 0.0)
    yield case("normal.float_Tensor_out", 3.0, zeros(2))
    yield case("normal.Tensor_Tensor_out", reals(2, 1), zeros(3))
    yield case("normal.Tensor_Tensor_out", x, -x.abs(), expected=x, refuses="deviation is negative")
    yield case("exponential.out", x, 1e30)
    yield case("exponential.out", x, Computed(0.0), expected=x, refuses="lambd cannot be 0")
    yield case("cauchy.out", x, 2.0, 1e-30)
    yield case("log_normal.out", x, 1.0, 1e-30)
    yield case("_standard_gamma.out", tensor([1e30, 1e-30]))
    yield case("_sample_dirichlet.out", tensor([[1e30, 3e30], [1e-30, 1e30]]))


def discrete() -> Iterator[Case]:
    sure = tensor([[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]])
    yield case("bernoulli.out", sure, expected=sure)
    yield case("bernoulli.Tensor_out", zeros(2, 2, 3).bool(), sure)
    yield case("bernoulli.float_out", ints(4, 5), 1.0)
    yield case("bernoulli.out", 2 * sure, expected=sure, refuses="outside 0 to 1")
    yield case("geometric.out", ints(4, 5), 1 - 1e-15)
    yield case("poisson.out", tensor([0.0, 1e30]), expected=tensor([0.0, 1e30]))
    yield case("poisson.out", tensor([-1.0]), expected=zeros(1), refuses="rate is negative")
    yield case(
        "binomial.out",
        tensor([[0.0], [7.0], [1000.0]]),
        tensor([0.0, 1.0]),
        expected=tensor([[0.0, 0], [0, 7], [0, 1000]]),
    )
    yield case("randint.out", 1, [2, Computed(3)])
    yield case("randint.low_out", -(2**60) - 1, -(2**60), [3])
    yield case("randint.low_out", Computed(2), 2, [1], expected=ints(2), refuses="no integer from 2 to 1")
    yield case("randint_like.out", sure, 1)
    yield case("randint_like.low_dtype_out", ints(1, 2, dtype=torch.int8), -4, -3)
    yield case("random.from_out", ints(1, 2, dtype=torch.uint8), 255, None)
    yield case("random.to_out", sure, 1)
    yield case("random.out", zeros(0, 2))
    for count in (0, 1):
        yield case("randperm.out", count)
    yield case("multinomial.out", sure.half(), 1)
    yield case("multinomial.out", sure * 1e-40, 4, True)
    yield case("multinomial.out", tensor([1e-20, 0, 1e20, 1]), Computed(3))
    yield case("multinomial.out", sure[0], Computed(4), expected=ints(0), refuses="cannot choose 4", dynamic_only=True)
    for weight, words in ((0.0, "all zeros"), (-1.0, "negative"), (math.nan, "NaN"), (math.inf, "infinite")):
        yield case("multinomial.out", tensor([0, weight]), 1, weight < 0, expected=ints(0), refuses=words)


def cases() -> Iterator[Case]:
    yield from continuous()
    yield from discrete()
