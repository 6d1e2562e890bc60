# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh sets cache, and python.sh sets python_bin.
# The parts that we use of ExecuTorch's, MLX's and Zig's wheels, for $arch or else this machine.
# Needs common.sh and python.sh.

# fetch_wheel FOLDER NAME VERSION SHA256 PLATFORM PART...: the folder gets those parts of it, whole or not at all.
fetch_wheel() {
  local work=$1.partial
  [[ $5 == *_"${arch:-$(uname -m)}" ]] || die "the pinned $2 wheel is for $5: name your own copy"
  prepare_python
  note "Downloading the $2 $3 wheel"
  rm -rf "$work"
  mkdir -p "$work/parts"
  echo "$2==$3 --hash=sha256:$4" >"$work/requirements.txt"
  # The libraries do not use Python, so the wheel for one version of it serves all.
  "$python_bin/pip" download --quiet --disable-pip-version-check --no-deps --only-binary :all: --python-version 3.11 \
    --platform "$5" --require-hashes --requirement "$work/requirements.txt" --dest "$work"
  "$python_bin/python" -m zipfile --extract "$work"/*.whl "$work/wheel"
  (cd "$work/wheel" && shopt -s nullglob && mv "${@:6}" ./*.dist-info/licenses ../parts)
  mv "$work/parts" "$1"
  rm -rf "$work"
}

# prepare_wheel NAME VERSION SHA256 PLATFORM PART...: fetches it unless the cache has it, and sets wheel to its folder.
prepare_wheel() {
  wheel=$cache/$1/$2-${3:0:12}
  mkdir -p "${wheel%/*}"
  {
    flock 8
    [[ -d $wheel ]] || fetch_wheel "$wheel" "$@"
  } 8>"$wheel.lock"
}

# prepare_executorch PART...
prepare_executorch() {
  local sha256=b63361e9d0b4702f4ff9a4e01471595f3913aa40e05160ae164ad7594dccc72f platform=manylinux_2_28_x86_64
  if [[ ${arch:-$(uname -m)} == aarch64 ]]; then
    sha256=74ab544352a6c8034fac51f16855c9b07d50c48ea3c2fb9953e49c4991d4a11f platform=manylinux_2_28_aarch64
  fi
  prepare_wheel executorch 1.6.0 "$sha256" "$platform" "$@"
}

prepare_executorch_sdk() {
  prepare_executorch executorch/{include,lib,share}
}

# Every library that registers kernels. Those for language models are not in the SDK, so this has a folder of its own.
prepare_executorch_kernels() {
  cache=$cache/kernels prepare_executorch executorch/{lib,kernels/quantized,extension/llm/custom_ops}
}

prepare_mlx() {
  prepare_wheel mlx-cpu 0.32.5 4fb802611c867df9f2b5a6b4d7bf233c7732c550ec40e93838da256f111e41e3 \
    manylinux_2_35_x86_64 mlx mlx_cpu.libs
}

prepare_mlx_for_cuda() {
  prepare_wheel mlx-cuda-13 0.32.5 bee138baea9d55c2afe262b628f474240bd21e4fd579dd0557b9d18fb5ce13d4 \
    manylinux_2_35_x86_64 mlx mlx_cuda_13.libs
}

# Unpacking loses the mode of its program.
prepare_zig() {
  arch=x86_64 prepare_wheel ziglang 0.14.1 6eb9d4d759b292c83810dbee2e9e8e3fbfbf01d864e6e9811bae711fd74e1c2f \
    manylinux2010_x86_64 ziglang
  [[ -x $wheel/ziglang/zig ]] || chmod +x "$wheel/ziglang/zig"
}
