# shellcheck shell=bash
# Downloads from another Debian suite without touching the system's apt state. Needs common.sh.
# The functions work in the current folder, and debian_open comes first.

debian_apt() {
  apt-get -qq -o Dir::Etc::sourcelist="$PWD/apt/sources.list" -o Dir::Etc::sourceparts="$PWD/apt/parts" \
    -o Dir::State::lists="$PWD/apt/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$PWD/apt/cache" \
    -o APT::Architecture="$debian_architecture" -o APT::Architectures="$debian_architecture" \
    -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none -o Acquire::Retries=3 "$@"
}

debian_configured_mirror() {
  # shellcheck disable=SC2016 # apt expands the field.
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# debian_open SUITE ARCHITECTURE
debian_open() {
  local suite=$1 mirror=${XGR_DEBIAN_MIRROR:-$(debian_configured_mirror)}
  debian_architecture=$2
  if [[ -z $mirror ]]; then
    update_package_lists
    mirror=$(debian_configured_mirror)
  fi
  [[ -n $mirror ]] || die "apt knows no Debian mirror: set XGR_DEBIAN_MIRROR to one"
  mkdir -p apt/parts apt/lists/partial apt/cache/archives/partial
  local entry="[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
  printf 'deb %s\ndeb-src %s\n' "$entry" "$entry" >apt/sources.list
  debian_apt update --error-on=any
}

# debian_verify FILE SHA256
debian_verify() {
  local actual
  actual=$(sha256sum <"$1")
  [[ ${actual%% *} == "$2" ]] || die "$1 has SHA-256 ${actual%% *}, but $2 is pinned"
}

# debian_unpack_source PACKAGE SHA256: the upstream tarball, without Debian's patches, into the folder PACKAGE.
debian_unpack_source() {
  debian_apt source --only-source --tar-only --download-only "$1"
  local tarballs=("$1"_*.orig.tar.*)
  debian_verify "${tarballs[0]}" "$2"
  mkdir "$1.tar"
  tar -xf "${tarballs[0]}" -C "$1.tar" --no-same-owner
  # Some tarballs wrap their files in one folder, and some do not.
  local entries=("$1.tar"/*)
  ((${#entries[@]} == 1)) || entries=("$1.tar")
  mv "${entries[0]}" "$1"
}

# debian_unpack_binary PACKAGE SHA256 FOLDER
debian_unpack_binary() {
  debian_apt download "$1"
  local packages=("$1"_*.deb)
  debian_verify "${packages[0]}" "$2"
  dpkg -x "${packages[0]}" "$3"
}
