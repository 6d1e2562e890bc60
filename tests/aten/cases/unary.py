"""Functions, activations and clamps."""

import math
from collections.abc import Iterator

import torch
from harness import Case, Computed, case
from samples import SPECIAL, channels_last, ints, reals

FUNCTIONS = """abs acos acosh asin asinh atan atanh ceil cos cosh erf exp expm1 floor hardswish isinf isnan log log10
log1p log2 logical_not neg reciprocal relu round rsqrt sigmoid sign silu sin sinh sqrt tan tanh trunc"""
FINITE = SPECIAL[SPECIAL.isfinite()]


def functions() -> Iterator[Case]:
    for name in FUNCTIONS.split():
        yield case(f"{name}.out", SPECIAL, static_only=True)
    for name in ["abs", "neg", "sign", "relu", "floor", "round", "bitwise_not", "logical_not", "isnan", "sigmoid"]:
        yield case(f"{name}.out", ints(-(2**62) - 1, -3, 0, 2**53 + 1), static_only=True)
    yield case("neg.out", ints(0, 1, 200, dtype=torch.uint8))
    yield case("bitwise_not.out", torch.tensor([True, False]))
    yield case("exp.out", torch.tensor([True, False]))
    for dtype in [torch.float16, torch.bfloat16, torch.float64]:
        yield case("tanh.out", reals(5, dtype=dtype))
    yield case("tanh.out", reals(0, 3))
    yield case("sin.out", reals())
    for name in ["sin", "cos"]:
        for angle in [1e3, 1e5, 1e7, 1e20]:
            yield case(f"{name}.out", angle * torch.tensor([-1.234, 0.77, 3.21]), static_only=True)
    yield case("sqrt.out", channels_last(1, 3, 2, 2))
    for name in ["abs", "neg"]:
        yield case(f"{name}.out", reals(2, 2, dtype=torch.complex64))
    yield case("abs.out", torch.tensor([3e30 + 4e30j]))
    for decimals in [2, 0, -1]:
        yield case("round.decimals_out", torch.tensor([0.125, -1.2345, 25.0, 35.0, 2.5]), decimals=decimals)


def activations() -> Iterator[Case]:
    yield case("gelu.out", FINITE)
    yield case("gelu.out", FINITE, approximate="tanh")
    yield case("gelu.out", reals(6, dtype=torch.float16))
    yield case("leaky_relu.out", SPECIAL, -0.2)
    for numbers in [(), (0.5,), (-1.0,), (1.67, 1.05), (-2.0, 1, -0.5)]:
        yield case("elu.out", SPECIAL, *numbers)
    yield case("glu.out", reals(2, 6))
    yield case("glu.out", reals(4, 3, dtype=torch.float16), 0)
    yield case("glu.out", reals(0, 2))
    yield case("logit.out", SPECIAL)
    yield case("logit.out", SPECIAL, 0.01)
    yield case("logit.out", ints(0, 1, 2))


def clamps() -> Iterator[Case]:
    for bounds in [(-1, 0.75), (None, 0.4), (0.4, None), (2, 1), (math.nan, 1), (Computed(-1.5), Computed(1))]:
        yield case("clamp.out", SPECIAL, *bounds)
    yield case("clamp.out", ints(-5, 0, 7), -0.5, 2.5)
    yield case("clamp.out", ints(-(2**62), 5, 2**62), -(2**60) - 1, 2**60 + 1)
    yield case("clamp.out", ints(0, 9, 255, dtype=torch.uint8), 3, 200)
    yield case("clamp.out", reals(6, dtype=torch.bfloat16), -0.3, 0.7)
    yield case("clamp.Tensor_out", reals(2, 3), torch.tensor([-1.0, math.nan, 2.0]), ints(1, 0).reshape(2, 1))
    yield case("clamp.Tensor_out", SPECIAL, None, torch.tensor(0.4, dtype=torch.float64))
    yield case("hardtanh.out", SPECIAL)
    yield case("hardtanh.out", ints(-5, 0, 7, dtype=torch.int32), -1.5, 2.5)


def special_functions() -> Iterator[Case]:
    for name in ["exp2", "erfc", "erfinv", "lgamma", "digamma", "signbit", "special_erfcx", "special_ndtri"]:
        yield case(f"{name}.out", SPECIAL)
        yield case(f"{name}.out", reals(12, dtype=torch.float64), static_only=True)
        yield case(f"{name}.out", ints(-1, 0, 4), static_only=True)
    yield case("erfinv.out", torch.tensor([1e-300, -0.2, 0.26, 0.49, 0.7, -0.99, 1 - 1e-4], dtype=torch.float64))
    yield case("exp2.out", reals(4, dtype=torch.float16))
    spread = torch.tensor([0, -0.3, 2, 9, 24.9, 25, -26, 700, math.nan], dtype=torch.float64)
    for name in ["i0", "special_i0e", "special_i1", "special_i1e", "special_erfcx"]:
        yield case(f"{name}.out", spread)
    yield case("special_ndtri.out", torch.tensor([1e-300, 1e-20, 0.01, 0.3, 0.4, 0.76, 1 - 1e-15], dtype=torch.float64))
    yield case("_neg_view_copy.out", SPECIAL)


def cases() -> Iterator[Case]:
    yield from functions()
    yield from activations()
    yield from clamps()
    yield from special_functions()
