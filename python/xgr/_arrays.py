"""Turns Python's arrays into xgr's tensors, and back."""

import ctypes
import functools
import itertools
from typing import Any

import numpy as np

from xgr import _dlpack
from xgr._errors import InvalidArgumentError
from xgr._native import Tensor, library
from xgr._reports import Port

_CODES = dict(
    itertools.takewhile(
        lambda entry: entry[0] != "unknown", ((library.xgr_dtype_name(c).decode(), c) for c in itertools.count(1))
    )
)
_KINDS_THAT_FIT = {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}


@functools.cache
def _name_of(dtype: np.dtype) -> str:
    return dtype.name


@functools.cache
def storage_of(name: str) -> np.dtype:
    """NumPy's type of that name, or else unsigned integers of its size."""
    if name.startswith(("float", "int", "uint", "complex", "bool")) and hasattr(np, name):
        return np.dtype(name)
    return np.dtype(bool if name == "bool" else f"u{library.xgr_dtype_size(_CODES[name])}")


def _from_numbers(value: object, name: str) -> np.ndarray:
    """Python's numbers have no width, so they take the input's, where that loses no more than rounding."""
    try:
        array, wanted = np.asarray(value), storage_of(name)
    except ValueError as refusal:
        raise InvalidArgumentError(str(refusal)) from refusal
    if _name_of(wanted) != name or (array.size > 0 and array.dtype.kind not in _KINDS_THAT_FIT[wanted.kind]):
        return array
    with np.errstate(over="ignore"):
        converted = array.astype(wanted)
    kept = np.isinf(converted) == np.isinf(array) if wanted.kind in "fc" else converted == array
    return converted if np.all(kept) else array


def _as_array(value: Any, port: Port | None) -> tuple[np.ndarray, str]:
    if not isinstance(value, np.ndarray):
        if hasattr(value, "__dlpack__"):
            return _dlpack.view(value)
        has_no_type = isinstance(value, list | tuple | int | float) and not isinstance(value, np.generic)
        value = _from_numbers(value, port.dtype) if has_no_type and port else np.asarray(value)
    if not value.dtype.isnative:
        value = value.astype(value.dtype.newbyteorder("="))
    return value, _name_of(value.dtype)


def _make_dense(array: np.ndarray) -> tuple[np.ndarray, bytes | None]:
    """The array and its dim order. It is copied only if no order of its dims makes it dense."""
    if array.flags.aligned:
        if array.flags.c_contiguous:
            return array, None
        order = sorted(range(array.ndim), key=lambda dim: -array.strides[dim])
        if array.transpose(order).flags.c_contiguous:
            return array, bytes(order)
    return array.copy(order="C"), None


class Input:
    """A tensor, and the array that it points into."""

    __slots__ = ("array", "tensor")

    def __init__(self, value: object, index: int, port: Port | None) -> None:
        try:
            array, name = _as_array(value, port)
            if name not in _CODES:
                raise InvalidArgumentError(f"xgr has no type for {type(value).__name__} of {name}")
        except InvalidArgumentError as refusal:
            raise InvalidArgumentError(f"input {index}: {refusal}") from refusal.__cause__
        self.array, order = _make_dense(array)
        dims = (ctypes.c_int64 * array.ndim)(*array.shape)
        self.tensor = Tensor(_CODES[name], array.ndim, dims, order, self.array.ctypes.data, array.nbytes)


def copy_of(tensor: Tensor, port: Port) -> np.ndarray:
    array = np.empty(tensor.dims[: tensor.rank], storage_of(port.dtype))
    ctypes.memmove(array.ctypes.data, tensor.data, array.nbytes)
    return array


def as_result(array: np.ndarray, port: Port) -> Any:
    """What the method would return in Python."""
    if port.kind == "scalar":
        return array.item()
    if port.kind == "string":
        return array.tobytes().decode(errors="surrogateescape")
    if port.dtype == "bfloat16":
        wide = array.astype(np.uint32)
        wide <<= 16
        return wide.view(np.float32)
    return array
