"""Small models, with random weights, of the families that are neither image classifiers nor transformers."""

import torch
from torch import Tensor, nn, randn
from torch.nn import functional

from bench.export import formats
from bench.models import Model


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def _dilated(channels: int, size: int, dilation: int) -> nn.Module:
    padding = size // 2 * dilation
    return Residual(nn.LeakyReLU(0.1), nn.Conv1d(channels, channels, size, dilation=dilation, padding=padding))


def vocoder(model: Model) -> None:
    layers: list[nn.Module] = [nn.Conv1d(80, 256, 7, padding=3)]
    for channels, rate in (128, 8), (64, 8), (32, 4):
        layers += [nn.LeakyReLU(0.1), nn.ConvTranspose1d(2 * channels, channels, 2 * rate, rate, rate // 2)]
        layers += [_dilated(channels, size, dilation) for size in (3, 7) for dilation in (1, 3)]
    layers += [nn.LeakyReLU(), nn.Conv1d(32, 1, 7, padding=3), nn.Tanh()]
    formats.write_fp32(model, nn.Sequential(*layers), (randn(1, 80, 40),))


class _Experts(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.router = nn.Linear(width, 8)
        self.up = nn.Parameter(randn(8, 2 * hidden, width) / width**0.5)
        self.down = nn.Parameter(randn(8, width, hidden) / hidden**0.5)

    def forward(self, x: Tensor) -> Tensor:
        scores, chosen = self.router(x).topk(2)
        gate, up = torch.einsum("ti,taoi->tao", x, self.up[chosen]).chunk(2, -1)
        results = torch.einsum("tao,taio->tai", functional.silu(gate) * up, self.down[chosen])
        return x + (results * scores.softmax(-1)[..., None]).sum(1)


def experts(model: Model) -> None:
    formats.write_fp32(model, nn.Sequential(_Experts(512, 1024), _Experts(512, 1024)), (randn(1, 512),))


def video(model: Model) -> None:
    def unit(convolution: nn.Conv3d) -> nn.Module:
        return nn.Sequential(convolution, nn.BatchNorm3d(convolution.out_channels), nn.ReLU())

    convolutions = [nn.Conv3d(3, 32, (1, 3, 3), (1, 2, 2), (0, 1, 1)), nn.Conv3d(32, 32, 3, padding=1)]
    for inputs, outputs in (32, 48), (48, 96):
        convolutions += [
            nn.Conv3d(inputs, 3 * inputs, 1),
            nn.Conv3d(3 * inputs, 3 * inputs, 3, (1, 2, 2), 1, groups=3 * inputs),
        ]
        convolutions += [nn.Conv3d(3 * inputs, outputs, 1), nn.Conv3d(outputs, outputs, (3, 1, 1), padding=(1, 0, 0))]
    layers = [*map(unit, convolutions), nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.Linear(96, 400)]
    formats.write_fp32(model, nn.Sequential(*layers), (randn(1, 3, 8, 64, 64),))


class _Recommender(nn.Module):
    def __init__(self, tables: int) -> None:
        super().__init__()
        self.tables = nn.ModuleList(nn.Embedding(10000, 64) for _ in range(tables))
        self.top = nn.Sequential(
            nn.Linear(tables**2, 512), nn.ReLU(), nn.Linear(512, 256), nn.ReLU(), nn.Linear(256, 1)
        )

    def forward(self, items: Tensor) -> Tensor:
        features = torch.stack([table(items[:, i]).mean(1) for i, table in enumerate(self.tables)], 1)
        return self.top((features @ features.mT).flatten(1))


def recommender(model: Model) -> None:
    formats.write_fp32(model, _Recommender(12), (torch.randint(10000, (256, 12, 20)),))


class _StateSpace(nn.Module):
    def __init__(self, width: int, inner: int, states: int) -> None:
        super().__init__()
        self.expand = nn.Linear(width, 2 * inner)
        self.convolution = nn.Conv1d(inner, inner, 4, padding=3, groups=inner)
        self.select = nn.Linear(inner, 3 * states)
        self.rate = nn.Linear(states, inner)
        self.decay = nn.Parameter(-1 - states * torch.rand(inner, states))
        self.shrink = nn.Linear(inner, width)

    def forward(self, x: Tensor) -> Tensor:
        signal, gate = self.expand(x).chunk(2, -1)
        signal = functional.silu(self.convolution(signal.mT)[..., : x.shape[1]]).mT
        rates, into, out_of = self.select(signal).chunk(3, -1)
        rates = functional.softplus(self.rate(rates))[..., None]
        kept, added = (rates * self.decay).exp(), rates * signal[..., None] * into[:, :, None]
        states = [added[:, 0]]
        for step in range(1, x.shape[1]):
            states.append(kept[:, step] * states[-1] + added[:, step])
        read = torch.stack([(state * out_of[:, step, None]).sum(-1) for step, state in enumerate(states)], 1)
        return x + self.shrink(read * functional.silu(gate))


def state_space(model: Model) -> None:
    formats.write_fp32(model, _StateSpace(768, 1536, 16), (randn(1, 16, 768),))


class _Recurrent(nn.LSTM):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x)[0]


def lstm(model: Model) -> None:
    formats.write_fp32(model, _Recurrent(256, 256, 2, batch_first=True), (randn(1, 32, 256),))


def super_resolution(model: Model) -> None:
    layers = [part for inputs in (3, 32, 32) for part in (nn.Conv2d(inputs, 32, 3, padding=1), nn.PReLU(32))]
    layers += [nn.Conv2d(32, 27, 3, padding=1), nn.PixelShuffle(3)]
    formats.write_fp32(model, nn.Sequential(*layers), (torch.rand(1, 3, 120, 160),))


class _Level(nn.Module):
    """One level of a U-Net, around those below it."""

    def __init__(self, channels: int, depth: int) -> None:
        super().__init__()

        def block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
            return nn.Sequential(nn.GroupNorm(8, inputs), nn.SiLU(), nn.Conv2d(inputs, outputs, 3, stride, 1))

        below = _Level(2 * channels, depth - 1) if depth > 1 else block(2 * channels, 2 * channels)
        self.first = Residual(block(channels, channels), block(channels, channels))
        self.below = nn.Sequential(block(channels, 2 * channels, 2), below, nn.Upsample(scale_factor=2))
        self.last = block(3 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        x = self.first(x)
        return self.last(torch.cat([x, self.below(x)], 1))


def unet(model: Model) -> None:
    module = nn.Sequential(nn.Conv2d(4, 32, 3, padding=1), _Level(32, 2), nn.Conv2d(32, 4, 3, padding=1))
    formats.write_fp32(model, module, (randn(1, 4, 64, 64),))
