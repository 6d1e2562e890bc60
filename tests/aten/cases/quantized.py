"""The quantized_decomposed operators, against PyTorch's and ExecuTorch's Python definitions, or their formulas."""

import executorch.exir.passes._quant_patterns_and_replacements  # noqa: F401
import torch
from harness import Computed, Const, case
from torch import int8, rand, randint, randn, uint8

OPERATORS = torch.ops.quantized_decomposed


def plain(value):
    return value.number if isinstance(value, Computed) else value.tensor if isinstance(value, Const) else value


def quantized(name, *arguments, trailing=(), **options):
    """`trailing` is the arguments that the functional overload takes only by keyword."""
    base, overload = name.split(".")
    if "expected" not in options:
        reference = getattr(getattr(OPERATORS, base), "tensor" if overload == "Tensor_out" else "default")
        options["expected"] = reference(*map(plain, arguments))
    return case(f"quantized_decomposed::{name}", *arguments, *trailing, **options)


def conversions():
    x = torch.cat([randn(2, 3, 4) * 9, torch.tensor([0.25, 0.75, -0.25, 1e6]).expand(2, 1, 4)], 1)
    levels = randint(-128, 128, (2, 4, 4), dtype=int8)
    for scale, low, high, dtype in [
        (0.5, -128, 127, int8),
        (0.13, 0, 255, uint8),
        (0.5, -8, 7, int8),
        (Computed(0.01), -32768, 32767, torch.int16),
        (0.5, -(2**31), 2**31 - 1, torch.int32),
    ]:
        yield quantized("quantize_per_tensor.out", x, scale, 3, low, high, dtype)
        stored = randint(low, high, (5,), dtype=dtype)
        yield quantized("dequantize_per_tensor.out", stored, scale, 3, low, high, dtype, trailing=[None])
    for scheme, factors in [
        ("per_tensor.Tensor_out", (torch.tensor([0.5]).double(), torch.tensor([-3]))),
        ("per_channel.out", (rand(4).double() + 0.1, randint(-9, 9, (4,)), 1)),
    ]:
        yield quantized(f"quantize_{scheme}", x, *factors, -128, 127, int8)
        yield quantized(f"dequantize_{scheme}", levels, *factors, -128, 127, int8, trailing=[None])
    yield quantized(
        "dequantize_per_channel.out", Const(levels), Const(rand(2)), None, 0, -128, 127, int8, trailing=[None]
    )
    factors = torch.full((2, 4, 1), 0.5).double(), randint(-9, 9, (2, 4, 1))
    yield quantized("quantize_per_token.out", x, *factors, -128, 127, int8)
    yield quantized("dequantize_per_token.out", levels, *factors, -128, 127, int8, torch.float32)
    for values in (randn(3, 5), rand(2, 2, 3) + 1, -rand(1, 3), torch.zeros(2, 2)):
        yield quantized("choose_qparams.Tensor_out", values, -128, 127, 1e-4, int8)
        yield quantized("choose_qparams_per_token_asymmetric.out", values, int8)
    a, b = randint(0, 256, (2, 7), dtype=uint8)
    total = ((a.float() - 100) * 0.5 + (b.float() - 7) * 0.125).mul(2).round().add(20).clamp(0, 255).to(uint8)
    yield quantized("add.out", a, 0.5, 100, 0, 255, b, 0.125, 7, 0, 255, 0.5, 20, 0, 255, expected=total)


def embeddings():
    indices = torch.tensor([[4, 0], [2, 4]])
    for name, dtype, high in (("byte", int8, 127), ("4bit", uint8, 7), ("2bit", uint8, 1)):
        table = Const(randint(0, 256, (5, 6)).to(dtype))
        grouped = (table, rand(5, 3), randint(-2, 2, (5, 3)).float(), -high - 1, high)
        yield quantized(f"embedding_{name}.out", *grouped, indices)
        whole = (table, rand(5, 1), None, -high - 1, high, indices[0].int())
        halves = getattr(OPERATORS, f"embedding_{name}")(*map(plain, whole)).half()
        yield quantized(f"embedding_{name}.dtype_out", table, whole[1][:, 0], *whole[2:], torch.half, expected=halves)
        for index in (5, -1):
            refusal = {"expected": halves[:1].float(), "refuses": f"index 0 is {index}"}
            yield quantized(f"embedding_{name}.out", *grouped, torch.tensor([index]), **refusal)


def cases():
    yield from conversions()
    yield from embeddings()
    x, weight, scales = randn(3, 6), randint(-128, 128, (6, 6), dtype=int8), rand(6, 2) / 64
    grouped = weight * scales.repeat_interleave(3, 1)
    yield quantized("mixed_linear.out", x, Const(weight), Const(scales), None, None, expected=x @ grouped.t())
    yield quantized("mixed_mm.out", x, weight, scales[:, 0], None, expected=x @ (weight * scales[:, :1]))
