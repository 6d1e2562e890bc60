"""Converts arrays between types of numbers, where no value changes."""

import numpy as np

from xgr._errors import InvalidArgumentError


def from_bfloat16(bits: np.ndarray) -> np.ndarray:
    wide = bits.view(np.uint16).astype(np.uint32)
    wide <<= 16
    return wide.view(np.float32)


def _to_bfloat16(numbers: np.ndarray) -> np.ndarray:
    wide = numbers.astype(np.float32)
    return np.asarray(np.where(np.isnan(wide), 0x7FC0, wide.view(np.uint32) >> 16), np.uint16)


def rounded_to_bfloat16(numbers: np.ndarray) -> np.ndarray:
    """From float32, to the nearest and ties to even."""
    bits = numbers.view(np.uint32)
    return np.asarray(np.where(np.isnan(numbers), 0x7FC0, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16), np.uint16)


def _numbers_type(name: str) -> np.dtype | None:
    """None for the types that NumPy lacks."""
    is_number = name.startswith(("float", "int", "uint", "complex")) and hasattr(np, name)
    return np.dtype(name) if is_number or name == "bool" else None


def _changed(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    kinds = before.dtype.kind, after.dtype.kind
    if kinds[0] != kinds[1] and any(each.dtype.kind in "iu" and each.itemsize == 8 for each in (before, after)):
        wide = np.clongdouble if "c" in kinds else np.longdouble  # NumPy would compare them as float64.
        before, after = before.astype(wide), after.astype(wide)
    return np.asarray((before != after) & ~(np.isnan(before) & np.isnan(after) & (before.imag == after.imag)))


def _refusal(given: str, wanted: str, what: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"it is {given} and must be {wanted}, which cannot hold {what}; convert it yourself")


def exactly(array: np.ndarray, given: str, wanted: str) -> np.ndarray | None:
    """The array, whose elements are `given`, as `wanted`. None unless both are plain numbers."""
    source, target = _numbers_type(given), _numbers_type(wanted)
    if (source is None and given != "bfloat16") or (target is None and wanted != "bfloat16"):
        return None
    numbers = from_bfloat16(array) if source is None else array.view(source)
    float_size = 2 if target is None else np.finfo(target).bits // 8 if target.kind in "fc" else None
    if (
        float_size and numbers.dtype.kind in "iu" and numbers.itemsize >= float_size
    ):  # Mostly tokens in the wrong place.
        raise _refusal(given, wanted, f"every {given}")
    with np.errstate(all="ignore"):
        if target is None:
            converted = _to_bfloat16(numbers.real)
        else:
            converted = (numbers if target.kind == "c" else numbers.real).astype(target)
        changed = _changed(numbers, from_bfloat16(converted) if target is None else converted)
    if changed.any():
        index = tuple(map(int, np.unravel_index(changed.argmax(), changed.shape)))
        raise _refusal(given, wanted, f"the {numbers[index].item()} at {list(index)}")
    return converted
