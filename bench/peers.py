"""Runs one call through a peer's Python binding, behind the same command line as xgr:

python -m bench.peers PEER run   MODEL [--threads N] [--input X.npy]... --output-dir DIR
python -m bench.peers PEER bench MODEL [--threads N] [--input X.npy]... [--seconds S] --json

Each loader imports its own runtime, so a process holds one runtime and one thread pool.
"""

import argparse
import ctypes
import importlib
import json
import os
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

Call = Callable[[], Sequence[Any]]

_MIN_RUNS = 3


def _onnxruntime(args: argparse.Namespace, inputs: list[np.ndarray]) -> Call:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = args.threads
    options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(args.model, options, providers=["CPUExecutionProvider"])
    feed = {slot.name: array for slot, array in zip(session.get_inputs(), inputs, strict=True)}
    return lambda: session.run(None, feed)


def _openvino(args: argparse.Namespace, inputs: list[np.ndarray]) -> Call:
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    import openvino

    config = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": args.threads,
        "ENABLE_HYPER_THREADING": True,  # or it may use fewer threads than asked for
    }
    if args.peer != "openvino-default":
        config["INFERENCE_PRECISION_HINT"] = "f32"  # the default is bf16 on CPUs that have it
    request = openvino.Core().compile_model(args.model, "CPU", config).create_infer_request()
    return lambda: request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple()


def _litert(args: argparse.Namespace, inputs: list[np.ndarray]) -> Call:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(args.model), num_threads=args.threads)
    interpreter.allocate_tensors()
    signature = interpreter.get_signature_runner()
    slots = signature.get_input_details()
    pairs = [(slots[f"args_{position}"], array) for position, array in enumerate(inputs)]
    feed = {slot["index"]: array.astype(slot["dtype"]) for slot, array in pairs}  # its converter narrows int64
    outputs = [slot["index"] for slot in signature.get_output_details().values()]
    del signature  # the interpreter refuses to run while anything refers to its insides

    def call() -> list[np.ndarray]:
        for index, array in feed.items():
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return call


def _mnn(args: argparse.Namespace, inputs: list[np.ndarray]) -> Call:
    """It has no int64, and the input's order is that of its ONNX file."""
    import MNN
    import onnx

    graph = onnx.load(args.model.with_suffix(".onnx")).graph
    names = [[each.name for each in slots] for slots in (graph.input, graph.output)]
    runtime = MNN.nn.create_runtime_manager(({"backend": "CPU", "precision": "high", "numThread": args.threads},))
    module = MNN.nn.load_module_from_file(str(args.model), *names, runtime_manager=runtime)
    arrays = [array.astype(np.int32) if array.dtype == np.int64 else array for array in inputs]
    types = [MNN.expr.int if array.dtype == np.int32 else MNN.expr.float for array in arrays]
    feed = [MNN.expr.const(a, list(a.shape), MNN.expr.NCHW, kind) for a, kind in zip(arrays, types, strict=True)]
    return lambda: [MNN.expr.convert(output, MNN.expr.NCHW).read().copy() for output in module.forward(feed)]


def _ncnn(args: argparse.Namespace, inputs: list[np.ndarray]) -> Call:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = args.threads
    net.opt.use_vulkan_compute = net.opt.use_bf16_storage = False
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    if net.load_param(str(args.model)) or net.load_model(str(args.model.with_suffix(".bin"))):
        raise SystemExit(f"ncnn cannot load {args.model}")
    # ncnn's tensors have no batch axis.
    feed = {name: ncnn.Mat(array[0]).clone() for name, array in zip(net.input_names(), inputs, strict=True)}
    output_names = net.output_names()

    def call() -> list[np.ndarray]:
        with net.create_extractor() as extractor:
            for name, tensor in feed.items():
                extractor.input(name, tensor)
            return [np.array(extractor.extract(name)[1])[np.newaxis] for name in output_names]

    return call


def _executorch(args: argparse.Namespace, inputs: list[np.ndarray]) -> Call:
    if args.plugin:
        ctypes.CDLL(args.plugin)
    load = executorch_loader(args.threads)
    call = load(args.model, args.method)
    return lambda: call(inputs)


def executorch_loader(threads: int) -> Callable[[Path, str], Callable[[list[np.ndarray]], Sequence[Any]]]:
    """For language models only: the wheel has their `llama::` kernels in a library that needs Python."""
    import torch
    from executorch.extension.pybindings.portable_lib import _unsafe_reset_threadpool
    from executorch.runtime import Runtime

    importlib.import_module("executorch.kernels.quantized")
    importlib.import_module("executorch.extension.llm.custom_ops.custom_ops")
    _unsafe_reset_threadpool(threads)
    torch.set_num_threads(threads)

    def load(path: Path, name: str) -> Callable[[list[np.ndarray]], Sequence[Any]]:
        method = Runtime.get().load_program(path).load_method(name)
        return lambda inputs: method.execute([torch.from_numpy(array) for array in inputs])

    return load


_LOADERS = {
    "onnxruntime": _onnxruntime,
    "openvino": _openvino,
    "openvino-default": _openvino,
    "litert": _litert,
    "mnn": _mnn,
    "ncnn": _ncnn,
    "executorch": _executorch,
}


def _time_ms(call: Call) -> float:
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)


def _bench(call: Call, seconds: float) -> dict[str, float]:
    """Load time and memory are left out: here they would mostly measure Python and its imports."""
    first_ms = _time_ms(call)
    times: list[float] = []
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or len(times) < _MIN_RUNS:
        times.append(_time_ms(call))
    return {"first_ms": first_ms, "best_ms": min(times), "median_ms": statistics.median(times), "runs": len(times)}


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", choices=_LOADERS)
    parser.add_argument("command", choices=("run", "bench"))
    parser.add_argument("model", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--method", default="forward")
    parser.add_argument("--input", type=Path, action="append", default=[])
    parser.add_argument("--output-dir", type=Path, default=Path())
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("--plugin", help="for ExecuTorch: a library to load in place of its XNNPACK backend")
    parser.add_argument("--json", action="store_true", help="implied")
    return parser.parse_args()


def main() -> None:
    args = _parse_arguments()
    # Some runtimes print what they find out about the CPU.
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    call = _LOADERS[args.peer](args, [np.load(path) for path in args.input])
    if args.command == "bench":
        print(json.dumps(_bench(call, args.seconds)), file=results, flush=True)
        return
    args.output_dir.mkdir(parents=True, exist_ok=True)
    for position, output in enumerate(call()):
        np.save(args.output_dir / f"output_{position}.npy", np.asarray(output))


if __name__ == "__main__":
    main()
