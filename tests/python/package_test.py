"""The installed package, against the results that PyTorch gave for tests/fixtures/programs."""

import contextlib
import copy
import gc
import itertools
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import sysconfig
import tempfile
import threading
import tracemalloc
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import xgr

TESTS = Path(__file__).resolve().parents[1]
PROGRAMS = TESTS / "fixtures" / "programs"


def load(name, **settings):
    return xgr.load(next((PROGRAMS / name).glob("model.pt?")), data=list((PROGRAMS / name).glob("*.ptd")), **settings)


def inputs(name, call=0):
    return [np.load(path) for path in sorted((PROGRAMS / name).glob(f"{call}_input_*.npy"))]


def check(outputs, name, call=0):
    for position, got in enumerate(outputs):
        path = PROGRAMS / name / f"{call}_output_{position}.npy"
        if got is None:
            assert not path.exists()
        elif isinstance(got, str):
            assert got == np.load(path).tobytes().decode()
        else:
            np.testing.assert_allclose(got, np.load(path), rtol=1e-4, atol=1e-5, strict=isinstance(got, np.ndarray))
    assert outputs


def tensor_value(scalar_type, sizes):
    tensor = f"scalar_type: {scalar_type}, sizes: {sizes}, dim_order: {list(range(len(sizes)))}"
    return f"{{val_type: Tensor, val: {{{tensor}, shape_dynamism: DYNAMIC_BOUND}}}}"


def compile_forward(fields):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "model.json")
        source.write_text(f'{{execution_plan: [{{name: "forward", {fields}}}]}}')
        subprocess.run(["flatc", "--binary", "-o", folder, TESTS.parent / "schema/program.fbs", source], check=True)
        return source.with_suffix(".pte").read_bytes()


def identity(scalar_type, sizes):
    """The bytes of a program that returns its input, of up to those sizes."""
    return compile_forward(f"inputs: [0], outputs: [0], values: [{tensor_value(scalar_type, sizes)}]")


def matrix_square(most_rows):
    """The bytes of a program with one step, which multiplies a float64 matrix by itself."""
    matrix = tensor_value("DOUBLE", [most_rows, most_rows])
    return compile_forward(
        f'inputs: [0], outputs: [1], values: [{matrix}, {matrix}], operators: [{{name: "aten::mm", overload: "out"}}],'
        "chains: [{instructions: [{instr_args_type: KernelCall, instr_args: {op_index: 0, args: [0, 0, 1, 1]}}]}]"
    )


class Foreign:
    """A tensor that has only DLPack, in its first version."""

    def __init__(self, array, device=1):
        self.array, self.device = array, device

    def __dlpack__(self):
        return self.array.__dlpack__()

    def __dlpack_device__(self):
        return self.device, 0


class Versioned(Foreign):
    def __dlpack__(self, **request):
        return self.array.__dlpack__(**request)


def run_first_call(model):
    return model.run(*inputs("dynamic_batch"))


class RunTest(unittest.TestCase):
    def test_every_fixture_matches_pytorch_and_results_outlive_the_model(self):
        for calls in sorted(PROGRAMS.glob("*/calls.txt")):
            name = calls.parent.name
            with self.subTest(name):
                with load(name, threads=2) as model:
                    methods = calls.read_text().split()
                    results = [model.run(*inputs(name, call), method=method) for call, method in enumerate(methods)]
                for call, outputs in enumerate(results):
                    check(outputs, name, call)

    def test_inputs_are_taken_by_name(self):
        (x, positions), model = inputs("native_decoder"), load("native_decoder")
        check(model.run(inputs_1=positions, inputs_0=x), "native_decoder")
        check(model.run(x, inputs_1=positions), "native_decoder")
        for given, named in [((x,), {"inputs_0": x}), ((), {"inputs_0": x}), ((x,), {"places": positions})]:
            with self.assertRaisesRegex(xgr.InvalidArgumentError, "takes the inputs inputs_0, inputs_1"):
                model.run(*given, **named)

    def test_any_layout_and_any_dlpack_tensor_is_taken(self):
        model, (x,) = load("channels_last_image"), inputs("channels_last_image")
        unaligned = np.ndarray(x.shape, x.dtype, bytearray(x.nbytes + 1), 1)
        unaligned[...] = x
        layouts = [np.asfortranarray(x), x.repeat(2, 3)[..., ::2], x[::-1].copy()[::-1]]
        others = [unaligned, x.astype(">f4"), x.tolist()]
        for value in [*layouts, *others, *map(Foreign, [x, *layouts]), *map(Versioned, [x, *layouts])]:
            check(model.run(value), "channels_last_image")

    def test_dense_inputs_are_not_copied_and_are_let_go(self):
        model, x = xgr.load(identity("FLOAT", [512, 512])), np.ones((512, 512), np.float32)
        references = sys.getrefcount(x)
        tracemalloc.start()
        for wrap in (np.asarray, np.transpose, Foreign, Versioned):
            model.run(wrap(x))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        self.assertLess(peak, 1.5 * x.nbytes)  # the output alone
        self.assertEqual(sys.getrefcount(x), references)

    def test_each_type_comes_back_as_it_went(self):
        types = {"BOOL": bool, "BYTE": "u1", "SHORT": "i2", "LONG": "i8", "HALF": "f2", "COMPLEX64": "c8"}
        for scalar_type, dtype in types.items():
            model = xgr.load(identity(scalar_type, [3]))
            for x in (np.array([1, 0, 1], dtype), np.empty(0, dtype)):
                for value in (x, Foreign(x)):
                    np.testing.assert_array_equal(model.run(value)[0], x, strict=True)

    def test_numbers_take_the_type_of_the_input_only_if_they_fit(self):
        model = xgr.load(identity("BYTE", [2]))
        np.testing.assert_array_equal(model.run([0, 255])[0], np.array([0, 255], np.uint8), strict=True)
        for wrong in ([0, 256], [-1, 0], [0.5, 1], [[1], [1, 2]]):
            self.assertRaisesRegex(xgr.InvalidArgumentError, "input 0", model.run, wrong)
        self.assertRaisesRegex(xgr.InvalidArgumentError, "float64", xgr.load(identity("FLOAT", [1])).run, [1e300])

    def test_any_type_is_taken_if_no_value_changes(self):
        types = {"BOOL": "?", "CHAR": "i1", "INT": "i4", "LONG": "i8", "UINT64": "u8", "HALF": "f2", "FLOAT": "f4"}
        types |= {"DOUBLE": "f8", "COMPLEX64": "c8"}
        numbers = [0, 1, 2, -1, 0.5, 0.1, 2049, 2**31, 2**53 + 1, 2**63 - 1, 2**64 - 1, 1e300, 1j, np.inf]
        too_wide = dict.fromkeys(["f2", "f4", "c8"], "i4 i8 u8") | {"f8": "i8 u8"}

        def fits(number, dtype):
            with warnings.catch_warnings(action="ignore"), contextlib.suppress(OverflowError, TypeError):
                return np.array(number, dtype).item() == number  # Python compares ints and floats exactly.
            return False

        for scalar_type, wanted in types.items():
            model = xgr.load(identity(scalar_type, [2]))
            for number, given in itertools.product(numbers, types.values()):
                if given in too_wide.get(wanted, ""):
                    self.assertRaisesRegex(xgr.InvalidArgumentError, "cannot hold every", model.run, np.ones(2, given))
                elif fits(number, given) and fits(number, wanted):
                    (result,) = model.run(Foreign(np.array([0, number], given)))
                    self.assertEqual((result.dtype, result[1].item()), (np.dtype(wanted), number))
                elif fits(number, given):
                    with self.assertRaisesRegex(xgr.InvalidArgumentError, r"input 0: .* cannot hold the .* at \[1\]"):
                        model.run(np.array([0, number], given))

    def test_bfloat16_takes_the_numbers_that_it_has(self):
        model = xgr.load(identity("BFLOAT16", [3]))
        np.testing.assert_array_equal(model.run(np.array([1.5, -256, np.nan]))[0], [1.5, -256, np.nan])
        self.assertRaisesRegex(xgr.InvalidArgumentError, "257", model.run, [257])
        np.testing.assert_array_equal(xgr.load(identity("BFLOAT16", [])).run(3)[0], 3)

    def test_random_numbers_repeat_only_under_a_seed(self):
        def draw(**options):
            model = xgr.load(TESTS / "fixtures/aten/distributions.pte", options=options)
            return model.run(method="0 aten::rand.out")[0].tobytes()

        self.assertEqual(len({draw(), draw(), draw(seed=7), draw(seed=7), draw(seed=8)}), 4)

    def test_methods_and_metadata_are_described(self):
        model = load("several_methods")
        self.assertEqual(set(model.metadata), {"get_ids", "get_scale", "get_flag", "get_name", "get_row"})
        check(model.metadata["get_ids"], "several_methods", 2)
        self.assertIsInstance(model.metadata["get_flag"], bool)
        (port,) = load("dynamic_batch").methods["forward"].inputs
        self.assertEqual((port.kind, port.dtype, port.max_shape), ("tensor", "float32", (8, 6)))

    def test_options_reach_the_library(self):
        model = load("several_methods", options={"encode:use_graph_runtime": False})
        for call, (method, is_opaque) in enumerate([("encode", True), ("decode", False)]):
            runners = {step.runner for step in model.profile(*inputs("several_methods", call), method=method)}
            self.assertEqual("delegate" in runners, is_opaque)
        self.assertEqual(model.options, {"encode:use_graph_runtime": False})

    def test_bytes_are_kept_while_they_are_needed(self):
        folder = PROGRAMS / "external_weights"
        model = xgr.load(bytearray((folder / "model.pte").read_bytes()), data=(folder / "weights.ptd").read_bytes())
        model = model.clone()
        gc.collect()
        check(model.run(*inputs("external_weights")), "external_weights")

    def test_the_command_is_installed(self):
        command = [Path(sysconfig.get_path("scripts"), "xgr"), "--version"]
        self.assertEqual(subprocess.check_output(command, text=True), f"xgr {xgr.__version__}\n")


class StateTest(unittest.TestCase):
    def call(self, model, number, name="state_carried"):
        check(model.run(*inputs(name, number)), name, number)

    def test_state_is_saved_restored_and_reset(self):
        model = load("state_carried")
        self.call(model, 0)
        saved, other = model.save_state(), model.clone()
        self.call(other, 0)
        self.call(model, 1)
        model.restore_state(saved)
        self.call(model, 1)
        model.reset_state()
        self.assertRaises(xgr.Error, model.restore_state, saved[:-1])
        self.call(model, 0)
        self.assertFalse(model.state_is_partial)

    def test_profiling_measuring_and_trimming_leave_the_state(self):
        model = load("state_carried")
        self.call(model, 0)
        self.assertTrue(all(step.seconds > 0 for step in model.profile(*inputs("state_carried", 1))))
        self.assertGreater(model.measure(*inputs("state_carried", 1)).state_size, 0)
        model.trim()
        self.call(model, 1)

    def test_a_profile_counts_work_and_turns(self):
        steps = load("dynamic_batch").profile(*inputs("dynamic_batch"))
        self.assertEqual(steps[0].multiply_adds, 4 * 6 * 10)
        self.assertEqual(max(step.count for step in load("map_nested").profile(*inputs("map_nested"))), 2 * 3)

    def test_a_held_input_must_be_the_one_that_is_passed(self):
        model, (x, encoded) = load("held_encoding"), inputs("held_encoding")
        strided = encoded.repeat(2, 2)[..., ::2]
        with model.hold(1, strided):
            for _ in range(2):
                check(model.run(x, strided), "held_encoding")
            self.assertRaisesRegex(xgr.InvalidArgumentError, "held", model.run, x, encoded)
        self.call(model, 1, "held_encoding")

    def test_a_write_to_a_held_input_is_seen(self):
        model, (x, encoded) = load("held_encoding"), inputs("held_encoding")
        for wrap in (np.asarray, Foreign, lambda memory: memory[::-1]):
            for dtype in (np.float32, np.float64):
                memory = np.zeros(encoded.shape, dtype)
                held = wrap(memory)
                with model.hold(1, held):
                    model.run(x, held)
                    (held if isinstance(held, np.ndarray) else memory)[...] = encoded
                    check(model.run(x, held), "held_encoding")


class ErrorTest(unittest.TestCase):
    def test_a_refused_load_names_its_cause(self):
        self.assertRaisesRegex(xgr.FileError, "absent.pte", xgr.load, "absent.pte")
        self.assertRaises(xgr.InvalidModelError, xgr.load, b"")
        self.assertRaisesRegex(xgr.InvalidArgumentError, "NUL", xgr.load, f"{PROGRAMS}/all_ones/model.pte\0x")
        self.assertRaisesRegex(xgr.UnsupportedError, "avg_pool2d_backward", load, "missing_operators")
        self.assertRaisesRegex(xgr.NotFoundError, "speed", load, "all_ones", options={"speed": 1})
        self.assertRaisesRegex(xgr.InvalidArgumentError, "threads", load, "all_ones", threads=-1)

    def test_a_refused_call_names_its_cause_and_leaves_the_model_usable(self):
        model, (x,) = load("dynamic_batch"), inputs("dynamic_batch")
        cases = [((), "1 input"), ((x, x), "1 input"), ((x.astype(float) / 3,), "float64"), ((x[0],), "input 0")]
        cases += [((None,), "NoneType"), (("text",), "str"), ((Foreign(x, device=2),), "CPU")]
        for values, words in cases:
            self.assertRaisesRegex(xgr.Error, words, model.run, *values)
        self.assertRaisesRegex(xgr.NotFoundError, "'forward'", model.run, x, method="backward")
        check(model.run(x), "dynamic_batch")
        self.assertRaises(xgr.LimitExceededError, load("dynamic_batch", arena_limit=1).run, x)
        model.close()
        self.assertRaisesRegex(xgr.Error, "closed", model.run, x)

    def test_the_plugin_names_the_executorch_that_it_needs(self):
        with tempfile.TemporaryDirectory() as folder:
            info = Path(folder, "executorch-0.7.0.dist-info")
            info.mkdir()
            (info / "METADATA").write_text("Name: executorch\nVersion: 0.7.0\n")
            sys.path.insert(0, folder)
            self.addCleanup(sys.path.remove, folder)
            self.assertRaisesRegex(xgr.PluginError, "==1.6.0, but 0.7.0 is installed", xgr.use_in_executorch)
        self.assertRaisesRegex(xgr.NotFoundError, "speed", xgr.use_in_executorch, speed=True)


class SharingTest(unittest.TestCase):
    def test_a_pickle_holds_the_path_and_not_the_weights(self):
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(PROGRAMS / "language_model")
        pickled = pickle.dumps(xgr.load("model.pte", options={"use_winograd": False}))
        os.chdir(PROGRAMS)
        self.assertLess(len(pickled), 1000)
        model = copy.deepcopy(pickle.loads(pickled))
        self.assertEqual(model.options, {"use_winograd": False})
        check(model.run(*inputs("language_model")), "language_model")

    def test_workers_each_load_the_file(self):
        with multiprocessing.get_context("spawn").Pool(2) as pool:
            for outputs in pool.map(run_first_call, [load("dynamic_batch")] * 4):
                check(outputs, "dynamic_batch")

    def test_a_forked_child_goes_on_from_its_parents_state(self):
        model = load("state_carried", threads=2)
        model.run(*inputs("state_carried", 0))

        def go_on():
            check(model.run(*inputs("state_carried", 1)), "state_carried", 1)
            model.close()

        child = multiprocessing.get_context("fork").Process(target=go_on, daemon=True)
        child.start()
        child.join(60)
        self.assertEqual(child.exitcode, 0)
        go_on()

    def test_threads_that_share_a_model_each_get_their_own_result(self):
        model, calls = load("dynamic_batch"), [0, 1, 2, 3] * 100
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda call: model.run(*inputs("dynamic_batch", call)), calls))
        for call, outputs in zip(calls, results, strict=True):
            check(outputs, "dynamic_batch", call)

    def test_signal_handlers_run_inside_a_step_and_one_that_raises_stops_it(self):
        model, large, calls = xgr.load(matrix_square(3000)), np.ones((3000, 3000)), []

        def interrupt_at_the_fifth(*_):
            calls.append(None)
            if len(calls) == 5:  # Signals that waited for the step's end would be handled as one.
                raise KeyboardInterrupt

        self.addCleanup(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, interrupt_at_the_fifth))
        self.addCleanup(signal.setitimer, signal.ITIMER_REAL, 0)
        signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
        with self.assertRaises(KeyboardInterrupt):
            model.run(large)
        np.testing.assert_array_equal(model.run(np.ones((500, 500)))[0], 500)

    def test_another_thread_runs_during_a_call_and_can_cancel_it(self):
        model, values, done = load("language_model", threads=1), inputs("language_model"), threading.Event()

        def keep_cancelling():
            while not done.is_set():
                model.cancel()

        threading.Thread(target=keep_cancelling).start()
        self.addCleanup(done.set)
        with self.assertRaises(xgr.CancelledError):
            for _ in range(100_000):
                model.run(*values)


if __name__ == "__main__":
    unittest.main()
