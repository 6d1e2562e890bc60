"""Describes a payload node by node, while PyTorch computes what each node should give."""

import json
import zlib
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

NO_ID = 0xFFFFFFFF
Json = dict[str, Any]


@dataclass(frozen=True)
class Type:
    """A datatype of the format, and how far a result of it may be from PyTorch's, relative to 1 + its size."""

    name: str
    dtype: torch.dtype
    tolerance: float
    scale: float = 0
    zero_point: int = 0

    def store(self, real: Tensor) -> Tensor:
        if not self.scale:
            return real.to(self.dtype)
        limits = torch.iinfo(self.dtype)
        return (real.double() / self.scale).round().add(self.zero_point).clamp(limits.min, limits.max).to(self.dtype)

    def round(self, real: Tensor) -> Tensor:
        stored = self.store(real).float()
        return (stored - self.zero_point) * self.scale if self.scale else stored


FP32 = Type("fp32", torch.float32, 2e-5)
PFP32 = Type("pfp32", torch.float32, 2e-5)
FP16 = Type("fp16", torch.float16, 5e-3)
BF16 = Type("bf16", torch.bfloat16, 1e-2)
INT32 = Type("int32", torch.int32, 0)
INDEX = Type("fp32", torch.int64, 0)
QINT8 = Type("qint8", torch.int8, 0, 1 / 32, -3)
OTHER_QINT8 = Type("qint8", torch.int8, 0, 0.047, 5)
QUINT8 = Type("quint8", torch.uint8, 0, 1 / 32, 120)


@dataclass
class Value:
    id: int
    real: Tensor
    type: Type
    table: Json


def raw(stored: Tensor) -> list[int]:
    return list(stored.contiguous().flatten().view(torch.uint8).tolist())


class Writer:
    """One call of a payload. Constants are the same in every call; inputs differ."""

    def __init__(self, name: str, call: int) -> None:
        self.constant_generator = torch.Generator().manual_seed(zlib.crc32(name.encode()))
        self.input_generator = torch.Generator().manual_seed(call)
        self.values: list[Json] = []
        self.nodes: list[Json] = []
        self.buffers: list[Json] = [{}]
        self.arguments: list[str] = []

    def value(self, real: Tensor, kind: Type, quantization: tuple[str, Json] | None = None) -> Value:
        table: Json = {"datatype": kind.name, "dims": list(real.shape), "id_out": len(self.values)}
        if quantization is None and kind.scale:
            quantization = ("PerTensor", {"scale": kind.scale, "zero_point": kind.zero_point})
        if quantization is None:
            self.values.append({"xvalue_union_type": "Tensor", "xvalue_union": table})
        else:
            quantized = {"tensor_value": table, "quant_params_type": quantization[0], "quant_params": quantization[1]}
            self.values.append({"xvalue_union_type": "QuantizedTensor", "xvalue_union": quantized})
        return Value(table["id_out"], kind.round(real), kind, table)

    def external(self, value: Value, role: str) -> Value:
        value.table.update(flags=1 if role == "in" else 2, external_id=len(self.arguments))
        stored = value.type.store(value.real)
        # A quantised result may round the other way.
        tolerance = f"{value.type.tolerance:g} {1 if value.type.scale else value.type.tolerance:g}"
        words = [role, str(stored.dtype).removeprefix("torch."), tolerance, str(stored.dim()), *map(str, stored.shape)]
        self.arguments.append(" ".join(words + [f"{number:.7g}" for number in stored.double().flatten().tolist()]))
        return value

    def given(self, real: Tensor, kind: Type = FP32) -> Value:
        return self.external(self.value(real, kind), "in")

    def input(self, *dims: int, kind: Type = FP32, low: int = -32) -> Value:
        return self.given(torch.randint(low, 33, dims, generator=self.input_generator) / 16, kind)

    def integers(self, dims: tuple[int, ...], limit: int) -> Tensor:
        return torch.randint(-limit, limit, dims, generator=self.constant_generator)

    def buffer(self, stored: Tensor) -> int:
        self.buffers.append({"storage": raw(stored)})
        return len(self.buffers) - 1

    def constant(self, *dims: int, kind: Type = FP32) -> Value:
        value = self.value(self.integers(dims, 8) / 16, kind)
        value.table["constant_buffer_idx"] = self.buffer(kind.store(value.real))
        return value

    def scaled(self, name: str, integers: Tensor, scales: Tensor, axis: int = 0, listed: bool = True) -> Value:
        """A constant with a scale for each index of `axis`, or for each 32 elements of a row."""
        fields: Json = {"channel_dim": axis}
        if name == "qbint4":
            fields["group_size"] = 32
            real = integers * scales.view(integers.shape[0], -1).repeat_interleave(32, 1)
        else:
            real = integers * scales.view([-1 if i == axis else 1 for i in range(integers.dim())])
        if listed:
            fields["scale"] = scales.tolist()
        else:
            stored_scales = scales.bfloat16() if name == "qbint4" else scales
            fields.update(scale_buffer_idx=self.buffer(stored_scales), num_scales=len(scales))
        if name.endswith("4"):
            nibbles = torch.nn.functional.pad(integers, (0, integers.shape[1] % 2)) + 8
            stored = (nibbles[:, 0::2] + 16 * nibbles[:, 1::2]).to(torch.uint8)
        else:
            stored = integers.to(torch.int32 if name == "qcint32" else torch.int8)
        value = self.value(
            real, Type(name, torch.float32, 0), ("PerGroup" if name == "qbint4" else "PerChannel", fields)
        )
        value.table["constant_buffer_idx"] = self.buffer(stored)
        return value

    def add_node(self, tag: str, fields: Json, limits: tuple[float, float] | None = None) -> None:
        ids = {key: item.id if isinstance(item, Value) else item for key, item in fields.items()}
        self.nodes.append({"xnode_union_type": tag, "xnode_union": ids})
        if limits:
            self.nodes[-1]["output_min_max"] = {"output_min": limits[0], "output_max": limits[1]}

    def node(
        self, tag: str, real: Tensor, kind: Type, limits: tuple[float, float] | None = None, **fields: Any
    ) -> Value:
        result = self.value(real.clamp(*limits) if limits else real, kind)
        self.add_node(tag, {**fields, "output_id": result}, limits)
        return result

    def output(self, *values: Value) -> None:
        for value in values:
            self.external(value, "out")

    def text(self) -> str:
        def rows(key: str, items: list[Json]) -> str:
            return f'"{key}": [\n' + ",\n".join(json.dumps(item, separators=(",", ":")) for item in items) + "]"

        lists = [rows("xvalues", self.values), rows("xnodes", self.nodes), rows("constant_buffer", self.buffers)]
        return f'{{"num_externs": {len(self.arguments)},\n' + ",\n".join(lists) + "}\n"
