"""Mixtures of experts and bags of embeddings, whose tables are read where they lie."""

import torch
from case import Case, Weights
from torch import einsum, randint, randn
from torch.export import Dim


def experts():
    def mixture(name, body, *tables, tokens=3, steps="chosen_f32 -take", tolerance=1e-5):
        call = (randn(tokens, 32), randint(5, (tokens, 2)))
        return Case(name, steps, Weights(body, *tables), [call], tolerance=tolerance, delegated=len(tables) == 1)

    def both(up, down, x, chosen):
        return einsum("tao,taio->tai", einsum("ti,taoi->tao", x, up[chosen]).relu(), down[chosen])

    def dequantized(levels, scales, x, chosen):
        return einsum("ti,taoi->tao", x, (levels[chosen] * scales[chosen]).flatten(3))

    def other_choices(levels, scales, x, chosen):
        return einsum("ti,taoi->tao", x, (levels[chosen] * scales[4 - chosen]).flatten(3))

    def halves(up, x, chosen):
        return einsum("ti,taoi->tao", x.bfloat16(), up[chosen]).float()

    up, down = randn(5, 70, 32), randn(5, 9, 70)
    yield mixture("one_token", lambda w, x, c: einsum("ti,taoi->tao", x, w[c]), up, tokens=1)
    yield mixture("many_tokens", both, up, down, tokens=300)
    yield mixture("input_major", lambda w, x, c: x[:, None, None] @ w[c], randn(5, 32, 19))
    yield mixture("table_on_the_left", lambda w, x, c: w[c] @ x[:, None, :, None], up)
    yield mixture("summed_over_choices", lambda w, x, c: einsum("ti,taoi->to", x, w[c]), up, steps="-chosen_f32")
    yield mixture("choices_swapped", lambda w, x, c: einsum("i,taoi->ato", x[0], w[c]), up, steps="-chosen_f32")
    yield mixture("halves", halves, up.bfloat16(), tolerance=2**-7)
    quantized = randint(-8, 8, (5, 20, 2, 16), dtype=torch.int8), randn(5, 20, 2, 1)
    yield mixture("quantized", dequantized, *quantized, tokens=9)
    yield mixture("scales_of_other_experts", other_choices, *quantized, steps="-chosen_f32")
    tokens = Dim("tokens", min=2, max=64)
    calls = [(randn(count, 32), randint(5, (count, 2))) for count in (4, 17, 2)]
    yield Case("any_tokens", "chosen_f32 -take", Weights(both, up, down), calls, (({0: tokens}, {0: tokens}),))


def bags():
    def bag(name, steps, body, width):
        return Case(name, steps, Weights(body, randn(50, width)), [(randint(50, (3, 4, 7)),)])

    embed = torch.nn.functional.embedding
    yield bag("summed", "bags_f32", lambda table, rows: embed(rows, table).sum(2), 83)
    yield bag("averaged", "bags_f32", lambda table, rows: embed(rows[:, 1], table).mean(-2, keepdim=True), 5)
    yield bag("summed_across_bags", "-bags_f32", lambda table, rows: embed(rows, table).sum(1), 8)


def cases():
    for group in (experts, bags):
        yield from group()
