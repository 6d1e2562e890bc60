#!/usr/bin/env bash
# Each public header compiles alone, and twice in a row, as C11 and as C++17.
set -euo pipefail

# compile HEADER COMPILER...
compile() {
  # The typedef keeps a header of macros from leaving the translation unit empty, which ISO C forbids.
  printf '#include "%s"\n#include "%s"\ntypedef int not_empty;\n' "$1" "$1" |
    "${@:2}" -fsyntax-only -Wall -Wextra -Wpedantic -Wshadow -Werror -I include -
}

for path in include/xgr/*.h; do
  compile "${path#include/}" "${CC:-gcc}" -x c -std=c11 -Wstrict-prototypes
  compile "${path#include/}" "${CXX:-g++}" -x c++ -std=c++17
done
