"""One model by each export route, to compare with its float32. A model's name is BODY_ROUTE."""

from collections.abc import Callable

import torch
from torch import Tensor, nn, randn
from torch.nn import functional
from torchao.quantization import Int8DynamicActivationIntxWeightConfig, PerGroup, quantize_

from bench.export import formats, reference
from bench.export.families import Residual
from bench.models import Model

_HEAD = 64
_GROUP = 32


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.RMSNorm(width, 1e-5) for _ in range(2))
        self.projections = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(4))
        self.up, self.down = nn.Linear(width, 6 * width, bias=False), nn.Linear(3 * width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        normal = self.norms[0](x)
        heads = [each(normal).unflatten(-1, (-1, _HEAD)).transpose(1, 2) for each in self.projections[:3]]
        x = x + self.projections[3](functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2))
        gate, up = self.up(self.norms[1](x)).chunk(2, -1)
        return x + self.down(functional.silu(gate) * up)


def _transformer(tokens: int) -> tuple[nn.Module, Tensor]:
    return nn.Sequential(_Block(1024), _Block(1024)), randn(1, tokens, 1024)


def _cnn() -> tuple[nn.Module, Tensor]:
    layers: list[nn.Module] = []
    for inputs, channels in (3, 32), (32, 64), (64, 128):
        pair = [nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2)]
        layers += [nn.Conv2d(inputs, channels, 3, 2, 1), nn.ReLU(), Residual(pair[0], nn.ReLU(), pair[1])]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 1000)), randn(1, 3, 160, 160)


class _InHalves(nn.Module):
    def __init__(self, inner: nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        self.inner, self.dtype = inner.to(dtype), dtype

    def forward(self, x: Tensor) -> Tensor:
        return self.inner(x.to(self.dtype)).float()


class _WeightOnly(nn.Module):
    """Written out, as torchao's weight-only configurations do not export for XNNPACK."""

    def __init__(self, linear: nn.Linear, bits: int) -> None:
        super().__init__()
        self.shape, self.bits = linear.weight.shape, bits
        groups = linear.weight.reshape(-1, _GROUP if bits == 4 else self.shape[1])
        self.register_buffer("scales", groups.abs().amax(1, keepdim=True) / (2 ** (bits - 1) - 1))
        levels = (groups / self.scales).round().to(torch.int8)
        low, high = (levels + 8).to(torch.uint8).chunk(2, 1)
        self.register_buffer("levels", low + 16 * high if bits == 4 else levels)

    def forward(self, x: Tensor) -> Tensor:
        levels = (
            torch.cat([self.levels % 16, self.levels // 16], 1).float() - 8 if self.bits == 4 else self.levels.float()
        )
        return functional.linear(x, (levels * self.scales).view(self.shape))


def _with_levels(module: nn.Module, bits: int) -> nn.Module:
    for name, child in module.named_children():
        setattr(module, name, _WeightOnly(child, bits) if isinstance(child, nn.Linear) else _with_levels(child, bits))
    return module


def _with_dynamic_levels(module: nn.Module) -> nn.Module:
    quantize_(module, Int8DynamicActivationIntxWeightConfig(torch.int4, PerGroup(_GROUP)))
    return module


_BODIES: dict[str, Callable[[], tuple[nn.Module, Tensor]]] = {
    "cnn": _cnn,
    "prefill": lambda: _transformer(64),
    "token": lambda: _transformer(1),
}
_ROUTES: dict[str, Callable[[nn.Module], nn.Module]] = {
    "fp32": lambda module: module,
    "fp16": lambda module: _InHalves(module, torch.float16),
    "bf16": lambda module: _InHalves(module, torch.bfloat16),
    "int8": lambda module: _with_levels(module, 8),
    "int4": lambda module: _with_levels(module, 4),
    "8da4w": _with_dynamic_levels,
}


def routed(model: Model) -> None:
    """A model of halves is allowed the noise of its own roundings: its distance from the same weights in float32."""
    body, route = model.name.split("_")
    module, x = _BODIES[body]()
    module = _ROUTES[route](module).eval()
    noise = None
    if isinstance(module, _InHalves):
        wide = module.inner.float()(x.to(module.dtype).float())
        module.inner.to(module.dtype)
        noise = float((module(x) - wide).abs().max())
    elif route == "8da4w":
        noise = reference.rounding_noise(module, lambda: module(x))
    formats.write_fp32(model, module, (x,), noise=noise)
