"""Adds an operator to xgr, and prints what a model that calls it makes of a short sequence: lstm.py MODEL.pte

mylib::lstm.out(Tensor x, Tensor weight, Tensor? bias, *, Tensor(a!) y, Tensor(b!) cell)
"""

import sys

import numpy as np

import xgr


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def lstm(x: np.ndarray, weight: np.ndarray, bias: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    hidden = cell = np.zeros(len(weight) // 4, np.float32)
    y = np.empty((len(x), len(hidden)), np.float32)
    for step, row in enumerate(x):
        gates = weight @ np.concatenate([row, hidden]) + (0 if bias is None else bias)
        admit, forget, new, reveal = np.split(gates, 4)
        cell = sigmoid(forget) * cell + sigmoid(admit) * np.tanh(new)
        y[step] = hidden = sigmoid(reveal) * np.tanh(cell)
    return y, cell


def lstm_shape(x: xgr.Shaped, weight: xgr.Shaped, bias: xgr.Shaped | None) -> tuple[tuple[int, ...], ...]:
    hidden = weight.shape[0] // 4
    return (x.shape[0], hidden), (hidden,)


if __name__ == "__main__":
    model = xgr.load(sys.argv[1], operators={"mylib::lstm.out": xgr.Operator(lstm, lstm_shape)})
    y, _ = model.run(np.sin(np.arange(12, dtype=np.float32)).reshape(4, 3))
    print(*y.ravel(), sep="\n")
