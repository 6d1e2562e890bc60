"""Lets the library call operators that are written in Python, and carries their exceptions back to the caller.

ctypes drops an exception that leaves a callback, and returns an arbitrary status. Ctrl-C raises one as soon as Python
enters its own code, which for a function is outside any `try`. So the library resumes generators, which are inside one.
"""

import operator
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from xgr import _native, _operators
from xgr._errors import Error, InvalidArgumentError

_OK, _FAILED = 0, 1


class _Entry(threading.local):
    """Calling it calls this thread's `resume`, with no Python code on the way."""

    resume: Callable[[Any], int] | None = None
    __call__ = property(operator.attrgetter("resume"))


_ENTRIES = {_operators.set_shapes: _Entry(), _operators.run_kernel: _Entry()}
_SHAPE, _KERNEL = map(_native.OperatorFunction, _ENTRIES.values())


def registrations(operators: Mapping[str, _operators.Operator]) -> list[_native.Operator]:
    """The library borrows each Operator."""
    for name, each in operators.items():
        if not isinstance(name, str) or not isinstance(each, _operators.Operator):
            raise InvalidArgumentError(f"operators must map names to xgr.Operator, not {name!r} to {each!r}")
    return [
        _native.Operator(
            name=_native.c_string(name.encode()),
            context=each,
            shape=_SHAPE if each.shape else _native.OperatorFunction(),
            kernel=_KERNEL,
            changed_arguments=sum({1 << position for position in each.changes}),
            sizing_arguments=sum({1 << position for position in each.sized_by}),
        )
        for name, each in operators.items()
    ]


def _serve(action: Callable[[Any], None], raised: list[BaseException]) -> Generator[int, Any, None]:
    while True:
        try:
            call = yield _FAILED
            while True:
                action(call.contents)
                call = yield _OK
        except GeneratorExit:
            return
        except BaseException as exception:
            raised.append(exception)


@contextmanager
def serving() -> Iterator[None]:
    """For a call that may reach an operator. It raises what that raised, with the library's message as a note."""
    raised: list[BaseException] = []
    outer = {entry: entry.resume for entry in _ENTRIES.values()}  # A kernel may run another model.
    try:
        for action, entry in _ENTRIES.items():
            entry.resume = _serve(action, raised).send
            entry.resume(None)
        yield
    except Error as refusal:
        if not raised:
            raise
        raised[0].add_note(f"xgr: {str(refusal).removesuffix(': invalid argument')}")
    finally:
        for entry, resume in outer.items():
            entry.resume = resume
    if raised:
        raise raised.pop(0)
