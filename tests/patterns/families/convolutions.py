"""Blocks of convolutional networks, and near misses."""

import torch
from case import Case, Function, int8
from torch import nn, randn
from torch.export import Dim
from torch.nn.functional import gelu, hardsigmoid, hardswish, mish, relu, relu6, silu


def inverted(stride, size=3, stem=1):
    """Its middle is just large enough to go depth-first."""
    return (
        nn.Conv2d(2, 92, stem, padding=stem // 2),
        nn.Conv2d(92, 92, size, stride, size // 2, groups=92),
        nn.Conv2d(92, 2, 1),
    )


def depth_first():
    residual = Function(lambda a, b, c, x: x + c(relu6(b(relu6(a(x))))), *inverted(1))
    image = randn(2, 2, 27, 27).to(memory_format=torch.channels_last)
    yield Case("inverted_residual", "depth_first_f32 -conv_f32 -rows", residual, [(image,)])
    strided = Function(lambda a, b, c, x: c(hardswish(b(silu(a(x))))), *inverted(2, size=5, stem=3))
    yield Case("stem_and_stride", "depth_first_f32 -conv_f32 -rows", strided, [(randn(1, 2, 15, 49),)])

    def pads_below(a, b, c, x):
        return c(b(torch.nn.functional.pad(a(x), (1, 1, 0, 7))))

    padded = Function(pads_below, nn.Conv2d(2, 92, 1), nn.Conv2d(92, 92, 3, 2, groups=92), nn.Conv2d(92, 2, 1))
    yield Case("padding_exceeds_the_window", "depth_first_f32", padded, [(image,)])

    def keeps_middle(a, b, c, x):
        middle = a(x)
        return c(b(middle)), middle.amax((2, 3))

    yield Case(
        "middle_is_read_again", "-depth_first_f32", Function(keeps_middle, *inverted(2)), [(randn(1, 2, 27, 27),)]
    )


def squeeze_excite():
    def block(gate, channels=11):
        def body(a, b, x):
            x = relu(x)
            return x * gate(b(relu(a(x.mean((2, 3), keepdim=True)))))

        return Function(body, nn.Conv2d(11, 3, 1), nn.Conv2d(3, channels, 1))

    image = [(randn(3, 11, 3, 5).to(memory_format=torch.channels_last),)]
    yield Case("squeeze_excite", "squeeze_excite_f32 -mean", block(hardsigmoid), image)
    yield Case("one_gate_for_all_channels", "-squeeze_excite_f32", block(torch.sigmoid, 1), image)


def outliers():
    """Outputs whose windows hold a huge pixel are clamped, so that the tolerance stays that of the others."""
    calls = []
    for number in (torch.nan, torch.inf, 1e20, -1e9):
        image = randn(1, 16, 13, 14)
        image[0, 3, 4, 5] = image[0, 15, 12, 0] = number
        calls.append((image,))
    layer = Function(lambda conv, x: conv(x).clamp(-4, 4), nn.Conv2d(16, 17, 3, padding=1))
    yield Case("outliers_stay_in_their_windows", "winograd_f32", layer, calls)


def others():
    def branches(first, a, b, c, x):
        x = first(x)
        shared = c(x)
        return torch.cat((relu(a(x)), x, b(x), shared), 1), shared

    convs = nn.Conv2d(2, 16, 1), nn.Conv2d(16, 19, 3, padding=1), nn.Conv2d(16, 5, 1), nn.Conv2d(16, 3, 1)
    calls = [(randn(n, 2, 7, 6),) for n in (2, 1, 3)]
    yield Case("concat", "winograd_f32 concat", Function(branches, *convs), calls, (({0: Dim("n", min=1, max=3)},),))
    sound = Function(lambda a, b, x: gelu(b(gelu(a(x)))).mT, nn.Conv1d(3, 5, 3), nn.Conv1d(5, 4, 3, 2))
    yield Case("one_dimensional", "conv_f32", sound, [(randn(2, 3, 17),)])

    mishes = Function(lambda a, b, x: mish(x + b(mish(a(x)))), nn.Conv2d(3, 18, 3, padding=1), nn.Conv2d(18, 3, 1))
    wide = 9 * randn(1, 3, 5, 7).to(memory_format=torch.channels_last)
    yield Case("any_activation_is_an_epilogue", "-rows", mishes, [(wide,)])

    def basic_block(a, b, c, x):
        x = relu(a(x))
        return relu(x + c(relu(b(x))))

    image = (randn(1, 3, 9, 11),)
    steps, one_step = "conv+add gemm_i8 depthwise_i8 -add", 1.01 / 255
    for n in (21, 67):
        convs = nn.Conv2d(3, n, 3, 2, 1), nn.Conv2d(n, n, 3, padding=1, groups=n), nn.Conv2d(n, n, 1)
        quantised = int8(Function(basic_block, *convs), image, dynamic=False)
        yield Case(f"int8_residual_of_{n}", steps, quantised, [image], tolerance=one_step)


def cases():
    for group in (depth_first, squeeze_excite, outliers, others):
        yield from group()
