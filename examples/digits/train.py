"""Train a small CNN on handwritten digits, and write digits.pte and samples.txt beside this file.

Needs torch, executorch and scikit-learn.

The data is scikit-learn's copy of the test set of "Optical Recognition of Handwritten Digits" by E. Alpaydin and
C. Kaynak (1998), from the UCI Machine Learning Repository, licensed CC BY 4.0: 1,797 images of 8x8 pixels from 0 to 16.
"""

from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from sklearn.datasets import load_digits
from torch import Tensor, nn

HERE = Path(__file__).parent
HELD_OUT_COUNT = 360
EPOCH_COUNT = 30
BATCH_SIZE = 32


def load_shuffled() -> tuple[Tensor, Tensor]:
    digits = load_digits()
    order = torch.randperm(len(digits.target))
    images = torch.tensor(digits.images, dtype=torch.float32).unsqueeze(1)
    return images[order], torch.tensor(digits.target)[order]


def make_network() -> nn.Module:
    """Map pixels of shape [N, 1, 8, 8] to logits of shape [N, 10]."""
    return nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * 4 * 4, 32),
        nn.ReLU(),
        nn.Linear(32, 10),
    )


def train(network: nn.Module, images: Tensor, labels: Tensor) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), lr=2e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCH_COUNT)
    for epoch in range(EPOCH_COUNT):
        for batch in torch.randperm(len(labels)).split(BATCH_SIZE):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(images[batch]), labels[batch]).backward()
            optimizer.step()
        schedule.step()
        print(f"\repoch {epoch + 1} of {EPOCH_COUNT}", end="", flush=True)
    print()


def export(model: nn.Module, example: Tensor) -> bytes:
    """Lower the model for XNNPACK, and insist that no operator stays outside the delegate."""
    exported = torch.export.export(model, (example,))
    program = to_edge_transform_and_lower(exported, partitioner=[XnnpackPartitioner()]).to_executorch()
    outside = [operator.name for operator in program.executorch_program.execution_plan[0].operators]
    if outside:
        raise RuntimeError(f"operators outside the delegate: {outside}")
    return bytes(program.buffer)


def format_samples(images: Tensor, labels: Tensor) -> str:
    """Give the first image of each digit, whether or not the model gets it right."""
    lines = [
        "# Held-out images from 'Optical Recognition of Handwritten Digits' (E. Alpaydin, C. Kaynak, 1998, CC BY 4.0).",
        "# Each line is a label, then 8x8 pixels from 0 to 16, row by row.",
    ]
    for digit in range(10):
        pixels = images[labels == digit][0].int().flatten().tolist()
        lines.append(" ".join(str(number) for number in [digit, *pixels]))
    return "\n".join(lines) + "\n"


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    images, labels = load_shuffled()
    network = make_network()
    train(network, images[HELD_OUT_COUNT:], labels[HELD_OUT_COUNT:])

    images, labels = images[:HELD_OUT_COUNT], labels[:HELD_OUT_COUNT]
    model = nn.Sequential(network, nn.Softmax(dim=-1)).eval()
    right = int((model(images).argmax(dim=-1) == labels).sum())
    print(f"{right} of {HELD_OUT_COUNT} held-out images are right")
    (HERE / "digits.pte").write_bytes(export(model, images[:1].clone()))
    (HERE / "samples.txt").write_text(format_samples(images, labels))


if __name__ == "__main__":
    main()
