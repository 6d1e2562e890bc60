"""Whisper-tiny's encoder, and one step of its decoder."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

from bench import environment
from bench.export import formats, reference
from bench.models import PTE, WHISPER, Model

_SAMPLE_RATE = 16000


class _Encoder(torch.nn.Module):
    def __init__(self, whisper: WhisperForConditionalGeneration) -> None:
        super().__init__()
        self.encoder = whisper.model.encoder

    def forward(self, log_mel: torch.Tensor) -> torch.Tensor:
        return self.encoder(log_mel).last_hidden_state


def whisper_encoder(model: Model) -> None:
    formats.write_fp32(model, _Encoder(WhisperForConditionalGeneration.from_pretrained(WHISPER)), (_log_mel(),))


def whisper_decoder(model: Model) -> None:
    """The call is the first token, at position 0, so its result does not depend on earlier calls."""
    _export_with_optimum(model)
    whisper = WhisperForConditionalGeneration.from_pretrained(WHISPER).eval()
    states = _Encoder(whisper)(_log_mel())
    token = torch.tensor([[whisper.config.decoder_start_token_id]])
    logits = whisper(encoder_outputs=(states,), decoder_input_ids=token).logits
    reference.save(model, (token, states, torch.tensor([0])), logits)


def _log_mel() -> torch.Tensor:
    """The features of 30 seconds of a rising, pulsing tone in faint noise."""
    time = np.arange(30 * _SAMPLE_RATE) / _SAMPLE_RATE
    tone = np.sin(2 * np.pi * (100 + 40 * time) * time) * np.sin(2 * np.pi * time)
    audio = 0.3 * tone + 0.01 * np.random.default_rng(0).standard_normal(time.size)
    return WhisperFeatureExtractor()(audio, sampling_rate=_SAMPLE_RATE, return_tensors="pt").input_features


def _export_with_optimum(model: Model) -> None:
    optimum = environment.prepare("venv-optimum", "requirements-optimum.txt").with_name("optimum-cli")
    options = ["--model", WHISPER, "--task", "automatic-speech-recognition", "--recipe", "xnnpack"]
    with tempfile.TemporaryDirectory(dir=model.folder) as scratch:
        subprocess.run([optimum, "export", "executorch", *options, "--output_dir", scratch], check=True)
        Path(scratch, PTE).replace(model.folder / PTE)
