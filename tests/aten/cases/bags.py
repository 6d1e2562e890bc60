"""Bags of embeddings."""

import torch
from harness import case
from torch import randn, tensor


def cases():
    indices, offsets = tensor([1, 2, 4, 1, 3]), tensor([0, 2, 2, 5])
    for mode in range(3):
        yield case("_embedding_bag.out", randn(5, 2), indices, offsets, False, mode, False, None, True, 1)
        yield case("_embedding_bag_forward_only.out", randn(5, 2), indices.int(), offsets[:3].int(), False, mode)
    yield case("_embedding_bag.out", randn(5, 2), indices, offsets, False, 0, False, randn(5))
    for mode, dtype in ((1, torch.float32), (1, torch.float64), (2, torch.float32)):
        yield case(
            "_embedding_bag.out", randn(5, 2, dtype=dtype), indices, tensor([0, 1, 3]), False, mode, False, None, True
        )
    outs = [randn(2, 2), indices, torch.arange(2), torch.arange(2)]
    for table, starts, refusal in ((randn(4, 2), [0, 1], "index 4"), (randn(5, 2), [0, 6], "offset 1 is 6")):
        yield case("_embedding_bag.out", table, indices, tensor(starts), expected=outs, refuses=refusal)
