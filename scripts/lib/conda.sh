# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh sets cache.
# Programs from conda-forge that Debian 12 lacks. Only the release's scripts need them. Needs common.sh.

# prepare_conda PACKAGE=VERSION...: installs them unless the cache has them, and sets conda_bin to their folder.
# shellcheck disable=SC2034 # It is the result.
prepare_conda() {
  local prefix
  prefix=$cache/conda/$(sha256sum <<<"$*" | cut -c1-12)
  conda_bin=$prefix/bin
  mkdir -p "${prefix%/*}"
  {
    flock 9
    [[ ! -e $prefix/complete ]] || return 0
    command -v micromamba >/dev/null || die "install micromamba, which brings $*"
    note "Installing $*"
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@" >&2
    touch "$prefix/complete"
  } 9>"$prefix.lock"
}
