"""`load` and `Model`."""

import os
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

from xgr import _profile
from xgr._errors import InvalidArgumentError
from xgr._instance import Instance
from xgr._native import check, library
from xgr._operators import Operator
from xgr._program import OptionValue, Program, Recipe, Source
from xgr._reports import Memory, Method, Step


def load(
    model: Source,
    *,
    threads: int | None = None,
    data: Source | Sequence[Source] = (),
    options: Mapping[str, OptionValue] | None = None,
    arena_limit: int | None = None,
    operators: Mapping[str, Operator] | None = None,
    progress: Callable[[float], object] | None = None,
) -> "Model":
    """Loads a .pte or .ptn from its path or its bytes.

    threads: the most is the cores that the process may use; the default is the big ones among them.
    data: the .ptd files that hold its weights, if it has any.
    options: such as `{"use_winograd": False}`. A key "METHOD:KEY" applies to one method.
    arena_limit: a call that needs more bytes of arena raises LimitExceededError.
    operators: your own, by names such as "mylib::lstm.out".
    progress: is told the fraction of the load that is done.
    """
    return Model(Program(Recipe.of(model, data, options or {}, operators or {}), progress), threads, arena_limit)


def _from_recipe(recipe: Recipe, threads: int | None, arena_limit: int | None) -> "Model":
    return Model(Program(recipe), threads, arena_limit)


def _in_order(method: Method, inputs: Sequence[object], named: Mapping[str, object]) -> list[object]:
    names = [port.name for port in method.inputs]
    if sorted(named) != sorted(names[len(inputs) :]):
        wanted = ", ".join(name or "(no name)" for name in names)
        given = f"{len(inputs)} by position and {', '.join(named)} by name"
        raise InvalidArgumentError(f"method {method.name!r} takes the inputs {wanted}, but is given {given}")
    return [*inputs, *(named[name] for name in names[len(inputs) :])]


class Model:
    """A loaded program and its state; `load` makes one.

    Threads that share a model take turns, so give each a `clone`. Wherever a `method` is None, it is the only one, or
    else "forward". It pickles as what was given to `load`, without its state.
    """

    def __init__(self, program: Program, threads: int | None, arena_limit: int | None) -> None:
        self._recipe = program.recipe
        self._methods = MappingProxyType(program.methods)
        self._settings = threads, arena_limit
        self._lock = threading.RLock()
        self._instance: Instance | None = Instance(program, threads, arena_limit)
        _models.add(self)

    @property
    def path(self) -> Path | None:
        """None if it was loaded from bytes."""
        return self._recipe.model if isinstance(self._recipe.model, Path) else None

    @property
    def options(self) -> Mapping[str, OptionValue]:
        """Those that it was loaded with."""
        return MappingProxyType(self._recipe.options)

    @property
    def methods(self) -> Mapping[str, Method]:
        return self._methods

    @property
    def metadata(self) -> dict[str, Any]:
        """What the export's `constant_methods` return, such as "get_max_seq_len". Several values come as a tuple."""
        with self._lock:
            instance = self._open()
            names = [name for name in self._methods if instance.program.is_constant(name)]
            results = {name: instance.run(name, ()) for name in names}
        return {name: values[0] if len(values) == 1 else values for name, values in results.items()}

    def run(self, /, *inputs: object, method: str | None = None, **named: object) -> tuple[Any, ...]:
        """Runs a method on NumPy arrays, DLPack tensors or Python's numbers, without holding the GIL.

        Inputs that have names in the file may be given by those. None is ever written.
        The outputs are new arrays, or Python's values where the method returns those.
        """
        with self._lock:
            instance = self._open()
            return instance.run(method, _in_order(instance.program.find(method)[0], inputs, named) if named else inputs)

    def cancel(self) -> None:
        """From another thread: makes the run in progress, if there is one, raise CancelledError."""
        if instance := self._instance:
            library.xgr_instance_cancel(instance.handle)

    @contextmanager
    def hold(self, index: int, value: object, *, method: str | None = None) -> Iterator[None]:
        """Within the block, what depends only on this input is computed once, and again after a write to it.

        Pass `value` to each run.
        """
        with self._lock:
            self._open().hold(method, index, value)
        try:
            yield
        finally:
            with self._lock:
                if self._instance is not None:
                    self._open().release(method, index)

    def reset_state(self) -> None:
        """Gives every mutable buffer, such as a KV cache, its initial contents."""
        with self._lock:
            self._open().reset_state()

    def save_state(self) -> bytes:
        """Bytes that `restore_state` takes, on any model of the same files, also in a later version of xgr."""
        with self._lock:
            return self._open().save_state()

    def restore_state(self, saved: bytes | bytearray | memoryview) -> None:
        with self._lock:
            self._open().restore_state(saved if isinstance(saved, bytes) else memoryview(saved).tobytes())

    @property
    def state_is_partial(self) -> bool:
        """True once a run has failed after changing some state, until that is reset or restored."""
        with self._lock:
            return self._open().state_is_partial

    def measure(self, *inputs: object, method: str | None = None) -> Memory:
        """The memory that this call needs, without running it."""
        with self._lock:
            return self._open().measure(method, inputs)

    def profile(self, *inputs: object, method: str | None = None, runs: int = 5) -> list[Step]:
        """The steps of this call with their best times, in the order that they finish. The state is left as it was."""
        if runs < 1:
            raise InvalidArgumentError(f"runs must be at least 1, not {runs}")
        with self._lock:
            instance = self._open()
            if self.state_is_partial:
                raise InvalidArgumentError("the state is partly updated: reset or restore it first")
            return _profile.profile(instance, lambda: instance.run(method, inputs), runs)

    def trim(self) -> None:
        """Gives back the arena, such as after an unusually large call."""
        with self._lock:
            check(library.xgr_instance_trim, self._open().handle)

    def clone(self) -> "Model":
        """A model on the same weights, with threads of its own and the initial state. The two can run at once."""
        return Model(self._open().program, *self._settings)

    def close(self) -> None:
        """Frees the model now, rather than when it is collected. Results and clones stay valid."""
        with self._lock:
            self._instance = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_recipe, (self._recipe, *self._settings)

    def __repr__(self) -> str:
        return f"<xgr.Model {str(self.path or 'from bytes')!r} with methods {list(self._methods)}>"

    def _open(self) -> Instance:
        if (instance := self._instance) is None:
            raise InvalidArgumentError("the model is closed")
        return instance


_models: weakref.WeakSet[Model] = weakref.WeakSet()


def _renew_locks() -> None:
    for model in _models:
        model._lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_locks)
