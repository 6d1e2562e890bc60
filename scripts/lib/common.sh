# shellcheck shell=bash
# What every script shares: the checkout's root, the cache folder, messages and Debian packages.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${XGR_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/xgr}
export root cache

note() {
  printf '==> %s\n' "$*" >&2
}

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# Prints the comment that opens the calling script.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
}

wrong_usage() {
  usage >&2
  exit 2
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "run this as root, then try again: $*"
  fi
}

update_package_lists() {
  # One unreachable third-party repository must not stop us: a package that is really missing fails its own step.
  as_root apt-get -qq update || note "some package lists could not be updated"
}

# Installs those of the named Debian packages that are missing. Without dpkg, or with XGR_INSTALL_PACKAGES=no, the user
# provides the tools.
install_packages() {
  [[ ${XGR_INSTALL_PACKAGES:-} != no ]] && command -v dpkg-query >/dev/null || return 0
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  note "Installing ${missing[*]}"
  update_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 install \
    --no-install-recommends "${missing[@]}" >/dev/null
}
