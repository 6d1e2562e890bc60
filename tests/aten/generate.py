"""Writes tests/fixtures/aten/FAMILY.pte for the named families, or for all. Needs PyTorch and ExecuTorch."""

import importlib
import sys
from pathlib import Path

import torch
from harness import program_bytes

HERE = Path(__file__).parent

for family in sys.argv[1:] or sorted(path.stem for path in (HERE / "cases").glob("*.py")):
    torch.manual_seed(0)
    cases = list(importlib.import_module(f"cases.{family}").cases())
    (HERE.parent / "fixtures" / "aten" / f"{family}.pte").write_bytes(program_bytes(cases))
    print(f"{family}: {len(cases)} cases")
