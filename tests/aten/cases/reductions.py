"""Reductions, scans, orderings and softmax."""

import torch
from harness import Computed, case
from torch import randn, tensor

NAN, INF = float("nan"), float("inf")
AWKWARD = tensor([[1, NAN, -INF, NAN], [0.0, -0.0, -2, -2], [3, INF, 3, -1]])
LARGE = tensor([[1, 0, 1], [-1, 2, -3]]) + 2**60
MASK = tensor([[True, False], [False, False], [True, True]])


def folds():
    image = randn(2, 3, 2, 2).to(memory_format=torch.channels_last)
    yield case("sum.IntList_out", image, [-1, 1], True)
    yield case("sum.IntList_out", MASK, None)
    yield case("sum.IntList_out", randn(2, 3) * 5, [], dtype=torch.int32)
    yield case("sum.IntList_out", randn(0, 2), [0])
    yield case("sum.IntList_out", tensor(2.0), [-1], True)
    yield case("sum.out", LARGE)
    yield case("mean.out", randn(2, 5), [-1], True)
    yield case("mean.out", randn(0, 2), [0])
    yield case("mean.dtype_out", MASK, dtype=torch.float64)
    yield case("prod.int_out", randn(3, 2).half(), 0, True)
    yield case("prod.int_out", randn(2, 0), 1)
    yield case("prod.out", tensor([100, -100, 3], dtype=torch.int8))
    for name in ("max", "min"):
        yield case(f"a{name}.out", AWKWARD, [0])
        yield case(f"a{name}.out", LARGE, [-1], True)
        yield case(f"{name}.unary_out", AWKWARD[1:].clone())
    yield case("amax.out", MASK)
    for name in ("any", "all"):
        yield case(f"{name}.out", MASK, -1, True)
        yield case(f"{name}.dims_out", tensor([[0, NAN], [0, 0.5]]), [0])
        yield case(f"{name}.all_out", torch.zeros(0, dtype=torch.uint8))
    yield case("any.dims_out", MASK.int(), [])
    yield case("any.dims_out", MASK, None, True)


def variances():
    yield case("var.out", randn(2, 3, 2), [0, -1], False, True)
    yield case("var.out", randn(2, 1), [1])
    yield case("var.correction_out", randn(2, 7) + 1e6, [1], correction=0.5)
    yield case("var.correction_out", randn(3).half(), correction=4)
    yield case("var.correction_out", tensor(2.0), correction=0)
    yield case("var_mean.correction_out", randn(3, 2).double(), [0], keepdim=True)
    yield case("std.out", randn(2, 3), [1])
    yield case("std.correction_out", randn(2, 3))


def scans():
    yield case("cumsum.out", MASK, 0)
    yield case("cumsum.out", LARGE, -1)
    yield case("cumsum.out", randn(2, 3, 2), 1, dtype=torch.float64)
    yield case("cumsum.out", tensor(2.0), 0)
    yield case("cumsum.out", randn(2, 0), 1)
    yield case("cumprod.out", randn(2, 3), 1)
    yield case("cumprod.out", tensor([2, -3, 4], dtype=torch.int32), 0)
    yield case("cummin.out", AWKWARD, 1)
    yield case("cummax.out", AWKWARD, -1)


def orderings():
    for name in ("max", "min"):
        yield case(f"arg{name}.out", AWKWARD, 1)
        yield case(f"arg{name}.out", LARGE, None, True)
        yield case(f"{name}.dim_{name}", AWKWARD, 0, True)
    yield case("argmax.out", tensor(1.0), 0, True)
    yield case("max.dim_max", MASK, -1)
    yield case("topk.values", randn(2, 23), Computed(5))
    yield case("topk.values", tensor([[1, NAN], [-INF, 2], [0, 3]]), 2, 0, False)
    yield case("topk.values", tensor([1, NAN, INF]), 2)
    yield case("topk.values", randn(3), 0)
    too_many = "cannot choose 4 along dim 0 of shape [3]"
    yield case("topk.values", randn(3), Computed(4), expected=[randn(4), torch.arange(4)], refuses=too_many)
    yield case("sort.values", randn(19, 2).half(), 0)
    for descending in (False, True):
        yield case("sort.values_stable", AWKWARD, stable=True, descending=descending)
    yield case("median.dim_values", AWKWARD, 1)
    yield case("median.dim_values", LARGE, -1, True)
    yield case("median.out", randn(2, 3))
    yield case("median.out", randn(0))


def softmaxes():
    for name in ("_softmax.out", "_log_softmax.out"):
        yield case(name, randn(2, 3, 2) * 50, 1, False)
        yield case(name, tensor([[0, -INF], [-INF, -INF], [NAN, 1], [INF, 1]]), -1, False)
        yield case(name, tensor(3.0).half(), 0, False)
    yield case("_log_softmax.out", randn(2, 0), 1, False)


def ranks():
    x = randn(3, 6)
    x[0, 1] = x[0, 4] = NAN
    yield case("kthvalue.values", x, 3)
    yield case("kthvalue.values", randn(4, 2).half(), Computed(4), 0, True)
    yield case("kthvalue.values", tensor(2), 1)
    yield case("kthvalue.values", x, Computed(7), expected=x.max(1), refuses="cannot choose 7")
    repeated = tensor([[3, 1, 3, 1, 2], [5, 5, 0, 5, 0], [4, 3, 2, 1, 9]])
    yield case("mode.values", repeated)
    yield case("mode.values", repeated.float().t().contiguous(), 0, True)
    yield case("nanmedian.dim_values", x, 1)
    yield case("nanmedian.dim_values", tensor([[NAN, 2.0]]), 0, True)
    for whole in (x, repeated, randn(0)):
        yield case("nanmedian.out", whole)
    yield case("logcumsumexp.out", tensor([[-INF, -INF, 1, 900, 901], [0, INF, INF, -INF, 1], [1, NAN, 2, 3, 4]]), 1)
    yield case("logcumsumexp.out", randn(4, 2).double(), 0)
    yield case("logcumsumexp.out", tensor(2.0).bfloat16(), -1)


def cases():
    for group in (folds, variances, scans, orderings, softmaxes, ranks):
        yield from group()
