"""Products of matrices, and convolutions."""

import torch
from harness import Const, case
from torch import randn


def convolution(x, weight, bias=None, stride=(1,), padding=(0,), dilation=(1,), grown=None, groups=1, **options):
    """It is transposed if `grown`, its output padding, is given."""
    return case(
        "convolution.out", x, weight, bias, stride, padding, dilation, bool(grown), grown or [0], groups, **options
    )


def products():
    yield case("mm.out", randn(3, 4), randn(4, 5))
    yield case("mm.out", randn(3, 4), Const(randn(4, 5)))
    yield case("mm.out", randn(3, 4), Const(randn(5, 4).t()))
    yield case("mm.out", randn(3, 0), randn(0, 2))
    yield case("mm.out", randn(3, 4).half(), Const(randn(4, 5).half()))
    yield case("mm.out", torch.tensor([[2**55 + 1, 3]]), torch.tensor([[3], [-1]]))
    yield case("mm.out", randn(3, 4), randn(5, 2), expected=randn(3, 2), refuses="[5,2]", dynamic_only=True)
    yield case("bmm.out", randn(2, 3, 4), randn(2, 4, 5))
    yield case("bmm.out", randn(2, 3, 4).double(), randn(2, 4, 1).double())
    yield case("addmm.out", Const(randn(5)), randn(3, 4), Const(randn(4, 5)))
    yield case("addmm.out", randn(3, 1), randn(3, 4), randn(4, 5), beta=0.5, alpha=-2)
    yield case("addmm.out", randn(1), randn(3, 4), randn(4, 5), beta=2)
    yield case("addmm.out", torch.tensor(torch.nan), randn(3, 4), randn(4, 5), beta=0)
    yield case("addmm.out", *(torch.randint(-9, 9, (2, 2)) for _ in range(3)), beta=2, alpha=3)
    yield case("linear.out", randn(2, 3, 4), Const(randn(5, 4)), Const(randn(5)))
    yield case("linear.out", randn(4), randn(5, 4))
    yield case("linear.out", randn(2, 3, 4).bfloat16(), randn(5, 4).bfloat16(), randn(5).bfloat16())


def convolutions():
    image = randn(2, 4, 5, 6)
    for kept in (Const, torch.clone):
        yield convolution(image, kept(randn(3, 4, 3, 2)), kept(randn(3)), [2, 1], [1, 2], [1, 2])
        yield convolution(image, kept(randn(6, 2, 2, 3)), groups=2)
        yield convolution(image, kept(randn(8, 1, 3, 3)), kept(randn(8)), [2], [1], groups=4)
        yield convolution(image, kept(randn(4, 3, 2, 3)), kept(randn(6)), [2, 1], [1, 0], [1, 2], [1, 0], groups=2)
        yield convolution(randn(2, 4, 9), kept(randn(3, 4, 3)), kept(randn(3)), [2], [1], [2])
    yield convolution(image.to(memory_format=torch.channels_last), Const(randn(3, 4, 1, 1)))
    yield convolution(image.half(), Const(randn(3, 4, 2, 1).half() / 4), Const(randn(3).half()))
    yield convolution(randn(0, 4, 5, 6), Const(randn(3, 4, 2, 2)))
    yield convolution(randn(1, 4, 5), Const(randn(4, 1, 3)), groups=4)
    yield convolution(randn(1, 4, 5), Const(randn(4, 1, 3)), None, [3], [1], grown=[2], groups=4)
    yield convolution(randn(1, 2, 3, 4, 5), Const(randn(4, 1, 2, 3, 2)), None, [1, 2, 1], [1, 0, 1], groups=2)
    yield convolution(randn(1, 2, 2, 3, 2), Const(randn(2, 3, 2, 1, 2)), None, [2], grown=[1, 0, 1])
    yield convolution(image, randn(3, 5, 1, 1), expected=randn(2, 3, 5, 6), refuses="equal groups", dynamic_only=True)


def cases():
    yield from products()
    yield from convolutions()
