"""What a model tells about itself. Later versions may add fields, so only xgr makes these."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Port:
    """An input or an output."""

    kind: Literal["tensor", "none", "scalar", "string"]
    dtype: str  # PyTorch's name, such as "float32"
    min_shape: tuple[int, ...]
    max_shape: tuple[int | None, ...]  # None where no bound is known
    dim_order: tuple[int, ...]  # the layout that needs no copy; any other is accepted too
    name: str  # of an input, where the file has one; otherwise ""


@dataclass(frozen=True, kw_only=True)
class Method:
    name: str
    inputs: tuple[Port, ...]  # tensors only: any other input was fixed at export
    outputs: tuple[Port, ...]  # an input that the method changes comes back here, ahead of the others


@dataclass(frozen=True, kw_only=True)
class Memory:
    """Bytes that a call needs, as in xgr_memory_info."""

    arena_size: int
    arena_lower_bound: int
    buffer_size: int
    state_size: int
    packed_weights_size: int
    constant_size: int
    table_size: int
    bookkeeping_size: int
    total_size: int
    peak_size: int


@dataclass(frozen=True, kw_only=True)
class Step:
    """One step of a profile. The texts are for people, and may change between versions."""

    id: int
    op: str
    exported: str  # its main node as the file has it: by its name, or else by its operator's
    kernel: str
    runner: str  # "in_tree", "xnnpack", "delegate" or "user"
    reason: str
    operands: str
    multiply_adds: int  # of one execution
    count: int  # its executions in one run: more than one inside a loop
    seconds: float  # of them all, in the run where it was fastest, without the steps of its bodies
