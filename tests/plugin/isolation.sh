#!/usr/bin/env bash
# The plug-in exports nothing, takes no XNNPACK, pthreadpool or cpuinfo from its host, and works from a copy of its
# folder. The argument is the build folder.
set -euo pipefail

plugin=libexecutorch_backend_xnnpack.so
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp "$1"/plugin/* "$copy"

status=0
# must_be_empty WHAT TEXT
must_be_empty() {
  [[ -z $2 ]] || { printf '%s:\n%s\n' "$1" "$2" && status=1; }
}

exported=$(nm --dynamic --defined-only --just-symbols "$copy/$plugin")
must_be_empty "The plug-in exports" "$exported"
for library in "$copy"/*; do
  symbols=$(nm --dynamic --just-symbols "$library")
  must_be_empty "${library##*/} shares with the host" "$(grep -E '^(xnn|pthreadpool|cpuinfo)_' <<<"$symbols")"
done

needed=$(ldd "$copy/$plugin")
must_be_empty "The copy takes from elsewhere" "$(grep -E 'libxgr|not found' <<<"$needed" | grep -vF "$copy/")"
exit "$status"
