#!/usr/bin/env bash
# Includes go one way. A layer includes only those below it, and programs include only the public headers. Within a
# layer no folders include each other in a cycle, and no files do; and some folders are kept from knowing others.
set -euo pipefail

# Lowest first. "xgr" is include/xgr, and the rest are the folders of src.
layers=(xgr core kernels memory ir operators runners planning executor flatbuffer backend program generate)
declare -A rank=()
for index in "${!layers[@]}"; do
  rank[${layers[index]}]=$index
done

# Patterns of "FILE HEADER" that are refused although the layers would allow them.
kept_apart=(
  '^src/kernels/[^ ]* core/(parallel/(parallel|pool)|os/threads)'
  '^src/(planning|executor)/[^ ]* (runners/[^/]*/|kernels/(gemm|conv|attention)/)'
  '^src/operators/[^ ]* kernels/(gemm|conv|attention)/'
  '^src/flatbuffer/[^ ]* (runners|planning|executor)/'
)
most_files=28

status=0
complain() {
  echo "$*"
  status=1
}

# includes FOLDER: prints "FILE HEADER" for each include under it.
includes() {
  { grep -roIP '^\s*#\s*include\s*["<]\K[^">]+' "$1" || true; } | tr : ' '
}

# check_folder FOLDER LAYER: no file under FOLDER includes a header from above LAYER.
check_folder() {
  local file header layer
  while read -r file header; do
    layer=${header%%/*}
    if [[ $header == *../* ]]; then
      complain "$file: $header climbs out of its folder"
    elif [[ $header == */* && -v rank[$layer] ]] && ((rank[$layer] > rank[$2])); then
      complain "$file: $1 may not include $header"
    fi
  done < <(includes "$1")
}

# A source file and its header are one module. Prints "MODULE MODULE" for each include within src.
module_edges() {
  includes src | sed -E 's|^src/||; s/\.[a-z.]+( |$)/\1/g'
}

# A folder with no folders in it counts as one. The modules that lie beside folders count one by one.
folder_edges() {
  local folder script=
  for folder in src/*/ src/*/*/ src/*/*/*/; do
    folder=${folder#src/}
    compgen -G "src/$folder*/" >/dev/null || script+="s#(^| )${folder}[^ ]*#\\1$folder#g;"
  done
  module_edges | sed -E "$script"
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
for pattern in "${kept_apart[@]}"; do
  ! includes src | grep -E "$pattern" || complain "these may not know each other"
done
module_edges | tsort >/dev/null || complain "files include each other in a cycle"
folder_edges | tsort >/dev/null || complain "folders include each other in a cycle"
while read -r count folder; do
  ((count <= most_files)) || complain "$folder holds $count files, which is over $most_files"
done < <(find src -type f -printf '%h\n' | sort | uniq -c)
exit "$status"
