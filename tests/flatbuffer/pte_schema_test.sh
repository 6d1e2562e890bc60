#!/usr/bin/env bash
# The ids that the .pte and .ptd decoders use are those that flatc derives from the schemas.
set -euo pipefail
export LC_ALL=C

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
flatc --cpp -o "$scratch" schema/{scalar_type,program,flat_tensor}.fbs 2>/dev/null

# derived HEADER...: the fields and members in flatc's output. A field's entry in the vtable is at 4 + 2 * id.
derived() {
  awk '$1 == "struct" { table = $2 }
       $1 ~ /^VT_/ && $2 == "=" { printf "XGR_FB_FIELD(%s, %s, %d)\n", table, tolower(substr($1, 4)), ($3 - 4) / 2; next }
       $1 ~ /^[A-Za-z]+_[A-Za-z0-9_]+$/ && $2 == "=" { sub(/_/, ", ", $1); printf "XGR_FB_MEMBER(%s, %d)\n", $1, $3 }' "$@"
}

# check LIST HEADER...
check() {
  local listed unknown
  listed=$(grep '^XGR_FB_' "$1" | sort)
  unknown=$(comm -23 - <(derived "${@:2}" | sort -u) <<<"$listed")
  if [[ -n $unknown ]]; then
    printf '%s disagrees with its schema on:\n%s\n' "$1" "$unknown"
    exit 1
  fi
}

check src/flatbuffer/pte_fields.inc "$scratch"/{scalar_type,program}_generated.h
check src/flatbuffer/ptd_fields.inc "$scratch/flat_tensor_generated.h"
