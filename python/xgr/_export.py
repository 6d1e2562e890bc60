"""`export`: ExecuTorch's whole-graph exporter, and a check of its file against PyTorch. Only this needs torch."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from xgr._errors import InvalidArgumentError, UnsupportedError
from xgr._model import load


@dataclass(frozen=True, kw_only=True)
class Exported:
    """What `export` wrote, and how xgr's outputs for the example differ from PyTorch's."""

    path: Path
    size: int  # bytes
    largest_error: float  # infinite if a shape differs, or only one of the two has a NaN somewhere
    relative_error: float  # the most, over the outputs, of an output's largest error over its largest magnitude


def _write(program: Any, path: Path) -> None:
    from executorch.backends.native import get_default_compile_config
    from executorch.backends.native.partitioner import NativePartitioner
    from executorch.backends.native.passes import get_default_passes
    from executorch.exir import to_edge_transform_and_lower
    from executorch.exir.native import to_native

    if path.suffix == ".ptn":
        to_native(program).save(str(path))
        return
    lowered = to_edge_transform_and_lower(
        program,
        transform_passes=get_default_passes(),
        partitioner=[NativePartitioner(external_constants_tag=None)],
        compile_config=get_default_compile_config(),
    ).to_executorch()
    with path.open("wb") as file:
        lowered.write_to_file(file)


def _eager_outputs(module: Any, inputs: tuple[Any, ...]) -> list[Any]:
    """Leaves the inputs and the module's buffers as they are."""
    import torch
    from torch.utils._pytree import tree_leaves, tree_map_only

    buffers = {name: buffer.clone() for name, buffer in module.named_buffers()}
    with torch.no_grad():
        results = torch.func.functional_call(module, buffers, tree_map_only(torch.Tensor, torch.clone, inputs))
    return [leaf.float() if getattr(leaf, "dtype", None) == torch.bfloat16 else leaf for leaf in tree_leaves(results)]


def _errors(ours: Any, theirs: Any) -> tuple[float, float]:
    if theirs is None or isinstance(theirs, str):
        return (0, 0) if ours == theirs else (np.inf, np.inf)
    got, wanted = np.asarray(ours) + np.float64(0), np.asarray(theirs) + np.float64(0)
    if got.shape != wanted.shape:
        return np.inf, np.inf
    differs = (got != wanted) & ~(np.isnan(got) & np.isnan(wanted))
    error = np.nan_to_num(np.abs(got[differs] - wanted[differs]), nan=np.inf, posinf=np.inf).max(initial=0)
    magnitude = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    return float(error), float(error / (magnitude or 1))


def export(
    module: Any, example_inputs: tuple[Any, ...], path: str | os.PathLike[str], *, dynamic_shapes: Any = None
) -> Exported:
    """Writes a torch.nn.Module as one .pte or .ptn file, by the path's suffix, and runs the example on it.

    The module is exported in the mode that it is in, so call its `eval()` first. `dynamic_shapes` is that of
    torch.export.export. It needs ExecuTorch 1.6, whose own errors come through as they are.
    """
    path = Path(path)
    if path.suffix not in (".pte", ".ptn"):
        raise InvalidArgumentError(f"{path} must end in .pte or .ptn")
    if not isinstance(example_inputs, tuple):
        raise InvalidArgumentError(
            f"example_inputs must be a tuple, such as (x,), not a {type(example_inputs).__name__}"
        )
    try:
        import executorch.backends.native  # noqa: F401
        import torch
        from torch.utils._pytree import tree_leaves
    except ImportError as error:
        raise UnsupportedError(f"xgr.export needs torch and ExecuTorch 1.6: {error}") from error

    expected = _eager_outputs(module, example_inputs)
    _write(torch.export.export(module, example_inputs, dynamic_shapes=dynamic_shapes), path)
    outputs = load(path).run(*(leaf.detach() for leaf in tree_leaves(example_inputs) if isinstance(leaf, torch.Tensor)))
    errors = [_errors(*pair) for pair in zip(outputs[len(outputs) - len(expected) :], expected, strict=True)]
    largest, relative = np.max([(0, 0), *errors], axis=0).tolist()
    return Exported(path=path, size=path.stat().st_size, largest_error=largest, relative_error=relative)
