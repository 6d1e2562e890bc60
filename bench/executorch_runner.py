"""Builds executorch_runner.cpp against the C++ SDK in the `executorch` wheel."""

import hashlib
import os
import shlex
import subprocess
import sys
from importlib.metadata import distribution, version
from pathlib import Path

from bench.paths import CACHE, SOURCES

_SOURCE = SOURCES / "executorch_runner.cpp"
_DEFINES = ("C10_USING_CUSTOM_GENERATED_MACROS", "ET_EVENT_TRACER_ENABLED", "ET_USE_THREADPOOL")
_LIBRARIES = ("", "_threadpool", "_kernels_optimized", "_kernels_quantized", "_backend_xnnpack")


def build() -> Path:
    """Returns the program, compiling it first if its source, its flags or the SDK changed."""
    command = _compile_command()
    digest = hashlib.sha256(repr((command, version("executorch"), _SOURCE.read_text())).encode()).hexdigest()
    program = CACHE / "executorch_runner"
    stamp = program.with_suffix(".sha256")
    if not (program.exists() and stamp.exists() and stamp.read_text() == digest):
        print(f"Building {program}", file=sys.stderr)
        subprocess.run([*command, "-o", str(program)], input=_SOURCE.read_bytes(), check=True)
        stamp.write_text(digest)
    return program


def _compile_command() -> list[str]:
    """It reads the source from standard input, so that every checkout shares one build."""
    sdk = Path(str(distribution("executorch").locate_file("executorch")))
    return [
        *shlex.split(os.environ.get("CXX", "c++")),
        *("-std=c++17", "-O2", "-Wall", "-Wextra", "-x", "c++", "-"),
        *("-isystem", f"{sdk}/include", "-isystem", f"{sdk}/include/executorch/runtime/core/portable_type/c10"),
        *(f"-D{name}" for name in _DEFINES),
        # Kernels and backends register themselves as they load; nothing refers to them.
        *(f"-L{sdk}/lib", f"-Wl,-rpath,{sdk}/lib", "-Wl,--no-as-needed"),
        *(f"-lexecutorch{suffix}" for suffix in _LIBRARIES),
    ]
