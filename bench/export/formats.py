"""Writes one PyTorch module in each runtime's format, by each exporter's default route."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.metadata import distribution
from typing import Any

import onnx
import torch
from executorch.backends.native import get_default_compile_config
from executorch.backends.native.partitioner import NativePartitioner
from executorch.backends.native.passes import get_default_passes
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from executorch.exir import to_edge_transform_and_lower
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from bench.export import own_int8, reference
from bench.export.reference import Inputs
from bench.models import LITERT, MNN, NCNN, ONNX, PTE, Model
from examples.export_for_mlx import generate_serializers


def write_fp32(
    model: Model, module: torch.nn.Module, inputs: Inputs, dynamic_shapes: Any = None, noise: float | None = None
) -> None:
    """Fills the model's folder from a module that returns one tensor."""
    module.eval()
    missing = model.missing_files()
    if PTE in missing:
        _write_pte(model, module, inputs, dynamic_shapes)
    if ONNX in missing:
        torch.onnx.export(module, inputs, model.folder / ONNX, dynamic_shapes=dynamic_shapes, external_data=False)
    if NCNN in missing:
        _convert_onnx_to_ncnn(model)
    if MNN in missing:
        _convert_onnx_to_mnn(model)
    if LITERT in missing:
        _write_litert(model, module, inputs)
    reference.save(model, inputs, module(*inputs), noise)


def write_int8(model: Model, module: torch.nn.Module, samples: Sequence[Inputs], *, dynamic: bool) -> None:
    """As `write_fp32`, with symmetric per-channel weights. All samples calibrate; the first is the timed call."""
    inputs = samples[0]
    if set(model.missing_files()) - {PTE}:
        own_int8.write(model, module.eval(), samples, dynamic=dynamic)
    if PTE not in model.missing_files():
        return
    config = get_symmetric_quantization_config(is_per_channel=True, is_dynamic=dynamic)
    observed = prepare_pt2e(torch.export.export(module.eval(), inputs).module(), XNNPACKQuantizer().set_global(config))
    for sample in samples:
        observed(*sample)
    quantised = convert_pt2e(observed)
    expected = quantised(*inputs)
    noise = reference.rounding_noise(quantised, lambda: quantised(*inputs))
    _write_pte(model, quantised, inputs)
    reference.save(model, inputs, expected, noise)


def _partitioner(model: Model) -> Any:
    if model.whole_graph:
        return NativePartitioner(external_constants_tag=None)
    if not model.for_mlx:
        return XnnpackPartitioner()
    generate_serializers()
    from executorch.backends.mlx.partitioner import MLXPartitioner

    return MLXPartitioner()


def _write_pte(model: Model, module: torch.nn.Module, inputs: Inputs, dynamic_shapes: Any = None) -> None:
    print("tracing the model", flush=True)
    exported = torch.export.export(module, inputs, dynamic_shapes=dynamic_shapes)
    print("lowering it to a .pte", flush=True)
    native = {"transform_passes": get_default_passes(), "compile_config": get_default_compile_config()}
    settings = native if model.whole_graph else {}
    program = to_edge_transform_and_lower(exported, partitioner=[_partitioner(model)], **settings).to_executorch()
    with (model.folder / PTE).open("wb") as file:
        program.write_to_file(file)


def _write_litert(model: Model, module: torch.nn.Module, inputs: Inputs) -> None:
    """Its shapes are those of the timed call, even where the other files' vary."""
    import litert_torch  # slow to import, and not every model needs it

    litert_torch.convert(module, inputs).export(str(model.folder / LITERT))


def _convert_onnx_to_ncnn(model: Model) -> None:
    pnnx = str(distribution("pnnx").locate_file("pnnx/pnnx"))
    param = model.folder / NCNN
    outputs = [f"ncnnparam={param}", f"ncnnbin={param.with_suffix('.bin')}"]
    # pnnx leaves several copies of the weights beside its input.
    with tempfile.TemporaryDirectory(dir=model.folder) as scratch:
        (model.folder / scratch / ONNX).symlink_to(model.folder / ONNX)
        subprocess.run([pnnx, ONNX, "fp16=0", *outputs], cwd=scratch, check=True)


def _convert_onnx_to_mnn(model: Model) -> None:
    """Calls the converter itself, since the package's command reports each use to its makers."""
    source = onnx.load(model.folder / ONNX)
    for node in source.graph.node:
        if node.op_type == "IsNaN":  # MNN lacks it. It guards attention against rows that these inputs do not have.
            node.op_type = "Less"
            node.input.append(node.input[0])
    with tempfile.NamedTemporaryFile(dir=model.folder, suffix=".onnx") as file:
        onnx.save(source, file.name)
        words = ["-f", "ONNX", "--modelFile", file.name, "--MNNModel", str(model.folder / MNN)]
        subprocess.run([sys.executable, "-c", "import sys, _tools; _tools.mnnconvert(sys.argv)", *words], check=True)
