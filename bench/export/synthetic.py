"""Models that are made up to stress one thing."""

import torch

from bench.export import formats
from bench.models import Model


def small_layers(model: Model) -> None:
    """Each step is a few microseconds, so whatever it costs to share one among threads shows."""
    layers = [layer for _ in range(30) for layer in (torch.nn.Linear(256, 256), torch.nn.ReLU())]
    formats.write_fp32(model, torch.nn.Sequential(*layers), (torch.randn(8, 256),))
