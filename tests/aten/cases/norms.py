"""Layer, group and batch norms, with the statistics that they return."""

import torch
from harness import Const, case
from torch import rand, randn


def cases():
    image = randn(2, 4, 3, 5)
    weight, bias, mean, variance = randn(4), randn(4), randn(4), rand(4) + 0.1
    layer = "native_layer_norm.out"
    yield case(layer, image, [5], Const(randn(5)), Const(randn(5)), 1e-5)
    yield case(layer, image.to(memory_format=torch.channels_last), [3, 5], None, randn(3, 5), 0.1)
    yield case(layer, randn(3, 6).half(), [6], randn(6).half(), None, 1e-5)
    yield case(layer, torch.tensor([[1, torch.nan], [1, 2]]).double(), [2], None, None, 1e-5)
    yield case(layer, randn(0, 3), [3], None, None, 1e-5)
    yield case(
        layer,
        randn(2, 3),
        [3],
        randn(4),
        None,
        1e-5,
        expected=[randn(2, 3)] + [randn(2, 1)] * 2,
        refuses="[4]",
        dynamic_only=True,
    )
    yield case("native_group_norm.out", image, weight, bias, 2, 4, 15, 2, 1e-5)
    yield case("native_group_norm.out", randn(3, 4).double(), None, None, 3, 4, 1, 1, 1e-3)
    yield case("native_group_norm.out", image.bfloat16(), weight.bfloat16(), None, 2, 4, 15, 4, 1e-5)
    frozen = "_native_batch_norm_legit_no_training.out"
    yield case(frozen, image, *map(Const, (weight, bias, mean, variance)), 0.1, 1e-5)
    yield case(frozen, randn(3, 4), None, None, mean, variance, 0.1, 0.5)
    yield case(frozen, *(each.half() for each in (randn(1, 4, 3), weight, bias, mean, variance)), 0.1, 1e-5)
    for training in (False, True):
        yield case("_native_batch_norm_legit.out", image, weight, bias, mean, variance, training, 0.1, 1e-5)
    yield case("_native_batch_norm_legit.no_stats_out", image, weight, None, True, 0.1, 1e-5)
    yield case("_native_batch_norm_legit.no_stats_out", randn(5, 4), None, bias, True, 0.1, 1e-5)
