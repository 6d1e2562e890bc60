"""A loaded file: the weights and plans, which a model shares with its clones."""

import ctypes
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

from xgr import _callbacks, _hooks, _native
from xgr._errors import NotFoundError
from xgr._native import c_string, check, library
from xgr._operators import Operator
from xgr._reports import Method, Port

Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview
OptionValue: TypeAlias = bool | int | str | os.PathLike[str]

_KINDS: tuple[Literal["tensor", "none", "scalar", "string"], ...] = ("tensor", "none", "scalar", "string")


@dataclass(frozen=True)
class Recipe:
    """All that is needed to load a program again, in any process."""

    model: Path | bytes
    data: tuple[Path | bytes, ...]
    options: dict[str, OptionValue]
    operators: dict[str, Operator]

    @classmethod
    def of(
        cls,
        model: Source,
        data: Source | Sequence[Source],
        options: Mapping[str, OptionValue],
        operators: Mapping[str, Operator],
    ) -> "Recipe":
        sources = [data] if isinstance(data, str | os.PathLike | bytes | bytearray | memoryview) else data
        settled = dict(options)
        if isinstance(path := settled.get("packed_cache_path"), str | os.PathLike) and path:
            settled["packed_cache_path"] = Path(path).absolute()
        return cls(_settle(model), tuple(map(_settle, sources)), settled, dict(operators))


def _settle(source: Source) -> Path | bytes:
    return bytes(source) if isinstance(source, bytes | bytearray | memoryview) else Path(source).absolute()


def _data_source(source: Path | bytes) -> _native.DataSource:
    if isinstance(source, Path):
        return _native.DataSource(c_string(os.fsencode(source)))
    return _native.DataSource(None, ctypes.cast(ctypes.c_char_p(source), ctypes.c_void_p), len(source))


def _option(name: str, value: OptionValue) -> _native.Option:
    method, colon, key = c_string(os.fsencode(name)).rpartition(b":")
    text = c_string(os.fsencode(value) if isinstance(value, str | os.PathLike) else str(value).lower().encode())
    parsed = _native.Option()
    check(library.xgr_option_parse, key, text, ctypes.byref(parsed))
    return _native.Option(key, parsed.type, parsed.number, text, method if colon else None)


def _ports(method: int, count: int, describe: Any) -> tuple[Port, ...]:
    ports = []
    for index in range(count):
        info = _native.PortInfo()
        check(describe, method, index, ctypes.byref(info))
        ports.append(
            Port(
                kind=_KINDS[info.kind],
                dtype=library.xgr_dtype_name(info.dtype).decode(),
                min_shape=tuple(info.min_dims[: info.rank]),
                max_shape=tuple(dim if dim >= 0 else None for dim in info.max_dims[: info.rank]),
                dim_order=tuple(info.dim_order[: info.rank]),
                name=info.name.decode(errors="replace"),
            )
        )
    return tuple(ports)


def _describe(method: int) -> Method:
    return Method(
        name=library.xgr_method_name(method).decode(errors="surrogateescape"),
        inputs=_ports(method, library.xgr_method_input_count(method), library.xgr_method_input_info),
        outputs=_ports(method, library.xgr_method_output_count(method), library.xgr_method_output_info),
    )


def _load(recipe: Recipe, progress: _native.Progress) -> ctypes.c_void_p:
    data = [_data_source(source) for source in recipe.data]
    options = [_option(name, value) for name, value in recipe.options.items()]
    operators = _callbacks.registrations(recipe.operators)
    settings = _native.ProgramOptions(
        data=(_native.DataSource * len(data))(*data),
        data_count=len(data),
        options=(_native.Option * len(options))(*options),
        option_count=len(options),
        operators=(_native.Operator * len(operators))(*operators),
        operator_count=len(operators),
        progress=progress,
    )
    handle = ctypes.c_void_p()
    rest = ctypes.byref(settings), ctypes.byref(handle)
    if isinstance(recipe.model, Path):
        check(library.xgr_program_load_file, c_string(os.fsencode(recipe.model)), *rest)
    else:
        check(library.xgr_program_load_memory, recipe.model, len(recipe.model), *rest)
    return handle


class Program:
    def __init__(self, recipe: Recipe, progress: Callable[[float], object] | None = None) -> None:
        self.recipe = recipe  # The library borrows its bytes and its operators.
        self.serving = _callbacks.serving if recipe.operators else nullcontext
        hooks = _hooks.Hooks()
        with hooks, self.serving():
            self.handle = _load(recipe, hooks.progress(progress))
            weakref.finalize(self, library.xgr_program_destroy, self.handle).atexit = False
        count = library.xgr_program_method_count(self.handle)
        described = [(_describe(h), h) for h in (library.xgr_program_method(self.handle, i) for i in range(count))]
        self.methods = {method.name: method for method, _ in described}
        self._entries = {entry[0].name: entry for entry in described}

    def is_constant(self, name: str) -> bool:
        method, handle = self._entries[name]
        return not method.inputs and library.xgr_method_step_count(handle) == 0

    def find(self, name: str | None) -> tuple[Method, int]:
        """A method and its handle. None stands for the only one, or else for "forward"."""
        if name is None:
            name = next(iter(self.methods)) if len(self.methods) == 1 else "forward"
        if name not in self._entries:
            raise NotFoundError(f"the program has no method {name!r}; it has {', '.join(map(repr, self.methods))}")
        return self._entries[name]
