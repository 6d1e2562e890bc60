"""Reading and writing at indices and under masks."""

import torch
from harness import Computed, Const, case
from torch import randn, tensor

NAN = float("nan")
NO_INDICES = torch.zeros(0, dtype=torch.int64)


def counted(*shape, dtype=torch.int64):
    return torch.arange(torch.Size(shape).numel()).reshape(shape).to(dtype)


def channels_last(*shape):
    return randn(shape).to(memory_format=torch.channels_last)


def along_one_dim():
    yield case("embedding.out", Const(randn(5, 3)), tensor([[4, 0], [1, 1]]))
    yield case("embedding.out", randn(5, 3).half(), tensor(2, dtype=torch.int32))
    yield case("embedding.out", randn(5, 3), NO_INDICES)
    for index in (5, -1):
        refusal = f"index {index} (element 1 of the indices) is outside 0 to 4"
        yield case("embedding.out", randn(5, 3), tensor([0, index]), expected=randn(2, 3), refuses=refusal)
    yield case("index_select.out", channels_last(2, 3, 2, 2), -3, tensor([2, 0]))
    yield case("index_select.out", randn(2, 3, dtype=torch.complex128), 1, tensor(2))
    yield case("index_select.out", tensor(True), 0, tensor([0]))
    yield case("gather.out", randn(3, 4, 2), -2, tensor([[[3], [0], [3]], [[1], [2], [0]]]))
    yield case("gather.out", counted(2, 3, dtype=torch.int8), 0, tensor([[1, 0], [1, 1], [0, 0]]))
    yield case("gather.out", tensor(1.5), 0, tensor(0))
    yield case("gather.out", randn(2, 3), 0, NO_INDICES)
    yield case("gather.out", randn(2, 3), 1, tensor([[3]]), expected=randn(1, 1), refuses="index 3")
    places = tensor([[2, 0], [1, 1]])
    for name in ("scatter.src_out", "scatter_add.out"):
        yield case(name, randn(3, 3), -1, places, randn(3, 4))
        yield case(name, counted(3, 2) + 2**60, 0, places, counted(2, 2))
        yield case(name, tensor(1.0), 0, tensor(0), tensor(2.0))
        yield case(name, randn(2, 2), 0, NO_INDICES.reshape(0, 2), randn(2, 2))
    yield case("scatter_add.out", tensor([False, True, False]), 0, tensor([0, 1, 1]), tensor([True, True, True]))
    yield case("scatter.value_out", counted(3, 3), 1, places, Computed(-2.5))
    yield case("scatter.value_out", randn(2, 2), 1, places, 1, expected=randn(2, 2), refuses="index 2")


def advanced():
    rows, columns = tensor([[-1], [0]]), tensor([1, -2, 0], dtype=torch.int32)
    mask = tensor([[True, False, True], [False, False, True]])
    for indices in (
        [tensor([1, -2])],
        [None, rows],
        [None, rows, columns],
        [rows, None, columns],
        [None, tensor(1), None, tensor([0, 1])],
        [mask],
        [None, mask[0], tensor([1])],
        [mask, None, tensor([1, 0, 1])],
        [torch.zeros(2, dtype=torch.bool)],
    ):
        x = channels_last(2, 3, 2, 2) if len(indices) == 2 else randn(2, 3, 2, 2)
        chosen = torch.ops.aten.index(x, indices)
        yield case("index.Tensor_out", x, indices)
        yield case("index_put.out", x, indices, randn(chosen.shape), True)
    pair = [tensor([0]), tensor([3])]
    yield case("index.Tensor_out", randn(2, 3), pair, expected=randn(1), refuses="index 3 (element 0 of the indices)")
    yield case("index_put.out", randn(2, 3), [mask], tensor(7.0))
    yield case("index_put.out", randn(3, 2), [mask[0]], tensor(7.0))
    yield case("index_put.out", randn(2, 3), [mask], randn(3))
    yield case("index_put.out", counted(2, 3, 2), [tensor([1, 0]), None, tensor([-1, 0])], counted(1, 3))
    yield case("index_put.out", randn(3).half(), [tensor([1, 1, 2])], tensor(0.5).half(), True)
    yield case("index_put.out", randn(2, 300), [tensor([1, 1])], randn(300), True, static_only=True)
    yield case("index_put.out", randn(3), [tensor([-4])], randn(1), expected=randn(3), refuses="outside -3 to 2")
    yield case("index_put_", randn(1, 2, 4, 3), [None, None, tensor([1, -1])], randn(1, 2, 2, 3))


def slices():
    for dim, start, stop, step in (
        (1, 1, 3, 1),
        (-1, -2, None, 1),
        (1, None, 99, 2),
        (1, 3, 1, 1),
        (0, -99, 1, 1),
    ):
        x = randn(2, 5)
        yield case(
            "slice_scatter.out", x, randn(torch.ops.aten.slice(x, dim, start, stop, step).shape), dim, start, stop, step
        )
    yield case("slice_scatter.out", counted(5, 2), randn(2, 2) * 9, 0, Computed(-3), Computed(4))
    yield case("slice_scatter.out", randn(5), randn(2), 0, Computed(1), None, 2)
    yield case("select_scatter.out", randn(2, 3, 2), randn(2, 2), -2, -1)
    yield case("select_scatter.out", counted(3), tensor(2.5), 0, Computed(1))
    yield case("select_scatter.out", randn(3), tensor(1.0), 0, Computed(3), expected=randn(3), refuses="index 3")


def masks():
    mask = tensor([True, False, True])
    yield case("masked_select.out", randn(2, 3), mask)
    yield case("masked_select.out", counted(2, 1), mask)
    yield case("masked_select.out", randn(3), torch.zeros(3, dtype=torch.bool))
    yield case("masked_select.out", tensor(2.0), tensor(True))
    yield case("masked_scatter.out", randn(2, 3), mask, randn(3, 2))
    yield case("masked_scatter.out", counted(3), torch.zeros(3, dtype=torch.bool), NO_INDICES)
    yield case("nonzero.out", tensor([[[0.0, NAN], [-0.0, 1e-40]], [[2.0, 0.0], [0.0, 0.0]]]))
    yield case("nonzero.out", Const(mask))
    yield case("nonzero.out", tensor(3))
    yield case("nonzero.out", torch.zeros(2, 0))
    yield case("repeat_interleave.Tensor_out", tensor([2, 0, 3], dtype=torch.int32))
    yield case("repeat_interleave.Tensor_out", tensor([1, 2]), output_size=3)
    yield case("repeat_interleave.Tensor_out", NO_INDICES)
    yield case("repeat_interleave.Tensor_out", tensor([3, -1]), expected=counted(2), refuses="count 1 is -1")


def buckets():
    boundaries = tensor([0.1, 1.0, 1.0, 3.0])
    for right in (False, True):
        yield case("bucketize.Tensor_out", tensor([[-1, 0.1, 1], [2, 3, NAN]]), boundaries, right=right)
        yield case("bucketize.Scalar_out", 0.1, boundaries, right=right, out_int32=True)
    yield case("bucketize.Tensor_out", counted(3) + 2**60, tensor([2**60 + 1]))
    yield case("bucketize.Tensor_out", counted(2), torch.zeros(0))


def reducing():
    x, values = randn(3, 4), randn(3, 5)
    values[1, 0] = NAN
    places = tensor([[0, 0, 2, 0], [3, 1, 3, 3]])
    integers = [(each * 9).long() for each in (x, randn(3, 5))]
    for reduce in ("sum", "prod", "mean", "amax", "amin"):
        for own in (False, True):
            yield case("scatter_reduce.two_out", x, -1, places, values, reduce, include_self=own)
            yield case(
                "scatter_reduce.two_out",
                integers[0],
                1,
                places,
                integers[1],
                reduce,
                include_self=own,
                static_only=True,
            )
            if reduce != "sum":
                yield case(
                    "index_reduce.out", x, 1, tensor([3, 0, 3, 3, 0]), values, reduce, include_self=own, static_only=own
                )
    yield case("scatter_reduce.two_out", x.half(), 0, places % 3, values.half(), "mean", include_self=False)
    yield case("scatter_reduce.two_out", x > 0, 1, places, values > 0, "amin")
    yield case("scatter_reduce.two_out", tensor(2.0), 0, tensor(0), tensor(3.0), "prod")
    yield case("scatter_reduce.two_out", x, 1, places + 1, values, "amax", expected=x, refuses="index 4")
    yield case("scatter.reduce_out", x, 1, places, values, reduce="multiply")
    yield case("scatter.value_reduce_out", x, 1, places, 1.5, reduce="add")


def searches():
    rows, x = tensor([[1.0, 3, 3, 7], [0, 2, 4, 4]]), tensor([[3, 8, NAN], [4, -1, 2]])
    for keywords in ({}, {"right": True}, {"side": "right", "out_int32": True}, {"side": "left"}):
        yield case("searchsorted.Tensor_out", rows, x, **keywords)
    yield case("searchsorted.Tensor_out", rows[0].long(), x)
    yield case("searchsorted.Tensor_out", rows.flip(1), x, sorter=tensor([[3, 2, 1, 0], [3, 2, 1, 0]]))
    yield case("searchsorted.Scalar_out", rows[0], 3, right=True)
    yield case(
        "searchsorted.Tensor_out", rows, x[:1], expected=counted(1, 3), refuses="a row for each", dynamic_only=True
    )


def cases():
    for group in (along_one_dim, advanced, slices, masks, buckets, reducing, searches):
        yield from group()
