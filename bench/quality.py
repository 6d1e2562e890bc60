"""Checks that speed has cost no quality: SmolLM2's perplexity against ExecuTorch's, and Whisper's tokens."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

from bench import cache
from bench.models import MODELS, PTE, SMOLLM2, WHISPER, Model
from bench.peers import executorch_loader
from bench.process import output_of

_WINDOW, _WINDOWS = 384, 8
_LARGEST_CHANGE, _LARGEST_CHANGE_IN_FLOAT16 = 0.005, 0.01
_WHISPER_PROMPT = [50258, 50259, 50359, 50363]  # English, transcribed, without timestamps
_WHISPER_END, _WHISPER_RATE, _MOST_TOKENS = 50257, 16000, 100

Call = tuple[str, list[np.ndarray]]


def _run_xgr(xgr: Path, model: Model, calls: Sequence[Call], options: Sequence[str] = ()) -> list[np.ndarray]:
    """The first output of each call, made in order on one instance."""
    with tempfile.TemporaryDirectory() as folder:
        words = [str(xgr), "run", str(model.folder / PTE), *options]
        for number, (method, inputs) in enumerate(calls):
            words += ["--then"] * (number > 0) + ["--method", method, "--output-dir", f"{folder}/{number}"]
            for position, array in enumerate(inputs):
                words += ["--input", f"{folder}/{number}_{position}.npy"]
                np.save(words[-1], array)
        output_of(words)
        return [np.load(f"{folder}/{number}/output_0.npy") for number in range(len(calls))]


def _loss(logits: np.ndarray, token: int) -> float:
    row = logits.ravel().astype(np.float64)
    return float(np.log(np.exp(row - row.max()).sum()) + row.max() - row[token])


def _perplexity_holds(xgr: Path, model: Model) -> bool:
    """The text is from the Python language reference. The file gives one token's logits a call."""
    from transformers import AutoTokenizer

    text = " ".join(" ".join(topics[name].split()) for name in ("objects", "execmodel", "types"))
    tokens = AutoTokenizer.from_pretrained(SMOLLM2)(text).input_ids
    executorch = executorch_loader(2)(model.folder / PTE, "forward")
    losses = []
    for first in range(0, _WINDOW * _WINDOWS, _WINDOW):
        print(f"  token {first} of {_WINDOW * _WINDOWS}", file=sys.stderr)
        calls = [("forward", [np.array([[tokens[first + i]]]), np.array([i])]) for i in range(_WINDOW)]
        contenders = (
            _run_xgr(xgr, model, calls),
            _run_xgr(xgr, model, calls, ["--option", "float16_cache=true"]),
            (executorch(inputs)[0].numpy() for _, inputs in calls),
        )
        for *logits, token in zip(*contenders, tokens[first + 1 :], strict=False):
            losses.append([_loss(each, token) for each in logits])
    ours, halved, theirs = np.exp(np.mean(losses, axis=0))
    print(f"Perplexity over {len(losses)} tokens: xgr {ours:.3f}, ExecuTorch {theirs:.3f} ({ours / theirs - 1:+.2%})")
    print(f"With float16_cache: {halved:.3f} ({halved / ours - 1:+.2%})")
    return bool(abs(ours / theirs - 1) <= _LARGEST_CHANGE and abs(halved / ours - 1) <= _LARGEST_CHANGE_IN_FLOAT16)


def _log_mel(speech: Path) -> np.ndarray:
    from scipy.io import wavfile
    from scipy.signal import resample_poly
    from transformers import WhisperFeatureExtractor

    rate, samples = wavfile.read(speech)
    mono = samples.reshape(len(samples), -1).mean(axis=1)
    audio = resample_poly(mono / np.abs(mono).max(), _WHISPER_RATE, rate)
    return WhisperFeatureExtractor()(audio, sampling_rate=_WHISPER_RATE, return_tensors="np").input_features


def _transcript_holds(xgr: Path, model: Model, speech: Path) -> bool:
    """xgr is fed PyTorch's tokens. If it picks each next one, it would have picked them all by itself."""
    import torch
    from transformers import AutoTokenizer, WhisperForConditionalGeneration

    features, tokens = _log_mel(speech), list(_WHISPER_PROMPT)
    whisper = WhisperForConditionalGeneration.from_pretrained(WHISPER).eval().requires_grad_(False)
    encoded = whisper.model.encoder(torch.from_numpy(features))
    while tokens[-1] != _WHISPER_END and len(tokens) < _MOST_TOKENS:
        logits = whisper(encoder_outputs=encoded, decoder_input_ids=torch.tensor([tokens])).logits
        tokens.append(int(logits[0, -1].argmax()))
    (states,) = _run_xgr(xgr, model, [("encoder", [features])])
    calls = [(model.method, [np.array([[token]]), states, np.array([i])]) for i, token in enumerate(tokens[:-1])]
    picked = [int(each.argmax()) for each in _run_xgr(xgr, model, calls)]
    same = picked[len(_WHISPER_PROMPT) - 1 :] == tokens[len(_WHISPER_PROMPT) :]
    sentence = AutoTokenizer.from_pretrained(WHISPER).decode(tokens, skip_special_tokens=True)
    print(f"Whisper's {len(tokens)} tokens {'equal' if same else 'DIFFER FROM'} PyTorch's: {sentence.strip()!r}")
    return same


def main(xgr: Path, speech: Path) -> int:
    smollm2, whisper = MODELS["smollm2_int4"], MODELS["whisper_decoder"]
    if not (cache.ensure_exported(smollm2) and cache.ensure_exported(whisper)):
        return 1
    return 0 if _transcript_holds(xgr, whisper, speech) & _perplexity_holds(xgr, smollm2) else 1
