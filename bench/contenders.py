"""The table of contenders. Each is a program that takes xgr's `run` and `bench` command lines."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bench import executorch_runner
from bench.models import LITERT, MNN, NCNN, ONNX, ONNX_INT8, OPENVINO_INT8, PTE, Model

# Given the model and the path of xgr, the words that start the program.
Program = Callable[[Model, Path], list[str]]


@dataclass(frozen=True)
class Contender:
    name: str
    title: str
    program: Program
    file: str = PTE
    options: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    holds: bool = False  # it takes part only where the model names an input to hold
    ours: bool = False  # a wrong answer or a crash then fails the run, and it does not count as a peer
    tolerance: float = 1e-3  # of PyTorch's largest value; more for a peer that approximates by design
    quantised_file: str | None = None  # what its own quantiser makes of a model that ExecuTorch has quantised

    def file_for(self, model: Model) -> str:
        return self.quantised_file if self.quantised_file and model.quantised else self.file

    def takes(self, model: Model) -> bool:
        if model.whole_graph and not self.ours:
            return False
        return self.file_for(model) in model.files and (model.held_input is not None or not self.holds)


def _xgr(_model: Model, xgr: Path) -> list[str]:
    return [str(xgr)]


def _python(*words: str) -> Program:
    return lambda _model, _xgr: [sys.executable, "-m", "bench.peers", *words]


def _executorch(model: Model, xgr: Path) -> list[str]:
    return _python("executorch")(model, xgr) if model.llm_kernels else [str(executorch_runner.build().runner)]


def _executorch_with_plugin(model: Model, xgr: Path) -> list[str]:
    built = executorch_runner.build()
    if model.llm_kernels:
        return _python(f"--plugin={built.plugin}", "executorch")(model, xgr)
    return ["env", f"LD_PRELOAD={built.plugin}", str(built.runner)]


_TABLE = (
    Contender("xgr", "xgr", _xgr, ours=True),
    Contender("xgr-held", "xgr, input held", _xgr, holds=True, ours=True),
    Contender(
        "xgr-xnnpack", "xgr, XNNPACK first", _xgr, options=("--option", "prefer_in_tree_kernel=false"), ours=True
    ),
    Contender("xgr-legacy", "xgr, legacy", _xgr, options=("--option", "use_graph_runtime=false"), ours=True),
    Contender(
        "xgr-lower",
        "xgr, lower precision",
        _xgr,
        options=("--option", "lower_precision=true"),
        ours=True,
        tolerance=0.1,
    ),
    Contender("executorch", "ExecuTorch", _executorch),
    Contender(
        "executorch-xgr",
        "ExecuTorch with xgr",
        _executorch_with_plugin,
        environment={"XGR_OPTIONS": "use_graph_runtime=true"},
        ours=True,
    ),
    Contender("onnxruntime", "ONNX Runtime", _python("onnxruntime"), ONNX, quantised_file=ONNX_INT8),
    Contender("openvino", "OpenVINO", _python("openvino"), ONNX, quantised_file=OPENVINO_INT8),
    Contender("openvino-default", "OpenVINO, default precision", _python("openvino-default"), ONNX, tolerance=0.1),
    Contender("litert", "LiteRT", _python("litert"), LITERT),
    Contender("mnn", "MNN", _python("mnn"), MNN, tolerance=0.02),
    Contender("ncnn", "ncnn", _python("ncnn"), NCNN),
)
CONTENDERS = {contender.name: contender for contender in _TABLE}
