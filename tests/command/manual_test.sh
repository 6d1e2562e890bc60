#!/usr/bin/env bash
# The help, the manual page and docs/command.md each name every flag that the command takes.
set -euo pipefail
# shellcheck source=tests/command/common.sh
source tests/command/common.sh

expect 0 --help
mapfile -t flags < <(grep -oP '^    \{"\K--[a-z-]+' tools/xgr/arguments.c)
((${#flags[@]} > 10)) || fail "the flags were not found"
for flag in "${flags[@]}"; do
  printed out "$flag"
  grep -qF -- "${flag//-/\\-}" tools/xgr/xgr.1 || fail "the manual page lacks $flag"
  grep -qF -- "$flag" docs/command.md || fail "docs/command.md lacks $flag"
done
