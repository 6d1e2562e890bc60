"""Lets Python's signal handlers run during a call, so that one that raises, as Ctrl-C's does, stops it."""

import ctypes
import threading
from collections.abc import Generator

from xgr import _native
from xgr._native import check, library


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


class SignalWatch:
    """A context for one instance's calls. It leaves those of other threads alone, as they never run handlers."""

    def __init__(self, instance: ctypes.c_void_p) -> None:
        self._instance = instance
        self._raised: list[BaseException] = []
        catcher = _catch_into(self._raised)
        next(catcher)
        self._condition = _native.CancelCondition(catcher.send)
        self._is_set = False

    def __enter__(self) -> None:
        is_main = threading.get_ident() == threading.main_thread().ident
        if is_main != self._is_set:
            check(library.xgr_instance_cancel_when, self._instance, self._condition if is_main else None, None)
            self._is_set = is_main

    def __exit__(self, *_: object) -> None:
        if self._raised:
            first = self._raised[0]
            self._raised.clear()
            raise first from None
