"""`python -m bench.mlx_tokens` prints, as JSON, the speed of SmolLM2's exported graph through MLX's own API.

It has the nodes, shapes and types of the export, and random weights.
"""

import json
import time

import mlx.core as mx

from bench.mlx_paths import DECODE, DECODE_RATE, PREFILL_RATE, PROMPT

_LAYERS, _WIDTH, _HIDDEN, _WORDS, _CONTEXT = 30, 576, 1536, 49152, 2048
_HEADS, _KV_HEADS, _HEAD_WIDTH, _GROUP = 9, 3, 64, 32


class _Linear:
    def __init__(self, inputs: int, outputs: int) -> None:
        self._parts = mx.quantize(mx.random.normal((outputs, inputs), scale=0.02), group_size=_GROUP, bits=4)
        mx.eval(self._parts)

    def __call__(self, x: mx.array) -> mx.array:
        return mx.quantized_matmul(x, *self._parts, transpose=True, group_size=_GROUP, bits=4)


def _heads(x: mx.array) -> mx.array:
    return x.reshape(1, x.shape[1], -1, _HEAD_WIDTH).transpose(0, 2, 1, 3)


def _turned(x: mx.array, start: int) -> mx.array:
    return mx.fast.rope(_heads(x), _HEAD_WIDTH, traditional=True, base=1e5, scale=1, offset=start)


class _Layer:
    def __init__(self) -> None:
        self._gain = mx.ones(_WIDTH)
        self._query, self._mix = _Linear(_WIDTH, _HEADS * _HEAD_WIDTH), _Linear(_HEADS * _HEAD_WIDTH, _WIDTH)
        self._key, self._value = (_Linear(_WIDTH, _KV_HEADS * _HEAD_WIDTH) for _ in range(2))
        self._gate, self._up, self._down = _Linear(_WIDTH, _HIDDEN), _Linear(_WIDTH, _HIDDEN), _Linear(_HIDDEN, _WIDTH)
        self._keys, self._values = (mx.zeros((1, _KV_HEADS, _CONTEXT, _HEAD_WIDTH)) for _ in range(2))

    def _attend(self, x: mx.array, start: int) -> mx.array:
        stop = start + x.shape[1]
        self._keys[:, :, start:stop] = _turned(self._key(x), start)
        self._values[:, :, start:stop] = _heads(self._value(x))
        seen = self._keys[:, :, :stop], self._values[:, :, :stop]
        mixed = mx.fast.scaled_dot_product_attention(_turned(self._query(x), start), *seen, scale=0.125, mask="causal")
        return self._mix(mixed.transpose(0, 2, 1, 3).reshape(x.shape))

    def __call__(self, x: mx.array, start: int) -> mx.array:
        x = x + self._attend(mx.fast.rms_norm(x, self._gain, 1e-5), start)
        normal = mx.fast.rms_norm(x, self._gain, 1e-5)
        gate = self._gate(normal)
        return x + self._down(gate * mx.sigmoid(gate) * self._up(normal))


def _rate(layers: list[_Layer], head: _Linear, first: int, count: int, step: int) -> float:
    embedded, gain = mx.random.normal((1, step, _WIDTH)), mx.ones(_WIDTH)
    mx.eval(embedded, gain)
    began = time.perf_counter()
    for start in range(first, first + count, step):
        x = embedded
        for layer in layers:
            x = layer(x, start)
        mx.eval(head(mx.fast.rms_norm(x, gain, 1e-5)[:, -1]))
    return count / (time.perf_counter() - began)


def main() -> None:
    layers, head = [_Layer() for _ in range(_LAYERS)], _Linear(_WIDTH, _WORDS)
    prefill = max(_rate(layers, head, 0, PROMPT, PROMPT) for _ in range(3))
    decode = max(_rate(layers, head, PROMPT, DECODE, 1) for _ in range(3))
    print(json.dumps({PREFILL_RATE: prefill, DECODE_RATE: decode}))


if __name__ == "__main__":
    main()
