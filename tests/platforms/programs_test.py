"""Runs the fixtures through any platform's xgr command. Usage: programs_test.py WORD..."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

PROGRAMS = Path(__file__).resolve().parents[1] / "fixtures" / "programs"


def xgr(*arguments):
    return subprocess.run([*sys.argv[1:], *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=120)


class ProgramsTest(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def check(self, folder, *options):
        out = self.scratch / f"out {folder.name}"
        words = ["run", next(folder.glob("model.pt?")), "--threads", 2, *options]
        for path in folder.glob("*.ptd"):
            words += ["--data", path]
        for call, method in enumerate((folder / "calls.txt").read_text().split()):
            words += ["--then"] * (call > 0) + ["--method", method, "--output-dir", out / str(call)]
            for path in sorted(folder.glob(f"{call}_input_*")):
                words += ["--input", path]
        result = xgr(*words)
        self.assertEqual(result.returncode, 0, result.stderr)
        for path in folder.glob("*_output_*"):
            call, name = path.name.split("_", 1)
            np.testing.assert_allclose(np.load(out / call / name), np.load(path), rtol=1e-4, atol=1e-5, strict=True)

    def test_every_fixture_matches_pytorch(self):
        for calls in sorted(PROGRAMS.glob("*/calls.txt")):
            with self.subTest(calls.parent.name):
                self.check(calls.parent)

    def test_xnnpack_matches_pytorch(self):
        for option in ("prefer_in_tree_kernel=false", "use_graph_runtime=false"):
            for name in ("channels_last_image", "dynamic_batch", "external_weights"):
                with self.subTest(name, option=option):
                    self.check(PROGRAMS / name, "--option", option)

    def test_paths_may_be_in_any_script(self):
        folder = shutil.copytree(PROGRAMS / "external_weights", self.scratch / "modèle 模型")
        cache = folder / "poids empaquetés"
        for _ in range(2):
            self.check(folder, "--option", f"packed_cache_path={cache}")
            self.assertTrue(cache.exists())

    def test_a_missing_file_is_named(self):
        result = xgr("inspect", self.scratch / "模型.pte")
        self.assertEqual(result.returncode, 1)
        self.assertIn("模型.pte", result.stderr)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
