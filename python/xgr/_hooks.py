"""Lets the library call a user's function of one argument, and carries its exceptions back to the caller.

As in _callbacks, the library resumes a generator, so that Ctrl-C strikes inside a `try`. That is the C callback's
context, and the callback is `send` itself.
"""

from collections.abc import Callable, Generator
from types import GeneratorType
from typing import Any

from xgr import _native

_REPORT = _native.ProgressReport(GeneratorType.send)
MASK = _native.Mask(GeneratorType.send)


class Hooks:
    """A context for the calls that may reach its hooks, which raises what they raised. It must outlive those calls."""

    def __init__(self, cancel: Callable[[], None] = lambda: None) -> None:
        self._cancel = cancel
        self._raised: list[BaseException] = []
        self._kept_alive: list[object] = []

    def context_for(self, function: Callable[[Any], object]) -> object:
        server = _serve(function, self._raised, self._cancel)
        next(server)
        self._kept_alive.append(server)
        return server

    def progress(self, report: Callable[[float], object] | None) -> _native.Progress:
        return _native.Progress(self.context_for(report), _REPORT) if report else _native.Progress()

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        if self._raised:
            raise self._raised[0] from None


def _serve(
    function: Callable[[Any], object], raised: list[BaseException], cancel: Callable[[], None]
) -> Generator[None, Any, None]:
    while True:
        try:
            argument = yield
            while not raised:
                function(argument)
                argument = yield
        except GeneratorExit:
            return
        except BaseException as exception:
            raised.append(exception)
            cancel()
