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


class Transcriber:
    def __init__(self) -> None:
        self.model = xgr.load(exported("whisper_decoder") / "model.pte")
        self.tokenizer = Tokenizer.from_pretrained("openai/whisper-tiny")

    def special(self, name: str) -> int:
        return self.tokenizer.token_to_id(f"<|{name}|>")

    def logits_after(self, tokens: list[int], states: np.ndarray) -> np.ndarray:
        """All but the last token are in the decoder's cache already."""
        (logits,) = self.model.run([tokens[-1:]], states, [len(tokens) - 1], method="text_decoder")
        return logits.ravel()

    def transcribe(self, audio: np.ndarray) -> str:
        features = WhisperFeatureExtractor()(audio, sampling_rate=RATE, return_tensors="np").input_features
        (states,) = self.model.run(features, method="encoder")
        first_language, end = self.special("en"), self.special("endoftext")
        tokens = [self.special("startoftranscript")]
        with self.model.hold(1, states, method="text_decoder"):  # Their projections are then computed only once.
            languages = self.logits_after(tokens, states)[first_language : self.special("translate")]
            for token in (first_language + int(languages.argmax()), self.special("transcribe")):
                tokens.append(token)
                self.logits_after(tokens, states)
            tokens.append(self.special("notimestamps"))
            while tokens[-1] != end and len(tokens) < MOST_TOKENS:
                tokens.append(int(self.logits_after(tokens, states)[: end + 1].argmax()))
        return self.tokenizer.decode(tokens).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    try:
        channels, rate = soundfile.read(parser.parse_args().file, dtype="float32", always_2d=True)
    except soundfile.SoundFileError as refusal:
        parser.exit(1, f"{refusal}\n")
    audio = soxr.resample(channels.mean(axis=1), rate, RATE)
    transcriber = Transcriber()
    for start in range(0, len(audio), WINDOW):
        print(transcriber.transcribe(audio[start : start + WINDOW]), flush=True)


if __name__ == "__main__":
    main()
