"""Chats with SmolLM2-135M, one line of standard input at a time. `xgr chat` does the same with any model."""

import argparse
import sys

from models import exported
from transformers import AutoTokenizer

import xgr

argparse.ArgumentParser(description=__doc__).parse_args()
tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
generator = xgr.Generator(xgr.load(exported("smollm2_int4") / "model.pte"), tokenizer)
messages = []
print("Ask something. Ctrl-D ends the chat.", file=sys.stderr)
for line in sys.stdin:
    messages.append({"role": "user", "content": line.strip()})
    answer = ""
    try:
        for piece in generator.chat(messages, max_new=256):
            print("".join(c for c in piece if c.isprintable() or c in "\n\t"), end="", flush=True)
            answer += piece
        messages.append({"role": "assistant", "content": answer})
    except xgr.LimitExceededError:
        print("[The context is full, so a new conversation starts.]", end="")
        messages = []
    print(flush=True)
