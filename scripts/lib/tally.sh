# shellcheck shell=bash
# Adds up the results of several steps. Needs common.sh.

passed=0
failed=0

# tally TITLE COMMAND...: runs a command whose output ends with "N passed, N failed", and adds those counts.
# A command that fails without counting a failure adds one. Other output counts for nothing.
tally() {
  local title=$1 output status=0 own_passed=0 own_failed=0
  shift
  note "$title"
  output=$(mktemp)
  "$@" | tee "$output" || status=$?
  if [[ $(tail -n 1 "$output") =~ ^([0-9]+)\ passed,\ ([0-9]+)\ failed$ ]]; then
    own_passed=${BASH_REMATCH[1]}
    own_failed=${BASH_REMATCH[2]}
  fi
  rm "$output"
  if ((status != 0)); then
    note "Failed: $title"
    ((own_failed > 0)) || own_failed=1
  fi
  passed=$((passed + own_passed))
  failed=$((failed + own_failed))
}

# Prints the totals as the last line, and succeeds if something passed and nothing failed.
tally_report() {
  note "Total"
  echo "$passed passed, $failed failed"
  ((passed > 0 && failed == 0))
}
