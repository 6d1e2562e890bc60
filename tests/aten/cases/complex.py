"""Complex numbers: the operators that exist for them, and those of the other families on them."""

import math
from collections.abc import Iterator

import torch
from harness import Case, Const, case
from samples import SPECIAL, ints, reals

FUNCTIONS = (
    "exp exp2 expm1 log log2 log10 log1p sqrt rsqrt reciprocal sigmoid "
    "sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh"
)


def numbers(*shape: int, dtype: torch.dtype = torch.complex64) -> torch.Tensor:
    return torch.randn(shape, dtype=dtype)


def parts() -> Iterator[Case]:
    yield case("complex.out", SPECIAL, SPECIAL.flip(0))
    yield case("complex.out", reals(2, 1, dtype=torch.float64), reals(3, dtype=torch.float64))
    yield case("complex.out", reals(), reals(2))
    yield case("polar.out", reals(2, 1), reals(3))
    yield case("angle.out", torch.complex(*torch.cartesian_prod(SPECIAL[::2], SPECIAL[3:7]).unbind(1)))
    for x in (SPECIAL, ints(-2, 0, 3)):
        yield case("angle.out", x)
    for name in ("_conj_copy", "_conj_physical", "_neg_view_copy"):
        yield case(f"{name}.out", numbers(2, 2))
    yield case("_conj_physical.out", reals(2))


def elementwise() -> Iterator[Case]:
    on_cuts = torch.complex(torch.tensor([-4.0, -4.0, 2.0]), torch.tensor([0.0, -0.0, 0.0]))
    for name in FUNCTIONS.split():
        yield case(f"{name}.out", numbers(5, dtype=torch.complex128), static_only=True)
    for name in ("log", "sqrt", "exp"):
        yield case(f"{name}.out", torch.cat([on_cuts, numbers(130)]))
    for name in ("isnan", "isinf", "logical_not"):
        yield case(f"{name}.out", torch.complex(SPECIAL, SPECIAL.roll(1)))
    z = torch.cat([numbers(3), torch.zeros(1)])
    for exponent in (0, 1, 2, 3, 0.5, 1.7):
        yield case("pow.Tensor_Scalar_out", z, exponent)
    yield case("pow.Tensor_Tensor_out", numbers(2, 1), numbers(3))
    yield case("pow.Scalar_out", 2.0, numbers(3))
    for name in ("eq", "ne"):
        yield case(f"{name}.Tensor_out", z, torch.cat([z[:1], z[1:].conj()]))
    yield case("eq.Scalar_out", z, 0)
    yield case("logical_and.out", z, z.flip(0))
    mask = torch.tensor([[True], [False]])
    yield case("where.self_out", mask, numbers(3), reals())
    yield case("masked_fill.Scalar_out", numbers(2, 3), mask, -math.inf)
    yield case("tril.out", numbers(3, 3))
    yield case("nonzero.out", z)


def reductions() -> Iterator[Case]:
    z = numbers(2, 3, 4)
    for name in ("sum.IntList_out", "mean.out"):
        yield case(name, z, [-1, 0], True)
        yield case(name, z.cdouble(), None)
    yield case("sum.IntList_out", numbers(), [0])
    yield case("prod.int_out", z, -1)
    yield case("prod.out", torch.cat([numbers(2), torch.zeros(1)]))
    for name in ("cumsum.out", "cumprod.out"):
        yield case(name, z, -1)
    yield case("var_mean.correction_out", z, [-1], correction=1, keepdim=True)
    yield case("std.correction_out", z, None, correction=0)
    yield case("any.out", z * ints(0, 1, 0, 0), 1)
    yield case("scatter_add.out", numbers(2, 3), -1, ints(2, 2, 0, 1).view(2, 2), numbers(2, 3))
    yield case("index_put.out", numbers(3, 2), [ints(2, 0, 2)], numbers(2), True)


def products() -> Iterator[Case]:
    yield case("mm.out", numbers(3, 4), Const(numbers(4, 2)))
    yield case("bmm.out", numbers(2, 3, 4), numbers(2, 4, 5))
    yield case("bmm.out", numbers(1, 2, 3).cdouble(), numbers(1, 3, 1).cdouble())
    yield case("addmm.out", Const(numbers(2)), numbers(3, 4), Const(numbers(4, 2)))
    yield case("addmm.out", numbers(3, 1), numbers(3, 4), numbers(4, 2), beta=0.5, alpha=-2)
    yield case("linear.out", numbers(2, 3, 4), Const(numbers(2, 4)), Const(numbers(2)))


def cases() -> Iterator[Case]:
    for group in (parts, elementwise, reductions, products):
        yield from group()
