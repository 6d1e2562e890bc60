"""Text to tokens and back, by Hugging Face's transformers, which is imported only when it is needed."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from xgr._errors import FileError, InvalidArgumentError, UnsupportedError


def _load(path: Path) -> Any:
    try:
        import transformers
    except ImportError as missing:
        raise UnsupportedError("text needs the extra: pip install 'xgr[text]'") from missing
    if not path.exists():  # transformers would take it for a name on the hub.
        raise FileError(f"there is no tokenizer at {str(path)!r}")
    if path.name == "tokenizer.json" and path.with_name("tokenizer_config.json").exists():
        path = path.parent
    try:
        if path.is_dir():
            return transformers.AutoTokenizer.from_pretrained(path, local_files_only=True, trust_remote_code=False)
        return transformers.PreTrainedTokenizerFast(tokenizer_file=str(path))
    except Exception as refusal:  # tokenizers raises no narrower kind.
        raise InvalidArgumentError(f"{str(path)!r} is no tokenizer of Hugging Face's: {refusal}") from refusal


def _check_unicode(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as refusal:
        raise InvalidArgumentError(f"character {refusal.start} of the text is not valid Unicode") from None
    return text


class Tokenizer:
    def __init__(self, source: Any) -> None:
        self._tokenizer = _load(Path(source)) if isinstance(source, str | os.PathLike) else source
        if not hasattr(self._tokenizer, "backend_tokenizer"):
            raise InvalidArgumentError("the tokenizer must be one of transformers' fast ones, or the path of one")

    @property
    def end_tokens(self) -> list[int]:
        return [] if self._tokenizer.eos_token_id is None else [self._tokenizer.eos_token_id]

    def encode(self, text: str, *, is_whole: bool = True) -> list[int]:
        """A whole input gets the special tokens that the model expects around it."""
        return self._tokenizer.encode(_check_unicode(text), add_special_tokens=is_whole, verbose=False)

    def encode_chat(self, messages: Sequence[Mapping[str, Any]]) -> list[int]:
        if not self._tokenizer.chat_template:
            raise InvalidArgumentError("the tokenizer has no chat template; give the folder with tokenizer_config.json")
        try:
            text = self._tokenizer.apply_chat_template(list(messages), add_generation_prompt=True, tokenize=False)
        except Exception as refusal:  # A template is a program, and may raise anything.
            raise InvalidArgumentError(f"the chat template refuses these messages: {refusal}") from refusal
        return self.encode(text, is_whole=False)

    def stream(self, tokens: Iterable[int], after: Sequence[int] = ()) -> Iterator[str]:
        """Whole characters, without the special tokens. `after` decides whether the first word has a space."""
        from tokenizers.decoders import DecodeStream

        backend, decoder = self._tokenizer.backend_tokenizer, DecodeStream(list(after), skip_special_tokens=True)
        waiting: list[int] = []
        for token in tokens:
            waiting.append(token)
            if piece := decoder.step(backend, token):
                waiting.clear()
                yield piece
        if rest := backend.decode(waiting).rstrip("\N{REPLACEMENT CHARACTER}"):
            yield rest
