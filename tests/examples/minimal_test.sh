#!/usr/bin/env bash
# The smallest example stays small, and gives PyTorch's result.
set -euo pipefail
# shellcheck source=tests/command/common.sh
source tests/command/common.sh

xgr=$1/examples/minimal
fixture=tests/fixtures/programs/all_ones

(($(wc -l <examples/minimal.c) < 40)) || fail "the example has 40 lines or more"

expect 0 $fixture/model.pte
tail -c 24 $fixture/0_output_0.npy | od -A n -v -t f4 | LC_ALL=C xargs printf '%.4f\n' >"$scratch/expected"
same "$scratch/out" "$scratch/expected"

expect 1 "$scratch/absent.pte"
printed err absent.pte
expect 1
printed err usage
