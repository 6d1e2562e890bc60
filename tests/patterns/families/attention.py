"""Attention in the forms that models write it, and near misses that must be left alone."""

import math

import torch
from case import Case, Function
from torch import randn
from torch.export import Dim
from torch.nn.functional import scaled_dot_product_attention as sdpa

FUSED = "attention -softmax -matmul"
APART = "-attention matmul"


def heads(rows=7, keys=19, groups=4):
    return randn(2, 4, rows, 6), randn(2, groups, keys, 6), randn(2, groups, keys, 5)


def visible(rows=7, keys=19):
    """The second row sees nothing."""
    mask = torch.rand(2, 1, rows, keys) > 0.3
    mask[:, :, 1] = False
    return mask


def scores(q, k):
    return q @ k.transpose(-1, -2) / math.sqrt(6)


def fused():
    yield Case("boolean_mask", FUSED + " -any", Function(sdpa), [(*heads(), visible())], delegated=False)
    yield Case("additive_mask", FUSED, Function(sdpa), [(*heads(), randn(1, 4, 1, 19))])
    yield Case("causal", FUSED, Function(lambda *x: sdpa(*x, is_causal=True, scale=0.3)), [heads(19)])
    yield Case("grouped_heads", FUSED, Function(lambda *x: sdpa(*x, enable_gqa=True)), [heads(groups=2)])
    filled = Function(lambda q, k, v, mask: scores(q, k).masked_fill(~mask, -math.inf).softmax(-1) @ v)
    yield Case("masked_rows_are_nan_without_the_guard", FUSED, filled, [(*heads(), visible())])
    flat = Function(lambda q, k, v: scores(q, k).softmax(-1) @ v)
    yield Case("rank_3", FUSED, flat, [tuple(each[0] for each in heads())])
    length = Dim("length", min=1, max=64)
    calls = [(*heads(n, n), torch.rand(2, 1, 1, n) > 0.3) for n in (5, 1, 33)]
    yield Case("dynamic_length", FUSED, Function(sdpa), calls, (({2: length},) * 3 + ({3: length},),))


def score_functions():
    def case(name, function, *others, operands=None):
        module = Function(lambda q, k, v, *rest: function(scores(q, k), *rest).softmax(-1) @ v)
        shapes = {"": (7, 19), "_for_one_row": (1, 37)}
        for suffix, (rows, keys) in shapes.items():
            inputs = (operands or heads)(rows, keys)
            yield Case(
                name + suffix, FUSED + " -where -add", module, [(*inputs, *(make(rows, keys) for make in others))]
            )

    def padded(rows, keys):
        """The second of the batch sees nothing at all."""
        return torch.arange(keys).expand(2, 1, 1, keys) >= torch.tensor([3, keys]).view(2, 1, 1, 1)

    def causal(rows, keys):
        return torch.ones(rows, keys, dtype=torch.bool).tril(1)

    def poisoned(rows, keys):
        q, k, v = heads(rows, keys)
        k[:, :, 1] = torch.nan
        return q, k, v

    def bias(rows, keys):
        return 1e32 * randn(rows, keys)

    low = torch.finfo(torch.float32).min
    yield from case("capped", lambda s: 3 * (s / 3).tanh())
    yield from case("small_fill", lambda s, m: s.masked_fill(~m, -3.0), causal)
    yield from case("two_lowest", lambda s, a, b: s.masked_fill(~a, low).masked_fill(~b, low), causal, padded)
    yield from case("bias_then_lowest", lambda s, b, m: (s + b).masked_fill(~m, low), bias, padded)
    yield from case("hidden_nan", lambda s, m: s.masked_fill(~m, low), padded, operands=poisoned)


def computed_masks():
    """With a length that is not known, no step makes a mask of queries by keys."""
    length = Dim("length", min=2, max=512)
    dims = (({2: length},) * 3,)
    unmade = FUSED + " -rows"
    calls = [tuple(randn(1, 2, n, 6) for _ in "qkv") for n in (5, 2, 270)]
    yield Case("causal_of_any_length", unmade, Function(lambda *x: sdpa(*x, is_causal=True)), calls, dims)

    def windowed(q, k, v):
        places = torch.arange(q.shape[2])
        distances = places[:, None] - places[None, :]
        biased = scores(q, k) - 0.1 * distances
        return biased.masked_fill(~((distances >= 0) & (distances < 4))[None, None], -math.inf).softmax(-1) @ v

    yield Case("window_and_slope", unmade, Function(windowed), calls[:2], dims)
    memory = Dim("memory", min=0, max=8)
    flat = Function(lambda q, k, v: scores(q, k).softmax(-1) @ v)
    for rows in (1, 17):
        calls = [heads(rows, 4), heads(rows, 0)]
        yield Case(f"no_keys_for_{rows}", FUSED, flat, calls, ((None, {2: memory}, {2: memory}),))


def near_misses():
    def returns_weights(q, k, v):
        weights = scores(q, k).softmax(-1)
        return weights @ v, weights

    yield Case("weights_are_read_again", APART, Function(returns_weights), [heads()])
    yield Case("softmax_over_rows", APART, Function(lambda q, k, v: scores(q, k).softmax(-2) @ v), [heads()])
    wider = Function(lambda q, k, v, bias: (scores(q[:1], k[:1]) + bias).softmax(-1) @ v)
    yield Case("mask_enlarges_the_batch", APART, wider, [(*heads(), randn(2, 1, 7, 19))])


def cases():
    yield from fused()
    yield from score_functions()
    yield from computed_masks()
    yield from near_misses()
