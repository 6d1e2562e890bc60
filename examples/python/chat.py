"""Chats with SmolLM2-135M, one line of standard input at a time. Its cache holds the conversation."""

import argparse
import sys
from collections.abc import Iterator

import numpy as np
from models import exported
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import xgr

SYSTEM = "<|im_start|>system\nYou are a helpful assistant."
LONGEST_ANSWER = 256


class Conversation:
    def __init__(self) -> None:
        self.model = xgr.load(exported("smollm2_int4") / "model.pte")
        self.tokenizer = Tokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
        self.end = self.tokenizer.token_to_id("<|im_end|>")
        self.room = self.model.metadata["get_max_context_len"] - LONGEST_ANSWER - 1
        self.position = 0

    def feed(self, tokens: list[int]) -> int:
        """Appends the tokens to the cache, and returns the likeliest next one."""
        (logits,) = self.model.run([tokens], [self.position])
        self.position += len(tokens)
        return int(np.argmax(logits))

    def answer(self, question: str) -> Iterator[str]:
        turn = self.tokenizer.encode(f"<|im_end|>\n<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n").ids
        system = self.tokenizer.encode(SYSTEM).ids
        if len(system) + len(turn) > self.room:
            yield "[That is too long for this model.]"
            return
        if self.position + len(turn) > self.room:
            yield "[The context is full, so this is a new conversation.]\n"
            self.position = 0
        token, stream = self.feed(turn if self.position else system + turn), DecodeStream()
        for _ in range(LONGEST_ANSWER):
            if token == self.end:
                return
            yield stream.step(self.tokenizer, token) or ""
            token = self.feed([token])


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    conversation = Conversation()
    print("Ask something. Ctrl-D ends the chat.\n> ", end="", file=sys.stderr, flush=True)
    for line in sys.stdin:
        for piece in conversation.answer(line.strip()):
            print("".join(c for c in piece if c.isprintable() or c in "\n\t"), end="", flush=True)
        print(flush=True)
        print("> ", end="", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
