"""Copies, conversions and views."""

from collections.abc import Iterator

import torch
from harness import Case, Computed, Const, case
from samples import channels_last, counting, ints, reals

X = counting(2, 3, 4)
IMAGE = channels_last(2, 3, 2, 2)


def copies() -> Iterator[Case]:
    for name in ["alias_copy", "clone", "detach_copy", "lift_fresh_copy"]:
        yield case(f"{name}.out", IMAGE, static_only=True)
    numbers = torch.tensor([-2.7, 0.0, 0.3, 100.6])
    pairs = torch.tensor([1.5 + 2j, 1j, 0j])
    for dtype in [torch.bool, torch.int8, torch.int32, torch.int64, torch.float16, torch.bfloat16, torch.complex64]:
        yield case("_to_copy.out", numbers, expected=numbers.to(dtype), static_only=True)
    for dtype in [torch.bool, torch.complex128]:
        yield case("_to_copy.out", pairs, expected=pairs.to(dtype), static_only=True)
    for dtype in [torch.uint8, torch.int32, torch.float64]:
        yield case("_to_copy.out", ints(-1, 2**40 + 300), expected=ints(-1, 2**40 + 300).to(dtype), static_only=True)
    for name in ["_to_dim_order_copy", "_clone_dim_order"]:
        yield case(f"dim_order_ops::{name}.out", IMAGE, dim_order=[0, 1, 2, 3], expected=IMAGE.contiguous())
    yield case("dim_order_ops::_to_dim_order_copy.out", IMAGE.contiguous().int(), expected=IMAGE)
    yield case("copy.out", reals(2, 3), ints(1, 2, 3))
    yield case("copy_", reals(2, 3), reals(2, 3))
    yield case("copy_", ints(1, 2), torch.tensor(3.5))
    yield case("view_as_real_copy.out", reals(2, 3, dtype=torch.complex64))
    yield case("view_as_real_copy.out", reals(dtype=torch.complex128))
    yield case("view_as_complex_copy.out", reals(3, 2))
    yield case("view_copy.dtype_out", numbers, torch.int32)


def shapes() -> Iterator[Case]:
    yield case("view_copy.out", X, [Computed(4), -1])
    yield case("view_copy.out", reals(0, 3), [3, 0, 2])
    yield case("view_copy.out", reals(1, 1), [])
    yield case("view_copy.out", X, [Computed(5), -1], expected=reals(5, 1), refuses="cannot be viewed")
    yield case("executorch_prim::et_view.default", IMAGE, [2, -1], expected=IMAGE.reshape(2, -1))
    yield case("expand_copy.out", counting(3, 1), [2, -1, Computed(4)])
    yield case("expand_copy.out", reals(), [2, 0])
    yield case("permute_copy.out", IMAGE, [-1, 0, 2, 1])
    yield case("permute_copy.out", reals(), [])
    for shape in [(), (3,), (2, 3)]:
        yield case("t_copy.out", counting(*shape))
    yield case("transpose_copy.int_out", Const(X), -1, 0)
    yield case("squeeze_copy.dim_out", counting(2, 1), -1)
    yield case("squeeze_copy.dim_out", counting(2, 1), 0)
    yield case("squeeze_copy.dim_out", reals(), 0)
    yield case("squeeze_copy.dims_out", counting(1, 2, 1, 1), [0, 1, -1])
    yield case("unsqueeze_copy.out", X, -2)
    yield case("unsqueeze_copy.out", reals(), 0)


def parts() -> Iterator[Case]:
    for ends in [(None, None, 3), (-3, 2**63 - 1), (3, 1), (Computed(-9), Computed(-1), 2)]:
        yield case("slice_copy.Tensor_out", X, -1, *ends)
    yield case("select_copy.int_out", X, 1, -1)
    yield case("select_copy.int_out", ints(4, 5), 0, Computed(1))
    yield case("select_copy.int_out", X, 1, Computed(3), expected=X[:, 0], refuses="outside dim 1")
    yield case("narrow_copy.out", X, 2, Computed(-3), Computed(2))
    yield case("narrow_copy.out", X, 0, 2, 0)
    yield case("flip.out", X, [0, -1])
    yield case("flip.out", reals(0, 2), [0, 1])
    yield case("flip.out", reals(), [0])
    yield case("as_strided_copy.out", X, [3, Computed(2), 2], [1, Computed(7), 0], 2)
    yield case("as_strided_copy.out", IMAGE, [5], [2])
    yield case("as_strided_copy.out", X, [2], [Computed(24)], expected=reals(2), refuses="reaches element 24")
    for numbers in [(), (1, -1, 1), (-1, 1, 2), (9, 0, 2)]:
        yield case("diagonal_copy.out", X, *numbers)
    for numbers in [(-1, 2, 1), (1, 2, 2), (2, 0, 3)]:
        yield case("unfold_copy.out", X, *numbers)
    yield case("unfold_copy.out", reals(), 0, 1, 1)
    yield case("unfold_copy.out", X, 2, Computed(5), 1, expected=reals(2, 3, 1, 5), refuses="reaches element")


def cases() -> Iterator[Case]:
    yield from copies()
    yield from shapes()
    yield from parts()
    for name in ["et_copy::_d2h_copy.out", "et_copy::_h2d_copy.out", "llama::fallback.out"]:
        yield case(name, X, expected=X)
