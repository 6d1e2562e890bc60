"""Weights of 16 bits or fewer, which stay that small, and models of halves, which are computed in float32."""

import torch
from case import Case, Function, Weights
from torch import nn, randn
from torch.nn.functional import linear, scaled_dot_product_attention, silu


def levels(low, high, *shape):
    return torch.randint(low, high, shape, dtype=torch.int8 if low < 0 else torch.uint8)


def narrow(name, body, *buffers, steps="gemm_narrow", rows=1):
    return Case(name, steps, Weights(body, *buffers), [(randn(rows, 64),)], delegated=False)


def weights_only():
    def nibbles(packed, scales, x):
        return linear(x, ((torch.cat([packed & 15, packed // 16], 1).float() - 8) * scales).view(9, 64))

    def grouped(q, zeros, scales, x):
        return linear(x, (scales * (q.float().view(9, 4, 16) - zeros)).view(9, 64))

    yield narrow("per_channel", lambda q, s, x: linear(x, q * s), levels(-128, 128, 9, 64), randn(9, 1))
    yield narrow("nibbles", nibbles, levels(0, 256, 18, 16), randn(18, 1), rows=5)
    yield narrow("zero_points", grouped, levels(0, 8, 9, 64), levels(0, 8, 9, 4, 1).float(), randn(9, 4, 1))
    offsets = levels(-2, 2, 9, 2, 32), 2 + randn(9, 2, 1).abs(), randn(9, 2, 1).half().float()
    yield narrow("offsets", lambda q, d, m, x: linear(x, (q / d - m).flatten(1)), *offsets, rows=3)
    yield narrow("scaled_afterwards", lambda q, s, x: linear(x, q.float()) * s, levels(-100, 100, 9, 64), randn(9))
    by_depth = levels(0, 32, 2, 32, 9), randn(2, 1, 9)
    yield narrow("input_major", lambda q, s, x: x @ ((q + 3.0) * s).view(64, 9), *by_depth)
    yield narrow("stored_as_halves", lambda w, x: linear(x, w.float()), randn(9, 64).half(), rows=4)
    rounded = levels(-128, 128, 9, 64), randn(9, 1)
    yield narrow("cast_after_scaling_rounds", lambda q, s, x: linear(x, (q * s).bfloat16().float()), *rounded)
    along = levels(-128, 128, 9, 64), randn(64)
    yield narrow("scales_along_the_depth", lambda q, s, x: linear(x, q * s), *along, steps="gemm_f32")
    wrapping = levels(0, 256, 9, 64), levels(0, 256, 9, 1), randn(9, 1)
    yield narrow("integers_wrap", lambda q, z, s, x: linear(x, (q - z) * s), *wrapping)


def halves():
    def block(up, gate, down, x):
        heads = up(x).view(1, 5, 2, 16).transpose(1, 2)
        mixed = scaled_dot_product_attention(heads, heads, heads, is_causal=True).transpose(1, 2).flatten(2)
        return x + down(silu(gate(x)) * mixed)

    def cast(dtype, module):
        return Function(lambda inner, x: inner(x.to(dtype)).float(), module.to(dtype))

    for name, dtype, tolerance in ("float16", torch.float16, 2**-9), ("bfloat16", torch.bfloat16, 2**-6):
        layers = Function(block, nn.Linear(24, 32), nn.Linear(24, 32), nn.Linear(32, 24))
        steps = "gemm_narrow attention_f32 -softmax"
        yield Case(f"{name}_block", steps, cast(dtype, layers), [(randn(1, 5, 24),)], tolerance=tolerance)
        image = nn.Sequential(nn.Conv2d(8, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 16, 3, groups=16))
        yield Case(f"{name}_image", "-convolution", cast(dtype, image), [(randn(1, 8, 6, 6),)], tolerance=tolerance)
    identity = torch.eye(64).half()
    yield narrow("cast_of_an_input_rounds", lambda w, x: linear(x.half(), w).float(), identity)
    nearly_one = Weights(
        lambda w, x: linear((x * 0 + 1).half(), w).floor().float(), torch.tensor([[1, -(2**-14)]]).half()
    )
    yield Case("floor_reads_the_rounded_sum", "gemm_narrow", nearly_one, [(randn(1, 2),)], delegated=False)


def cases():
    for group in (weights_only, halves):
        yield from group()
