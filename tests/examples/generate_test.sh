#!/usr/bin/env bash
# The generating example picks PyTorch's tokens, and the command times the same model.
set -euo pipefail
# shellcheck source=tests/command/common.sh
source tests/command/common.sh

fixture=tests/fixtures/programs/language_model

expect 0 bench $fixture/model.pte --prefill 9 --decode 2 --depth 1 --seconds 0 --json
printed out '"prefill_tokens_per_second": '
printed out '"decode_tokens_per_second": '
expect 1 bench $fixture/model.pte --prefill 9 --decode 4 --seconds 0
printed err "the context holds 12"
expect 1 bench tests/fixtures/programs/all_ones/model.pte --decode 1
printed err "no language model"
expect 2 bench $fixture/model.pte --depth 1
expect 0 bench tests/fixtures/programs/held_encoding/model.pte --hold 1 --seconds 0 --json
printed out '"held_inputs": 1'

xgr=$1/examples/generate
expect 0 $fixture/model.pte 5 3 1 4
for call in 1 2 3 4 5; do
  tail -c 8 $fixture/${call}_input_0.npy | od -A n -t d8 | tr -d ' '
done >"$scratch/expected"
same "$scratch/out" "$scratch/expected"
expect 1 $fixture/model.pte 5 99
printed err 99
expect 1 $fixture/model.pte
printed err usage
