"""Turns Python's arrays into xgr's tensors, and back."""

import ctypes
import functools
import itertools
from typing import Any

import numpy as np

from xgr import _conversion, _dlpack
from xgr._errors import InvalidArgumentError
from xgr._native import Tensor, library
from xgr._reports import Port

_CODES = dict(
    itertools.takewhile(
        lambda entry: entry[0] != "unknown", ((library.xgr_dtype_name(c).decode(), c) for c in itertools.count(1))
    )
)
_memcmp = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)(
    ("memcmp", ctypes.CDLL(None))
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
    if name == "bfloat16" and array.dtype.kind in "iu":
        return array.astype(float)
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
            if port and name != port.dtype and (converted := _conversion.exactly(array, name, port.dtype)) is not None:
                array, name = converted, port.dtype
            if name not in _CODES:
                raise InvalidArgumentError(f"xgr has no type for {type(value).__name__} of {name}")
        except InvalidArgumentError as refusal:
            keyword = f" ({port.name})" if port and port.name else ""
            raise InvalidArgumentError(f"input {index}{keyword}: {refusal}") from refusal.__cause__
        self.array, order = _make_dense(array)
        dims = (ctypes.c_int64 * array.ndim)(*array.shape)
        self.tensor = Tensor(_CODES[name], array.ndim, dims, order, self.array.ctypes.data, array.nbytes)


def _layout_of(given: Input) -> tuple[object, ...]:
    return given.tensor.dtype, given.array.shape, given.array.strides


class Held:
    """A held input. The library is given a copy, against which each run checks the caller's value for writes."""

    def __init__(self, value: object, index: int, port: Port) -> None:
        self.value = value
        self.copy = Input(value, index, port)
        self._original = self.copy.array  # Keeps the address from being given to another array.
        self._address, self._layout = self.copy.tensor.data, _layout_of(self.copy)
        self.copy.array = self.copy.array.copy(order="K")
        self.copy.tensor.data = self.copy.array.ctypes.data

    def is_given_as(self, value: object, given: Input) -> bool:
        """Whether it is the held object, or the same view of its memory."""
        return value is self.value or (given.tensor.data == self._address and _layout_of(given) == self._layout)

    def is_still(self, given: Input) -> bool:
        ours = self.copy.tensor
        return _layout_of(given) == self._layout and _memcmp(given.tensor.data, ours.data, ours.size) == 0


def copy_of(tensor: Tensor, dtype: str) -> np.ndarray:
    array = np.empty(tensor.dims[: tensor.rank], storage_of(dtype))
    ctypes.memmove(array.ctypes.data, tensor.data, array.nbytes)
    return array


def as_result(array: np.ndarray, port: Port) -> Any:
    """What the method would return in Python."""
    if port.kind == "scalar":
        return array.item()
    if port.kind == "string":
        return array.tobytes().decode(errors="surrogateescape")
    return _conversion.from_bfloat16(array) if port.dtype == "bfloat16" else array
