"""Joining, cutting and reordering."""

from collections.abc import Iterator

import torch
from harness import Case, Computed, Const, case
from samples import SPECIAL, channels_last, counting, ints, reals

X = counting(2, 5)


def cases() -> Iterator[Case]:
    yield case("cat.out", [X, Const(reals(2, 1)), reals(2, 0), X], -1)
    yield case("cat.out", [reals(0, dtype=torch.float64), X, X.int()], 1)
    yield case("cat.out", [ints(1, 2), ints(), ints(3, dtype=torch.uint8)])
    yield case("cat.out", [reals(0), reals(0)])
    yield case("cat.out", [channels_last(1, 2, 2, 2), channels_last(1, 3, 2, 2)], 1)
    yield case("cat.out", [reals(1) for _ in range(7)])
    yield case("stack.out", [X, X.long()], -1)
    yield case("stack.out", [reals(), reals()])
    for size in [2, 7, Computed(3)]:
        yield case("split_copy.Tensor_out", X, size, 1)
    yield case("split_copy.Tensor_out", X, Computed(2), 1, expected=X.split(3, 1), refuses="[2,2]")
    yield case("split_with_sizes_copy.out", X, [1, 0, Computed(4), 0], -1)
    yield case("split_with_sizes_copy.out", X, [1, Computed(3)], 1, expected=X.split([1, 4], 1), refuses="[2,3]")
    yield case("unbind_copy.int_out", X, 1)
    yield case("unbind_copy.int_out", ints(3, 4))
    for shifts, dims in [([3], []), ([-1, 12], [0, -1]), ([5], [1]), ([Computed(-7)], [1])]:
        yield case("roll.out", X, shifts, dims)
    yield case("roll.out", reals(0, 2), [1], [0])
    for repeats in [[2, 3], [2, 1, 1], [0, 2], [Computed(2), 1]]:
        yield case("repeat.out", X, repeats)
    yield case("repeat.out", ints(1, 2).reshape(1, 2), [3, 1])
    yield case("repeat.out", reals(), [2])
    yield case("pixel_shuffle.out", channels_last(1, 8, 2, 3), 2)
    yield case("pixel_shuffle.out", counting(9, 1, 2, dtype=torch.int16), 3)
    yield case("pixel_unshuffle.out", counting(2, 2, 4, 2), 2)
    for name in ["tril.out", "triu.out"]:
        yield case(name, SPECIAL[1:].reshape(2, 2, 3))
        yield case(name, counting(4, 3, dtype=torch.bool), Computed(-1))
        yield case(name, X.long(), 2**40)
    image = counting(2, 4, 6)
    tiles = image.unfold(1, 2, 2).unfold(2, 2, 2).permute(1, 2, 0, 3, 4).reshape(6, 2, 2, 2)
    yield case("preprocess::tile_crop.out", image, 2, expected=tiles)
    yield case("preprocess::tile_crop.out", image, Computed(4), expected=tiles, refuses="cannot be viewed")
