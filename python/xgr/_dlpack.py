"""Reads DLPack tensors. NumPy's own reader refuses the types that it lacks, such as bfloat16."""

import ctypes
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

import numpy as np

from xgr._errors import InvalidArgumentError

_HOST_DEVICES = (1, 3, 11)  # The CPU, and pinned memory of CUDA and of ROCm.
_NAMES = {
    0: "int{}",
    1: "uint{}",
    2: "float{}",
    4: "bfloat{}",
    5: "complex{}",
    6: "bool",
    10: "float8_e4m3fn",
    11: "float8_e4m3fnuz",
    12: "float8_e5m2",
    13: "float8_e5m2fnuz",
}


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


_VERSIONED_HEADER_SIZE = 32
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Borrowed:
    """Shows a tensor to NumPy as opaque elements. The capsule is never consumed, so it frees the tensor as it goes."""

    def __init__(self, capsule: object, tensor: _DLTensor) -> None:
        size = tensor.bits // 8
        self._capsule = capsule
        self.__array_interface__ = {
            "version": 3,
            "typestr": f"|V{size}",
            "shape": tuple(tensor.shape[: tensor.ndim]),
            "strides": tuple(step * size for step in tensor.strides[: tensor.ndim]) if tensor.strides else None,
            "data": ((tensor.data or ctypes.addressof(tensor)) + tensor.byte_offset, True),  # Empty ones may be NULL.
        }


def _export(value: Any) -> object:
    try:
        return value.__dlpack__(max_version=(1, 0))
    except TypeError:
        return value.__dlpack__()


def view(value: Any) -> tuple[np.ndarray, str]:
    """An array on the same memory, and PyTorch's name for its type."""
    if value.__dlpack_device__()[0] not in _HOST_DEVICES:
        raise InvalidArgumentError("it is not in the CPU's memory")
    if hasattr(value, "resolve_neg"):  # Torch may only note a negation or a conjugation, which DLPack cannot pass on.
        value = value.resolve_conj().resolve_neg()
    try:
        capsule = _export(value)
    except (BufferError, RuntimeError) as refusal:
        raise InvalidArgumentError(str(refusal)) from refusal
    kind = _capsule_name(capsule)
    offset = _VERSIONED_HEADER_SIZE if kind == b"dltensor_versioned" else 0
    tensor = _DLTensor.from_address(_capsule_pointer(capsule, kind) + offset)
    if tensor.code not in _NAMES or tensor.lanes != 1 or tensor.bits % 8 != 0:
        raise InvalidArgumentError(f"xgr has no type for DLPack's code {tensor.code} of {tensor.bits} bits")
    return np.asarray(_Borrowed(capsule, tensor)), _NAMES[tensor.code].format(tensor.bits)
