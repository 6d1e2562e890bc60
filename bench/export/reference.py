"""Records a model's call and PyTorch's answer to it."""

import json
from collections.abc import Callable

import numpy as np
import torch

from bench.models import Model

Inputs = tuple[torch.Tensor, ...]

_JITTER = 1e-4
_JITTER_TRIALS = 4


def rounding_noise(module: torch.nn.Module, call: Callable[[], torch.Tensor]) -> float:
    """How far `call()` moves when a few roundings fall the other way, as they do between two correct runtimes.

    The module's float constants are jittered by far less than a quantisation step, then restored. That flips only
    values near a tie, and the later layers spread those flips.
    """
    expected = call().clone()
    stored = [*module.parameters(), *module.buffers()]
    constants = [t for t in stored if type(t.data) is torch.Tensor and t.is_floating_point()]
    originals = [t.clone() for t in constants]
    noise = 0.0
    for _ in range(_JITTER_TRIALS):
        for constant in constants:
            constant.mul_(1 + _JITTER * torch.randn_like(constant))
        noise = max(noise, float((call() - expected).abs().max()))
        for constant, original in zip(constants, originals, strict=True):
            constant.copy_(original)
    return noise


def save(model: Model, inputs: Inputs, expected: torch.Tensor, noise: float | None = None) -> None:
    """Finishes the model's folder: call it after every other file is written."""
    for position, tensor in enumerate(inputs):
        np.save(model.folder / f"input_{position}.npy", tensor.contiguous().numpy())
    np.save(model.folder / "expected_0.npy", expected.contiguous().numpy())
    model.reference_file.write_text(json.dumps({"rounding_noise": noise}) + "\n")
