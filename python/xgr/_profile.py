"""Times the steps of a call, through the library's observer."""

import ctypes
import signal
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from xgr import _native
from xgr._instance import Instance
from xgr._native import check, library
from xgr._reports import Step

_RUNNERS = {1: "in_tree", 2: "xnnpack", 3: "delegate", 4: "user"}


@contextmanager
def _deferring_interrupts() -> Iterator[None]:
    """ctypes would swallow a KeyboardInterrupt that is raised within a callback."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    received = []
    handler = signal.signal(signal.SIGINT, lambda number, _frame: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if received:
            signal.raise_signal(signal.SIGINT)


def _observe(instance: Instance, call: Callable[[], object], before: Any, after: Any, describes_work: bool) -> None:
    observation = _native.Observation(
        before_step=_native.StepCallback(before), after_step=_native.StepCallback(after), describes_work=describes_work
    )
    with _deferring_interrupts():
        check(library.xgr_instance_observe, instance.handle, ctypes.byref(observation))
        try:
            call()
        finally:
            check(library.xgr_instance_observe, instance.handle, None)


def _describe_steps(instance: Instance, call: Callable[[], object]) -> dict[int, dict[str, Any]]:
    described: dict[int, dict[str, Any]] = {}

    def note(_context: object, pointer: Any) -> None:
        step = pointer.contents
        keys = ("op", "exported", "kernel", "reason", "operands")
        texts = {key: getattr(step, key).decode(errors="replace") for key in keys}
        described.setdefault(step.id, {**texts, "runner": _RUNNERS[step.runner], "multiply_adds": step.multiply_adds})

    _observe(instance, call, lambda *_: None, note, describes_work=True)
    return described


def _time_steps(instance: Instance, call: Callable[[], object]) -> dict[int, tuple[float, int]]:
    """Each step's seconds and executions in one run."""
    seconds: defaultdict[int, float] = defaultdict(float)
    counts: Counter[int] = Counter()
    starts: list[float] = []  # Of the steps that are open. Each moves on by the time of its bodies.

    def after(_context: object, pointer: Any) -> None:
        elapsed = time.perf_counter() - starts.pop()
        starts[:] = [start + elapsed for start in starts]
        seconds[pointer.contents.id] += elapsed
        counts[pointer.contents.id] += 1

    _observe(instance, call, lambda *_: starts.append(time.perf_counter()), after, describes_work=False)
    return {step: (seconds[step], count) for step, count in counts.items()}


def profile(instance: Instance, run: Callable[[], object], runs: int) -> list[Step]:
    """Every run starts from the instance's present state, and that is put back afterwards."""
    saved = instance.save_state()

    def call() -> None:
        try:
            run()
        finally:
            instance.restore_state(saved)

    described = _describe_steps(instance, call)
    timings = [_time_steps(instance, call) for _ in range(runs)]
    best = {step: min(timing[step] for timing in timings if step in timing) for step in timings[0] if step in described}
    return [Step(id=step, seconds=seconds, count=count, **described[step]) for step, (seconds, count) in best.items()]
