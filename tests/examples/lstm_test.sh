#!/usr/bin/env bash
# The example of an operator gives PyTorch's result, on a program that the command refuses with advice.
set -euo pipefail
# shellcheck source=tests/command/common.sh
source tests/command/common.sh

fixture=tests/fixtures/operators/recurrent

expect 1 inspect $fixture/model.pte
printed err mylib::lstm.out
printed err xgr/operator.h
printed err 'xgr.load(operators='

xgr=$1/examples/lstm
expect 0 $fixture/model.pte
tail -c 32 $fixture/0_output_0.npy | od -A n -v -t f4 | LC_ALL=C xargs printf '%.4f\n' >"$scratch/expected"
same "$scratch/out" "$scratch/expected"
