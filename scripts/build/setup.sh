# shellcheck shell=bash disable=SC2034,SC2016 # the lists are for those who source it, and run later
# Installing what is missing, and building. Scripts source this. It writes only to standard
# error, so that their own output can be piped.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# Each line is a Debian package, and then a command that succeeds if its content is there already.
needed_by_all='
build-essential           command -v cc && command -v c++
pkg-config                command -v pkg-config
liblua5.4-dev             pkg-config --exists lua5.4 || pkg-config --exists "lua >= 5.4"
libreadline-dev           pkg-config --exists readline
libcfitsio-dev            pkg-config --exists cfitsio
liberfa-dev               pkg-config --exists erfa
libfftw3-dev              pkg-config --exists fftw3 fftw3f
libopenblas-openmp-dev    pkg-config --exists openblas
liblapacke-dev            pkg-config --exists lapacke
libsleef-dev              pkg-config --exists sleef
libcminpack-dev           pkg-config --exists cminpack
libnlopt-dev              pkg-config --exists nlopt
libsuitesparse-dev        has_header suitesparse/umfpack.h || has_header umfpack.h
libhdf5-dev               pkg-config --exists hdf5
libzip-dev                pkg-config --exists libzip
zlib1g-dev                pkg-config --exists zlib
libcairo2-dev             pkg-config --exists cairo
libsixel-dev              pkg-config --exists libsixel
libsqlite3-dev            pkg-config --exists sqlite3
libxxhash-dev             pkg-config --exists libxxhash
libdlpack-dev             has_header dlpack/dlpack.h
librandom123-dev          has_header Random123/philox.h'

# pip brings its own build tools, and does without the rest of these.
needed_to_build=$needed_by_all'
cmake                     command -v cmake
ninja-build               command -v ninja
fonts-dejavu-core         fc-list | grep -q . || dpkg -s fonts-dejavu-core
libopenmpi-dev            command -v mpicc || ! command -v apt-get
openmpi-bin               command -v mpirun || ! command -v apt-get
casacore-dev              pkg-config --exists casacore || ! command -v apt-get'

needed_to_test='
lua5.4                    command -v lua5.4
lua-busted                lua5.4 -e "require \"busted.core\""
lua-dkjson                lua5.4 -e "require \"dkjson\""
procps                    command -v pkill
expect                    command -v expect'

needed_for_python='
python3-venv              python3 -c "import ensurepip"
python3-dev               test -f "$(python3 -c "import sysconfig as s; print(s.get_path(\"include\"))")/Python.h"'

needed_by_peers='
wsclean                   command -v wsclean
libopenblas0-pthread      compgen -G "/usr/lib/*/openblas-pthread" || ! command -v apt-get
strace                    command -v strace'

has_header() { cc -E -include "$1" - </dev/null; }

# missing_from LIST... prints each package that is missing.
missing_from() {
  local package test
  while read -r package test; do
    if [[ $package ]] && ! eval "$test" >/dev/null 2>&1; then echo "$package"; fi
  done <<<"$(printf '%s\n' "$@")"
}

# install_missing LIST...
install_missing() {
  local missing as_root=()
  mapfile -t missing < <(missing_from "$@")
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then as_root=(sudo); fi
  if ! command -v apt-get >/dev/null || ! command -v "${as_root[0]:-env}" >/dev/null; then
    echo "Please install these, under your system's names for them: ${missing[*]}" >&2
    return 1
  fi
  echo "Installing with apt-get: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2 || echo "Going on with the package lists as they are" >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null >/dev/null
}

# python_environment FOLDER PIP_ARGUMENT... It is silent when there is nothing to do.
python_environment() {
  local folder=$root/$1
  shift
  mkdir -p "$folder"
  (
    flock 9 # .ci/run fills one ahead of its use
    if [[ ! -x $folder/bin/pip ]]; then
      echo "Installing with pip, into $folder: $*" >&2
      python3 -m venv "$folder"
    fi
    "$folder/bin/pip" install --quiet --disable-pip-version-check --no-compile "$@" >&2
  ) 9>"$folder/lock"
}

peers_environment() { python_environment build-peers -r "$root/tests/peers/requirements.txt"; }

# build FOLDER TARGETS [CMAKE_OPTION...]. It is silent when there is nothing to do.
build() {
  local folder=$root/$1 targets log
  read -ra targets <<<"$2"
  shift 2
  mkdir -p "$folder"
  (
    flock 9 # jobs that start together must not build together
    if [[ ! -f $folder/build.ninja ]]; then echo "Building Rille in $folder" >&2; fi
    if [[ ! -f $folder/build.ninja ]] || (($# > 0)); then
      log=$(cmake -S "$root" -B "$folder" -G Ninja "$@" 2>&1) || { echo "$log" >&2 && exit 1; }
      grep 'No CUDA' <<<"$log" >&2 || true
    fi
    log=$(cmake --build "$folder" --target "${targets[@]}" 2>&1) || { echo "$log" >&2 && exit 1; }
  ) 9>"$folder/lock"
}
