"""Names what is in each photograph, with ResNet-18."""

import argparse
import json
from pathlib import Path

import numpy as np
from models import exported
from PIL import Image, ImageOps

import xgr

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def pixels_of(path: Path) -> np.ndarray:
    """The central square, as float32[1, 3, 224, 224]."""
    with Image.open(path) as image:
        square = ImageOps.fit(ImageOps.exif_transpose(image).convert("RGB"), (224, 224))
    return ((np.asarray(square, np.float32) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)[np.newaxis]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path, nargs="+")
    photographs = parser.parse_args().photographs

    folder = exported("resnet18")
    model = xgr.load(folder / "model.pte")
    labels = json.loads((folder / "labels.json").read_text())
    for path in photographs:
        try:
            (logits,) = model.run(pixels_of(path))
        except OSError as refusal:
            parser.exit(1, f"{refusal}\n")
        weights = np.exp(logits[0] - logits.max())
        print(path)
        for index in np.argsort(-weights)[:5]:
            print(f"  {weights[index] / weights.sum():6.1%}  {labels[index]}")


if __name__ == "__main__":
    main()
