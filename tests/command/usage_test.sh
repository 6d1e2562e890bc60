#!/usr/bin/env bash
# The command's forms and exit statuses.
set -euo pipefail
# shellcheck source=tests/command/common.sh
source tests/command/common.sh

programs=tests/fixtures/programs
model=$programs/several_methods/model.pte
input=$programs/several_methods/0_input_0.npy

# misused TEXT WORD...
misused() {
  expect 2 "${@:2}"
  printed err "$1"
}

expect 0 --help
printed out "xgr run MODEL.pte"
expect 0 bench --help
expect 0 --version
printed out "xgr 0."

misused subcommand
misused "'walk'" walk $model
misused "needs a model" run
misused "one model" run $model $model
misused --fast run $model --fast
misused --json run $model --json
misused --then bench $model --then
misused "--input needs a value" run $model --input
misused "--input needs a value" run $model --input --then
misused twice run $model --method a --method b
misused "'-1'" run $model --threads -1
misused "'2x'" run $model --threads 2x
misused "'nan'" bench $model --seconds nan
misused KEY=VALUE run $model --option use_graph_runtime
misused speed run $model --option speed=1
misused maybe run absent.pte --option use_graph_runtime=maybe

expect 1 run "$scratch/absent.pte"
printed err absent.pte
expect 1 run $input
printed err "not a .pte file"
expect 1 run $model
printed err "no method 'forward'"
expect 1 run $programs/external_weights/model.pte --input $input
printed err .ptd
expect 0 run $programs/external_weights/model.pte --data $programs/external_weights/weights.ptd --input $input
expect 1 run $model --method get_ids --output-dir $model/folder
printed err "cannot create"

# Calls go in order, may read what earlier ones wrote, and stop at the first that is refused.
expect 1 run $model --threads=1 --method get_ids --output-dir "$scratch/ids" --then --method get_name \
  --then --method encode --input $input --output-dir "$scratch/a" \
  --then --method encode --input "$scratch/a/output_0.npy" --output-dir "$scratch/b" \
  --then --method encode --then --method get_ids --output-dir "$scratch/c"
same "$scratch/ids/output_1.npy" $programs/several_methods/2_output_1.npy
printed out 'get_name output 0: "tiny"'
[[ -f $scratch/b/output_0.npy && ! -e $scratch/c ]] || fail "the wrong calls were made"

expect 0 run $programs/mixed_outputs/model.pte --input $input --output-dir "$scratch/mixed"
[[ ! -e $scratch/mixed/output_1.npy ]] || fail "None has a file"
same "$scratch/mixed/output_3.npy" $input

expect 0 bench $programs/dynamic_batch/model.pte --seconds 0.05 --json
for key in load_ms first_ms best_ms median_ms runs peak_rss_mb arena_bytes arena_lower_bound_bytes; do
  grep -qE "\"$key\": 0*\.?0*[1-9]" "$scratch/out" || fail "$key is not a positive number"
done
expect 0 bench $model --method encode --input $input --seconds 0
printed out "median run"
expect 0 bench $programs/dynamic_batch/model.pte --seconds 0.05 --callers 3 --json
printed out '"runs_per_second": '
expect 2 bench $programs/dynamic_batch/model.pte --callers 0
expect 1 bench $programs/dynamic_batch/model.pte --arena-limit 1
printed err "over the arena_limit of 1"

expect 0 inspect $programs/dynamic_batch/model.pte
printed out "input 0: float32[0..8,0..6]"
printed out "2 nodes in 2 partitions"
! grep -q "partition 0" "$scratch/out" || fail "the summary lists partitions"
expect 0 inspect $programs/dynamic_batch/model.pte --all
printed out "partition 0: linear, 1 node"
printed out "ends there: its result is an output or a state"
expect 0 inspect $programs/language_model/model.pte
(($(wc -l <"$scratch/out") <= 24)) || fail "the summary is longer than a screen"
expect 0 inspect tests/fixtures/mistakes/named_inputs/model.pte --method decode --json
printed out '"name": "cache_position"'
printed out '"limit": "its result is an output or a state"'
expect 2 inspect $model --all --json
# Describing a step reads no contents, such as the position of attention.
for model_file in tests/fixtures/mistakes/*/model.pte; do
  expect 0 inspect "$model_file" --all
  expect 0 inspect "$model_file" --html "$scratch/page.html"
done
expect 0 inspect $model --json --option decode:use_graph_runtime=false
printed out '"path": "legacy"'
printed out '"path": "graph_runtime"'
printed out '"min_dims": [2, 6], "max_dims": [2, 6]'
printed out '"arena_bytes": '
expect 0 inspect $programs/mlx_and_xnnpack/model.pte --all
printed out "XnnpackBackend, graph_runtime"
printed out "t0: constant float32["
printed out "Addmm mat1=t"

# Text from a model can neither command the terminal nor break the JSON.
identity FLOAT 2 0 'a\u001b[2J\"\u00e9\u009b\xff'
expect 0 inspect "$scratch/identity.pte"
printed out 'method a\x1b[2J"é\xc2\x9b\xff'
expect 0 inspect "$scratch/identity.pte" --json
printed out '"name": "a\u001b[2J\"é\u009b\ufffd"'
