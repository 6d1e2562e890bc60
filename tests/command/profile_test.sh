#!/usr/bin/env bash
# xgr profile, and the graphs of xgr inspect.
set -euo pipefail
# shellcheck source=tests/command/common.sh
source tests/command/common.sh

programs=tests/fixtures/programs
model=$programs/dynamic_batch/model.pte

matched() { grep -qE -- "$1" "$scratch/out" || fail "no line matches: $1"; }
lacks() { ! grep -qF -- "$1" "$scratch/out" || fail "standard out has: $1"; }

expect 0 profile $model --seconds 0 --input $programs/dynamic_batch/0_input_0.npy
matched ' 1 +[0-9.]+ +[0-9.]+  0: linear \(.*\) float32\[4,6\] \[10,6\] \[10\] -> \[4,10\]  aten::linear$'
matched ' 2 +[0-9.]+ +[0-9.]+  linear \(.*\)$'
printed out "outside steps"
sed '1d; /^$/,$d' "$scratch/out" | LC_ALL=C sort -c -s -r -g -k 1,1 || fail "the steps are not in order of time"

# square TYPE: writes $scratch/square.pte, which multiplies a matrix by itself.
square() {
  local matrix="{val_type: Tensor, val: {scalar_type: $1, sizes: [200, 200], dim_order: [0, 1]}}"
  cat >"$scratch/square.json" <<EOF
{execution_plan: [{name: "forward", inputs: [0], outputs: [1], values: [$matrix, $matrix],
  operators: [{name: "aten::mm", overload: "out"}],
  chains: [{instructions: [{instr_args_type: KernelCall, instr_args: {args: [0, 0, 1, 1]}}]}]}]}
EOF
  flatc --binary -o "$scratch" schema/program.fbs "$scratch/square.json"
}
square INT
expect 0 inspect "$scratch/square.pte"
printed out "slow: partition 0 has 100% of the multiply-adds, and a plain kernel: matmul int32[200,200]"
expect 0 profile "$scratch/square.pte" --seconds 0
matched '^slow: matmul takes [0-9]+% of the time, in a plain kernel'
square FLOAT
expect 0 inspect "$scratch/square.pte"
lacks slow:
expect 0 profile "$scratch/square.pte" --seconds 0
lacks slow:

# The inner body of map_nested runs 2 x 3 times.
expect 0 profile $programs/map_nested/model.pte --option optimize=false --seconds 0 \
  --trace "$scratch/trace.json"
matched ' 6 .*: multiply '
[[ $(grep -c '^{"name": "multiply", "ph": "X"' "$scratch/trace.json") == 6 ]] || fail "the trace lacks steps"
cat >"$scratch/parse.cmake" <<'EOF'
file(READ ${CMAKE_CURRENT_LIST_DIR}/trace.json trace)
string(JSON duration GET "${trace}" traceEvents 0 dur)
EOF
cmake -P "$scratch/parse.cmake" || fail "the trace is not JSON"
expect 1 profile $model --seconds 0 --trace "$scratch/absent/trace.json"
printed err "cannot write"
expect 1 profile $model --input $programs/mutated_input/0_input_0.npy
printed err "input 0"
expect 2 bench $model --trace "$scratch/trace.json"

expect 0 inspect $programs/channels_last_image/model.pte --graph decoded
printed out "= transpose("
expect 0 inspect $programs/channels_last_image/model.pte --graph simplify
printed out "= conv("
lacks "= transpose("
expect 0 inspect $model --graph all
for name in decoded simplify planned; do
  printed out "// method forward: $name"
done
printed out "partition 0"
expect 0 inspect $programs/several_methods/model.pte --method decode --graph decoded
printed out "= sigmoid("
lacks "method encode"
expect 0 inspect $programs/cond_nested/model.pte --graph decoded
printed out "= sin("
expect 0 inspect $programs/cond_nested/model.pte --graphviz
printed out "digraph {"
[[ $(grep -c '^subgraph cluster' "$scratch/out") == 4 ]] || fail "the two conds do not have four bodies"
expect 1 inspect $model --graph later
printed err "storage, simplify, "
expect 1 inspect $model --graph all --method absent
printed err "no method 'absent'"
expect 2 inspect $model --graph all --json

# A method's name cannot leave its comment.
identity FLOAT 2 0 'a\n}\u001b[2J'
expect 0 inspect "$scratch/identity.pte" --graphviz
printed out '// method a\x0a}\x1b[2J: planned'
