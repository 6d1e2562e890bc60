"""`python -m bench.export NAME` fills one model's folder."""

import importlib
import sys

import torch

from bench.models import KINDS, LARGE, MODELS, SMOLLM2_FOR_MLX


def main(name: str) -> None:
    model = (MODELS | {each.name: each for each in (LARGE, SMOLLM2_FOR_MLX, *KINDS)})[name]
    model.folder.mkdir(parents=True, exist_ok=True)
    module, function = model.recipe.split(".")
    recipe = getattr(importlib.import_module(f"bench.export.{module}"), function)
    torch.manual_seed(0)
    with torch.no_grad():
        recipe(model)


if __name__ == "__main__":
    main(sys.argv[1])
