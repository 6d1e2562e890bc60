"""Runs PyTorch models that ExecuTorch exported (.pte and .ptn files) on the CPU, with only NumPy.

model = xgr.load("model.pte", threads=2)
(logits,) = model.run(pixels)
"""

from xgr._errors import (
    CancelledError,
    Error,
    FileError,
    InvalidArgumentError,
    InvalidModelError,
    LimitExceededError,
    NotFoundError,
    OutOfMemoryError,
    PluginError,
    UnsupportedError,
)
from xgr._export import Exported, export
from xgr._generator import Generator, Sampling
from xgr._model import Model, load
from xgr._native import library as _library
from xgr._operators import Operator, Shaped
from xgr._plugin import plugin_path, use_in_executorch
from xgr._reports import Memory, Method, Port, Step

__version__: str = _library.xgr_version().decode()

__all__ = [
    "CancelledError",
    "Error",
    "Exported",
    "FileError",
    "Generator",
    "InvalidArgumentError",
    "InvalidModelError",
    "LimitExceededError",
    "Memory",
    "Method",
    "Model",
    "NotFoundError",
    "Operator",
    "OutOfMemoryError",
    "PluginError",
    "Port",
    "Sampling",
    "Shaped",
    "Step",
    "UnsupportedError",
    "export",
    "load",
    "plugin_path",
    "use_in_executorch",
]
