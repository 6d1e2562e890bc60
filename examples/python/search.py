"""Finds the lines of a text file that are nearest in meaning to each query, with MiniLM."""

import argparse
from pathlib import Path

import numpy as np
from models import exported
from tokenizers import Tokenizer
from tqdm import tqdm

import xgr


class Embedder:
    def __init__(self) -> None:
        self.model = xgr.load(exported("minilm_dynamic") / "model.pte")
        self.tokenizer = Tokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
        self.tokenizer.no_padding()  # The model takes any length, and a short one is faster.
        self.tokenizer.enable_truncation(self.model.methods["forward"].inputs[0].max_shape[1])

    def embed(self, sentence: str) -> np.ndarray:
        """The mean of the tokens' states, at length 1."""
        tokens = self.tokenizer.encode(sentence)
        (states,) = self.model.run([tokens.ids], [tokens.attention_mask])
        mean = states[0].mean(axis=0)
        return mean / np.linalg.norm(mean)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("queries", nargs="+")
    args = parser.parse_args()
    try:
        lines = [line.strip() for line in args.file.read_text("utf-8-sig", "replace").splitlines() if line.strip()]
    except OSError as refusal:
        parser.exit(1, f"{refusal}\n")
    if not lines:
        parser.exit(1, f"{args.file} has no text\n")

    embedder = Embedder()
    embeddings = np.stack([embedder.embed(line) for line in tqdm(lines, "embedding", leave=False)])
    for query in args.queries:
        similarities = embeddings @ embedder.embed(query)
        print(query)
        for index in np.argsort(-similarities)[:3]:
            print(f"  {similarities[index]:5.2f}  {lines[index]}")


if __name__ == "__main__":
    main()
