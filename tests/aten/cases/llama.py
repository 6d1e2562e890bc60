"""ExecuTorch's operators for language models, against PyTorch's attention and the matrices of the transforms."""

import torch
from executorch.extension.llm.custom_ops import custom_ops  # noqa: F401
from harness import Computed, case
from torch import rand, randint, randn
from torch.nn.functional import scaled_dot_product_attention


def attend(q, k, v, start, mask=None, causal=False, scale=None):
    rows = q.size(1)
    if mask is None:
        k, v = k[:, : start + rows], v[:, : start + rows]
        mask = torch.ones(rows, start + rows, dtype=torch.bool).tril(start if causal else start + rows)
    heads_first = (each.transpose(1, 2).float() for each in (q, k, v))
    result = scaled_dot_product_attention(*heads_first, mask, scale=scale, enable_gqa=True)
    return result.transpose(1, 2).to(q.dtype).contiguous()


def sdpa(q, k, v, start, mask=None, causal=False, scale=None, **options):
    if not options:
        options["expected"] = attend(q, k, v, start, mask, causal, scale)
    return case("llama::custom_sdpa.out", q, k, v, Computed(start), mask, 0.0, causal, scale, **options)


def attention():
    q, k, v = randn(2, 3, 4, 5), randn(2, 7, 2, 5), randn(2, 7, 2, 5)
    stale = torch.cat([k[:, :5], torch.full((2, 2, 2, 5), torch.nan)], 1)
    mask = randn(3, 7).masked_fill(torch.eye(3, 7).bool(), -torch.inf)
    yield sdpa(q, stale, stale, 2, causal=True)
    yield sdpa(q, stale, stale, 2, scale=0.3)
    yield sdpa(q, k, v, 4, scale=0.0)
    yield sdpa(q[:, :1], k, v, 6, causal=True)
    yield sdpa(q, k, v, 99, mask)
    yield sdpa(q.half(), k.half(), v.half(), 0, causal=True)
    yield sdpa(q, k, v, 0, torch.full((3, 7), -torch.inf), expected=torch.full_like(q, torch.nan))
    for start in (5, -1):
        yield sdpa(q, k, v, start, expected=q, refuses=f"start position {start}")

    new = randn(2, 2, 3, 2, 5)
    caches = [torch.cat([old[:, :2], rows, old[:, 5:]], 1) for old, rows in zip((k, v), new, strict=True)]
    expected = attend(q, *caches, 2, causal=True)
    yield case("llama::sdpa_with_kv_cache.out", q, *new, k, v, Computed(2), 3, None, 0.0, True, expected=expected)

    levels = [randint(-128, 128, each.shape, dtype=torch.int8) for each in (q, k, v)]
    factors = [(randint(-9, 9, each[..., :1].shape).to(torch.int8), rand(each[..., :1].shape) / 50) for each in levels]
    reals = [(each.float() - zero) * scale for each, (zero, scale) in zip(levels, factors, strict=True)]
    for heads_first, given in ((False, None), (True, None), (False, mask)):
        order = (0, 2, 1, 3) if heads_first else (0, 1, 2, 3)
        tensors = [each.permute(order).contiguous() for each in (*levels, *sum(factors, ()))]
        expected = attend(*reals, 2, given, given is None).permute(order).contiguous()
        arguments = (*tensors[:3], Computed(2), given, 0.0, given is None, None, *tensors[3:], heads_first)
        yield case("llama::custom_quantized_sdpa.out", *arguments, expected=expected)


def updates():
    rows, cache, places = randn(2, 2, 1, 3), randn(2, 4, 1, 3), torch.tensor([[3, 0], [1, 2]])
    updated = cache.clone()
    updated[:, 1:3] = rows
    yield case("llama::update_cache.out", rows, cache, Computed(1), expected=torch.zeros(1), changes={1: updated})
    yield case(
        "llama::update_cache.out",
        rows,
        cache,
        Computed(3),
        expected=torch.zeros(1),
        changes={1: updated},
        refuses="start",
    )
    updated = cache.index_put((torch.tensor([[0], [1]]), places), rows)
    name = "llama::update_cache_with_indices.out"
    yield case(name, rows, cache, 0, places, expected=torch.zeros(1), changes={1: updated})
    yield case(name, rows, cache, 0, places - 1, expected=torch.zeros(1), changes={1: updated}, refuses="-1")


def delta_rules():
    """ExecuTorch's kernel gives the results. With 35 tokens it works in chunks."""
    for name, tokens, decay_shape in (("gated", 1, ()), ("gated", 35, ()), ("channelwise_gated", 3, (3,))):
        q, k, v = randn(2, 4, tokens, 3), randn(2, 2, tokens, 3) / 2, randn(2, 2, tokens, 5)
        gates, state = (rand(2, 2, tokens, *decay_shape), rand(2, 2, tokens)), randn(2, 2, 3, 5)
        yield case(f"llama::{name}_delta_rule.out", q, k, v, *gates, state)
    name, outs = "llama::gated_delta_rule.out", [q, state]
    yield case(name, q, k, v, *gates, q, expected=outs, refuses="the state is", dynamic_only=True)
    yield case(name, q[:, :3].clone(), k, v, *gates, state, expected=outs, refuses="no multiple", dynamic_only=True)


def cases():
    yield from attention()
    yield from updates()
    name = "llama::fast_hadamard_transform.out"
    x, pair = randn(3, 8), torch.tensor([[1.0, 1], [1, -1]])
    yield case(name, x, expected=x @ pair.kron(pair).kron(pair) / 8**0.5)
    yield case(name, randn(2, 56))  # ExecuTorch's kernel defines the matrix of order 28.
    yield case(name, randn(2, 6), expected=randn(2, 6), refuses="power of two", dynamic_only=True)
    yield from delta_rules()
