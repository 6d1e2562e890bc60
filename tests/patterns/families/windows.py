"""Windows with very few channels or with three dims, and other shapes that leave vectors idle."""

import torch
from case import Case, Function
from torch import nn, randn
from torch.export import Dim
from torch.nn.functional import grid_sample


def layer(name, steps, module, *shape):
    return Case(name, steps, module.eval(), [(randn(*shape),)])


def volumes():
    yield layer("winograd_volume", "winograd_f32", nn.Conv3d(17, 16, 3, (2, 1, 1), 1), 2, 17, 3, 6, 9)
    outlier = randn(1, 16, 4, 9, 9)
    outlier[0, 3, 1, 4, 5], outlier[0, 15, 3, 8, 0] = torch.nan, 1e20
    clamped = Function(lambda conv, x: conv(x).clamp(-4, 4), nn.Conv3d(16, 16, (2, 3, 3), 1, (2, 1, 1), (2, 1, 1)))
    yield Case("outliers_in_a_volume", "winograd_f32", clamped, [(outlier,)])
    yield layer("max_pool", "pool_f32", nn.MaxPool3d((2, 3, 2), 2, 1, ceil_mode=True), 2, 5, 5, 6, 7)
    yield layer("average_pool", "pool_f32", nn.AvgPool3d(3, (1, 2, 2), 1), 2, 5, 4, 5, 6)
    yield layer("unpadded_average", "pool_f32", nn.AvgPool3d(3, 2, 1, True, False), 1, 18, 4, 5, 6)


def thin():
    yield layer("three_channels", "pool_f32", nn.Conv2d(3, 3, 5, padding=2, groups=3), 2, 3, 6, 77)
    yield layer("one_channel", "pool_f32", nn.MaxPool2d(3, 1, 1), 1, 1, 4, 70)
    yield layer("transposed", "pool_f32", nn.ConvTranspose2d(19, 19, (4, 3), (2, 4), 1, 1, groups=19), 2, 19, 4, 5)
    yield layer("transposed_volume", "pool_f32", nn.ConvTranspose3d(3, 3, 3, 2, 1, groups=3, bias=False), 1, 3, 3, 2, 4)


def tiny_groups():
    steps = "tiny_groups_f32"
    image = randn(1, 12, 19, 7)
    image[0, 5, 3, 3] = torch.nan
    yield Case("nan_stays_in_its_group", steps, nn.Conv2d(12, 12, 3, padding=1, groups=3), [(image,)])
    yield layer("uneven_groups", steps, nn.Conv2d(9, 15, (2, 3), (1, 2), (3, 1), (2, 1), groups=3), 2, 9, 3, 140)
    yield layer("multiplier", steps, nn.Conv2d(5, 10, 3, padding=1, groups=5), 1, 5, 4, 9)
    yield layer("grouped_volume", steps, nn.Conv3d(8, 8, 3, (2, 1, 1), 1, groups=4), 2, 8, 4, 3, 5)


def rows():
    lengths = [(randn(3, length),) for length in (70, 5, 99)]
    top = Function(lambda x: (x.topk(5)[1].float(), x.topk(3, largest=False)[0], x.sort()[0]))
    yield Case("top", "lines_f32", top, lengths, (({1: Dim("n", min=5, max=99)},),))
    tests = Function(lambda x: ((x > 2.5).any(-1).float(), (x < 2.5).all(-1).float()))
    yield layer("any_and_all", "any", tests, 9, 300)
    yield layer("softmax_of_channels", "lines_f32 -transpose", Function(lambda x: x.softmax(1)), 2, 21, 5, 60)
    yield layer("log_softmax_of_columns", "lines_f32", Function(lambda x: x.log_softmax(0)), 40, 9)
    yield layer("softmax_of_short_rows", "rows", Function(lambda x: (x * 30).softmax(1)), 37, 7)
    yield layer("three_planes", "transpose", Function(lambda x: (x.mT.exp(), x.view(-1, 3).mT.exp())), 3, 23)
    sampled = Function(lambda x, at: grid_sample(x, at, align_corners=False))
    yield Case("grid", "grid_sample", sampled, [(randn(1, 5, 4, 6), randn(1, 3, 7, 2))])


def cases():
    for group in (volumes, thin, tiny_groups, rows):
        yield from group()
