"""The private side of a model: its arena, state and threads. Only `cancel` may be called from two threads at once."""

import ctypes
import dataclasses
import operator
import os
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from xgr import _arrays, _native
from xgr._errors import InvalidArgumentError
from xgr._native import check, library
from xgr._program import Program
from xgr._reports import Memory, Method, Port
from xgr._signals import SignalWatch


def _destroy(handle: ctypes.c_void_p, process: int, _kept_alive: Program) -> None:
    if os.getpid() == process:  # A fork may have caught it in the middle of a call.
        library.xgr_instance_destroy(handle)


def count_or_0(name: str, value: int | None) -> int:
    if value is not None and not 0 < value < 2**63:
        raise InvalidArgumentError(f"{name} must be a positive number or None, not {value}")
    return operator.index(value or 0)


def instance_options(threads: int | None, arena_limit: int | None) -> _native.InstanceOptions:
    return _native.InstanceOptions(
        thread_count=count_or_0("threads", threads), arena_limit=count_or_0("arena_limit", arena_limit)
    )


def _room_for(port: Port) -> np.ndarray | None:
    """An output of a fixed shape is written straight into its array."""
    is_fixed = port.kind != "none" and port.min_shape == port.max_shape
    return np.empty(port.min_shape, _arrays.storage_of(port.dtype)) if is_fixed else None


def _buffer_of(array: np.ndarray | None) -> _native.Buffer:
    return _native.Buffer() if array is None else _native.Buffer(array.ctypes.data, array.nbytes)


class Instance:
    def __init__(self, program: Program, threads: int | None, arena_limit: int | None) -> None:
        options = instance_options(threads, arena_limit)
        self.program = program
        self.handle = ctypes.c_void_p()
        self.held: dict[tuple[str, int], _arrays.Held] = {}
        check(library.xgr_instance_create, program.handle, ctypes.byref(options), ctypes.byref(self.handle))
        weakref.finalize(self, _destroy, self.handle, os.getpid(), program).atexit = False
        self._signals = SignalWatch(self.handle, library.xgr_instance_cancel_when)

    def _input(self, method: Method, index: int, value: object) -> _arrays.Input:
        given = _arrays.Input(value, index, method.inputs[index] if index < len(method.inputs) else None)
        held = self.held.get((method.name, index))
        if held is None or not held.is_given_as(value, given):
            return given
        if not held.is_still(given):
            self.hold(method.name, index, held.value)
        return self.held[method.name, index].copy

    def _tensors(self, method: Method, values: Sequence[object]) -> tuple[Any, list[_arrays.Input]]:
        """The C array, and what must live as long as it is used."""
        inputs = [self._input(method, index, value) for index, value in enumerate(values)]
        return (_native.Tensor * len(inputs))(*[each.tensor for each in inputs]), inputs

    def _result(self, method: int, index: int, port: Port, array: np.ndarray | None) -> Any:
        if port.kind == "none":
            return None
        if array is None:
            tensor = _native.Tensor()
            check(library.xgr_instance_output, self.handle, method, index, ctypes.byref(tensor))
            array = _arrays.copy_of(tensor, port.dtype)
        return _arrays.as_result(array, port)

    def run(self, name: str | None, values: Sequence[object]) -> tuple[Any, ...]:
        method, handle = self.program.find(name)
        tensors, inputs = self._tensors(method, values)
        arrays = [_room_for(port) for port in method.outputs]
        buffers = (_native.Buffer * len(arrays))(*map(_buffer_of, arrays))
        with self._signals, self.program.serving():
            check(library.xgr_instance_run_into, self.handle, handle, tensors, len(inputs), buffers, len(arrays))
        return tuple(self._result(handle, i, port, arrays[i]) for i, port in enumerate(method.outputs))

    def measure(self, name: str | None, values: Sequence[object]) -> Memory:
        method, handle = self.program.find(name)
        tensors, inputs = self._tensors(method, values)
        info = _native.MemoryInfo()
        with self._signals, self.program.serving():
            check(library.xgr_instance_measure, self.handle, handle, tensors, len(inputs), ctypes.byref(info))
        return Memory(**{field.name: getattr(info, field.name) for field in dataclasses.fields(Memory)})

    def _find_input(self, name: str | None, index: int) -> tuple[Method, int]:
        method, handle = self.program.find(name)
        if not 0 <= index < len(method.inputs):
            raise InvalidArgumentError(f"method {method.name!r} has no input {index}; it has {len(method.inputs)}")
        return method, handle

    def hold(self, name: str | None, index: int, value: object) -> None:
        method, handle = self._find_input(name, index)
        held = _arrays.Held(value, index, method.inputs[index])
        check(library.xgr_instance_hold_input, self.handle, handle, index, ctypes.byref(held.copy.tensor))
        self.held[method.name, index] = held

    def release(self, name: str | None, index: int) -> None:
        method, handle = self._find_input(name, index)
        check(library.xgr_instance_release_input, self.handle, handle, index)
        self.held.pop((method.name, index), None)

    def save_state(self) -> bytes:
        saved = ctypes.create_string_buffer(library.xgr_instance_saved_state_size(self.handle))
        check(library.xgr_instance_save_state, self.handle, saved, len(saved))
        return saved.raw

    def restore_state(self, saved: bytes) -> None:
        check(library.xgr_instance_restore_state, self.handle, saved, len(saved))

    def reset_state(self) -> None:
        check(library.xgr_instance_reset_state, self.handle)

    @property
    def state_is_partial(self) -> bool:
        return library.xgr_instance_state_is_partial(self.handle)
