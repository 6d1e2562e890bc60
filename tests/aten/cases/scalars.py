"""The operators on Python's numbers, for which Python itself is the reference."""

import math
import operator

import torch
from harness import Computed, case

ON_NUMBERS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "truediv": operator.truediv,
    "floordiv": operator.floordiv,
    "eq": operator.eq,
    "gt": operator.gt,
    "ge": operator.ge,
    "lt": operator.lt,
    "le": operator.le,
}
ON_INTS = {
    "mod.Scalar": operator.mod,
    "mod.int": operator.mod,
    "sym_max.Scalar": max,
    "sym_min.Scalar": min,
    "floordiv.int": lambda a, b: int(a / b),
}
OF_ONE = {
    "neg": operator.neg,
    "ceil": math.ceil,
    "round": round,
    "trunc": math.trunc,
    "sym_int": int,
    "sym_float": float,
}


def prim(name, function, *numbers):
    arguments = (Computed(numbers[0]), *numbers[1:])
    return case(f"executorch_prim::{name}", *arguments, expected=function(*numbers), static_only=True)


def cases():
    for name, function in ON_NUMBERS.items():
        yield prim(f"{name}.Scalar", function, -7, 2)
        yield prim(f"{name}.Scalar", function, 2**24 + 1, 0.75)
    for name, function in ON_INTS.items():
        yield prim(name, function, -7, 2)
    for name, function in OF_ONE.items():
        yield prim(f"{name}.Scalar", function, -2.5)
    yield prim("sym_not.Scalar", operator.not_, False)
    yield prim("sym_ite.Scalar", lambda c, a, b: a if c else b, False, 3, 2**60 + 1)
    yield case("executorch_prim::floordiv.Scalar", Computed(1), 0, expected=0, refuses="divided by zero")
    yield case("sym_size.int", torch.ones(2, 3), -1, expected=3)
    yield case("sym_numel", torch.ones(2, 3), expected=6)
    yield case("_local_scalar_dense", torch.tensor([[0.5]], dtype=torch.float16), expected=0.5)
