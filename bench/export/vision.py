"""Image models, called on one 224 x 224 photograph unless they say otherwise."""

import json

import numpy as np
import timm
import torch
import torchvision
from timm.data import ImageNetInfo

from bench import photographs
from bench.export import formats
from bench.models import Model


class _FirstOutput(torch.nn.Module):
    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.module(pixels)[0]


def mobilenet_v2(model: Model) -> None:
    # Centred on ReLU's kink, random layers amplify rounding noise until int8 outputs differ as much between runtimes
    # as between photographs, and the check means nothing. A bias damps that, and does not change the work.
    bias = 2.0 if model.quantised else 0.0
    _write(model, _with_batch_statistics(torchvision.models.mobilenet_v2(), bias))


def mobilenet_v3_small(model: Model) -> None:
    _write(model, _with_batch_statistics(torchvision.models.mobilenet_v3_small()))


def resnet18(model: Model) -> None:
    module = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    _save_photographs(model, module)
    _write(model, module)


def resnet50(model: Model) -> None:
    _write(model, timm.create_model("resnet50.a1_in1k", pretrained=True))


def vit(model: Model) -> None:
    from transformers import ViTForImageClassification  # slow to import, and few recipes need it

    _write(model, _FirstOutput(ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")))


def dinov2(model: Model) -> None:
    from transformers import Dinov2Model

    _write(model, _FirstOutput(Dinov2Model.from_pretrained("facebook/dinov2-small")))


def convnext(model: Model) -> None:
    _write(model, torchvision.models.convnext_tiny(layer_scale=0.5))  # the initial scale would hide every block


def efficientnet(model: Model) -> None:
    _write_batch(model, torchvision.models.efficientnet_b0(), 160)


def googlenet(model: Model) -> None:
    _write_batch(model, torchvision.models.googlenet(aux_logits=False, init_weights=True), 192)


def regnet(model: Model) -> None:
    _write_batch(model, torchvision.models.regnet_y_800mf(), 128)


def _write_batch(model: Model, module: torch.nn.Module, size: int) -> None:
    batch = torch.nn.functional.interpolate(torch.cat(_images()[:4]), size).contiguous()
    formats.write_fp32(model, _with_batch_statistics(module), (batch,))


def _images() -> list[torch.Tensor]:
    """Both photographs and their mirror images."""
    originals = [torch.from_numpy(photographs.load(name)) for name in photographs.NAMES]
    return originals + [image.flip(axis) for axis in (2, 3) for image in originals]


def _write(model: Model, module: torch.nn.Module) -> None:
    samples = [(image,) for image in _images()]
    if model.quantised:
        formats.write_int8(model, module, samples, dynamic=False)
    else:
        formats.write_fp32(model, module, samples[0])


def _with_batch_statistics(module: torch.nn.Module, bias: float = 0.0) -> torch.nn.Module:
    """Sets the batch norms' statistics from one batch; with the initial ones, random weights' activations vanish."""
    for layer in module.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.bias.fill_(bias)
    module.train()(torch.cat(_images()))
    return module


def _save_photographs(model: Model, module: torch.nn.Module) -> None:
    """Writes what bench.top_five reads: each photograph, PyTorch's logits for it, and the classes' names."""
    for name in photographs.NAMES:
        pixels = photographs.load(name)
        np.save(model.folder / f"photograph_{name}.npy", pixels)
        np.save(model.folder / f"logits_{name}.npy", module(torch.from_numpy(pixels)).numpy())
    info = ImageNetInfo()
    labels = [info.index_to_description(index).split(",")[0] for index in range(info.num_classes())]
    (model.folder / "labels.json").write_text(json.dumps(labels))
