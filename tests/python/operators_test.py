"""Operators written in Python, against the results that PyTorch gave for tests/fixtures/operators."""

import ctypes
import pickle
import signal
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from package_test import PROGRAMS, TESTS, check, compile_forward, inputs, load, tensor_value

import xgr


def numbers(value):
    if isinstance(value, list | tuple):
        return [number for item in value for number in numbers(item)]
    if isinstance(value, np.ndarray | xgr.Shaped):
        return list(value.ravel() if isinstance(value, np.ndarray) else np.zeros(value.shape).ravel())
    return list(value.encode()) if isinstance(value, str) else [-1 if value is None else value]


def accumulate(x, total, calls):
    total += x
    calls += 1
    return total / calls


def powers(x, count):
    return [x ** (i + 2) for i in range(count)]


LIBRARY = {
    "mylib::flatten.out": xgr.Operator(lambda *a: np.array(numbers(a)), lambda *a: (len(numbers(a)),)),
    "mylib::accumulate.out": xgr.Operator(accumulate, changes=(1, 2)),
    "mylib::positives.out": xgr.Operator(lambda x: x[x > 0], lambda x: ((x > 0).sum(),), sized_by=(0,)),
    "mylib::powers.out": xgr.Operator(powers, lambda x, count: [x.shape] * count),
}
POWERS, STATE = "../operators/list_of_results", "../operators/changed_state"


def with_powers(*functions):
    return load(POWERS, operators={"mylib::powers.out": xgr.Operator(*functions)})


class OperatorTest(unittest.TestCase):
    def test_results_match_pytorch(self):
        folders = [path for path in (TESTS / "fixtures/operators").iterdir() if path.name != "recurrent"]
        self.assertEqual(len(folders), 6)
        for name in (f"../operators/{folder.name}" for folder in folders):
            model = load(name, operators=LIBRARY)
            for call, _ in enumerate((PROGRAMS / name / "calls.txt").read_text().split()):
                with self.subTest(name=name, call=call):
                    check(model.run(*inputs(name, call)), name, call)

    def test_the_example_matches_pytorch(self):
        fixture = TESTS / "fixtures/operators/recurrent"
        command = [sys.executable, TESTS.parent / "examples/python/lstm.py", fixture / "model.pte"]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        np.testing.assert_allclose(np.array(printed.split(), float), np.load(fixture / "0_output_0.npy").ravel(), 1e-5)

    def test_one_load_registers_nothing_for_the_next(self):
        with_powers(powers)
        with self.assertRaisesRegex(xgr.UnsupportedError, r"mylib::powers.out.*xgr.load\(operators="):
            load(POWERS)

    def test_an_exception_reaches_the_caller_and_changes_no_state(self):
        problems = [KeyError("mine"), KeyboardInterrupt()]

        def kernel(*arguments):
            result = accumulate(*arguments)
            if problems:
                raise problems.pop()
            return result

        model = load(STATE, operators={"mylib::accumulate.out": xgr.Operator(kernel, changes=(1, 2))})
        for kind in (KeyboardInterrupt, KeyError):
            with self.assertRaises(kind) as caught:
                model.run(*inputs(STATE))
            self.assertIn("mylib::accumulate.out", caught.exception.__notes__[0])
        check(model.run(*inputs(STATE)), STATE)
        with self.assertRaises(ZeroDivisionError):
            with_powers(powers, lambda *_: 1 / 0)

    def test_an_interrupt_that_is_pending_when_a_kernel_starts_stops_the_run(self):
        # A shell's background job starts with the signal ignored.
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        model = load(STATE, operators=LIBRARY)
        address = ctypes.cast(getattr(ctypes.CDLL(None), "raise"), ctypes.c_void_p).value
        observation = xgr._native.Observation(context=signal.SIGINT, before_step=xgr._native.StepCallback(address))
        xgr._native.check(xgr._native.library.xgr_instance_observe, model._instance.handle, ctypes.byref(observation))
        before = model.save_state()
        with self.assertRaises(KeyboardInterrupt):
            model.run(*inputs(STATE))
        self.assertEqual(model.save_state(), before)

    def test_wrong_results_are_refused(self):
        for functions, message in (
            ([lambda x, count: x], "has 3 outs, but its function returned 1"),
            ([lambda x, count: [x, x, x[0]]], r"output 2 must be float32\[2, 3\], but the kernel gave float32\[3\]"),
            ([lambda x, count: [x, x * 1j, x]], "output 1 must be float32.*complex"),
            ([powers, lambda x, count: [(6,)] * 3], "output 0 has rank 2"),
            ([powers, lambda x, count: [(2, 2**64 + 3)] * 3], "output 0 has rank 2"),
            ([None], "must be functions"),
            ([powers, None, (64,)], "from 0 to 63"),
        ):
            with self.subTest(message), self.assertRaisesRegex(xgr.InvalidArgumentError, message):
                with_powers(*functions).run(*inputs(POWERS))
        with self.assertRaisesRegex(xgr.InvalidArgumentError, "xgr.Operator"):
            load(POWERS, operators={"mylib::powers.out": powers})

    def test_a_kernel_may_keep_its_arguments_and_run_another_model(self):
        inner, kept = with_powers(powers), []
        outer = with_powers(lambda x, count: kept.append(x) or inner.run(x))
        (x,) = inputs(POWERS)
        check(outer.run(x), POWERS)
        x[:] = 0
        np.testing.assert_array_equal(kept[0], inputs(POWERS)[0])

    def test_copies_run_at_once_and_are_profiled(self):
        model, values = pickle.loads(pickle.dumps(with_powers(powers))), inputs(POWERS)
        with ThreadPoolExecutor(4) as pool:
            for outputs in pool.map(lambda _: model.clone().run(*values), range(40)):
                check(outputs, POWERS)
        self.assertEqual([(step.op, step.runner) for step in model.profile(*values)], [("mylib::powers.out", "user")])

    def test_bfloat16_comes_as_float32_and_is_rounded_to_even(self):
        vector = tensor_value("BFLOAT16", [3])
        program = compile_forward(
            f'inputs: [0], outputs: [1], values: [{vector}, {vector}], operators: [{{name: "my::nudge"}}],'
            "chains: [{instructions: [{instr_args_type: KernelCall, instr_args: {args: [0, 1, 1]}}]}]"
        )
        nudge = xgr.Operator(lambda x: x + np.float32([1, 3, 1.5]) / 256, lambda x: x.shape)
        (result,) = xgr.load(program, operators={"my::nudge": nudge}).run(np.ones(3, np.float32))
        np.testing.assert_array_equal(result, [1, 1 + 2 / 128, 1 + 1 / 128])


if __name__ == "__main__":
    unittest.main()
