"""Norms, activations, rotary embeddings and linears as transformers write them, and near misses."""

import torch
from case import Case, Function, int8
from torch import nn, randn
from torch.export import Dim
from torch.nn.functional import gelu, silu


def rows():
    return [(2 * randn(2, 5, 20),)]


def scaled(norm):
    nn.init.normal_(norm.weight)
    return norm


def activations():
    def cubic(x, factor):
        return 0.5 * x * (1 + torch.tanh(0.7978845608 * (x + factor * x**3)))

    yield Case("gelu", "gelu -erf", Function(lambda x: x * 0.5 * (1 + torch.erf(x / 2**0.5))), rows())
    yield Case("gelu_of_another_width", "-gelu", Function(lambda x: x * 0.5 * (1 + torch.erf(x / 1.5))), rows())
    yield Case("gelu_tanh", "gelu_tanh", Function(lambda x: cubic(x, 0.044715)), rows())
    yield Case("another_cubic", "-gelu_tanh", Function(lambda x: cubic(x, 0.05)), rows())
    yield Case("quick_gelu", "multiply+sigmoid+multiply", Function(lambda x: x * torch.sigmoid(1.702 * x)), rows())


def norms():
    def rms(x, dim=-1):
        return x * torch.rsqrt(x.pow(2).mean(dim, keepdim=True) + 1e-5)

    yield Case("rms_norm", "square+mean+add+rsqrt+multiply+multiply", scaled(nn.RMSNorm(20, 1e-5)), rows())
    yield Case("rms_over_another_dim", "mean", Function(lambda x: rms(x, 1)), rows())
    by_hand = Function(lambda x, gain: gain * (x / torch.sqrt((x * x).sum(-1, keepdim=True) / 20 + 1e-5)))
    yield Case("rms_by_hand", "multiply+sum+divide+add+rsqrt+multiply+multiply", by_hand, [(*rows()[0], randn(20))])
    halves = Function(lambda x: rms(x.half().float()).half().softmax(-1).float())
    yield Case("types_round_on_the_way", "rows -convert -softmax", halves, rows(), tolerance=2**-10)
    tiny = Function(lambda x: (x * x + 1e-42).sqrt().log() + (x - 95).exp().log())
    yield Case("subnormals_are_kept", "rows", tiny, [(1e-20 * randn(3, 5),)], tolerance=1e-4, delegated=False)
    small = Function(lambda a, x: a(x) * 1e38, nn.Linear(20, 3, bias=False))
    yield Case(
        "subnormals_are_multiplied", "gemm_f32", small, [(1e-39 * randn(2, 20),)], tolerance=1e-4, delegated=False
    )
    added = Function(lambda norm, x, y: norm(x + y), scaled(nn.LayerNorm(20)))
    yield Case("add_with_norm", "add+layer_norm", added, [(randn(3, 20), randn(3, 20))])
    yield Case("broadcast_add_with_norm", "add+layer_norm", added, [(randn(3, 1), randn(2, 1, 20))])
    kept = Function(lambda norm, x, y: (norm(x + y), x + y), nn.LayerNorm(20))
    yield Case("sum_is_read_again", "add layer_norm", kept, [(randn(3, 20), randn(3, 20))])


def rotations():
    def halves(x, cos, sin, sign=-1):
        first, second = x[..., :10], x[..., 10:]
        return x * cos + torch.cat((-second, first) if sign < 0 else (second, -first), -1) * sin

    def pairs(x, cos, sin):
        a, b = x.reshape(2, 5, 10, 2).unbind(-1)
        return torch.stack((a * cos - b * sin, a * sin + b * cos), -1).flatten(2)

    call = [(randn(2, 5, 20), randn(5, 20), randn(5, 20))]
    yield Case("rotary", "rows -concat -negate -add -multiply", Function(halves), call)
    swapped = Function(lambda x, cos, sin: sin * torch.cat((-x[..., 10:], x[..., :10]), -1) + cos * x)
    yield Case("rotary_swapped", "rows -concat -negate -add -multiply", swapped, call)
    woven = Function(lambda x, cos, sin: torch.cat((x[..., ::2] * cos, x[..., 1::2] * sin), -1))
    yield Case("every_other_column", "rows -concat", woven, [(randn(2, 5, 20), randn(5, 10), randn(5, 1))])
    yield Case(
        "rotary_the_other_way", "rows -concat -negate -add -multiply", Function(lambda *x: halves(*x, sign=1)), call
    )
    yield Case(
        "rotary_pairs", "rows -concat -add -multiply", Function(pairs), [(randn(2, 5, 20), randn(5, 10), randn(5, 10))]
    )


def linears():
    def layers(*widths):
        return [nn.Linear(20, width, bias=width > 8) for width in widths]

    shared = Function(lambda q, k, v, x: (q(x), k(x), v(x)), *layers(33, 7, 16))
    calls = [(randn(n, 20),) for n in (4, 1, 15)]
    yield Case("projections", "projections -gemm_f32", shared, calls, (({0: Dim("rows", min=1, max=16)},),))
    # The reference quantises the whole input at once, and the file asks for each row: with one row they agree.
    yield Case("int8_projections", "projections -gemm_i8", int8(shared, calls[1], dynamic=True), [calls[1]])
    normed = Function(lambda norm, a, x: a(norm(x)), scaled(nn.RMSNorm(20, 1e-5)), *layers(33))
    yield Case("int8_after_norm", "rows gemm_i8 -convert", int8(normed, calls[1], dynamic=True), [calls[1]])
    gated = Function(lambda gate, up, x: silu(gate(x)) * up(x), *layers(19, 19))
    yield Case("gate", "projections linear+silu+linear", gated, rows())
    yield Case("linears_in_a_row", "-projections", Function(lambda a, b, x: b(a(x)), *layers(20, 20)), rows())
    block = Function(lambda a, b, x: x + b(gelu(a(x))), *layers(20, 20))
    yield Case("epilogues", "linear+gelu linear+add -rows", block, rows(), delegated=False)
    added = Function(lambda a, x, y: a(x) + y, *layers(17))
    calls = [(randn(m, 20), randn(n, 17)) for m, n in ((3, 3), (3, 1), (1, 3))]
    same = {0: Dim("rows", min=1, max=4)}
    yield Case("residual_that_broadcasts_later", "linear+add", added, calls, ((same, same),))


def cases():
    for group in (activations, norms, rotations, linears):
        yield from group()
