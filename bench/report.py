"""Presents a run's results, as Markdown and as JSON."""

import json
import os
import platform
import re
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path

from bench.contenders import CONTENDERS
from bench.markdown import table
from bench.measure import Result
from bench.models import MODELS
from bench.top_five import Verdict

_SUBJECT = "xgr"
_PACKAGES = ("executorch", "torch", "onnxruntime", "openvino", "nncf", "ai-edge-litert", "mnn", "ncnn")


def _cpu_name() -> str:
    match = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return match[1] if match else platform.machine()


@dataclass
class Run:
    threads: list[int]
    rounds: int
    seconds: float
    cpu: str = field(default_factory=_cpu_name)
    cpu_count: int = field(default_factory=lambda: len(os.sched_getaffinity(0)))
    versions: dict[str, str] = field(default_factory=lambda: {name: version(name) for name in _PACKAGES})
    results: list[Result] = field(default_factory=list)
    top_five: list[Verdict] = field(default_factory=list)
    failed_exports: list[str] = field(default_factory=list)

    def passed(self) -> bool:
        """A model that xgr refuses is reported, but is no failure. Nor is anything that a peer does."""
        faults = [r for r in self.results if CONTENDERS[r.contender].ours and r.status in ("wrong", "failed")]
        return not faults and not self.failed_exports and all(verdict.same for verdict in self.top_five)


def to_json(run: Run) -> str:
    return json.dumps(asdict(run), indent=2) + "\n"


def to_markdown(run: Run) -> str:
    sections = [_times(run), _ratios(run), _memory(run), _problems(run), _top_five(run)]
    return "\n\n".join(section for section in sections if section)


def _times(run: Run) -> str:
    if not run.rounds or not run.results:
        return ""
    caption = (
        f"Milliseconds by thread count ({' / '.join(map(str, run.threads))}) on {run.cpu}, {run.cpu_count} CPUs: "
        f"the best of {run.rounds} medians over {run.seconds:g} s."
    )
    columns = {CONTENDERS[name].title: [name] for name in _unique(result.contender for result in run.results)}
    return _table(run, caption, columns, lambda model, names: _time_cell(run, model, names[0]))


def _ratios(run: Run) -> str:
    timed = [name for name in CONTENDERS if any(r.contender == name and r.median_ms for r in run.results)]
    columns = {CONTENDERS[name].title: [name] for name in timed if name != _SUBJECT}
    if _SUBJECT not in timed or not columns:
        return ""
    if peers := [name for name in timed if not CONTENDERS[name].ours]:
        columns["Fastest peer"] = peers
    caption = "xgr's speed against each (their time over xgr's; above 1, xgr is faster)."
    return _table(run, caption, columns, lambda model, names: _ratio_cell(run, model, names))


def lead_over_peers(run: Run, model: str) -> tuple[float, str] | None:
    """The geometric mean over the thread counts of the fastest peer's time over xgr's, and that peer on the first."""
    peers = [r for r in run.results if r.model == model and r.median_ms and not CONTENDERS[r.contender].ours]
    names = [r.contender for r in peers]
    times = [(_fastest(run, model, names, n), _fastest(run, model, [_SUBJECT], n)) for n in run.threads]
    ratios = [theirs / ours for theirs, ours in times if theirs and ours]
    if len(ratios) < len(times):
        return None
    first = min(peers, key=lambda r: (r.threads, r.median_ms))
    return statistics.geometric_mean(ratios), CONTENDERS[first.contender].title


def _memory(run: Run) -> str:
    """Only programs that do not start Python report these."""
    names = _unique(r.contender for r in run.results if r.rounds and "peak_rss_mb" in r.rounds[0])
    caption = f"Load in milliseconds, and peak resident MiB, on {run.threads[0]} thread(s)."
    columns = {CONTENDERS[name].title: [name] for name in names}
    return _table(run, caption, columns, lambda model, one: _memory_cell(run, model, one[0])) if names else ""


def _memory_cell(run: Run, model: str, contender: str) -> str:
    wanted = (model, contender, run.threads[0])
    rounds = [each for r in run.results if (r.model, r.contender, r.threads) == wanted for each in r.rounds]
    keys = [key for key in ("load_ms", "peak_rss_mb") if rounds and key in rounds[0]]
    return ", ".join(f"{min(each[key] for each in rounds):.0f}" for key in keys)


def _problems(run: Run) -> str:
    lines = [f"- {MODELS[name].title}: the export failed" for name in run.failed_exports]
    lines += _unique(
        f"- {MODELS[r.model].title} on {CONTENDERS[r.contender].title}: {r.status}: {r.message}"
        for r in run.results
        if r.status != "ok"
    )
    return "\n".join(["Not timed:", "", *lines]) if lines else ""


def _top_five(run: Run) -> str:
    lines = [f"- {v.photograph} on {CONTENDERS[v.contender].title}: {v.message}" for v in run.top_five]
    return "\n".join(["ResNet-18's top five classes:", "", *lines]) if lines else ""


def _time_cell(run: Run, model: str, contender: str) -> str:
    results = [r for r in run.results if (r.model, r.contender) == (model, contender)]
    if not any(r.median_ms for r in results):
        return " / ".join(_unique(r.status for r in results))
    return " / ".join(_milliseconds(r.median_ms) if r.median_ms else r.status for r in results)


def _ratio_cell(run: Run, model: str, rivals: Sequence[str]) -> str:
    ratios = []
    for threads in run.threads:
        ours, theirs = _fastest(run, model, [_SUBJECT], threads), _fastest(run, model, rivals, threads)
        ratios.append(f"{theirs / ours:.2f}" if ours and theirs else "-")
    return "" if set(ratios) == {"-"} else " / ".join(ratios)


def _fastest(run: Run, model: str, contenders: Sequence[str], threads: int) -> float | None:
    results = [r for r in run.results if (r.model, r.threads) == (model, threads) and r.contender in contenders]
    return min((r.median_ms for r in results if r.median_ms), default=None)


def _table(run: Run, caption: str, columns: dict[str, list[str]], cell: Callable[[str, list[str]], str]) -> str:
    """One row per model. `columns` maps each heading to the contenders that `cell` is asked about."""
    models = _unique(result.model for result in run.results)
    rows = [[MODELS[model].title, *(cell(model, names) for names in columns.values())] for model in models]
    return f"{caption}\n\n{table(['Model', *columns], rows)}"


def _milliseconds(value: float) -> str:
    return f"{value:#.3g}" if value < 99.95 else f"{value:.0f}"


def _unique(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))
