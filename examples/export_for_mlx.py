"""Exports a small network for ExecuTorch's MLX delegate, runs it with xgr on both paths, and compares with PyTorch.

    export_for_mlx.py build/xgr FOLDER

It needs torch and executorch, and flatc in the PATH. It works on Linux too.
"""

import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import torch


def generate_serializers() -> None:
    """The Linux wheel lacks these files. Their generator writes them, and then fails at C++ that is not needed."""
    folder = Path(str(distribution("executorch").locate_file("executorch/backends/mlx/serialization")))
    if not (folder / "mlx_graph_schema.py").exists():
        subprocess.run([sys.executable, folder / "generate.py", "--flatc", "flatc"], capture_output=True, check=False)


def export(module: torch.nn.Module, image: torch.Tensor, path: Path) -> None:
    from executorch.backends.mlx.partitioner import MLXPartitioner
    from executorch.exir import to_edge_transform_and_lower

    lowered = to_edge_transform_and_lower(torch.export.export(module, (image,)), partitioner=[MLXPartitioner()])
    path.write_bytes(lowered.to_executorch().buffer)


def main(xgr: str, folder: Path) -> None:
    nn = torch.nn
    module = nn.Sequential(
        nn.Conv2d(3, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8 * 15 * 15, 10)
    ).eval()
    image = torch.randn(1, 3, 32, 32)
    folder.mkdir(parents=True, exist_ok=True)
    generate_serializers()
    export(module, image, folder / "model.pte")
    np.save(folder / "image.npy", image.numpy())
    for setting in ("use_graph_runtime=true", "use_graph_runtime=false"):
        call = ["--input", str(folder / "image.npy"), "--output-dir", str(folder)]
        subprocess.run([xgr, "run", str(folder / "model.pte"), "--option", setting, *call], check=True)
        error = np.abs(np.load(folder / "output_0.npy") - module(image).detach().numpy()).max()
        print(f"{setting}: the largest difference from PyTorch is {error:.1e}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))
