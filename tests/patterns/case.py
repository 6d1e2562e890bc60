"""What the families are written with."""

from dataclasses import dataclass

import torch
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from torch import nn
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e


@dataclass
class Case:
    """`steps` names steps, by their operators or their kernel, that the plan has, and after a "-" those that it
    must not have."""

    name: str
    steps: str
    module: nn.Module
    calls: list
    dynamic_shapes: object = None
    tolerance: float = 1e-5  # A share of the output's largest finite magnitude.
    delegated: bool = True


class Function(nn.Module):
    """Calls `body` with its parts, and then its inputs."""

    def __init__(self, body, *parts):
        super().__init__()
        self.body = body
        self.parts = nn.ModuleList(parts)
        self.eval()

    def forward(self, *inputs):
        return self.body(*self.parts, *inputs)


class Weights(nn.Module):
    """Calls `body` with its buffers, and then its inputs."""

    def __init__(self, body, *buffers):
        super().__init__()
        self.body = body
        self.count = len(buffers)
        for index, buffer in enumerate(buffers):
            self.register_buffer(f"buffer_{index}", buffer)

    def forward(self, *inputs):
        return self.body(*[getattr(self, f"buffer_{index}") for index in range(self.count)], *inputs)


def int8(module, inputs, *, dynamic):
    config = get_symmetric_quantization_config(is_per_channel=True, is_dynamic=dynamic)
    observed = prepare_pt2e(torch.export.export(module, inputs).module(), XNNPACKQuantizer().set_global(config))
    observed(*inputs)
    return convert_pt2e(observed)
