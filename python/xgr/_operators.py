"""Operators written in Python: what their functions are given, and what is done with their results."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from xgr import _arrays, _conversion, _native
from xgr._errors import InvalidArgumentError
from xgr._native import library

_NONE, _TENSOR, _INT, _FLOAT, _BOOL, _STRING = range(6)


@dataclass(frozen=True)
class Operator:
    """An operator of your own, for `load`. Both functions take the arguments of its schema, without the outs.

    kernel: returns an array for each out, or the array itself if there is one. It is given copies, which it may keep.
    shape: returns the outs' shapes likewise. It is given a `Shaped` for each tensor. Only dynamic shapes need it.
    changes: the positions of the arguments that the kernel changes in place.
    sized_by: the positions of the tensors whose contents `shape` needs, and is then given.
    """

    kernel: Callable[..., Any]
    shape: Callable[..., Any] | None = None
    changes: Sequence[int] = ()
    sized_by: Sequence[int] = ()

    def __post_init__(self) -> None:
        if not callable(self.kernel) or not (self.shape is None or callable(self.shape)):
            raise InvalidArgumentError("an operator's kernel and shape must be functions")
        if any(position not in range(64) for position in (*self.changes, *self.sized_by)):
            raise InvalidArgumentError("changes and sized_by take positions of arguments, from 0 to 63")


@dataclass(frozen=True)
class Shaped:
    """A tensor whose contents are not known yet."""

    shape: tuple[int, ...]
    dtype: np.dtype


def _type_name(tensor: Any) -> str:
    return library.xgr_dtype_name(tensor.dtype).decode()


def _shape_of(tensor: Any) -> tuple[int, ...]:
    return tuple(tensor.dims[: tensor.rank])


def _tensor(tensor: _native.Tensor, has_contents: bool) -> np.ndarray | Shaped:
    name = _type_name(tensor)
    if not has_contents:
        return Shaped(_shape_of(tensor), _arrays.storage_of("float32" if name == "bfloat16" else name))
    array = _arrays.copy_of(tensor, name)
    return _conversion.from_bfloat16(array) if name == "bfloat16" else array


def _operands(address: int | None, count: int) -> Sequence[_native.OperatorArgument]:
    return ctypes.cast(address or 0, ctypes.POINTER(_native.OperatorArgument))[:count] if count else []


def _value(operand: _native.OperatorArgument, has_contents: bool) -> Any:
    if operand.kind == _NONE:
        return None
    if operand.kind == _TENSOR:
        return _tensor(operand.tensor, has_contents)
    if operand.kind in (_INT, _FLOAT, _BOOL):
        return {_INT: operand.integer, _FLOAT: operand.real, _BOOL: bool(operand.integer)}[operand.kind]
    if operand.kind == _STRING:
        return ctypes.string_at(operand.text, operand.count).decode(errors="surrogateescape")
    return [_value(item, has_contents) for item in _operands(operand.items, operand.count)]


def _changed_tensors(operator: Operator, arguments: list[Any]) -> Iterator[Any]:
    """In the order of the library's outputs: plain arguments, and then the items of lists."""
    changed = [argument for position, argument in enumerate(arguments) if position in operator.changes]
    items = [item for argument in changed if isinstance(argument, list) for item in argument]
    return (each for each in changed + items if isinstance(each, np.ndarray | Shaped))


def _one_for_each_out(result: Any, is_single: bool, count: int) -> list[Any]:
    results = [result] if is_single else list(result)
    if len(results) != count:
        raise InvalidArgumentError(f"the operator has {count} outs, but its function returned {len(results)}")
    return results


def set_shapes(call: _native.OperatorCall) -> None:
    operator = call.context
    operands = _operands(call.arguments, call.argument_count)
    arguments = [_value(operand, position in operator.sized_by) for position, operand in enumerate(operands)]
    count = call.output_count - len(list(_changed_tensors(operator, arguments)))
    result = operator.shape(*arguments)
    is_single = count > 0 and all(np.ndim(dim) == 0 for dim in result)
    for index, shape in enumerate(_one_for_each_out(() if result is None else result, is_single, count)):
        output = call.outputs[index]
        if len(shape) != output.rank or any(dim not in range(2**63) for dim in map(int, shape)):
            raise InvalidArgumentError(f"output {index} has rank {output.rank}, so its shape cannot be {tuple(shape)}")
        for axis, dim in enumerate(shape):
            output.dims[axis] = dim


def _store(result: Any, index: int, output: _native.OperatorOutput) -> None:
    array, name = np.asarray(result), _type_name(output)
    wanted = _arrays.storage_of("float32" if name == "bfloat16" else name)
    is_bits = name not in (wanted.name, "bfloat16")
    if array.shape != _shape_of(output) or not np.can_cast(array.dtype, wanted, "no" if is_bits else "same_kind"):
        raise InvalidArgumentError(
            f"output {index} must be {name}{list(_shape_of(output))}, "
            f"but the kernel gave {array.dtype}{list(array.shape)}"
        )
    array = np.ascontiguousarray(array, wanted)
    array = _conversion.rounded_to_bfloat16(array) if name == "bfloat16" else array
    ctypes.memmove(output.data, array.ctypes.data, output.size)


def run_kernel(call: _native.OperatorCall) -> None:
    operator = call.context
    arguments = [_value(operand, True) for operand in _operands(call.arguments, call.argument_count)]
    changed = list(_changed_tensors(operator, arguments))
    count = call.output_count - len(changed)
    result = operator.kernel(*arguments)
    outs = _one_for_each_out(result, not isinstance(result, tuple | list), count) if count else []
    for index, each in enumerate(outs + changed):
        _store(each, index, call.outputs[index])
