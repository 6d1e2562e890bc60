#!/usr/bin/env bash
# xgr generate picks PyTorch's tokens, which are the inputs of the fixtures' later calls.
set -euo pipefail
# shellcheck source=tests/command/common.sh
source tests/command/common.sh

# tokens_of FIXTURE CALL...
tokens_of() {
  local call
  for call in "${@:2}"; do
    tail -c 8 "$1/${call}_input_0.npy"
  done | od -v -A n -t d8 | xargs | sed 's/ /, /g'
}

fixture=tests/fixtures/programs/language_model
model=$fixture/model.pte
known=$(tokens_of $fixture 1 2 3 4 5)

expect 0 generate $model --tokens 3,1,4 --max-new 5 --temperature 0 --json
printed out "{\"tokens\": [$known], \"stop\": \"length\""
printed out '"decode_tokens_per_second": '
quiet
expect 0 generate $model --tokens 3,1,4 --max-new 5 --temperature 5 --top-k 1 --end-tokens none
printed out "${known// /}"
expect 0 generate $model --tokens 3,1,4 --end-tokens "99,${known%%,*}" --json
printed out "[${known%%,*}], \"stop\": \"end_token\""
expect 1 generate $model --tokens 3,1,4 --context 7 --json
printed out "[$known], \"stop\": \"context_full\""
printed err "the context is full"

sampled=(generate "$model" --tokens 3 --max-new 11 --temperature 2 --top-p 0.99 --min-p 0.01 --repetition-penalty 1.1)
expect 0 "${sampled[@]}" --seed 1
mv "$scratch/out" "$scratch/first"
expect 0 "${sampled[@]}" --seed 1
same "$scratch/out" "$scratch/first"
expect 0 "${sampled[@]}" --seed 2
! cmp -s "$scratch/out" "$scratch/first" || fail "the seed changes nothing"

fixture=tests/fixtures/programs/language_with_encoder
expect 0 generate $fixture/model.pte --input $fixture/1_input_0.npy --max-new 3 --json
printed out "[$(tokens_of $fixture 7 8 9)]"
expect 1 generate $fixture/model.pte --max-new 3

expect 1 generate $model --tokens 3,16
printed err "token 1 is 16"
expect 1 generate tests/fixtures/programs/dynamic_batch/model.pte --tokens 1
printed err "no language model"
for wrong in --tokens=1,,2 "--tokens=1," --tokens=x --max-new=0 --temperature=-1 --temperature=nan --top-p=0 --min-p=2; do
  expect 2 generate $model "$wrong"
  printed err "${wrong%=*}"
done
expect 2 generate $model --prompt Hello
printed err "Python package"
expect 2 chat $model
printed err "Python package"
