"""libxgr through ctypes: the structs and functions of include/xgr that the package uses. A call releases the GIL."""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, Structure, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint8, c_uint64, c_void_p
from pathlib import Path
from typing import Any, ClassVar

from xgr import _errors

FOLDER = Path(__file__).resolve().parent / "native"
library = ctypes.CDLL(str(FOLDER / "libxgr.so"))

_ERROR_SIZE = 2048


class Sized(Structure):
    _fields_: ClassVar[Sequence[tuple[str, Any]]] = (("struct_size", c_size_t),)

    def __init__(self, **fields: Any) -> None:
        super().__init__(struct_size=ctypes.sizeof(self), **fields)


class Tensor(Structure):
    _fields_ = (
        ("dtype", c_int),
        ("rank", c_size_t),
        ("dims", POINTER(c_int64)),
        ("dim_order", c_char_p),
        ("data", c_void_p),
        ("size", c_size_t),
    )


class Buffer(Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t), ("dim_order", c_char_p))


class DataSource(Structure):
    _fields_ = (("path", c_char_p), ("data", c_void_p), ("size", c_size_t))


class Option(Structure):
    _fields_ = (("key", c_char_p), ("type", c_int), ("number", c_int64), ("string", c_char_p), ("method", c_char_p))


class OperatorArgument(Structure):
    _fields_ = (
        ("kind", c_int),
        ("tensor", Tensor),
        ("integer", c_int64),
        ("real", ctypes.c_double),
        ("text", c_void_p),
        ("items", c_void_p),
        ("count", c_size_t),
    )


class OperatorOutput(Structure):
    _fields_ = (
        ("dtype", c_int),
        ("rank", c_size_t),
        ("dims", POINTER(c_int64)),
        ("data", c_void_p),
        ("size", c_size_t),
    )


class OperatorCall(Sized):
    _fields_ = (
        ("context", ctypes.py_object),
        ("arguments", c_void_p),
        ("argument_count", c_size_t),
        ("outputs", POINTER(OperatorOutput)),
        ("output_count", c_size_t),
    )


OperatorFunction = ctypes.CFUNCTYPE(c_int, POINTER(OperatorCall))  # It ignores the xgr_error that follows.


class Operator(Sized):
    _fields_ = (
        ("name", c_char_p),
        ("context", ctypes.py_object),
        ("shape", OperatorFunction),
        ("kernel", OperatorFunction),
        ("changed_arguments", c_uint64),
        ("sizing_arguments", c_uint64),
    )


ProgressReport = ctypes.CFUNCTYPE(None, ctypes.py_object, ctypes.c_double)


class Progress(Structure):
    _fields_ = (("context", ctypes.py_object), ("report", ProgressReport))


class ProgramOptions(Sized):
    _fields_ = (
        ("allocator", c_void_p * 2),
        ("data", POINTER(DataSource)),
        ("data_count", c_size_t),
        ("options", POINTER(Option)),
        ("option_count", c_size_t),
        ("snapshots", c_void_p * 2),
        ("operators", POINTER(Operator)),
        ("operator_count", c_size_t),
        ("progress", Progress),
    )


class InstanceOptions(Sized):
    _fields_ = (("thread_count", c_size_t), ("arena_limit", c_size_t))


class PortInfo(Sized):
    _fields_ = (
        ("kind", c_int),
        ("dtype", c_int),
        ("rank", c_size_t),
        ("min_dims", POINTER(c_int64)),
        ("max_dims", POINTER(c_int64)),
        ("dim_order", POINTER(c_uint8)),
        ("name", c_char_p),
    )


class MemoryInfo(Sized):
    _fields_ = (
        ("arena_size", c_size_t),
        ("arena_lower_bound", c_size_t),
        ("buffer_size", c_size_t),
        ("state_size", c_size_t),
        ("packed_weights_size", c_size_t),
        ("constant_size", c_size_t),
        ("table_size", c_size_t),
        ("bookkeeping_size", c_size_t),
        ("total_size", c_size_t),
        ("peak_size", c_size_t),
    )


class StepInfo(Sized):
    _fields_ = (
        ("op", c_char_p),
        ("kernel", c_char_p),
        ("runner", c_int),
        ("reason", c_char_p),
        ("partition", c_size_t),
        ("index", c_size_t),
        ("id", c_size_t),
        ("depth", c_size_t),
        ("operands", c_char_p),
        ("bytes_touched", c_uint64),
        ("multiply_adds", c_uint64),
        ("limit", c_char_p),
        ("node_count", c_size_t),
        ("is_plain", c_bool),
        ("exported", c_char_p),
    )


StepCallback = ctypes.CFUNCTYPE(None, c_void_p, POINTER(StepInfo))
CancelCondition = ctypes.CFUNCTYPE(c_bool, c_void_p)


class Observation(Sized):
    _fields_ = (
        ("describes_work", c_bool),
        ("context", c_void_p),
        ("before_step", StepCallback),
        ("after_step", StepCallback),
    )


class GeneratorOptions(Sized):
    _fields_ = (("instance", POINTER(InstanceOptions)), ("method", c_char_p), ("context_length", c_size_t))


class GeneratorInfo(Sized):
    _fields_ = (
        ("context_length", c_size_t),
        ("vocabulary_size", c_size_t),
        ("end_tokens", POINTER(c_int64)),
        ("end_token_count", c_size_t),
        ("encoder", c_void_p),
        ("tokens", POINTER(c_int64)),
        ("token_count", c_size_t),
    )


class Choice(Structure):
    _fields_ = (
        ("logits", POINTER(ctypes.c_float)),
        ("vocabulary_size", c_size_t),
        ("tokens", POINTER(c_int64)),
        ("token_count", c_size_t),
    )


Mask = ctypes.CFUNCTYPE(None, ctypes.py_object, POINTER(Choice))


class Generation(Sized):
    _fields_ = (
        ("prompt", POINTER(c_int64)),
        ("prompt_count", c_size_t),
        ("max_new", c_size_t),
        ("end_tokens", POINTER(c_int64)),
        ("end_token_count", c_size_t),
        ("temperature", ctypes.c_float),
        ("top_k", c_size_t),
        ("top_p", ctypes.c_float),
        ("min_p", ctypes.c_float),
        ("repetition_penalty", ctypes.c_float),
        ("seed", c_uint64),
        ("context", ctypes.py_object),
        ("mask", Mask),
        ("progress", Progress),
    )


_P, _N = c_void_p, c_size_t

# Those that cannot fail: the result, and then the parameters.
_PLAIN: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "dtype_name": (c_char_p, c_int),
    "dtype_size": (_N, c_int),
    "program_destroy": (None, _P),
    "program_method_count": (_N, _P),
    "program_method": (_P, _P, _N),
    "method_name": (c_char_p, _P),
    "method_input_count": (_N, _P),
    "method_output_count": (_N, _P),
    "method_step_count": (_N, _P),
    "instance_destroy": (None, _P),
    "instance_cancel": (None, _P),
    "instance_state_is_partial": (c_bool, _P),
    "instance_saved_state_size": (_N, _P),
    "generator_destroy": (None, _P),
    "generator_cancel": (None, _P),
}

# Those that return a status: the parameters before the xgr_error.
_CHECKED: dict[str, tuple[Any, ...]] = {
    "option_parse": (c_char_p, c_char_p, _P),
    "program_load_file": (c_char_p, _P, _P),
    "program_load_memory": (_P, _N, _P, _P),
    "method_input_info": (_P, _N, _P),
    "method_output_info": (_P, _N, _P),
    "instance_create": (_P, _P, _P),
    "instance_run_into": (_P, _P, _P, _N, _P, _N),
    "instance_cancel_when": (_P, _P, _P),
    "instance_output": (_P, _P, _N, _P),
    "instance_hold_input": (_P, _P, _N, _P),
    "instance_release_input": (_P, _P, _N),
    "instance_reset_state": (_P,),
    "instance_save_state": (_P, _P, _N),
    "instance_restore_state": (_P, _P, _N),
    "instance_measure": (_P, _P, _P, _N, _P),
    "instance_trim": (_P,),
    "instance_observe": (_P, _P),
    "generator_create": (_P, _P, _P),
    "generator_describe": (_P, _P),
    "generator_encode": (_P, _P, _N),
    "generator_start": (_P, _P),
    "generator_next": (_P, _P, _P),
    "generator_cancel_when": (_P, _P, _P),
    "generator_save": (_P, _P, _N, _P),
    "generator_restore": (_P, _P, _N),
}


def _declare() -> None:
    for name, (result, *parameters) in (_PLAIN | {k: (c_int, *v, _P) for k, v in _CHECKED.items()}).items():
        function = getattr(library, f"xgr_{name}")
        function.restype, function.argtypes = result, parameters


_declare()


def check(function: Any, *arguments: Any) -> None:
    """Calls a function that returns a status, and raises its failure."""
    error = (ctypes.c_char * _ERROR_SIZE)()
    if status := function(*arguments, error):
        raise _errors.OF_STATUS.get(status, _errors.Error)(error.value.decode(errors="backslashreplace"))


def c_string(text: bytes) -> bytes:
    """C would see only what comes before a NUL."""
    if b"\0" in text:
        raise _errors.InvalidArgumentError(f"{text!r} holds a NUL")
    return text
