"""Random operators, for quantiles_test.c. Each expects evenly spaced quantiles of many of PyTorch's own draws."""

from collections.abc import Iterator

import torch
from harness import Case, case, reference
from torch import full, tensor, zeros

COUNT, DRAWS = 60, 5000


def quantiles(operator, *arguments, **keywords) -> Case:
    call = case(operator, *arguments, static_only=True, **keywords)
    draws = torch.stack([reference(call) for _ in range(DRAWS)])
    call.expected = draws.flatten().sort().values[DRAWS // 2 :: DRAWS].reshape(draws.shape[1:]).clone()
    return call


def cases() -> Iterator[Case]:
    x = zeros(COUNT)
    yield quantiles("uniform.out", x, -2.0, 5.0)
    yield quantiles("normal.out", x, 1.0, 3.0)
    yield quantiles("normal.Tensor_Tensor_out", tensor([[-4.0], [2.0]]), full((COUNT // 2,), 0.5))
    yield quantiles("exponential.out", x.half(), 2.5)
    yield quantiles("cauchy.out", x, 1.0, 0.5)
    yield quantiles("log_normal.out", x, 0.5, 1.5)
    yield quantiles("geometric.out", x, 0.2)
    yield quantiles("bernoulli.float_out", x, 0.3)
    for size in (0.3, 2.5, 40.0, 1e4):
        yield quantiles("_standard_gamma.out", x + size)
        yield quantiles("poisson.out", x + size)
    yield quantiles("_sample_dirichlet.out", tensor([0.5, 2.0, 4.0]).repeat(COUNT // 3, 1))
    for count in (5, 17, 1000):
        yield quantiles("binomial.out", x + count, x + 0.3)
    for low, end in ((-3, 4), (0, 2**40), (-(2**63), 2**63 - 1), (0, 2**63 - 1)):
        yield quantiles("randint.low_out", low, end, [COUNT])
    for dtype in (torch.int64, torch.int8, torch.float32):
        yield quantiles("random.out", x.to(dtype))
    weights = tensor([[1.0, 0.0, 6.0, 3.0], [0.0, 2.0, 0.5, 0.1]])
    yield quantiles("multinomial.out", weights, COUNT // 2, True)
    yield quantiles("multinomial.out", weights.repeat(COUNT // 4, 1), 2)
    yield quantiles("randperm.out", COUNT)
