"""Distances and Fourier transforms."""

import torch
from harness import Computed, case
from torch import randn

INF = float("inf")


def distances():
    for power in (0.0, 1.0, 2.0, 0.5, INF):
        yield case("_cdist_forward.out", randn(2, 1, 2, 3).round(), randn(2, 3, 3).round(), power, None)
    yield case("_cdist_forward.out", randn(2, 0), randn(3, 0), 2.0, None)
    yield case("_pdist_forward.out", randn(4, 3), 3.0)
    yield case("_pdist_forward.out", randn(1, 3))


def transforms():
    # 37 and 74 have a factor too large for a pass of its own.
    for length in (1, 2, 15, 37, 74, 400):
        signal = randn(length, dtype=torch.float64)
        yield case("_fft_r2c.out", signal, [0], 1, True, static_only=True)
        yield case("_fft_c2r.out", torch.fft.rfft(signal), [0], 2, length, static_only=True)
    yield case("_fft_r2c.out", randn(3, 2, 4), [2, 0], 0, True)
    yield case("_fft_r2c.out", randn(3, 4), [0, 1], 2, False)
    yield case("_fft_c2r.out", randn(3, 2, 3, dtype=torch.complex64), [0, 2], 1, Computed(4))
    yield case("_fft_c2c.out", randn(2, 6, dtype=torch.complex64), [1], 0, False)
    short = randn(2, dtype=torch.complex64)
    yield case("_fft_c2r.out", short, [0], 0, Computed(8), expected=randn(8), refuses="transform of length 8")


def cases():
    yield from distances()
    yield from transforms()
