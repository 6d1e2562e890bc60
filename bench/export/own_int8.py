"""Quantises a float32 module with ONNX Runtime's and OpenVINO's own tools, as their manuals advise for x86."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch

from bench.export.reference import Inputs
from bench.models import ONNX, ONNX_INT8, OPENVINO_INT8, Model

Feed = dict[str, np.ndarray]


def write(model: Model, module: torch.nn.Module, samples: Sequence[Inputs], *, dynamic: bool) -> None:
    """`dynamic` is for a transformer. OpenVINO calibrates that too, in the way that it has for them."""
    np.save(model.folder / "unquantised_0.npy", module(*samples[0]).contiguous().numpy())
    with tempfile.TemporaryDirectory(dir=model.folder) as scratch:
        source = Path(scratch, ONNX)
        torch.onnx.export(module, samples[0], source, external_data=False)
        names = [slot.name for slot in onnx.load(source).graph.input]
        feeds = [{name: x.contiguous().numpy() for name, x in zip(names, sample, strict=True)} for sample in samples]
        _write_for_openvino(source, model.folder / OPENVINO_INT8, feeds, is_transformer=dynamic)
        _write_for_onnxruntime(source, model.folder / ONNX_INT8, None if dynamic else feeds)


def _write_for_onnxruntime(source: Path, target: Path, feeds: list[Feed] | None) -> None:
    import onnxruntime
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> Feed | None:
            return feeds.pop() if feeds else None

    onnxruntime.disable_telemetry_events()
    prepared = source.with_stem("prepared")
    quantization.quant_pre_process(source, prepared, skip_symbolic_shape=True)
    if feeds is None:
        quantization.quantize_dynamic(prepared, target, op_types_to_quantize=["MatMul"], per_channel=True)
    else:
        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(prepared, target, Reader(), per_channel=True, activation_type=unsigned)


def _write_for_openvino(source: Path, target: Path, feeds: list[Feed], *, is_transformer: bool) -> None:
    os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", NNCF_CI="1")  # neither then reports its use
    import nncf
    import openvino

    kind = nncf.ModelType.TRANSFORMER if is_transformer else None
    original = openvino.Core().read_model(source)
    quantised = nncf.quantize(original, nncf.Dataset(feeds), subset_size=len(feeds), model_type=kind)
    openvino.save_model(quantised, target, compress_to_fp16=False)
