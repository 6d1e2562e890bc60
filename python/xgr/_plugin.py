"""Switches ExecuTorch's own runtime over to the plug-in that the wheel carries."""

import ctypes
import os
from importlib import metadata
from pathlib import Path

from xgr._errors import PluginError
from xgr._native import FOLDER, Option, c_string, check, library

_EXECUTORCH_VERSION = "1.6.0"  # C++ has no stable ABI, so it must be the one of scripts/lib/wheels.sh.
_NAME = "libexecutorch_backend_xnnpack.so"
_NEEDED = ("libexecutorch.so", "libexecutorch_threadpool.so")


def plugin_path() -> Path:
    """The plug-in, for LD_PRELOAD or for linking."""
    if not (FOLDER / _NAME).exists():
        raise PluginError("this build of xgr has no ExecuTorch plug-in")
    return FOLDER / _NAME


def _is_loaded(name: str | Path) -> bool:
    try:
        ctypes.CDLL(str(name), mode=os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


def _executorch_libraries() -> Path:
    wanted = f"xgr's plug-in is built for executorch=={_EXECUTORCH_VERSION}"
    try:
        installed = metadata.distribution("executorch")
    except metadata.PackageNotFoundError:
        raise PluginError(f"{wanted}, which is not installed") from None
    if installed.version.partition("+")[0] != _EXECUTORCH_VERSION:
        raise PluginError(f"{wanted}, but {installed.version} is installed")
    return Path(str(installed.locate_file("executorch/lib")))


def _spell(key: str, value: bool | int) -> str:
    text = str(value).lower()
    check(library.xgr_option_parse, c_string(key.encode()), c_string(text.encode()), ctypes.byref(Option()))
    return f"{key}={text}"


def _load(plugin: Path, libraries: Path) -> None:
    try:
        for path in [*(libraries / name for name in _NEEDED), plugin]:
            ctypes.CDLL(str(path))
    except OSError as refusal:
        raise PluginError(f"the plug-in cannot be loaded: {refusal}") from refusal


def use_in_executorch(**options: bool | int) -> None:
    """Makes xgr's graph runtime ExecuTorch's XnnpackBackend in this process. Call it before importing ExecuTorch.

    `options` are the backend's first values, with `use_graph_runtime` true unless they say otherwise. They go into
    XGR_OPTIONS, before what that holds already, which wins. A second call changes nothing.
    Raises PluginError if it comes too late, or if ExecuTorch is missing or of another version.
    """
    plugin = plugin_path()
    spelled = ",".join(_spell(key, value) for key, value in {"use_graph_runtime": True, **options}.items())
    if _is_loaded(plugin):
        return
    libraries = _executorch_libraries()
    if _is_loaded(_NAME):
        raise PluginError(
            "too late: ExecuTorch has loaded its own XnnpackBackend. Call xgr.use_in_executorch() before importing it"
        )
    _load(plugin, libraries)
    os.environ["XGR_OPTIONS"] = ",".join(filter(None, [spelled, os.environ.get("XGR_OPTIONS")]))
