"""Pooling, resizing and sampling."""

import itertools

import torch
from harness import Computed, case
from torch import randn


def pools(image, volume):
    for ceil_mode in (False, True):
        yield case("max_pool2d_with_indices.out", image, [3, 2], [2, 3], [1, 0], 1, ceil_mode)
        yield case("max_pool2d_with_indices.out", image[0], 2, 2, 0, [2, 1], ceil_mode)
        yield case("max_pool3d_with_indices.out", volume, [2, 3, 2], [], 1, 1, ceil_mode)
        for counts_padding in (False, True):
            yield case("avg_pool2d.out", image, 3, [2, 3], 1, ceil_mode, counts_padding)
        yield case("avg_pool2d.out", image[0], [2, 3], [], [1, 0], ceil_mode, True, 5)
        yield case("avg_pool3d.out", volume, [2, 3, 3], 2, [0, 1, 1], ceil_mode)
    yield case("max_pool2d_with_indices.out", randn(1, 1, 2, 2), 3, 2, 0, 1, True)
    yield case("avg_pool2d.out", torch.randint(-9, 9, (1, 2, 4, 4)), 2)
    yield case("avg_pool2d.out", randn(0, 2, 4, 4), 2)
    yield case("avg_pool2d.out", image, 7, expected=randn(2, 2, 1, 1), refuses="the window spans 7", dynamic_only=True)
    ties = torch.tensor([[[1, torch.nan, 2, 2, -torch.inf, -torch.inf], [torch.nan, 3, 2, 0, -torch.inf, -torch.inf]]])
    yield case("max_pool2d_with_indices.out", ties.double(), 2)
    yield case("adaptive_max_pool2d.out", ties, [1, 3])
    yield case("adaptive_max_pool2d.out", image, [3, 4])
    yield case("adaptive_max_pool3d.out", volume, [2, 5, 3])
    for size in ([1, 1], [1, 3], [Computed(3), 7]):
        yield case("_adaptive_avg_pool2d.out", image, size)
    yield case("_adaptive_avg_pool3d.out", volume[0], [2, 3, 2])
    yield case("_adaptive_avg_pool3d.out", volume, [1, 1, 1])


def resizes(image):
    requests = [([Computed(7), 4], None), (None, [2, 1]), (None, [1.7, 0.6]), (None, [1.1, 1.5])]
    for size, scales in requests:
        yield case("upsample_nearest2d.vec_out", image, size, scales)
        for align_corners in (False, True):
            yield case("upsample_bilinear2d.vec_out", image, size, align_corners, scales)
    yield case("upsample_nearest2d.vec_out", torch.arange(26, dtype=torch.uint8).view(1, 1, 1, 26), [1, 22], None)
    yield case("upsample_bilinear2d.vec_out", image.double(), None, False, [1.3, 0.7])
    for name in ("_upsample_bilinear2d_aa.out", "_upsample_bicubic2d_aa.out"):
        yield case(name, image, [2, 9], False)
        yield case(name, image, [7, 4], True)
        yield case(name, image.double(), [3, 4], False, 0.7, 0.75)
        yield case(name, torch.tensor([[[[0, 255, 255, 7, 0, 0, 90, 201]]]], dtype=torch.uint8), [1, 5], False)


def cases():
    image, volume = randn(2, 2, 5, 6), randn(1, 2, 3, 4, 4)
    yield from pools(image, volume)
    yield from resizes(image[:1].to(memory_format=torch.channels_last))
    grid = randn(2, 2, 4, 2) * 1.5
    for interpolation, padding, align_corners in itertools.product(range(3), range(3), (False, True)):
        yield case("grid_sampler_2d.out", image, grid, interpolation, padding, align_corners, static_only=align_corners)
    yield case("grid_sampler_2d.out", image, torch.full((2, 1, 1, 2), 1e30), 0, 1, False)
    grid = randn(1, 2, 1, 3, 3)
    for modes in itertools.product(range(2), range(3), (False, True)):
        yield case("grid_sampler_3d.out", volume[..., :3].clone(), grid, *modes, static_only=modes[2])
