"""Writes tests/fixtures/patterns/FAMILY.pte for the named families, or for all. Needs PyTorch and ExecuTorch.

A case is a method NAME from the real exporter. `NAME:steps` returns what its plan must hold, `NAME:tolerance` the error
allowed, and `NAME:0`, `NAME:1`... each return the inputs of a call and then PyTorch's outputs.
"""

import copy
import importlib
import sys
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower

HERE = Path(__file__).parent


def metadata_of(case):
    reference = copy.deepcopy(case.module)
    methods = {f"{case.name}:steps": case.steps, f"{case.name}:tolerance": case.tolerance}
    for number, inputs in enumerate(case.calls):
        outputs = reference(*inputs)
        tensors = [*inputs, *([outputs] if torch.is_tensor(outputs) else outputs)]
        methods[f"{case.name}:{number}"] = [each.clone(memory_format=torch.contiguous_format) for each in tensors]
    return methods


@torch.no_grad()
def program_bytes(family):
    cases = list(importlib.import_module(f"families.{family}").cases())
    metadata = {name: value for case in cases for name, value in metadata_of(case).items()}
    methods = {
        case.name: torch.export.export(case.module, case.calls[0], dynamic_shapes=case.dynamic_shapes) for case in cases
    }
    partitioners = {case.name: [XnnpackPartitioner()] if case.delegated else [] for case in cases}
    lowered = to_edge_transform_and_lower(methods, partitioner=partitioners, constant_methods=metadata)
    return lowered.to_executorch().buffer


for name in sys.argv[1:] or sorted(path.stem for path in (HERE / "families").glob("*.py")):
    torch.manual_seed(0)
    (HERE.parent / "fixtures" / "patterns" / f"{name}.pte").write_bytes(program_bytes(name))
