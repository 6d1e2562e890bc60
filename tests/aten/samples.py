"""Small tensors for cases."""

import math

import torch

SPECIAL = torch.tensor([-math.inf, -30.0, -2.5, -1.0, -0.0, 0.0, 0.3, 0.5, 1.0, 1.5, 30.0, math.inf, math.nan])


def reals(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return (3 * torch.randn(shape, dtype=torch.complex128 if dtype.is_complex else torch.float64)).to(dtype)


def ints(*numbers: int, dtype: torch.dtype = torch.int64) -> torch.Tensor:
    return torch.tensor(numbers, dtype=dtype)


def counting(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.arange(math.prod(shape)).reshape(shape).to(dtype)


def channels_last(*shape: int) -> torch.Tensor:
    return counting(*shape).contiguous(memory_format=torch.channels_last)
