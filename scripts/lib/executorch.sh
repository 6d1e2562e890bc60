# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh sets cache, and python.sh sets python_bin.
# The C++ SDK in ExecuTorch's wheel. Needs common.sh and python.sh.

executorch_version=1.6.0
# The SDK's libraries do not use Python, so the wheel for one version of it serves all.
executorch_wheel=(--python-version 3.11 --platform manylinux_2_28_x86_64)
executorch_sha256=b63361e9d0b4702f4ff9a4e01471595f3913aa40e05160ae164ad7594dccc72f

# fetch_executorch_sdk FOLDER: the folder appears whole, or not at all.
fetch_executorch_sdk() {
  local work=$1.partial
  [[ $(uname -m) == x86_64 ]] || die "the pinned ExecuTorch wheel is for x86-64: name your own with --sdk"
  prepare_python
  note "Downloading the ExecuTorch $executorch_version wheel"
  rm -rf "$work"
  mkdir "$work"
  echo "executorch==$executorch_version --hash=sha256:$executorch_sha256" >"$work/requirements.txt"
  "$python_bin/pip" download --quiet --disable-pip-version-check --no-deps --only-binary :all: \
    "${executorch_wheel[@]}" --require-hashes --requirement "$work/requirements.txt" --dest "$work"
  "$python_bin/python" -m zipfile --extract "$work"/*.whl "$work/wheel"
  mkdir "$work/sdk"
  mv "$work"/wheel/executorch/{include,lib,share} "$work"/wheel/*.dist-info/licenses "$work/sdk"
  mv "$work/sdk" "$1"
  rm -rf "$work"
}

# Downloads the SDK unless the cache has it, and sets executorch_sdk to its folder.
prepare_executorch_sdk() {
  executorch_sdk=$cache/executorch/$executorch_version-${executorch_sha256:0:12}
  mkdir -p "${executorch_sdk%/*}"
  {
    flock 8
    [[ -d $executorch_sdk ]] || fetch_executorch_sdk "$executorch_sdk"
  } 8>"$executorch_sdk.lock"
}
