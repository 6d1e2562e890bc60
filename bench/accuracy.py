"""Compares a contender's outputs with PyTorch's.

An error is the largest absolute difference, as a share of PyTorch's largest absolute value. fp32 allows 1e-3, and
more for a peer that computes less exactly by design, so that it is still timed.

No fixed share suits a quantised model. Two correct runtimes round a few ties differently, and each flipped step flips
more in the next layer, by an amount that depends on the network. So the export measures that amount on the quantised
reference itself (see bench.export.reference.rounding_noise), and a runtime may differ by twice as much.

A peer that has quantised the model in its own way is compared with the float32 model instead. It may be four times as
far from that as PyTorch's quantised reference is, since it may quantise more of the layers.
"""

import json

import numpy as np

from bench.contenders import CONTENDERS, Contender
from bench.models import Model
from bench.process import Failure

_NOISE_MARGIN = 2
_OWN_QUANTISATION_MARGIN = 4


def check(model: Model, outputs: list[np.ndarray], contender: Contender = CONTENDERS["xgr"]) -> dict[str, float]:
    """Returns the error and the tolerance. Raises a "wrong" Failure if the outputs are outside it."""
    expected = [np.load(path) for path in model.arrays("expected")]
    if _describe(outputs) != _describe(expected):
        raise Failure("wrong", f"gave {_describe(outputs)}, not {_describe(expected)}")
    if contender.file_for(model) == contender.quantised_file:
        quantised, expected = expected, [np.load(path) for path in model.arrays("unquantised")]
        allowed = _OWN_QUANTISATION_MARGIN * _distance(quantised, expected)
    else:
        allowed = _NOISE_MARGIN * (json.loads(model.reference_file.read_text())["rounding_noise"] or 0)
    largest = max(float(np.abs(array).max()) for array in expected)
    error = _distance(outputs, expected) / largest
    tolerance = max(contender.tolerance, allowed / largest)
    if np.isnan(error) or error > tolerance:
        raise Failure("wrong", f"off by {error:.2g} of PyTorch's largest value; {tolerance:.2g} is allowed")
    return {"error": error, "tolerance": tolerance}


def _distance(some: list[np.ndarray], others: list[np.ndarray]) -> float:
    return float(np.max([np.abs(one - other).max() for one, other in zip(some, others, strict=True)]))


def _describe(arrays: list[np.ndarray]) -> str:
    return ", ".join(f"{array.dtype}{list(array.shape)}" for array in arrays) or "no outputs"
