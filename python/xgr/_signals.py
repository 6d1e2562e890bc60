"""Lets Python's signal handlers run during a call, so that one that raises, as Ctrl-C's does, stops it."""

import ctypes
import threading
from collections.abc import Generator

from xgr import _native
from xgr._native import check


def _catch_into(raised: list[BaseException]) -> Generator[bool, object, None]:
    """Python runs pending handlers whenever it enters its own code. A function would be entered outside its `try`, and
    ctypes would drop the exception; a generator is resumed inside."""
    while True:
        try:
            while True:
                yield bool(raised)
        except GeneratorExit:
            return
        except BaseException as exception:
            raised.append(exception)


def _condition_that_fills(raised: list[BaseException]) -> object:
    catcher = _catch_into(raised)
    next(catcher)
    return _native.CancelCondition(catcher.send)


class SignalWatch:
    """A context for one instance's or generator's calls. It leaves other threads alone: they never run handlers."""

    def __init__(self, instance: ctypes.c_void_p, cancel_when: object) -> None:
        self._instance = instance
        self._cancel_when = cancel_when
        self._raised: list[BaseException] = []
        self._condition: object = None
        self._kept_alive: object = None

    def __enter__(self) -> None:
        is_main = threading.get_ident() == threading.main_thread().ident
        if is_main != (self._condition is not None):
            self._set_condition(_condition_that_fills(self._raised) if is_main else None)

    def __exit__(self, *_: object) -> None:
        if self._raised:
            self._set_condition(None)  # Whoever clears the traceback's frames ends the generator.
            raised, self._raised = self._raised, []
            raise raised[0] from None

    def _set_condition(self, condition: object) -> None:
        self._kept_alive = condition, self._condition  # The library has one of the two, wherever an exception strikes.
        check(self._cancel_when, self._instance, condition, None)
        self._condition = condition
