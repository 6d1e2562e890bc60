"""Exports real models, checks each contender's outputs against PyTorch, and times the contenders in turn.

Progress goes to standard error, and Markdown tables to standard output. The exit status is 1 if an export fails, or
if xgr crashes or gives a wrong answer. A model that xgr refuses is only listed.
"""

import argparse
import math
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from bench import cache, chart, cores, emulated, greedy, mlx_paths, quality, report, sharing, sweep, tokens, top_five
from bench.contenders import CONTENDERS
from bench.measure import measure
from bench.models import MODELS, Model
from bench.paths import ROOT
from bench.process import Entrant

Entry = TypeVar("Entry")


def _entries_of(table: Mapping[str, Entry]) -> Callable[[str], list[Entry]]:
    def parse(text: str) -> list[Entry]:
        names = dict.fromkeys(text.split(","))
        if unknown := [name for name in names if name not in table]:
            raise argparse.ArgumentTypeError(f"unknown {unknown[0]!r}; choose from {', '.join(table)}")
        return [table[name] for name in names]

    return parse


def _thread_counts(text: str) -> list[int]:
    words = text.split(",")
    if not all(word.isdecimal() and int(word) > 0 for word in words):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of positive counts, such as 1,2")
    return sorted({int(word) for word in words})


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    for flag, table in (("--models", MODELS), ("--contenders", CONTENDERS)):
        choices = f"of {', '.join(table)} (default: all, or a few with --sharing or --emulated)"
        parser.add_argument(flag, type=_entries_of(table), metavar="A,B", help=choices)
    parser.add_argument("--threads", type=_thread_counts, default="1,2", metavar="N,M", help="(default: 1,2)")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="turns each; 0 only checks (default: 3)")
    parser.add_argument("--seconds", type=float, default=1, metavar="S", help="length of a turn (default: 1)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure to this file")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw xgr against the fastest peer, as SVG")
    parser.add_argument("--sharing", action="store_true", help="instead, time all threads against one, on busy cores")
    parser.add_argument("--cores", action="store_true", help="instead, simulate 4, 8 and 4+4 cores")
    parser.add_argument("--sweep", action="store_true", help="instead, time single operators against their limits")
    parser.add_argument(
        "--emulated",
        type=_entries_of(emulated.CPUS),
        nargs="?",
        const=list(emulated.CPUS.values()),
        metavar="A,B",
        help=f"instead, count aarch64 instructions under QEMU, on any of {', '.join(emulated.CPUS)} (default: all)",
    )
    parser.add_argument("--tokens", action="store_true", help="instead, time SmolLM2's prefill and decode")
    parser.add_argument("--large", action="store_true", help="with --tokens: a model of 1B parameters, 8k context")
    parser.add_argument("--llama-bench", type=Path, metavar="PATH", help="with --tokens: a native build of it")
    parser.add_argument("--gguf", type=Path, metavar="FILE", help="for llama-bench: the same model, all in Q4_0")
    parser.add_argument("--quality", type=Path, metavar="SPEECH.wav", help="instead, check perplexity and a transcript")
    parser.add_argument("--greedy", action="store_true", help="instead, check small language models' tokens")
    parser.add_argument("--mlx", action="store_true", help="instead, check and time SmolLM2 as exported for MLX")
    parser.add_argument("--export-only", action="store_true", help="fill the cache, and print each model's folder")
    parser.add_argument("--xgr", type=Path, default=ROOT / "build" / "xgr", metavar="PATH", help="(default: build/xgr)")
    return parser


def _parse_arguments() -> argparse.Namespace:
    parser = _parser()
    args = parser.parse_args()
    modes = ((args.emulated, emulated.MODELS), (args.sharing, sharing.MODELS), (args.cores, cores.MODELS))
    usual = next((names for is_chosen, names in modes if is_chosen), MODELS)
    args.models = args.models or [MODELS[name] for name in usual]
    args.contenders = args.contenders or [CONTENDERS[n] for n in (sharing.CONTENDERS if args.sharing else CONTENDERS)]
    if args.rounds < 0 or not 0 < args.seconds < math.inf:
        parser.error("--rounds must not be negative, and --seconds must be positive")
    if (args.llama_bench is None) != (args.gguf is None) or (args.llama_bench and not args.tokens):
        parser.error("--llama-bench and --gguf go together, and with --tokens")
    if args.json and not args.json.parent.is_dir():
        parser.error(f"--json: there is no folder {args.json.parent}")
    runs_xgr = not args.export_only and not args.emulated and any(contender.ours for contender in args.contenders)
    if runs_xgr and not args.xgr.is_file():
        parser.error(f"there is no {args.xgr}: run scripts/build, or name the program with --xgr")
    return args


def _compete(model: Model, args: argparse.Namespace, run: report.Run) -> None:
    contenders = [contender for contender in args.contenders if contender.takes(model)]
    entrants = [Entrant(model, c, threads, args.xgr.resolve()) for threads in args.threads for c in contenders]
    run.results += measure(entrants, args.rounds, args.seconds)
    if model.name == top_five.MODEL:
        for entrant in entrants:
            if entrant.contender.ours and entrant.threads == args.threads[-1]:
                run.top_five += top_five.check(entrant)


def _share_cores(args: argparse.Namespace) -> int:
    if not all(cache.ensure_exported(model) for model in args.models):
        return 1
    pairs = [(model, contender) for model in args.models for contender in args.contenders if contender.takes(model)]
    entrants = [Entrant(*pair, sharing.core_count(), args.xgr.resolve()) for pair in pairs]
    return sharing.main(entrants, max(args.rounds, 1), args.seconds)


def main() -> int:
    args = _parse_arguments()
    if args.sharing:
        return _share_cores(args)
    if args.emulated:
        return emulated.main(args.models, args.emulated) if all(map(cache.ensure_exported, args.models)) else 1
    if args.cores:
        return cores.main(args.models, max(args.rounds, 1), args.seconds)
    if args.sweep:
        return sweep.main(args.xgr.resolve(), args.seconds)
    if args.tokens:
        llama = [str(args.llama_bench), "-m", str(args.gguf)] if args.llama_bench else None
        return tokens.main(args.xgr.resolve(), llama, args.threads, max(args.rounds, 1), args.large)
    if args.greedy:
        return greedy.main(args.xgr.resolve())
    if args.mlx:
        return mlx_paths.main(args.xgr.resolve(), max(args.rounds, 1))
    if args.quality:
        return quality.main(args.xgr.resolve(), args.quality)
    run = report.Run(args.threads, args.rounds, args.seconds)
    for number, model in enumerate(args.models, start=1):
        print(f"[{number}/{len(args.models)}] {model.title}", file=sys.stderr)
        if not cache.ensure_exported(model):
            run.failed_exports.append(model.name)
        elif args.export_only:
            print(model.folder)
        else:
            _compete(model, args, run)
        if args.json:  # after each model, so that an interrupted run keeps what it has
            args.json.write_text(report.to_json(run))
    if args.chart:
        chart.draw(run, args.chart)
    if markdown := report.to_markdown(run):
        print(markdown)
    return 0 if run.passed() else 1


if __name__ == "__main__":
    sys.exit(main())
