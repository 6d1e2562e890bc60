"""scikit-learn's two sample photographs, prepared as an ImageNet classifier expects them."""

import numpy as np
from PIL import Image, ImageOps
from sklearn.datasets import load_sample_image

NAMES = ("china", "flower")

_SIDE = 224
_MEAN = np.array([0.485, 0.456, 0.406], dtype=np.float32)
_DEVIATION = np.array([0.229, 0.224, 0.225], dtype=np.float32)


def load(name: str) -> np.ndarray:
    """The photograph's central square, as normalised float32 of shape [1, 3, 224, 224]."""
    image = ImageOps.fit(Image.fromarray(load_sample_image(f"{name}.jpg")), (_SIDE, _SIDE))
    pixels = (np.asarray(image, dtype=np.float32) / 255 - _MEAN) / _DEVIATION
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[np.newaxis])
