#!/usr/bin/env bash
# A folder includes only its own headers and those of the layers below it; programs include only the public ones.
set -euo pipefail

# Lowest first. "xgr" is include/xgr, and the rest are the folders of src.
layers=(xgr core kernels memory ir operators runners planning executor flatbuffer backend program)
declare -A rank=()
for index in "${!layers[@]}"; do
  rank[${layers[index]}]=$index
done

status=0
complain() {
  echo "$*"
  status=1
}

# check_folder FOLDER LAYER: no file under FOLDER includes a header from above LAYER.
check_folder() {
  local file line header layer
  while IFS=: read -r file line header; do
    layer=${header%%/*}
    if [[ $header == *../* ]]; then
      complain "$file:$line: $header climbs out of its folder"
    elif [[ $header == */* && -v rank[$layer] ]] && ((rank[$layer] > rank[$2])); then
      complain "$file:$line: $1 may not include $header"
    fi
  done < <(grep -rnoIP '^\s*#\s*include\s*["<]\K[^">]+' "$1")
}

shopt -s nullglob
for entry in src/*; do
  layer=${entry#src/}
  if [[ -v rank[$layer] ]]; then
    check_folder "$entry" "$layer"
  else
    complain "$entry is not a known layer"
  fi
done
for folder in include tools examples plugin python; do
  [[ ! -d $folder ]] || check_folder "$folder" xgr
done
exit "$status"
