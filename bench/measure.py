"""Checks and times the entrants of one model."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from bench import accuracy
from bench.process import Entrant, Failure


@dataclass
class Result:
    model: str
    contender: str
    threads: int
    status: str = "ok"  # or a Failure's
    message: str = ""
    accuracy: dict[str, float] = field(default_factory=dict)
    median_ms: float | None = None  # the best round's median, since other work on the machine only ever adds time
    rounds: list[dict[str, float]] = field(default_factory=list)


def measure(entrants: Sequence[Entrant], rounds: int, seconds: float) -> list[Result]:
    """Only entrants with right outputs are timed. They take turns, so that a slow spell does not fall on just one."""
    results = [_check(entrant) for entrant in entrants]
    pairs = list(zip(entrants, results, strict=True))
    for number in range(rounds):
        for entrant, result in reversed(pairs) if number % 2 else pairs:
            if result.status == "ok":
                _time(entrant, result, seconds, f"round {number + 1}/{rounds}")
    return results


def _check(entrant: Entrant) -> Result:
    result = Result(entrant.model.name, entrant.contender.name, entrant.threads)
    with _recording_failure(entrant, result):
        outputs = entrant.run(entrant.model.arrays("input"))
        result.accuracy = accuracy.check(entrant.model, outputs, entrant.contender)
        _show(entrant, "error {error:.2g}, {tolerance:.2g} allowed".format(**result.accuracy))
    return result


def _time(entrant: Entrant, result: Result, seconds: float, label: str) -> None:
    with _recording_failure(entrant, result):
        result.rounds.append(entrant.bench(seconds))
        result.median_ms = min(figures["median_ms"] for figures in result.rounds)
        _show(entrant, f"{label}: {result.rounds[-1]['median_ms']:.2f} ms")


@contextmanager
def _recording_failure(entrant: Entrant, result: Result) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        result.status, result.message, result.median_ms = failure.status, str(failure), None
        _show(entrant, f"{failure.status}: {failure}")


def _show(entrant: Entrant, text: str) -> None:
    print(f"  {entrant}: {text}", file=sys.stderr)
