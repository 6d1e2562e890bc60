"""Tests the ES module and the example page in Chromium. Usage: browser_test.py FOLDER [PICTURE]"""

import functools
import http.server
import math
import shutil
import sys
import threading
import unittest
from pathlib import Path

import numpy as np
from playwright.sync_api import expect, sync_playwright

PROGRAMS = Path(__file__).parents[1] / "fixtures" / "programs"

RUN_CALLS = """async ({ file, weights, calls }) => {
  const { Model, arrayType } = await import("./xgr.js");
  const model = await Model.load(new Uint8Array(file), { weights: weights && new Blob([new Uint8Array(weights)]) });
  const tensor = (t) => ({ ...t, data: new (arrayType(t.dtype))(new Uint8Array(t.bytes).buffer) });
  const plain = ({ data, ...rest }) => ({ ...rest, bytes: [...new Uint8Array(data.buffer)] });
  return calls.map(({ method, inputs }) => model.run(inputs.map(tensor), method).map(plain));
}"""

MESSAGE_OF = """async () => {
  const { Model, XgrError } = await import("./xgr.js");
  const model = await Model.load("digits.pte");
  const image = { data: new Float32Array(64), shape: [1, 1, 8, 8] };
  try { %s; } catch (error) { return error instanceof XgrError && error.message; }
}"""


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def describe(path):
    array = np.load(path)
    return {"dtype": array.dtype.name, "shape": list(array.shape), "bytes": list(array.tobytes())}


class BrowserTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        handler = functools.partial(QuietHandler, directory=sys.argv[1])
        cls.server = cls.enterClassContext(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=cls.server.serve_forever, daemon=True).start()
        cls.addClassCleanup(cls.server.shutdown)
        cls.browser = cls.enterClassContext(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))

    def setUp(self):
        self.page = self.enterContext(self.browser.new_page(viewport={"width": 1080, "height": 520}))
        self.page.goto(f"http://127.0.0.1:{self.server.server_port}/")
        expect(self.page.locator("#summary")).to_contain_text("digits.pte", timeout=30_000)

    def check_program(self, folder):
        calls = [
            {"method": method, "inputs": [describe(path) for path in sorted(folder.glob(f"{call}_input_*"))]}
            for call, method in enumerate((folder / "calls.txt").read_text().split())
        ]
        request = {"file": list((folder / "model.pte").read_bytes()), "calls": calls}
        for path in folder.glob("*.ptd"):
            request["weights"] = list(path.read_bytes())
        for call, outputs in enumerate(self.page.evaluate(RUN_CALLS, request)):
            paths = list(folder.glob(f"{call}_output_*"))
            self.assertTrue(paths)
            for path in paths:
                output = outputs[int(path.stem.rpartition("_")[2])]
                actual = np.frombuffer(bytes(output["bytes"]), output["dtype"]).reshape(output["shape"])
                np.testing.assert_allclose(actual, np.load(path), rtol=1e-4, atol=1e-5, strict=True)

    def draw(self, points):
        box = self.page.locator("#pad").bounding_box()
        for index, (x, y) in enumerate(points):
            self.page.mouse.move(box["x"] + x, box["y"] + y)
            if index == 0:
                self.page.mouse.down()
        self.page.mouse.up()

    def test_programs_match_pytorch(self):
        for name in ("dynamic_batch", "external_weights", "mixed_outputs", "several_methods", "state_carried"):
            with self.subTest(name):
                self.check_program(PROGRAMS / name)

    def test_mistakes_are_refused_in_words(self):
        for statement, words in {
            'await Model.load("absent.pte")': "absent.pte: 404",
            'await Model.load("xgr.js")': "not a .pte file",
            'model.run([image], "backward")': "forward",
            "model.run([])": "input",
            "model.run([{ ...image, shape: [1, 1, 8, 7] }])": "needs 56 numbers, not 64",
            "model.run([{ ...image, shape: [1, 1, 4, 16] }])": "input 0",
            "model.run([{ ...image, data: [...image.data] }])": "must be a typed array",
            "model.run([{ ...image, data: new Int8Array(64) }])": "int8",
            "model.close(); model.run([image])": "closed",
        }.items():
            with self.subTest(statement):
                self.assertIn(words, self.page.evaluate(MESSAGE_OF % statement))

    def test_drawn_digits_are_read(self):
        self.draw([(128 + 55 * math.sin(step / 5), 128 - 90 * math.cos(step / 5)) for step in range(33)])
        expect(self.page.locator("#answer")).to_contain_text("0,")
        self.page.click("#clear")
        self.draw([(75, 60), (105, 38), (145, 38), (168, 65), (160, 105), (85, 200), (130, 205), (185, 205)])
        expect(self.page.locator("#answer")).to_contain_text("2,")
        if len(sys.argv) > 2:
            self.page.screenshot(path=sys.argv[2])

    def test_a_chosen_model_shows_its_plan_and_its_name_stays_text(self):
        content = (PROGRAMS / "dynamic_batch" / "model.pte").read_bytes()
        self.page.set_input_files("#chooser", {"name": "<i>a.pte", "mimeType": "", "buffer": content})
        expect(self.page.locator("#summary")).to_contain_text("<i>a.pte")
        expect(self.page.locator("#plan")).to_contain_text("float32[")
        self.page.set_input_files("#chooser", {"name": "cut.pte", "mimeType": "", "buffer": content[:100]})
        expect(self.page.locator("#problem")).to_contain_text("cut.pte: ")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
