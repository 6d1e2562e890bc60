"""Attention in the forms that models write it, and near misses that must be left alone."""

import math

import torch
from case import Case, Function
from torch import randn
from torch.export import Dim
from torch.nn.functional import scaled_dot_product_attention as sdpa

FUSED = "attention -softmax -matmul"
APART = "-attention softmax"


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


def near_misses():
    def returns_weights(q, k, v):
        weights = scores(q, k).softmax(-1)
        return weights @ v, weights

    yield Case("weights_are_read_again", APART, Function(returns_weights), [heads()])
    yield Case("softmax_over_rows", APART, Function(lambda q, k, v: scores(q, k).softmax(-2) @ v), [heads()])
    yield Case("capped_scores", APART, Function(lambda q, k, v: scores(q, k).tanh().softmax(-1) @ v), [heads()])
    mild = Function(lambda q, k, v, mask: scores(q, k).masked_fill(~mask, -3.0).softmax(-1) @ v)
    yield Case("mask_fills_with_a_small_number", APART, mild, [(*heads(), visible())])
    wider = Function(lambda q, k, v, bias: (scores(q[:1], k[:1]) + bias).softmax(-1) @ v)
    yield Case("mask_enlarges_the_batch", APART, wider, [(*heads(), randn(2, 1, 7, 19))])


def cases():
    yield from fused()
    yield from near_misses()
