"""Checks that pretrained ResNet-18 gives PyTorch's top five classes, in order, for real photographs."""

import json
from dataclasses import dataclass

import numpy as np

from bench.process import Entrant, Failure

MODEL = "resnet18"


@dataclass(frozen=True)
class Verdict:
    contender: str
    photograph: str
    same: bool
    message: str


def check(entrant: Entrant) -> list[Verdict]:
    files = sorted(entrant.model.folder.glob("photograph_*.npy"))
    return [_classify(entrant, file.stem.removeprefix("photograph_")) for file in files]


def _classify(entrant: Entrant, photograph: str) -> Verdict:
    folder = entrant.model.folder
    try:
        got = _top_five(entrant.run([folder / f"photograph_{photograph}.npy"])[0])
    except Failure as failure:
        return Verdict(entrant.contender.name, photograph, False, f"{failure.status}: {failure}")
    expected = _top_five(np.load(folder / f"logits_{photograph}.npy"))
    labels = json.loads((folder / "labels.json").read_text())
    got_names, expected_names = (", ".join(labels[index] for index in classes) for classes in (got, expected))
    remark = "as PyTorch" if got == expected else f"WRONG: PyTorch gives {expected_names}"
    return Verdict(entrant.contender.name, photograph, got == expected, f"{got_names} ({remark})")


def _top_five(logits: np.ndarray) -> list[int]:
    return [int(index) for index in np.argsort(-logits[0])[:5]]
