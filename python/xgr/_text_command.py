"""`xgr chat`, and `xgr generate` with text. docs/language-models.md is their manual."""

import argparse
import io
import json
import os
import re
import secrets
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from xgr._errors import Error, LimitExceededError
from xgr._generator import Generator, Sampling
from xgr._model import load

_QUIET_SECONDS = 0.5
_REFUSED, _WRONG_USAGE, _INTERRUPTED = 1, 2, 130


def takes(words: Sequence[str]) -> bool:
    flags = {word.partition("=")[0] for word in words[1:]}
    is_text = words[:1] == ["chat"] or (words[:1] == ["generate"] and bool(flags & {"--tokenizer", "--prompt"}))
    return is_text and not flags & {"-h", "--help"}


def _printable(text: str) -> str:
    """A terminal would obey control characters."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", text)


def _report(message: object) -> None:
    print(f"xgr: {_printable(str(message))}", file=sys.stderr, flush=True)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        _report(f"{message}; see xgr --help")
        sys.exit(_WRONG_USAGE)


def _number(kind: type, least: float, most: float = sys.float_info.max) -> Any:
    def number(text: str) -> Any:
        if not least <= (value := kind(text)) <= most:
            raise argparse.ArgumentTypeError(f"{text} is out of range")
        return value

    return number


def _parse(words: Sequence[str]) -> argparse.Namespace:
    def ids(text: str) -> list[int]:
        return [] if text == "none" else [int(word) for word in text.split(",")]

    def option(text: str) -> tuple[str, str]:
        key, value = text.split("=", 1)
        return key, value

    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("model")
    parser.add_argument("--tokenizer", required=True)
    parser.add_argument("--data", action="append", default=[])
    parser.add_argument("--option", action="append", default=[], type=option)
    parser.add_argument("--method")
    parser.add_argument("--end-tokens", type=ids)
    for flag in ("--threads", "--arena-limit", "--context", "--max-new"):
        parser.add_argument(flag, type=_number(int, 1))
    parser.add_argument("--temperature", type=_number(float, 0))
    parser.add_argument("--top-k", type=_number(int, 0))
    parser.add_argument("--top-p", type=_number(float, sys.float_info.min, 1))
    parser.add_argument("--min-p", type=_number(float, 0, 1))
    parser.add_argument("--repetition-penalty", type=_number(float, sys.float_info.min))
    parser.add_argument("--seed", type=_number(int, 0), default=secrets.randbits(32))
    if words[0] == "chat":
        parser.add_argument("--system")
    else:
        parser.add_argument("--prompt", required=True)
        parser.add_argument("--input")
        parser.add_argument("--json", action="store_true")
    return parser.parse_args(words[1:])


class _ProgressLine:
    """Shows how far a long task is, if standard error is a terminal."""

    def __init__(self, label: str) -> None:
        self._label, self._shown, self._first_time = label, "", time.monotonic() + _QUIET_SECONDS

    def __call__(self, fraction: float) -> None:
        is_due = fraction < 1 and time.monotonic() > self._first_time and sys.stderr.isatty()
        line = f"{self._label} {int(100 * fraction):3}%" if is_due else ""
        if line != self._shown:
            print(f"\r{line:{len(self._shown)}}\r", end="", file=sys.stderr, flush=True)
            self._shown = line

    def __enter__(self) -> "_ProgressLine":
        return self

    def __exit__(self, *_: object) -> None:
        self(1)


def _open(flags: argparse.Namespace) -> Generator:
    settings = {"threads": flags.threads, "arena_limit": flags.arena_limit, "options": dict(flags.option)}
    with _ProgressLine("Loading") as line, load(flags.model, data=flags.data, progress=line, **settings) as model:
        return Generator(model, flags.tokenizer, context_length=flags.context, method=flags.method)


def _sampling(flags: argparse.Namespace) -> dict[str, Any]:
    return {key: value for key, value in vars(flags).items() if key in Sampling.__annotations__ and value is not None}


def _show(pieces: Iterable[str], said: list[str]) -> None:
    try:
        for piece in pieces:
            said.append(piece)
            print(_printable(piece), end="", flush=True)
    finally:
        print(flush=True)


def _print_json(
    generator: Generator, pieces: Iterator[str], first_times: list[float], flags: argparse.Namespace
) -> None:
    prompt_count, start, said, full = len(generator.tokens), time.monotonic(), [], None
    try:
        for piece in pieces:
            said.append(piece)
    except LimitExceededError as refusal:
        if len(generator.tokens) <= generator.context_length:
            raise
        full = refusal
    end, first, tokens = time.monotonic(), first_times[-1], generator.tokens[prompt_count:]
    ends = generator.end_tokens if flags.end_tokens is None else flags.end_tokens
    summary = {
        "tokens": tokens,
        "text": "".join(said),
        "stop": "context_full" if full else "end_token" if tokens[-1] in ends else "length",
        "seed": flags.seed,
        "prompt_tokens": prompt_count,
        "first_token_ms": round(1e3 * (first - start), 3),
        "prefill_tokens_per_second": round(prompt_count / (first - start), 1),
        "decode_tokens_per_second": round((len(tokens) - 1) / (end - first), 1),
    }
    print(json.dumps(summary))
    if full:
        raise full


def _read_array(path: str) -> Any:
    try:
        return np.load(path)
    except (OSError, ValueError, EOFError) as refusal:
        raise Error(f"{path}: {refusal}") from refusal


def _generate(generator: Generator, flags: argparse.Namespace) -> None:
    prompt, times = flags.prompt, []
    if flags.input is not None:
        generator.encode(_read_array(flags.input))
    elif generator.has_encoder:
        generator.encode(prompt)
        prompt = ""
    with _ProgressLine("Reading the prompt") as line:

        def progress(fraction: float) -> None:
            line(fraction)
            times.append(time.monotonic())

        pieces = generator.generate(prompt, progress=progress, **_sampling(flags))
        if flags.json:
            _print_json(generator, pieces, times, flags)
        else:
            _show(pieces, [])


def _questions() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            print("> ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return
        if line.strip():
            yield line.removesuffix("\n")


def _chat(generator: Generator, flags: argparse.Namespace) -> int:
    """A question that gets no answer is left out of the conversation, which goes on."""
    messages = [] if flags.system is None else [{"role": "system", "content": flags.system}]
    status = 0
    for question in _questions():
        asked = [*messages, {"role": "user", "content": question}]
        said: list[str] = []
        try:
            with _ProgressLine("Reading") as line:
                _show(generator.chat(asked, progress=line, **_sampling(flags)), said)
        except LimitExceededError as refusal:
            _report(refusal)
            status = _REFUSED
        except KeyboardInterrupt:
            if not sys.stdin.isatty():
                raise
        if said:
            messages = [*asked, {"role": "assistant", "content": "".join(said)}]
    return status


def main(words: Sequence[str]) -> int:
    flags = _parse(words)
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")  # It would warn that it finds no PyTorch.
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        if words[0] == "chat":
            return _chat(_open(flags), flags)
        _generate(_open(flags), flags)
    except Error as refusal:
        _report(refusal)
        return _REFUSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0
