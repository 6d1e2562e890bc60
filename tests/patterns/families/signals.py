"""Audio, video and upsampling: convolutions of every rank, and what lies between them."""

import torch
from case import Case, Function
from torch import nn, randn
from torch.export import Dim
from torch.nn.functional import interpolate, leaky_relu, pixel_shuffle, silu


def layer(name, steps, module, *shape):
    return Case(name, steps, module.eval(), [(randn(*shape),)])


def lines():
    def residual(first, second, last, x):
        x = first(x)
        return last(x + second(leaky_relu(x, 0.1)))

    dilated = Function(residual, nn.Conv1d(3, 9, 3), nn.Conv1d(9, 9, 5, dilation=3, padding=6), nn.Conv1d(9, 2, 2))
    yield layer("activation_before", "leaky_relu+conv+add", dilated, 2, 3, 700)
    lengths = [(randn(1, 3, length),) for length in (30, 5, 99)]
    yield Case("activation_at_any_length", "leaky_relu+conv+add", dilated, lengths, (({2: Dim("n", min=5, max=99)},),))
    nonzero = Function(lambda conv, x: conv(x.exp()), nn.Conv2d(5, 7, 3, padding=2))
    yield layer("padding_follows_the_activation", "direct_f32", nonzero, 1, 5, 3, 30)
    yield layer("one_output", "direct_f32", nn.Conv1d(19, 1, 7, padding=3), 1, 19, 301)
    yield layer("three_outputs", "direct_f32", nn.Conv2d(17, 3, 3, (1, 2), 1), 2, 17, 4, 51)
    yield layer("long_depthwise", "depthwise_f32", nn.Conv1d(17, 17, 31, padding=15, groups=17), 1, 17, 300)
    yield layer("dilated_depthwise", "depthwise_f32", nn.Conv2d(9, 9, (2, 4), (1, 3), 2, 2, groups=9), 2, 9, 5, 40)


def transposed():
    yield layer("upsampled_line", "direct_f32", nn.ConvTranspose1d(6, 70, 16, 8, 4), 2, 6, 250)
    yield layer("phases_without_taps", "direct_f32", nn.ConvTranspose1d(5, 3, 2, 5), 1, 5, 9)
    yield layer("odd_phases", "direct_f32", nn.ConvTranspose2d(16, 2, 3, 2, 1, 1), 2, 16, 40, 5)
    yield layer(
        "dilated_phases", "direct_f32", nn.ConvTranspose2d(3, 9, (3, 4), (2, 3), (3, 1), dilation=2), 1, 3, 5, 4
    )
    lengths = [(randn(1, 4, length),) for length in (30, 2, 90)]
    yield Case("any_length", "direct_f32", nn.ConvTranspose1d(4, 5, 7, 3, 2), lengths, ({2: Dim("n", min=2, max=99)},))


def volumes():
    yield layer("volume", "direct_f32", nn.Conv3d(5, 18, 3, (2, 1, 1), 1), 2, 5, 4, 3, 25)
    yield layer("depthwise_volume", "depthwise_f32", nn.Conv3d(10, 10, 3, (1, 2, 2), 1, groups=10), 2, 10, 3, 5, 9)
    yield layer("transposed_volume", "direct_f32", nn.ConvTranspose3d(3, 5, 3, 2, 1), 1, 3, 3, 2, 4)


def images():
    def between(name, steps, function, *parts, inputs=16, outputs=16):
        first, last = nn.Conv2d(16, inputs, 3, padding=1), nn.Conv2d(outputs, 5, 1)
        module = Function(lambda a, b, *rest: b(function(*rest[:-1], a(rest[-1]))), first, last, *parts)
        for parameter in nn.ModuleList(parts).parameters():
            nn.init.normal_(parameter)
        return layer(name, steps, module, 2, 16, 9, 10)

    def shuffled(x):
        return x.view(2, 3, 6, 9, 10).transpose(1, 2).reshape(2, 18, 9, 10)

    yield between("prelu", "conv+prelu", lambda f, x: f(x), nn.PReLU(80), inputs=80, outputs=80)
    gains = nn.BatchNorm2d(80)
    yield between("norm_after_relu", "conv+multiply+add", lambda f, x: f(x.relu()), gains, inputs=80, outputs=80)
    yield between("group_norm", "group_moments", lambda f, x: silu(f(x + 30)), nn.GroupNorm(4, 16))
    yield between("instance_norm", "group_moments", lambda f, x: f(x), nn.InstanceNorm2d(16, affine=True))
    yield between("channel_shuffle", "take", shuffled, inputs=18, outputs=18)
    yield between("pixel_shuffle", "conv", lambda x: pixel_shuffle(x, 3), inputs=27, outputs=3)
    yield between("bilinear", "resize_f32", lambda x: interpolate(x, (20, 7), mode="bilinear", align_corners=True))
    planar = Function(lambda x: interpolate(x, scale_factor=3.0, mode="bilinear"))
    yield layer("planar_bilinear", "resize_f32 -transpose", planar, 2, 3, 5, 7)
    last = Function(lambda conv, x: pixel_shuffle(conv(x), 2), nn.Conv2d(3, 12, 1))
    yield layer("pixel_shuffle_at_the_end", "conv", last, 1, 3, 5, 40)
    joined = Function(lambda x: torch.cat([x * i for i in range(12)], 1))
    yield layer("many_joined", "concat", joined, 3, 2)


def cases():
    for group in (lines, transposed, volumes, images):
        yield from group()
