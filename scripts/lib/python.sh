# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh sets root and cache.
# The Python environment of the linters and the case runner, or that of a release's tools. Needs common.sh.

# prepare_python [release]: creates it unless the cache has it, and sets python_bin to its folder of programs.
# shellcheck disable=SC2120 # The argument is optional.
prepare_python() {
  local requirements=$root/scripts/lib/requirements${1:+-$1}.txt venv
  venv=$cache/python/$(sha256sum <"$requirements" | cut -c1-12)
  python_bin=$venv/bin
  mkdir -p "${venv%/*}"
  {
    flock 9
    [[ ! -e $venv/complete ]] || return 0
    note "Installing $(xargs <"$requirements")"
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3 python3-venv ca-certificates
    python3 -m venv --clear "$venv"
    "$python_bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements"
    touch "$venv/complete"
  } 9>"$venv.lock"
}
