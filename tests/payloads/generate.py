"""Writes the payloads that CASES lists, and their calls with PyTorch's results under tests/fixtures/payloads.

A file of calls starts with the path that must run the payload while use_graph_runtime is off. Each "call COUNT" is
followed by its arguments: in or out, dtype, relative and absolute tolerance, rank, dims and elements.
The first call has the payload's bounds. The payloads whose names start with "plain_" are written by hand.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from writer import BF16, FP16, FP32, INDEX, INT32, NO_ID, OTHER_QINT8, PFP32, QINT8, QUINT8, Json, Type, Value, Writer

Limits = tuple[float, float] | None
PADS: Json = {"padding_top": 1, "padding_right": 2, "padding_bottom": 0, "padding_left": 1}


def pair(name: str, height: int, width: int) -> Json:
    return {f"{name}_height": height, f"{name}_width": width}


def on_image(function: Callable[[Tensor], Tensor], x: Value) -> Tensor:
    return function(x.real.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def padded(image: Tensor, value: float = 0) -> Tensor:
    return functional.pad(image, (1, 2, 1, 0), value=value)


def unary(w: Writer, tag: str, function: Callable[[Tensor], Tensor], x: Value, **fields: Any) -> Value:
    return w.node(tag, function(x.real), x.type, input_id=x, **fields)


def binary(w: Writer, tag: str, function: Callable[..., Tensor], a: Value, b: Value, limits: Limits = None) -> Value:
    return w.node(tag, function(a.real, b.real), a.type, limits, input1_id=a, input2_id=b)


def clamp(w: Writer, x: Value, low: float, high: float) -> Value:
    return w.node("Clamp", x.real, x.type, (low, high), input_id=x)


def convert(w: Writer, x: Value, kind: Type) -> Value:
    return w.node("Convert", x.real, kind, input_id=x)


def linear(w: Writer, x: Value, weight: Value, bias: Value | None, kind: Type = FP32, flags: int = 0) -> Value:
    real = x.real @ (weight.real if flags else weight.real.T) + (bias.real if bias else 0)
    return w.node("FullyConnected", real, kind, input1_id=x, filter_id=weight, bias_id=bias or NO_ID, flags=flags)


def convolution(w: Writer, tag: str, x: Value, weight: Value, bias: Value, groups: int, kind: Type) -> Value:
    """Strides of 2 and 1, dilations of 1 and 2, and a different padding on each side."""
    filters = weight.real.permute(3, 0, 1, 2) if tag == "DepthwiseConv2d" else weight.real.permute(0, 3, 1, 2)
    outputs, inputs, height, width = filters.shape
    fields = PADS | pair("kernel", height, width) | pair("subsampling", 2, 1) | pair("dilation", 1, 2)
    fields |= {"groups": groups, "group_input_channels": inputs, "group_output_channels": outputs // groups}
    if tag == "ConvTranspose2d":
        fields |= pair("adjustment", 1, 0)
        swapped = filters.unflatten(0, (groups, -1)).transpose(1, 2).flatten(0, 1)
        real = on_image(
            lambda t: functional.conv_transpose2d(t, swapped, bias.real, (2, 1), 0, (1, 0), groups, (1, 2)), x
        )
        real = real[:, 1:, 1:-2]
    else:
        real = on_image(lambda t: functional.conv2d(padded(t), filters, bias.real, (2, 1), 0, (1, 2), groups), x)
    return w.node(tag, real, kind, input1_id=x, filter_id=weight, bias_id=bias, **fields)


def window_of(x: Value) -> tuple[int, int]:
    """The legacy compiler takes only some float32 windows, since it must keep NaN."""
    return (3 if x.type == FP32 else 2, 3)


def max_pool(w: Writer, x: Value, dilation: int = 1) -> Value:
    real = on_image(lambda t: functional.max_pool2d(padded(t, -math.inf), window_of(x), (2, 1), 0, (1, dilation)), x)
    fields = PADS | pair("pooling", *window_of(x)) | pair("stride", 2, 1) | pair("dilation", 1, dilation)
    return w.node("MaxPooling2d", real, x.type, input_id=x, **fields)


def average_pool(w: Writer, x: Value) -> Value:
    def sums(image: Tensor) -> Tensor:
        return functional.avg_pool2d(padded(image), window_of(x), (2, 1))

    real = on_image(lambda t: sums(t) / sums(torch.ones_like(t)), x)
    fields = PADS | pair("pooling", *window_of(x)) | pair("stride", 2, 1)
    return w.node("AvgPooling2d", real, x.type, input_id=x, **fields)


def resize(w: Writer, x: Value, corners: bool) -> Value:
    real = on_image(lambda t: functional.interpolate(t, (2, 5), mode="bilinear", align_corners=corners), x)
    return w.node("StaticResizeBilinear2D", real, x.type, input_id=x, flags=8 * corners, **pair("new", 2, 5))


def pad(w: Writer, x: Value, kind: Type) -> Value:
    real = functional.pad(x.real, (0, 2, 1, 0), value=0.5)
    return w.node(
        "StaticConstantPad", real, kind, input_id=x, pre_paddings=[1, 0], post_paddings=[0, 2], padding_value=0.5
    )


def concatenate(w: Writer, axis: int, parts: list[Value], kind: Type) -> Value:
    fields: Json = {f"input{i + 1}_id": part for i, part in enumerate(parts)}
    return w.node(f"Concatenate{len(parts)}", torch.cat([part.real for part in parts], axis), kind, axis=axis, **fields)


def quantize_rows(w: Writer, x: Value, row_rank: int, name: str = "qdint8") -> Value:
    result = w.value(x.real, Type(name, torch.float32, 0), ("PerToken", {"num_nonbatch_dims": row_rank}))
    w.add_node("Convert", {"input_id": x, "output_id": result})
    return result


def lossless_rows(w: Writer, rows: int, *dims: int) -> Value:
    """Each row spans exactly 255 steps, so that quantising it loses nothing."""
    steps = torch.randint(-128, 128, (rows, math.prod(dims)), generator=w.input_generator)
    steps[:, 0], steps[:, 1] = -128, 127
    return w.given((steps / 2.0 ** (5 + torch.arange(rows) % 2).view(-1, 1)).view(rows, *dims))


def scales(count: int) -> Tensor:
    return (2 + torch.arange(count) % 3) / 64


def elementwise(w: Writer, rows: int, kind: Type) -> None:
    x, y, positive = w.input(rows, 3, kind=kind), w.constant(3, kind=kind), w.input(rows, 3, kind=kind, low=4)
    functions: dict[str, Callable[[Tensor], Tensor]] = {
        "Abs": torch.abs, "Ceiling": torch.ceil, "Cos": torch.cos, "Exp": torch.exp, "Floor": torch.floor,
        "Gelu": functional.gelu, "Hardswish": functional.hardswish, "Negate": torch.neg, "Sigmoid": torch.sigmoid,
        "Sin": torch.sin, "Square": torch.square, "Tanh": torch.tanh, "Softmax": lambda t: t.softmax(-1),
    }  # fmt: skip
    w.output(*(unary(w, tag, function, x) for tag, function in functions.items()))
    w.output(unary(w, "SquareRoot", torch.sqrt, positive), unary(w, "ReciprocalSquareRoot", torch.rsqrt, positive))
    w.output(unary(w, "LeakyReLU", lambda t: functional.leaky_relu(t, 0.25), x, negative_slope=0.25))
    w.output(unary(w, "ELU", lambda t: functional.elu(t, 0.75), x, alpha=0.75), clamp(w, x, 0, 1))
    w.output(binary(w, "Add", torch.add, x, y, (0, 1)), binary(w, "Subtract", torch.sub, y, x))
    w.output(binary(w, "Multiply", torch.mul, x, y), binary(w, "Div", torch.div, x, positive, (-1, 1)))
    w.output(binary(w, "Minimum", torch.minimum, x, y), binary(w, "Maximum", torch.maximum, x, y))
    w.output(binary(w, "PReLU", lambda a, b: torch.where(a > 0, a, a * b), x, y))
    if kind != FP32:
        w.output(unary(w, "Log", torch.log, positive))


def moves(w: Writer, rows: int, kind: Type, result: Type) -> None:
    parts = [w.input(rows, width, kind=kind) for width in (4, 1, 2, 3, 1)]
    x = parts[0]
    w.output(*(concatenate(w, 1, parts[:count], result) for count in (2, 3, 4, 5)), pad(w, x, result))
    cube = w.node("StaticReshape", x.real.view(2, -1, 2), result, input_id=x, num_dims=3, new_shape=[2, 0, 2])
    w.output(w.node("StaticTranspose", cube.real.permute(1, 2, 0), result, input_id=cube, num_dims=3, perm=[1, 2, 0]))
    w.output(w.node("StaticSlice", x.real[1:2, 1:4], result, input_id=x, num_dims=2, offsets=[1, 1], sizes=[1, 3]))
    w.output(w.node("Copy", x.real, result, input_id=x))


def pools(w: Writer, channels: int, kind: Type) -> None:
    x = w.input(1, 3, 4, channels, kind=kind)
    w.output(max_pool(w, x), resize(w, x, False), resize(w, x, True))
    w.output(w.node("GlobalAvgPooling2d", x.real.mean((1, 2), keepdim=True), kind, input_id=x, flags=0x40))
    w.output(w.node("GlobalAvgPooling2d", x.real.mean((1, 2)), kind, (-0.125, 0.125), input_id=x))
    if not kind.scale:
        w.output(average_pool(w, x))


def filters(w: Writer, batch: int, kind: Type, per_channel: bool = False) -> None:
    def weights(*dims: int, axis: int = 0) -> tuple[Value, Value]:
        count = dims[axis]
        if per_channel:
            weight = w.scaled("qcint8", w.integers(dims, 8), scales(count), axis, listed=axis == 0)
            return weight, w.scaled("qcint32", w.integers((count,), 300), scales(count) * kind.scale)
        if kind.scale:
            weight = w.constant(*dims, kind=replace(kind, scale=1 / 16, zero_point=max(kind.zero_point, 0)))
            return weight, w.constant(count, kind=Type("qint32", torch.int32, 0, kind.scale / 16))
        return w.constant(*dims), w.constant(count)

    x = w.input(batch, 3, 2, 4, kind=kind)
    w.output(linear(w, x, *weights(3, 4), kind), convolution(w, "Conv2d", x, *weights(6, 3, 2, 2), 2, kind))
    w.output(convolution(w, "DepthwiseConv2d", x, *weights(1, 3, 3 if kind == FP32 else 2, 8, axis=3), 4, kind))
    w.output(convolution(w, "ConvTranspose2d", x, *weights(2, 3, 2, 2), 2, kind))


def matrices(w: Writer, rows: int) -> None:
    x, square = w.input(2, rows, 3), w.constant(3, 3)
    w.output(linear(w, x, square, None), linear(w, x, square, None, flags=1), linear(w, x, square, w.constant(1, 3)))
    w.output(linear(w, x, square, w.constant(1, 3)), linear(w, x, w.input(2, 3), w.input(2)))
    w.output(*(binary(w, "BatchMatrixMultiply", torch.matmul, x, b) for b in (w.input(2, 3, 2), w.constant(1, 3, 2))))


def dynamic_linear(w: Writer, rows: int) -> None:
    x = lossless_rows(w, rows, 64)
    plain, packed = quantize_rows(w, x, 1), quantize_rows(w, x, 1, "qpint8")
    w.output(linear(w, plain, w.scaled("qcint8", w.integers((3, 64), 8), scales(3)), w.constant(3)))
    w.output(linear(w, packed, w.scaled("qcint4", w.integers((3, 64), 8), scales(3), listed=False), None))
    for listed in (False, True):
        w.output(linear(w, plain, w.scaled("qbint4", w.integers((3, 64), 8), scales(6), listed=listed), w.constant(3)))


def dynamic_convolution(w: Writer, batch: int) -> None:
    x = quantize_rows(w, lossless_rows(w, batch, 3, 2, 2), 3)
    w.output(
        convolution(w, "Conv2d", x, w.scaled("qcint8", w.integers((2, 3, 2, 2), 8), scales(2)), w.constant(2), 1, FP32)
    )


def dq_datatype(w: Writer, rows: int, width: int, name: str) -> None:
    x = lossless_rows(w, rows, width)
    x.table["dq_datatype"] = "qint8"
    w.output(linear(w, x, w.scaled(name, w.integers((3, width), 8), scales(3)), w.constant(3)))


def equal_weights_other_scales(w: Writer, rows: int) -> None:
    x, integers = quantize_rows(w, lossless_rows(w, rows, 4), 1), w.integers((3, 4), 8)
    first, second = (w.scaled("qcint8", integers, scales(3) * factor) for factor in (1, 4))
    second.table["constant_buffer_idx"] = first.table["constant_buffer_idx"]
    w.output(linear(w, x, first, None), linear(w, x, second, None))


def conversions(w: Writer, rows: int) -> None:
    x = w.input(rows, 3)
    w.output(*(convert(w, convert(w, x, kind), FP32) for kind in (FP16, QINT8, QUINT8)))
    w.output(w.node("Abs", x.real.abs(), FP32, input_id=w.node("Copy", x.real, PFP32, input_id=x)))
    w.output(convert(w, w.input(rows, 3, kind=QINT8), OTHER_QINT8))


def integers(w: Writer, rows: int, kind: Type) -> None:
    a, b = w.input(rows, 3, kind=kind), w.input(3, kind=kind)
    w.output(binary(w, "Add", torch.add, a, b), binary(w, "Multiply", torch.mul, a, b), clamp(w, a, 1, 2))


def maximum_over_width(w: Writer, width: int) -> None:
    x = w.input(1, 2, width, 3)
    maxima, places = x.real.max(2, keepdim=True)
    window = pair("pooling", 1, 5)
    values, indices = w.value(maxima, FP32), w.value(places.float(), INDEX)
    w.add_node("ArgMaxPooling2d", {"input_id": x, "output_value_id": values, "output_index_id": indices, **window})
    w.output(
        values, unary(w, "StaticTranspose", lambda t: t.permute(0, 3, 1, 2), indices, num_dims=4, perm=[0, 3, 1, 2])
    )
    w.output(
        w.node("MaxPooling2d", maxima, FP32, input_id=x, **window, **pair("stride", 1, 1), **pair("dilation", 1, 1))
    )


def clamps_off_zero(w: Writer, batch: int) -> None:
    x = w.input(batch, 3, 2, 2)
    w.output(clamp(w, convolution(w, "Conv2d", x, w.constant(2, 3, 2, 2), w.constant(2), 1, FP32), 0.25, 1))
    w.output(clamp(w, max_pool(w, x), -1, -0.25), clamp(w, clamp(w, x, -1, 0.5), 1, 2))


def padded_convolution(w: Writer, batch: int) -> None:
    x = w.input(batch, 2, 2, 2)
    amounts: Json = {"pre_paddings": [0, 1, 0, 0], "post_paddings": [0, 0, 1, 0]}
    wider = w.node("StaticConstantPad", functional.pad(x.real, (0, 0, 0, 1, 1, 0)), FP32, input_id=x, **amounts)
    w.output(clamp(w, convolution(w, "Conv2d", wider, w.constant(2, 3, 2, 2), w.constant(2), 1, FP32), 0, 1))


def broadcast_grows(w: Writer, rows: int) -> None:
    row, block = unary(w, "Negate", torch.neg, w.input(1, 20)), unary(w, "Abs", torch.abs, w.input(rows, 20))
    w.output(unary(w, "Square", torch.square, binary(w, "Add", torch.add, row, block)))


def empty_inputs(w: Writer, rows: int) -> None:
    x = unary(w, "Abs", torch.abs, w.input(rows, 3))
    w.output(x, pad(w, x, FP32), concatenate(w, 0, [x, w.input(1, 3), x], FP32))
    w.output(binary(w, "BatchMatrixMultiply", torch.matmul, w.input(1, 2, rows), w.input(1, rows, 3)))


def special(w: Writer, tag: str, function: Callable[[Tensor], Tensor]) -> None:
    w.output(unary(w, tag, function, w.given(torch.tensor([0, 0.25, 3, -1, math.nan, math.inf] * 4))))


def single_pixel_pool(w: Writer, batch: int) -> None:
    x = w.input(batch, 3, 3, 2)
    fields = pair("pooling", 1, 1) | pair("stride", 2, 2) | pair("dilation", 1, 1)
    w.output(w.node("MaxPooling2d", x.real[:, ::2, ::2], FP32, input_id=x, **fields))


def below_stride(w: Writer, height: int) -> None:
    x = w.input(1, height, 3, 1)
    w.output(convolution(w, "ConvTranspose2d", x, w.constant(2, 1, 2, 1), w.constant(2), 1, FP32))


# The name, the path with use_graph_runtime off, the size in each call, and the payload.
CASES: list[tuple[str, str, tuple[int, ...], Callable[[Writer, int], None]]] = [
    ("elementwise_fp32", "legacy", (3, 1), lambda w, n: elementwise(w, n, FP32)),
    ("elementwise_fp16", "graph", (3, 1), lambda w, n: elementwise(w, n, FP16)),
    ("elementwise_bf16", "graph", (2,), lambda w, n: elementwise(w, n, BF16)),
    ("elementwise_qint8", "legacy", (3, 1), lambda w, n: integers(w, n, QINT8)),
    ("elementwise_quint8", "legacy", (3, 1), lambda w, n: integers(w, n, QUINT8)),
    ("elementwise_int32", "graph", (3, 1), lambda w, n: integers(w, n, INT32)),
    ("moves_fp32", "legacy", (3, 2), lambda w, n: moves(w, n, FP32, FP32)),
    ("moves_qint8", "legacy", (3, 2), lambda w, n: moves(w, n, QINT8, QINT8)),
    ("moves_that_requantise", "graph", (3,), lambda w, n: moves(w, n, QINT8, OTHER_QINT8)),
    ("pools_fp32", "legacy", (3, 1, 2), lambda w, n: pools(w, n, FP32)),
    ("pools_fp16", "graph", (3, 1), lambda w, n: pools(w, n, FP16)),
    ("pools_qint8", "legacy", (3, 1), lambda w, n: pools(w, n, QINT8)),
    ("filters_fp32", "legacy", (2, 1), lambda w, n: filters(w, n, FP32)),
    ("filters_fp16", "graph", (1,), lambda w, n: filters(w, n, FP16)),
    ("filters_qint8", "legacy", (1,), lambda w, n: filters(w, n, QINT8)),
    ("filters_quint8", "legacy", (1,), lambda w, n: filters(w, n, QUINT8)),
    ("filters_qcint8", "legacy", (2, 1), lambda w, n: filters(w, n, QINT8, per_channel=True)),
    ("matrices", "legacy", (3, 1), matrices),
    ("conversions", "legacy", (3, 1), conversions),
    ("dynamic_linear", "legacy", (3, 1), dynamic_linear),
    ("dynamic_convolution", "legacy", (4, 1), dynamic_convolution),
    ("dq_datatype", "legacy", (2, 1), lambda w, n: dq_datatype(w, n, 6, "qcint8")),
    ("odd_width_int4", "graph", (2, 1), lambda w, n: dq_datatype(w, n, 7, "qcint4")),
    ("equal_weights_other_scales", "legacy", (2,), equal_weights_other_scales),
    ("maximum_over_width", "graph", (5, 3, 1), maximum_over_width),
    ("clamps_off_zero", "legacy", (1,), clamps_off_zero),
    ("padded_convolution", "legacy", (2, 1), padded_convolution),
    ("broadcast_grows", "legacy", (4, 1), broadcast_grows),
    ("empty_inputs", "legacy", (2, 0), empty_inputs),
    ("reciprocal_root_of_zero", "legacy", (0,), lambda w, _: special(w, "ReciprocalSquareRoot", torch.rsqrt)),
    ("root_of_infinity", "legacy", (0,), lambda w, _: special(w, "SquareRoot", torch.sqrt)),
    ("exp_of_nan", "legacy", (0,), lambda w, _: special(w, "Exp", torch.exp)),
    ("log_of_nan", "graph", (0,), lambda w, _: special(w, "Log", torch.log)),
    ("tanh_gelu", "graph", (0,), lambda w, _: w.output(unary(w, "ApproxGelu", torch.nn.GELU("tanh"), w.input(9)))),
    ("dilated_padded_pool", "graph", (1,), lambda w, n: w.output(max_pool(w, w.input(n, 3, 5, 2), 2))),
    ("single_pixel_pool", "graph", (1,), single_pixel_pool),
    ("deconvolution_below_stride", "graph", (2, 1), below_stride),
]


def main() -> None:
    folder = Path(__file__).parent
    for name, path, sizes, describe in CASES:
        lines = [path]
        for call, size in enumerate(sizes):
            writer = Writer(name, call)
            describe(writer, size)
            lines += [f"call {len(writer.arguments)}", *writer.arguments]
            if call == 0:
                (folder / f"{name}.json").write_text(writer.text())
        (folder.parent / "fixtures" / "payloads" / f"{name}.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
