"""Arithmetic, comparisons, logic and choices, with PyTorch's type promotion."""

import math
from collections.abc import Iterator

import torch
from harness import Case, Computed, Const, case
from samples import SPECIAL, channels_last, ints, reals

SIGNED = ints(-7, 7, -7, 7, 0, 2**60 + 1)
DIVISORS = ints(2, -2, -2, 2, 5, 3)
TRUTHS = torch.tensor([True, True, False, False])
OTHER_TRUTHS = torch.tensor([True, False, True, False])
AWKWARD = torch.tensor([-math.inf, -2.5, 0.0, 0.75, math.inf, math.nan])


def once(name: str, *arguments: object, **keywords: object) -> Case:
    return case(name, *arguments, static_only=True, **keywords)


def arithmetic() -> Iterator[Case]:
    on_tensors = "add.out sub.out mul.out div.out floor_divide.out fmod.Tensor_out remainder.Tensor_out maximum.out"
    for name in [*on_tensors.split(), "minimum.out", "pow.Tensor_Tensor_out", "atan2.out"]:
        yield once(name, AWKWARD[:, None], AWKWARD)
        yield once(name, SIGNED, DIVISORS.to(torch.int8))
    for name in ["add", "sub", "rsub", "mul", "div", "floor_divide", "fmod", "remainder"]:
        yield once(f"{name}.Scalar_out", SPECIAL, -0.7)
    yield once("hypot.out", reals(3), reals(3))
    yield once("remainder.Scalar_Tensor_out", 7, DIVISORS)
    yield case("add.out", channels_last(1, 3, 2, 2), Const(reals(3, 1, 1)), alpha=0.5)
    yield case("add.out", reals(0, 3), reals(1))
    yield once("sub.out", SIGNED, DIVISORS, alpha=Computed(3))
    yield once("rsub.Tensor_out", reals(3), reals(3), alpha=2)
    yield once("add.out", TRUTHS, OTHER_TRUTHS)
    yield once("add.Scalar_out", ints(250, 3, dtype=torch.uint8), 10)
    yield once("add.Scalar_out", ints(1, 3), Computed(0.5))
    yield once("mul.out", reals(3), reals(dtype=torch.float64))
    yield once("mul.Scalar_out", torch.tensor([1e-3, 0.0]).half(), 1e5)
    yield once("div.out", torch.tensor([6e4, 1.0]).half(), torch.tensor(1e5))
    yield once("add.out", reals(4, dtype=torch.bfloat16), reals(4, dtype=torch.float16), alpha=3)
    for mode in [None, "floor", "trunc"]:
        yield once("div.out_mode", SIGNED, DIVISORS, rounding_mode=mode)
        yield once("div.Scalar_mode_out", SPECIAL, -0.7, rounding_mode=mode)
    thirds = torch.tensor([1.0, -2.0]).half(), torch.tensor([1 / 3 + 2e-4, 0.2001]).half()
    yield once("div.out_mode", *thirds, rounding_mode="trunc")
    yield once("remainder.Tensor_out", ints(1), ints(0), expected=ints(0), refuses="divided by zero")
    for exponent in [1, 2, 3, 0.5, -0.5, -1, 0, 1.7, Computed(2)]:
        yield once("pow.Tensor_Scalar_out", SPECIAL, exponent)
    yield once("pow.Tensor_Scalar_out", ints(-3, 2**20 + 1), 3)
    yield once("pow.Tensor_Scalar_out", ints(4, 7), 0.5)
    yield once("pow.Scalar_out", 2, reals(3))


def complex_arithmetic() -> Iterator[Case]:
    a, b = reals(2, 1, dtype=torch.complex64), reals(3, dtype=torch.complex64)
    for name in ["sub", "mul", "div"]:
        yield case(f"{name}.out", a, b)
    yield case("add.out", a, reals(3, dtype=torch.float64), alpha=2)
    yield once("mul.Scalar_out", a, 1.5)
    yield once("div.out", torch.tensor([1e30 + 2e30j, 1 - 1j]), torch.tensor([3e30 - 1e30j, 0j]))


def comparisons() -> Iterator[Case]:
    for name in ["eq", "ne", "lt", "le", "gt", "ge"]:
        yield once(f"{name}.Tensor_out", AWKWARD[:, None], AWKWARD)
        yield once(f"{name}.Scalar_out", ints(2**60, 2**60 + 1, 2**60 + 2), 2**60 + 1)
    yield case("eq.Scalar_out", torch.tensor([0.1, 0.2]), 0.1)
    yield once("eq.Scalar_out", torch.tensor([0.1, 0.2]).half(), 0.1)
    yield once("eq.Tensor_out", torch.tensor([0.1, 0.2]), torch.tensor(0.1, dtype=torch.float64))
    yield once("eq.Tensor_out", torch.tensor([0.1]), torch.tensor([0.1], dtype=torch.float64))
    yield once("gt.Scalar_out", ints(0, 1, 2), 0.5)
    yield once("lt.Tensor_out", ints(200, 3, dtype=torch.uint8), ints(-56, 4, dtype=torch.int8))
    yield once("eq.Scalar_out", ints(255, 3, dtype=torch.uint8), -1)
    yield once("ge.Scalar_out", TRUTHS, 2)


def logic() -> Iterator[Case]:
    for name in ["and", "or", "xor"]:
        yield once(f"logical_{name}.out", torch.tensor([0.5, math.nan, 0, 0]), ints(256, 0, -1, 0))
        yield once(f"bitwise_{name}.Tensor_out", TRUTHS, OTHER_TRUTHS)
        yield once(f"bitwise_{name}.Scalar_out", SIGNED, 6)
    for side in ["left", "right"]:
        yield once(f"bitwise_{side}_shift.Tensor_Scalar_out", SIGNED, 2)
        amounts = ints(1, 7, 9, -1, dtype=torch.int8)
        yield once(f"bitwise_{side}_shift.Tensor_out", ints(-100, 3, -5, 6, dtype=torch.int8), amounts)
    yield case("where.self_out", TRUTHS[:, None], ints(1, 2, 3), torch.tensor(math.nan))
    yield once("where.self_out", TRUTHS, ints(2**60 + 1), ints(-1, dtype=torch.int8))
    yield case("masked_fill.Scalar_out", reals(2, 4), OTHER_TRUTHS, -math.inf)
    yield once("masked_fill.Tensor_out", ints(1, 2, 3, 4), OTHER_TRUTHS, torch.tensor(2.7))


def signs_and_extremes() -> Iterator[Case]:
    x = torch.tensor([math.nan, -0.0, 2.0, -math.inf])
    for name in ["fmax", "fmin"]:
        yield case(f"{name}.out", x, x[:, None].clone())
        yield once(f"{name}.out", ints(2**60 + 1, -1), ints(2**60, 4))
    yield case("copysign.out", reals(2, 1), x[1:].clone())
    yield case("ldexp.out", torch.tensor([[1.5], [-3e-9]]), ints(-3, 0, 20))
    yield once("copysign.Scalar_out", ints(-3, 2), -1.5)


def cases() -> Iterator[Case]:
    yield from arithmetic()
    yield from complex_arithmetic()
    yield from comparisons()
    yield from logic()
    yield from signs_and_extremes()
