"""`Generator`: xgr/generate.h as iterators."""

import ctypes
import functools
import operator
import os
import secrets
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypedDict, Unpack, overload

import numpy as np

from xgr import _arrays, _hooks, _native
from xgr._errors import Error, InvalidArgumentError
from xgr._instance import count_or_0, instance_options
from xgr._model import Model
from xgr._native import c_string, check, library
from xgr._signals import SignalWatch
from xgr._text import Tokenizer


class Sampling(TypedDict, total=False):
    """The keywords of `generate` and `chat`. Without any, they are greedy, and go on until an end token."""

    max_new: int | None
    end_tokens: Sequence[int] | None  # In place of the model's and the tokenizer's.
    temperature: float
    top_k: int
    top_p: float
    min_p: float
    repetition_penalty: float
    seed: int | None  # None: the system draws one.
    mask: Callable[[np.ndarray, list[int]], object] | None  # May change the logits. It also gets the tokens so far.
    progress: Callable[[float], object] | None  # Gets the fraction of the prefill that is done.


def _destroy(handle: ctypes.c_void_p, process: int, _kept_alive: object) -> None:
    if os.getpid() == process:  # A fork may have caught it in the middle of a call.
        library.xgr_generator_destroy(handle)


def _whole(name: str, value: int, end: int) -> int:
    if not 0 <= operator.index(value) < end:
        raise InvalidArgumentError(f"{name} must be from 0 to {end - 1}, not {value}")
    return operator.index(value)


def _token_array(tokens: Iterable[int]) -> Any:
    checked = [_whole("a token", token, 2**63) for token in tokens]
    return (ctypes.c_int64 * len(checked))(*checked)


def _apply_mask(mask: Callable[[np.ndarray, list[int]], object], pointer: Any) -> None:
    choice = pointer.contents
    logits = np.ctypeslib.as_array(choice.logits, [choice.vocabulary_size])
    copy = logits.copy()  # The user may keep it.
    mask(copy, choice.tokens[: choice.token_count])
    logits[:] = copy


def _generation(prompt: Iterable[int], end_tokens: Iterable[int], sampling: Sampling) -> _native.Generation:
    if unknown := sampling.keys() - Sampling.__annotations__:
        raise TypeError(f"there is no keyword {min(unknown)!r}")
    if sampling.get("top_p") == 0 or sampling.get("repetition_penalty") == 0:  # C would take 0 for the default.
        raise InvalidArgumentError("top_p and repetition_penalty must be above 0")
    seed, tokens, ends = sampling.get("seed"), _token_array(prompt), _token_array(end_tokens)
    return _native.Generation(
        prompt=tokens,
        prompt_count=len(tokens),
        max_new=count_or_0("max_new", sampling.get("max_new")),
        end_tokens=ends,
        end_token_count=len(ends),
        temperature=sampling.get("temperature", 0),
        top_k=_whole("top_k", sampling.get("top_k", 0), 2**63),
        top_p=sampling.get("top_p", 1),
        min_p=sampling.get("min_p", 0),
        repetition_penalty=sampling.get("repetition_penalty", 1),
        seed=secrets.randbits(64) if seed is None else _whole("seed", seed, 2**64),
    )


class Generator:
    """Generates with a language model. It shares the model's weights, and has a cache and threads of its own.

    tokenizer: for text. The folder or the tokenizer.json of a Hugging Face model, or a tokenizer of transformers.
    context_length: the default, and the most, is the model's own.
    method: by default "text_decoder", "decoder" or "forward".
    """

    def __init__(
        self, model: Model, tokenizer: Any = None, *, context_length: int | None = None, method: str | None = None
    ) -> None:
        self._tokenizer = None if tokenizer is None else Tokenizer(tokenizer)
        self._program = model._open().program
        self._handle = ctypes.c_void_p()
        options = _native.GeneratorOptions(
            instance=ctypes.pointer(instance_options(*model._settings)),
            method=None if method is None else c_string(method.encode()),
            context_length=count_or_0("context_length", context_length),
        )
        with self._program.serving():
            check(library.xgr_generator_create, self._program.handle, ctypes.byref(options), ctypes.byref(self._handle))
        weakref.finalize(self, _destroy, self._handle, os.getpid(), self._program).atexit = False
        self._lock = threading.RLock()
        self._signals = SignalWatch(self._handle, library.xgr_generator_cancel_when)
        self._hooks: _hooks.Hooks | None = None  # Those of the generation in progress.

    @property
    def context_length(self) -> int:
        return self._describe().context_length

    @property
    def has_encoder(self) -> bool:
        return bool(self._describe().encoder)

    @property
    def end_tokens(self) -> list[int]:
        """The model's, and the tokenizer's."""
        with self._lock:
            info = self._describe()
            ends = info.end_tokens[: info.end_token_count] + (self._tokenizer.end_tokens if self._tokenizer else [])
        return list(dict.fromkeys(ends))

    @property
    def tokens(self) -> list[int]:
        """The conversation: the last prompt, and then the new tokens."""
        with self._lock:
            info = self._describe()
            return info.tokens[: info.token_count]

    @overload
    def generate(self, prompt: str, **sampling: Unpack[Sampling]) -> Iterator[str]: ...  # type: ignore[overload-overlap]
    @overload
    def generate(self, prompt: Iterable[int] = (), **sampling: Unpack[Sampling]) -> Iterator[int]: ...
    def generate(self, prompt: str | Iterable[int] = (), **sampling: Unpack[Sampling]) -> Iterator[str] | Iterator[int]:
        """Continues token ids with ids, or text with pieces of text. An empty prompt is the model's start token.

        What the prompt shares with the start of the last conversation is not computed again. A full context raises
        LimitExceededError, after the last token that fits.
        """
        if not isinstance(prompt, str):
            return self._start(prompt, sampling)
        tokens = self._text().encode(prompt, is_whole=not self.has_encoder)
        return self._text().stream(self._start(tokens, sampling), after=tokens)

    def chat(self, messages: Sequence[Mapping[str, Any]], **sampling: Unpack[Sampling]) -> Iterator[str]:
        """Pieces of the answer to a whole conversation, such as `[{"role": "user", "content": "Hello"}]`."""
        return self._text().stream(self._start(self._text().encode_chat(messages), sampling))

    def encode(self, *inputs: object) -> None:
        """Runs the encoder of a model such as Whisper or T5, for the generations that follow. T5's takes text too."""
        ports = self._program.methods["encoder"].inputs if self.has_encoder else ()
        values = [[self._text().encode(value)] if isinstance(value, str) else value for value in inputs]
        given = [_arrays.Input(value, i, ports[i] if i < len(ports) else None) for i, value in enumerate(values)]
        with self._running():
            self._hooks = None
            tensors = (_native.Tensor * len(given))(*[each.tensor for each in given])
            check(library.xgr_generator_encode, self._handle, tensors, len(given))

    def cancel(self) -> None:
        """From any thread: makes the generation in progress, if there is one, raise CancelledError."""
        library.xgr_generator_cancel(self._handle)

    def save(self) -> bytes:
        """The conversation and its part of the cache, for `restore` on a generator of the same files."""
        size = ctypes.c_size_t()
        with self._running():
            check(library.xgr_generator_save, self._handle, None, 0, ctypes.byref(size))
            saved = ctypes.create_string_buffer(size.value)
            check(library.xgr_generator_save, self._handle, saved, len(saved), ctypes.byref(size))
        return saved.raw

    def restore(self, saved: bytes | bytearray | memoryview) -> None:
        data = saved if isinstance(saved, bytes) else memoryview(saved).tobytes()
        with self._lock:
            check(library.xgr_generator_restore, self._handle, data, len(data))

    def _text(self) -> Tokenizer:
        if self._tokenizer is None:
            raise InvalidArgumentError("text needs a tokenizer: xgr.Generator(model, tokenizer)")
        return self._tokenizer

    def _describe(self) -> _native.GeneratorInfo:
        info = _native.GeneratorInfo()
        with self._lock:
            check(library.xgr_generator_describe, self._handle, ctypes.byref(info))
        return info

    @contextmanager
    def _running(self) -> Iterator[None]:
        with self._lock, self._signals, self._program.serving():
            yield

    def _start(self, prompt: Iterable[int], sampling: Sampling) -> Iterator[int]:
        end_tokens = sampling.get("end_tokens")
        generation = _generation(prompt, self.end_tokens if end_tokens is None else end_tokens, sampling)
        hooks = _hooks.Hooks(functools.partial(library.xgr_generator_cancel, self._handle))
        generation.progress = hooks.progress(sampling.get("progress"))
        if mask := sampling.get("mask"):
            generation.context, generation.mask = hooks.context_for(functools.partial(_apply_mask, mask)), _hooks.MASK
        with self._lock:
            previous, self._hooks = self._hooks, None  # Whatever strikes here, no iterator is left with stale hooks.
            try:
                check(library.xgr_generator_start, self._handle, ctypes.byref(generation))
            except Error:
                self._hooks = previous
                raise
            self._hooks = hooks
        return self._each_token(hooks)

    def _each_token(self, hooks: _hooks.Hooks) -> Iterator[int]:
        token, stop = ctypes.c_int64(), ctypes.c_int()
        while not stop:
            with self._running(), hooks:
                if self._hooks is not hooks:
                    raise InvalidArgumentError("a later call has ended this generation")
                check(library.xgr_generator_next, self._handle, ctypes.byref(token), ctypes.byref(stop))
            yield token.value
