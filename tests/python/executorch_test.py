"""The installed package and its plug-in beside ExecuTorch's Python runtime and torch."""

import os
import re
import subprocess
import sys
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import Any

from package_test import identity

import xgr

PROGRAMS = Path(__file__).resolve().parents[1] / "fixtures" / "programs"
PLUGIN = xgr.plugin_path()
BACKEND = "XnnpackBackend"
PATHS = {False: "legacy", True: "graph runtime"}

os.environ.pop("XGR_OPTIONS", None)
xgr.use_in_executorch()

import numpy as np  # noqa: E402
import torch  # noqa: E402
from executorch.runtime import Runtime  # noqa: E402

REGISTRY = Runtime.get().backend_registry
FIRST_OPTIONS = REGISTRY.get_option(BACKEND, {"use_graph_runtime": False})
LOADING = threading.Lock()


def load_tensor(path: Path) -> torch.Tensor:
    """NumPy parses the header with `ast`, which some releases of Python 3.11 cannot do on two threads at once."""
    with LOADING:
        return torch.from_numpy(np.load(path))


class Model:
    def __init__(self, name: str, data: str | None = None, **specs: bool | int | str) -> None:
        self.folder = PROGRAMS / name
        self.program: Any = Runtime.get().load_program(
            self.folder / "model.pte",
            enable_etdump=True,
            data_path=self.folder / data if data else None,
            backend_options={BACKEND: specs},
        )

    def check(self, call: int = 0, method: str = "forward") -> str:
        """Compares a call of the fixture with PyTorch, and returns the path that its profiling events show."""
        inputs = [load_tensor(path) for path in sorted(self.folder.glob(f"{call}_input_*.npy"))]
        expected = load_tensor(self.folder / f"{call}_output_0.npy")
        torch.testing.assert_close(self.program.load_method(method).execute(inputs)[0], expected)
        with tempfile.TemporaryDirectory() as folder:
            self.program.write_etdump_result_to_file(f"{folder}/etdump", f"{folder}/debug")
            runners = re.findall(rb"(legacy|xnnpack|in_tree) \S+ #\d+", Path(folder, "etdump").read_bytes())
        return " and ".join(sorted({PATHS[runner != b"legacy"] for runner in runners}))


class PluginTest(unittest.TestCase):
    def tearDown(self) -> None:
        REGISTRY.set_option(BACKEND, {"use_graph_runtime": False})

    def test_one_call_switches_it_on_and_a_second_is_harmless(self) -> None:
        self.assertEqual(FIRST_OPTIONS, {"use_graph_runtime": True})
        xgr.use_in_executorch()

    def test_a_late_call_is_refused(self) -> None:
        script = "import executorch.runtime, xgr; xgr.use_in_executorch()"
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
        self.assertIn("PluginError: too late", done.stderr)

    def test_the_package_takes_torch_tensors(self) -> None:
        folder = PROGRAMS / "channels_last_image"
        model, x = xgr.load(folder / "model.pte"), torch.from_numpy(np.load(folder / "0_input_0.npy"))
        (y,) = model.run(x.contiguous(memory_format=torch.channels_last))
        torch.testing.assert_close(y, np.load(folder / "0_output_0.npy"))
        np.testing.assert_array_equal(model.run(x.bfloat16())[0], model.run(x.bfloat16().float())[0])
        self.assertRaisesRegex(xgr.InvalidArgumentError, "detach", model.run, x.requires_grad_())

    def test_a_negation_or_conjugation_that_torch_has_only_noted_is_applied(self) -> None:
        z = torch.tensor([1 + 2j, -3 - 4j])
        self.assertTrue(z.conj().is_conj() and z.conj().imag.is_neg())
        np.testing.assert_array_equal(xgr.load(identity("COMPLEX64", [2])).run(z.conj())[0], [1 - 2j, -3 + 4j])
        np.testing.assert_array_equal(xgr.load(identity("FLOAT", [2])).run(z.conj().imag)[0], [-2, 4])

    def test_bfloat16_goes_in_by_dlpack_and_comes_out_widened(self) -> None:
        x = torch.tensor([1.5, -3e38, 0.1], dtype=torch.bfloat16)
        (y,) = xgr.load(identity("BFLOAT16", [3])).run(x)
        np.testing.assert_array_equal(y, x.float().numpy(), strict=True)

    def test_process_option_chooses_the_path(self) -> None:
        for on, path in PATHS.items():
            REGISTRY.set_option(BACKEND, {"use_graph_runtime": on})
            self.assertEqual(REGISTRY.get_option(BACKEND, {"use_graph_runtime": not on}), {"use_graph_runtime": on})
            self.assertEqual(Model("inline_payload").check(), path)

    def test_runtime_spec_wins(self) -> None:
        for on, path in PATHS.items():
            REGISTRY.set_option(BACKEND, {"use_graph_runtime": not on})
            self.assertEqual(Model("inline_payload", use_graph_runtime=on).check(), path)

    def test_two_methods_run_on_different_paths(self) -> None:
        model = Model("several_methods")
        model.program.load_method("encode")
        REGISTRY.set_option(BACKEND, {"use_graph_runtime": True})
        self.assertEqual(model.check(1, "decode"), "graph runtime")
        self.assertEqual(model.check(0, "encode"), "legacy")

    def test_outputs_shrink_and_grow(self) -> None:
        for on, path in PATHS.items():
            model = Model("dynamic_batch", use_graph_runtime=on)
            self.assertEqual([model.check(call) for call in range(4)], [path] * 4)

    def test_external_weights_are_found_or_refused(self) -> None:
        for on, path in PATHS.items():
            self.assertEqual(Model("external_weights", "weights.ptd", use_graph_runtime=on).check(), path)
            with self.assertRaisesRegex(RuntimeError, "0x:?24"):  # InvalidExternalData
                Model("external_weights", use_graph_runtime=on).check()

    def test_the_schema_of_whole_graphs_is_the_wheels(self) -> None:
        ours = PROGRAMS.parents[2] / "schema/native_graph.fbs"
        theirs = metadata.distribution("executorch").locate_file("executorch/backends/native/serialization") / ours.name
        words = [re.findall(r"[-\w]+", re.sub(r"//.*", "", path.read_text())) for path in (ours, theirs)]
        self.assertEqual(*words)

    def test_whole_graph_backends_run(self) -> None:
        model = Model("native_delegate", "weights.ptd")
        self.assertEqual([model.check(call) for call in range(3)], ["graph runtime"] * 3)
        self.assertEqual(Model("native_cpu_and_xnnpack", use_graph_runtime=True).check(), "graph runtime")

    def test_export_compares_with_pytorch_and_leaves_the_module_alone(self) -> None:
        class Total(torch.nn.Module):
            total: torch.Tensor

            def __init__(self, eager_offset: int) -> None:
                super().__init__()
                self.eager_offset = eager_offset
                self.register_buffer("total", torch.ones(2))

            def forward(self, x: torch.Tensor) -> torch.Tensor:
                self.total.add_(x)
                return self.total * 2 + (0 if torch.compiler.is_exporting() else self.eager_offset)

        with tempfile.TemporaryDirectory() as folder:
            for name, offset, errors in [("a.ptn", 0, (0, 0)), ("a.pte", 4, (4, 0.5))]:
                module = Total(offset)
                report = xgr.export(module, (torch.ones(2),), Path(folder, name))
                self.assertEqual((report.largest_error, report.relative_error), errors)
                self.assertEqual(module.total.tolist(), [1, 1])

    def test_bad_option_is_refused(self) -> None:
        with self.assertRaises(RuntimeError):
            REGISTRY.set_option(BACKEND, {"workspace_sharing_mode": 3})

    def test_threads_load_at_once(self) -> None:
        choices = [False, True] * 8
        with ThreadPoolExecutor(4) as pool:
            paths = list(pool.map(lambda on: Model("dynamic_batch", use_graph_runtime=on).check(), choices))
        self.assertEqual(paths, [PATHS[on] for on in choices])

    def test_stock_backend_is_not_loaded(self) -> None:
        self.assertEqual(set(re.findall(rf"\S+/{PLUGIN.name}", Path("/proc/self/maps").read_text())), {str(PLUGIN)})

    def test_no_symbol_is_lent_or_borrowed(self) -> None:
        """The worst case: torch's symbols are global before the plug-in loads, and the plug-in's are global too."""
        script = (
            "import ctypes, pathlib, torch;"
            "ctypes.CDLL(pathlib.Path(torch.__file__).parent / 'lib/libtorch_cpu.so', ctypes.RTLD_GLOBAL);"
            "import xgr; xgr.use_in_executorch();"
            "ctypes.CDLL(xgr.plugin_path(), ctypes.RTLD_GLOBAL);"
            "import executorch.extension.pybindings.portable_lib"
        )
        environment = {**os.environ, "LD_DEBUG": "bindings", "LD_BIND_NOW": "1"}
        done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True)
        bindings = re.findall(r"binding file (\S+) \[\d+\] to (\S+) \[\d+\]: \w+ symbol `(\w+)", done.stderr.decode())
        ours = {str(path) for path in PLUGIN.parent.iterdir()}
        self.assertIn(str(PLUGIN), {user for user, _, _ in bindings})
        lent = [name for user, owner, name in bindings if owner in ours and user not in ours]
        borrowed = [name for user, owner, name in bindings if user in ours and owner not in ours]
        self.assertTrue(any("register_backend" in name for name in borrowed))
        self.assertTrue(any(name.startswith("pthreadpool_") for _, _, name in bindings))
        self.assertEqual(lent, [])
        self.assertEqual([name for name in borrowed if re.match("(xgr|xnn|pthreadpool|cpuinfo)_", name)], [])


if __name__ == "__main__":
    unittest.main()
