"""Writes down the speech in a WAV file, 30 seconds at a time, with Whisper-tiny."""

import argparse
from pathlib import Path

import numpy as np
import soundfile
import soxr
from models import exported
from tokenizers import Tokenizer
from transformers import WhisperFeatureExtractor

import xgr

RATE, WINDOW = 16000, 30 * 16000
MOST_TOKENS = 224


def transcribe(generator: xgr.Generator, tokenizer: Tokenizer, audio: np.ndarray) -> str:
    names = "startoftranscript", "en", "translate", "transcribe", "notimestamps", "endoftext"
    start, first_language, after_languages, task, no_times, end = (tokenizer.token_to_id(f"<|{n}|>") for n in names)

    def only_languages(logits: np.ndarray, _: list[int]) -> None:
        logits[:first_language] = logits[after_languages:] = -np.inf

    def only_text(logits: np.ndarray, _: list[int]) -> None:
        logits[end + 1 :] = -np.inf

    generator.encode(WhisperFeatureExtractor()(audio, sampling_rate=RATE, return_tensors="np").input_features)
    (language,) = generator.generate([start], max_new=1, mask=only_languages)
    tokens = generator.generate([start, language, task, no_times], max_new=MOST_TOKENS, mask=only_text)
    return tokenizer.decode(list(tokens)).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    try:
        channels, rate = soundfile.read(parser.parse_args().file, dtype="float32", always_2d=True)
    except soundfile.SoundFileError as refusal:
        parser.exit(1, f"{refusal}\n")
    audio = soxr.resample(channels.mean(axis=1), rate, RATE)
    generator = xgr.Generator(xgr.load(exported("whisper_decoder") / "model.pte"))
    tokenizer = Tokenizer.from_pretrained("openai/whisper-tiny")
    for start in range(0, len(audio), WINDOW):
        print(transcribe(generator, tokenizer, audio[start : start + WINDOW]), flush=True)


if __name__ == "__main__":
    main()
