"""What the small language models are asked. The first two prompts are longer than Gemma's window."""

SMALL_CONTEXT, NEW_COUNT = 64, 24
PROMPTS = [list(range(5, 27)), [*range(5, 20), 77, 3], [9, 8, 7]]
