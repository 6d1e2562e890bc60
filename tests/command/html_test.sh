#!/usr/bin/env bash
# xgr inspect --html.
set -euo pipefail
# shellcheck source=tests/command/common.sh
source tests/command/common.sh

programs=tests/fixtures/programs
model=$programs/dynamic_batch/model.pte
page=$scratch/page.html

# field PATH...: prints that part of the page's data, which CMake must find to be JSON.
field() {
  sed -n '/<script id="data"/,/<\/script>/{s/<script[^>]*>//; s/<\/script>//; p; /]}$/q}' "$page" >"$scratch/data.json"
  cat >"$scratch/get.cmake" <<END
file(READ $scratch/data.json data)
string(JSON value GET "\${data}" $*)
message("\${value}")
END
  cmake -P "$scratch/get.cmake" 2>&1
}

expect 0 inspect $model --html "$page" --input $programs/dynamic_batch/0_input_0.npy
quiet
[[ $(field methods 0 plan 1 operands) == "float32[4,6] [10,6] [10] -> [4,10]" ]] || fail "the input's shape is not used"
grep -q '"source":0' "$page" || fail "there are no edges"
grep -q '"offset":' "$page" || fail "there are no slots"
! grep -q '"seconds":' "$page" || fail "there are times without --profile"
! grep -qE '(src|href)="|@import|url\(' "$page" || fail "the page refers to another file"

expect 0 inspect $programs/several_methods/model.pte --html "$page" --profile --seconds 0
[[ $(field methods 0 runs) == 3 && $(field methods 1 runs) == 3 ]] || fail "not every method was profiled"
for fixture in cond_nested map_dynamic sizes_from_data language_model mixed_outputs; do
  expect 0 inspect $programs/$fixture/model.pte --html "$page"
  [[ $(field model) == model.pte ]] || fail "the data of $fixture is not JSON"
done

# A method's name cannot leave the data.
identity FLOAT 2 0 '</script><img src=x onerror=f()><!--'
expect 0 inspect "$scratch/identity.pte" --html "$page"
! grep -qF '<img' "$page" || fail "the name became markup"
[[ $(field methods 0 name) == '</script><img src=x onerror=f()><!--' ]] || fail "the name was changed"

cp "$page" "$scratch/before.html"
expect 1 inspect $model --html "$page" --profile --input $programs/mutated_input/0_input_0.npy
same "$page" "$scratch/before.html"
expect 1 inspect $model --html "$scratch/absent/page.html"
printed err "cannot write"
expect 2 inspect $model --profile
expect 2 inspect $model --html "$page" --json
