# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh sets root and cache.
# The platforms of cmake/toolchains: what builds each, and what runs it here. Needs common.sh and debian.sh.

# install_toolchain PLATFORM: scripts/zig fetches itself.
install_toolchain() {
  [[ -f $root/cmake/toolchains/$1.cmake && $1 != @(zig*|conda|manylinux*) ]] ||
    die "there is no platform $1: choose aarch64, armv7, musl, windows, macos, wasm or wasm-threads"
  case $1 in
    aarch64) install_packages {gcc,g++}-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user ;;
    armv7) install_packages {gcc,g++}-arm-linux-gnueabihf libc6-dev-armhf-cross qemu-user ;;
    wasm*)
      require em-config emscripten
      export NODE_PATH=${NODE_PATH:+$NODE_PATH:}/usr/share/nodejs # Debian's Emscripten needs it with another Node.
      ;;
    *) "$root/scripts/zig" version >/dev/null ;;
  esac
}

# require PROGRAM PACKAGE...
require() {
  command -v "$1" >/dev/null || install_packages "${@:2}"
}

# Sets `runner` to the words that run a program of that platform, and `suffix` to the end of its name.
# shellcheck disable=SC2034 # They are results.
prepare_runner() {
  runner=()
  suffix=
  case $1 in
    aarch64) require qemu-aarch64 qemu-user && runner=(qemu-aarch64 -L /usr/aarch64-linux-gnu) ;;
    armv7) require qemu-arm qemu-user && runner=(qemu-arm -L /usr/arm-linux-gnueabihf) ;;
    wasm*) require node nodejs && runner=(node) suffix=.js ;;
    windows)
      require wine wine wine64
      runner=(env LC_ALL=C.UTF-8 WINEPREFIX="$cache/wine" WINEDEBUG=-all wine) suffix=.exe
      [[ -d $cache/wine ]] || flock "$cache" "${runner[@]}" wineboot --init >/dev/null 2>&1
      ;;
    macos) die "a program for macOS is only compiled and linked here" ;;
  esac
}

# The system has cmocka only for its own architecture. Sets `cmocka` to a prefix with aarch64's.
prepare_cmocka() {
  cmocka=$cache/deps/cmocka-aarch64
  mkdir -p "${cmocka%/*}"
  (
    flock 9
    [[ ! -d $cmocka ]] || exit 0
    rm -rf "$cmocka.work"
    mkdir "$cmocka.work"
    cd "$cmocka.work" || exit
    debian_open trixie arm64
    debian_unpack_binary libcmocka0 9dd3dbaba3ac642cd689dec932317ee5cec16e9f8dd90277f54670d4357ba563 .
    debian_unpack_binary libcmocka-dev b07a77ac250175dc422e2bac63ee9b5ab4a2a23b75fca76c5eb033be41dffbb0 .
    mv usr "$cmocka"
    rm -rf "$cmocka.work"
  ) 9>"$cmocka.lock"
}
