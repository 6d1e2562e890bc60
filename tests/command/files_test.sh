#!/usr/bin/env bash
# A write that fails, or a process that dies while writing, leaves no half file under the final name.
set -euo pipefail
source tests/command/common.sh

model=tests/fixtures/programs/channels_last_image/model.pte
identity FLOAT 4096 0

# cramped ACTION WORD...: runs the command with room for 1 KiB in each file, and prints its exit status. Past that it is
# killed, or with an ACTION of '' its writes fail, as on a full disk.
cramped() {
  bash -c 'ulimit -c 0 -f 1; trap "$1" XFSZ; "${@:2}" >/dev/null' _ "$1" "$xgr" "${@:2}" 2>"$scratch/err" || echo $?
}

[[ $(cramped '' bench "$scratch/identity.pte" --seconds 0 --output-dir "$scratch/full") == 1 ]] || fail "no refusal"
printed err "cannot write $scratch/full/output_0.npy"
[[ -z $(ls "$scratch/full") ]] || fail "a failed write left a file"

(($(cramped - bench "$scratch/identity.pte" --seconds 0 --output-dir "$scratch/killed") > 128)) || fail "not killed"
[[ ! -e $scratch/killed/output_0.npy ]] || fail "a killed run left half an output"

mkdir "$scratch/cache"
packed=(--option "packed_cache_path=$scratch/cache/weights")
[[ -z $(cramped '' inspect $model "${packed[@]}") ]] || fail "a cache that cannot be written failed the load"
[[ -z $(ls "$scratch/cache") ]] || fail "a failed write left a file"

(($(cramped - inspect $model "${packed[@]}") > 128)) || fail "not killed"
[[ ! -e $scratch/cache/weights ]] || fail "a killed load left half a cache"
expect 0 inspect $model "${packed[@]}"
[[ -s $scratch/cache/weights ]] || fail "the next load wrote no cache"
