#!/usr/bin/env bash
# The shared library exports exactly the xgr_* functions that the public headers declare, and cannot bind to a host's
# XNNPACK, pthreadpool or cpuinfo. $1 is the build folder.
set -euo pipefail

library=$1/libxgr.so

declared() {
  printf '#include "%s"\n' include/xgr/*.h | "${CC:-gcc}" -E -P -I include -x c - | tr '\n' ' ' |
    grep -oP 'visibility\("default"\)\)\)[^;(]*\b\Kxgr_\w+(?=\s*\()' | sort -u
}

symbols() {
  nm --dynamic --format=just-symbols "$1" "$library" | sort -u
}

expected=$(declared)
exported=$(symbols --defined-only)
diff -u --label declared --label exported <(echo "$expected") <(echo "$exported")

# A user's own dependencies may well be shared libraries with the usual names.
if grep -qx 'XGR_DEPS_PREFIX:[A-Z]*=' "$1/CMakeCache.txt"; then
  imported=$(symbols --undefined-only)
  if grep -E '^(xnn|pthreadpool|cpuinfo)_' <<<"$imported"; then
    echo "a host could supply the symbols above"
    exit 1
  fi
fi
