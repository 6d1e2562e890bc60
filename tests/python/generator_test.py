"""xgr.Generator and the command's text, against PyTorch's tokens. TextTest needs the extra `text`."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from package_test import PROGRAMS, inputs, load

import xgr

PROMPT = [3, 1, 4]
MODEL = PROGRAMS / "language_model" / "model.pte"


def known(name, calls=range(1, 6)):
    return [inputs(name, call)[0].item() for call in calls]


def forcing(tokens):
    waiting = iter(tokens)

    def mask(logits, _):
        logits[next(waiting)] = np.inf

    return mask


class TokensTest(unittest.TestCase):
    def setUp(self):
        self.generator, self.known = xgr.Generator(load("language_model")), known("language_model")

    def test_greedy_tokens_are_pytorchs(self):
        self.assertEqual(list(self.generator.generate(np.array(PROMPT), max_new=5)), self.known)
        self.assertEqual(self.generator.tokens, PROMPT + self.known)
        recurrent, expected = xgr.Generator(load("language_recurrent")), known("language_recurrent")
        self.assertEqual(list(recurrent.generate(PROMPT, max_new=5, end_tokens=[])), expected)
        self.assertEqual(list(recurrent.generate(PROMPT)), expected[: expected.index(expected[-1]) + 1])

    def test_an_encoder_is_run_and_held(self):
        generator = xgr.Generator(load("language_with_encoder"))
        generator.encode([[9, 2]])
        self.assertEqual(list(generator.generate(max_new=3)), known("language_with_encoder", range(7, 10)))

    def test_only_a_seed_makes_samples_repeat(self):
        def sample(seed):
            return list(self.generator.generate([3], max_new=11, temperature=9, seed=seed))

        self.assertEqual(sample(1), sample(1))
        self.assertNotEqual(sample(None), sample(None))

    def test_a_full_context_comes_after_its_last_token(self):
        tokens = []
        with self.assertRaisesRegex(xgr.LimitExceededError, "context is full"):
            tokens.extend(self.generator.generate(PROMPT))
        self.assertEqual((len(tokens), tokens[:5]), (10, self.known))

    def test_hooks_are_called_and_their_exceptions_come_back(self):
        fractions = []
        tokens = self.generator.generate([1] * 10, max_new=2, mask=forcing([9, 2]), progress=fractions.append)
        self.assertEqual((list(tokens), fractions), ([9, 2], [0.8, 1]))
        for hook in ("mask", "progress"):
            self.assertRaises(ZeroDivisionError, list, self.generator.generate(PROMPT, **{hook: lambda *_: 1 / 0}))
            self.assertEqual(self.generator.tokens, PROMPT)
        self.assertEqual(list(self.generator.generate(PROMPT, max_new=5)), self.known)
        load("dynamic_batch", progress=fractions.append)
        self.assertTrue(fractions[2] < fractions[-1] == 1)
        self.assertRaises(ZeroDivisionError, load, "dynamic_batch", progress=lambda _: 1 / 0)

    def test_a_cancel_or_a_later_generation_ends_one(self):
        first, second = self.generator.generate([1]), self.generator.generate(PROMPT)
        self.assertRaisesRegex(xgr.InvalidArgumentError, "later call", next, first)
        for wrong in ({"top_p": 0}, {"top_k": -1}, {"max_new": 0}, {"temperature": -1}, {"prompt": [2**64]}):
            self.assertRaises(xgr.InvalidArgumentError, self.generator.generate, **{"prompt": [1], **wrong})
        self.assertRaises(TypeError, self.generator.generate, [1], temprature=1)
        self.assertRaisesRegex(xgr.InvalidArgumentError, "tokenizer", self.generator.generate, "text")
        self.assertEqual(next(second), self.known[0])
        self.generator.cancel()
        self.assertRaises(xgr.CancelledError, next, second)

    def test_a_saved_conversation_goes_on_elsewhere(self):
        list(self.generator.generate(PROMPT, max_new=2))
        other = xgr.Generator(load("language_model"))
        other.restore(self.generator.save())
        self.assertEqual(list(other.generate(other.tokens, max_new=3)), self.known[2:])


class TextTest(unittest.TestCase):
    """The tokenizer has the fixture's 16 tokens. One of those in the greedy answer is the escape character."""

    TEMPLATE = "{% for m in messages %}{{ m.content }}<s>{% endfor %}{% if add_generation_prompt %}c{% endif %}"

    @classmethod
    def setUpClass(cls):
        from tokenizers import Tokenizer, decoders, models
        from transformers import PreTrainedTokenizerFast

        fixed = {3: "a", 1: "<s>", 4: "c"}
        escape = next(token for token in known("language_model") if token not in fixed)
        fixed[escape] = "\x1b"
        others = iter([*(f"<0x{byte:02X}>" for byte in "🙂語".encode()), *"defgh"])
        cls.vocabulary = {fixed.get(token) or next(others): token for token in range(16)}
        backend = Tokenizer(models.BPE(cls.vocabulary, [], byte_fallback=True))
        backend.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Fuse()])
        cls.tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", chat_template=cls.TEMPLATE)
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.tokenizer.save_pretrained(cls.folder)
        cls.answer = cls.tokenizer.decode(known("language_model"), skip_special_tokens=True).rstrip("\ufffd")

    def command(self, *words, text=""):
        words = [sys.executable, "-m", "xgr", words[0], MODEL, "--tokenizer", self.folder, *words[1:]]
        return subprocess.run(words, input=text, capture_output=True, text=True, check=False)

    def test_text_is_tokenized_as_by_transformers_and_comes_in_whole_characters(self):
        generator = xgr.Generator(load("language_model"), self.folder / "tokenizer.json")
        tokens = self.tokenizer.encode("🙂語d🙂")[:-2]
        pieces = generator.generate("a", max_new=len(tokens), mask=forcing(tokens))
        self.assertEqual(list(pieces), ["🙂", "語", "d"])
        generator.generate("語<s>🙂")
        self.assertEqual(generator.tokens, self.tokenizer.encode("語<s>🙂"))
        self.assertRaisesRegex(xgr.InvalidArgumentError, "Unicode", generator.generate, "\udc80")

    def test_a_chat_follows_the_template(self):
        generator = xgr.Generator(load("language_model"), self.tokenizer)
        self.assertEqual("".join(generator.chat([{"role": "user", "content": "a"}], max_new=5)), self.answer)
        self.assertEqual(generator.tokens, PROMPT + known("language_model"))

    def test_what_is_no_tokenizer_is_refused(self):
        self.assertRaises(xgr.FileError, xgr.Generator, load("language_model"), self.folder / "absent")
        self.assertRaises(xgr.InvalidArgumentError, xgr.Generator, load("language_model"), MODEL)

    def test_the_command_gives_json(self):
        done = self.command("generate", "--prompt", "a<s>c", "--context", "7", "--json")
        got = json.loads(done.stdout)
        self.assertEqual((got["tokens"], got["text"]), (known("language_model"), self.answer))
        self.assertEqual((got["stop"], done.returncode), ("context_full", 1))
        self.assertEqual(self.command("generate", "--prompt", "a", "--top-p", "2").returncode, 2)

    def test_the_command_chats_and_prints_no_control_character(self):
        done = self.command("chat", "--max-new", "5", text="a" * 20 + "\na\n")
        self.assertIn("\x1b", self.answer)
        self.assertEqual(done.stdout, self.answer.replace("\x1b", "\\x1b") + "\n")
        self.assertIn("the context is full", done.stderr)


if __name__ == "__main__":
    unittest.main()
