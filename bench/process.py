"""Runs or times one model on one contender, in a fresh process."""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.contenders import Contender
from bench.models import Model

_EXIT_REFUSED = 1
_HANG_SECONDS = 600


class Failure(Exception):
    """A contender gave no usable result. `status` is "refused" for a clean refusal, else "failed" or "wrong"."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Entrant:
    model: Model
    contender: Contender
    threads: int
    xgr: Path

    def __str__(self) -> str:
        return f"{self.model.name}, {self.contender.name}, {self.threads} thread{'s' if self.threads > 1 else ''}"

    def run(self, inputs: Sequence[Path]) -> list[np.ndarray]:
        with tempfile.TemporaryDirectory() as folder:
            self._start("run", inputs, ["--output-dir", folder])
            return [np.load(Path(folder, f"output_{i}.npy")) for i in range(len(os.listdir(folder)))]

    def bench(self, seconds: float) -> dict[str, float]:
        """The program's own figures, which include `median_ms`."""
        options = ["--seconds", str(seconds), "--json"]
        options += ["--hold", str(self.model.held_input)] if self.contender.holds else []
        printed = self._start("bench", self.model.arrays("input"), options, seconds)
        try:
            return json.loads(printed)
        except json.JSONDecodeError:
            raise Failure("failed", f"printed no JSON: {printed[:200]!r}") from None

    def _start(self, verb: str, inputs: Sequence[Path], options: list[str], seconds: float = 0) -> str:
        model, contender = self.model, self.contender
        command = [*contender.program(model, self.xgr), verb, str(model.folder / contender.file_for(model))]
        command += ["--threads", str(self.threads), *contender.options, "--method", model.method]
        command += [word for path in inputs for word in ("--input", str(path))]
        return output_of(command + options, contender.environment, seconds)


def output_of(command: list[str], settings: Mapping[str, str] | None = None, seconds: float = 0) -> str:
    """Raises a Failure unless the command succeeds. `seconds` is how long it is meant to take."""
    # NumPy's BLAS would start a pool of its own, which spins beside the contender's.
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", **(settings or {})}
    timeout = seconds + _HANG_SECONDS
    try:
        done = subprocess.run(
            command, env=environment, timeout=timeout, capture_output=True, text=True, errors="replace", check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure("failed", str(error)) from None
    if done.returncode == 0:
        return done.stdout
    if done.returncode < 0:
        raise Failure("failed", f"killed by a signal: {signal.strsignal(-done.returncode)}")
    lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
    raise Failure("refused" if done.returncode == _EXIT_REFUSED else "failed", lines[-1])
