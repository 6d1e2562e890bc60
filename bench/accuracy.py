"""Compares a contender's outputs with PyTorch's.

An error is the largest absolute difference, as a share of PyTorch's largest absolute value. fp32 allows 1e-3.

No fixed share suits a quantised model. Two correct runtimes round a few ties differently, and each flipped step flips
more in the next layer, by an amount that depends on the network. So the export measures that amount on the quantised
reference itself (see bench.export.reference.rounding_noise), and a runtime may differ by twice as much.
"""

import json

import numpy as np

from bench.models import Model
from bench.process import Failure

_FP32_TOLERANCE = 1e-3
_NOISE_MARGIN = 2


def check(model: Model, outputs: list[np.ndarray]) -> dict[str, float]:
    """Returns the error and the tolerance. Raises a "wrong" Failure if the outputs are outside it."""
    expected = [np.load(path) for path in model.arrays("expected")]
    if _describe(outputs) != _describe(expected):
        raise Failure("wrong", f"gave {_describe(outputs)}, not {_describe(expected)}")
    largest = max(float(np.abs(array).max()) for array in expected)
    error = float(np.max([np.abs(got - want).max() for got, want in zip(outputs, expected, strict=True)])) / largest
    noise = json.loads(model.reference_file.read_text())["rounding_noise"] or 0
    tolerance = max(_FP32_TOLERANCE, _NOISE_MARGIN * noise / largest)
    if np.isnan(error) or error > tolerance:
        raise Failure("wrong", f"off by {error:.2g} of PyTorch's largest value; {tolerance:.2g} is allowed")
    return {"error": error, "tolerance": tolerance}


def _describe(arrays: list[np.ndarray]) -> str:
    return ", ".join(f"{array.dtype}{list(array.shape)}" for array in arrays) or "no outputs"
