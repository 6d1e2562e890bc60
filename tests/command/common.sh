# shellcheck shell=bash
# What the command's tests share. Each is run from the top of the repository, with the build folder as its argument.

xgr=$1/xgr
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
  echo "line ${BASH_LINENO[-2]}: $*"
  tail -n 20 "$scratch/out" "$scratch/err"
  exit 1
}

# expect STATUS WORD...: runs the command, and keeps what it prints.
expect() {
  local status=0
  "$xgr" "${@:2}" >"$scratch/out" 2>"$scratch/err" || status=$?
  ((status == $1)) || fail "xgr ${*:2}: exit status $status, not $1"
  if grep -q 'Sanitizer\|runtime error' "$scratch/err"; then
    fail "a sanitizer spoke"
  fi
}

# printed out|err TEXT: the last command printed TEXT there.
printed() { grep -qF -- "$2" "$scratch/$1" || fail "standard $1 lacks: $2"; }

quiet() { [[ ! -s $scratch/err ]] || fail "standard error is not empty"; }

same() { cmp "$1" "$2" || fail "$1 is not $2"; }

# identity TYPE SIZES DIM_ORDER [METHOD]: writes $scratch/identity.pte, which returns its input, of up to those sizes.
identity() {
  cat >"$scratch/identity.json" <<EOF
{execution_plan: [{name: "${4:-forward}", inputs: [0], outputs: [0], values: [{val_type: Tensor,
  val: {scalar_type: $1, sizes: [$2], dim_order: [$3], shape_dynamism: DYNAMIC_BOUND}}]}]}
EOF
  flatc --binary --allow-non-utf8 -o "$scratch" schema/program.fbs "$scratch/identity.json"
}
