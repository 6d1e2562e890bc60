"""The backward operators."""

from collections.abc import Iterator

import torch
from harness import Case, Const, case
from torch import randn

aten = torch.ops.aten


def convolution(x, weight, stride, padding, dilation, grown=None, groups=1, wanted=(True, True, True)) -> Case:
    """It is transposed if `grown`, its output padding, is given."""
    window = (stride, padding, dilation, bool(grown), grown or [0], groups)
    gradient = torch.randn_like(aten.convolution(x, weight, None, *window))
    every = aten.convolution_backward(gradient, x, weight, [gradient.size(1)], *window, [True] * 3)
    expected = [each if is_wanted else torch.zeros(0) for each, is_wanted in zip(every, wanted, strict=True)]
    stored = weight if groups > 1 else Const(weight)
    return case("convolution_backward.out", gradient, x, stored, None, *window, wanted, expected=expected)


def cases() -> Iterator[Case]:
    image = randn(2, 4, 6, 7)
    yield convolution(image, randn(3, 4, 3, 2), [1], [0], [1])
    yield convolution(image, randn(3, 4, 3, 2), [2, 3], [1, 2], [1, 2])
    yield convolution(image, randn(6, 2, 2, 3), [3, 2], [0, 1], [2, 1], groups=2)
    yield convolution(image[:1], randn(8, 1, 3, 3), [2], [1], [1], groups=4)
    yield convolution(image, randn(2, 4, 1, 1), [2], [2], [1], wanted=(False, True, False))
    yield convolution(image[:, :, :3, :2].clone(), randn(4, 3, 2, 3), [2, 1], [1, 0], [1, 2], [1, 1], groups=2)
    yield convolution(randn(2, 2, 9).double(), randn(3, 2, 3).double(), [2], [1], [2])
    yield convolution(randn(2, 2, 3, 4, 3), randn(2, 2, 2, 3, 1), [1, 2, 1], [1, 0, 0], [1])
    for x, spatial in ((image, 2), (image[0], 2), (randn(1, 2, 4, 4, 5), 3)):
        name = f"max_pool{spatial}d_with_indices"
        window = ([3] * spatial, [2] * spatial, [1] * spatial, [1] * spatial, True)
        pooled, indices = getattr(aten, name)(x, *window)
        yield case(f"{name}_backward.grad_input", torch.randn_like(pooled), x, *window, indices)
