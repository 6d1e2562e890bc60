#!/usr/bin/env bash
# The ids that the .pte, .ptd, NPTG and MLX decoders use are those that flatc derives from the schemas.
set -euo pipefail
export LC_ALL=C

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
flatc --cpp -o "$scratch" schema/{scalar_type,program,flat_tensor,native_graph,mlx_graph}.fbs 2>/dev/null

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

check src/flatbuffer/pte/fields.inc "$scratch"/{scalar_type,program}_generated.h
check src/flatbuffer/ptd/fields.inc "$scratch/flat_tensor_generated.h"
check src/flatbuffer/native/fields.inc "$scratch/native_graph_generated.h"

# The MLX table gives a field's id by its place in the row.
cc -E -P '-DXGR_MLX_FIELD(name, ...)=name' '-DXGR_MLX_REFUSED(tag, name)=tag name' \
  '-DXGR_MLX_NODE(tag, name, translation, op, ...)=tag name __VA_ARGS__' -x c src/flatbuffer/mlx/nodes.inc |
  awk 'NF { printf "XGR_FB_MEMBER(OpNode, %sNode, %d)\n", $2, $1
            for (i = 3; i <= NF; i++) printf "XGR_FB_FIELD(%sNode, %s, %d)\n", $2, $i, i - 3 }' >"$scratch/mlx_fields"
check "$scratch/mlx_fields" "$scratch/mlx_graph_generated.h"
