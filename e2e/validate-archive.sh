#!/bin/bash
# Real packaging from Debian sid against the real archive, with no chroot. Downloads about 80 MB of indices.
# shellcheck source=e2e/lib.sh
. "$(dirname "$0")/lib.sh"
need apt-get tar
MIRROR=$(mirror)
SOURCES=$WORK/sid-packaging
export XDG_CACHE_HOME=$WORK/cache

sid_apt() {
  apt-get -qq -o Dir::State::Lists="$SOURCES/lists" -o Dir::Cache="$SOURCES" -o APT::Sandbox::User="$(id -un)" \
    -o Dir::Etc::SourceList="$SOURCES/sources.list" -o Dir::Etc::SourceParts=- \
    -o Acquire::Check-Valid-Until=false "$@"
}

# unpack NAME: a fresh copy of that source package's debian/ in ./NAME.
unpack() {
  if ! compgen -G "$SOURCES/$1_*.debian.tar.*" >/dev/null; then
    mkdir -p "$SOURCES/lists/partial"
    echo "deb-src $MIRROR sid main" >"$SOURCES/sources.list"
    (cd "$SOURCES" && sid_apt update && sid_apt source --only-source --diff-only "$1")
  fi
  rm -rf "$1" && mkdir "$1"
  tar -C "$1" -xf "$SOURCES/$1"_*.debian.tar.*
}

validate() { pkgtools validate --mirror "$MIRROR" --suite sid "$@" | tee report; }
reported() { grep -q -- "$1" report || fail "the report lacks: $1"; }

cd "$(fresh_directory validate-archive)"
for name in gloo-rocm pocl ghc rocfft; do unpack "$name"; done

step "All four build today"
expect_status 0 validate gloo-rocm pocl ghc rocfft

step "gloo-rocm does not survive ROCm 7.2, until it is fixed"
expect_status 1 validate gloo-rocm --rocm 7.2
reported '^debian/rules:12: error'
reported '^debian/rules:13: error'
expect_status 0 validate gloo-rocm --rocm 7.2 --fix
grep -q 'CXX = /usr/bin/clang++-22' gloo-rocm/debian/rules || fail "--fix did not move the compiler"

step "A stale LLVM in pocl's rules"
sed -i 's/^LLVM_VERSION\b.*/LLVM_VERSION = 19/' pocl/debian/rules
expect_status 1 validate pocl
reported 'error\[missing-path\]: /usr/bin/llvm-config-19'

step "A stale LLVM in pocl's build dependencies"
unpack pocl
sed -i -E 's/llvm-[0-9]+-dev/llvm-19-dev/' pocl/debian/control
expect_status 1 validate pocl
reported 'error\[llvm-mismatch\]'

step "A stale bitcode path in rocfft"
sed -i '2i export HIP_DEVICE_LIB_PATH = /usr/lib/llvm-17/lib/clang/17/amdgcn/bitcode' rocfft/debian/rules
expect_status 1 validate rocfft
reported '^debian/rules:2: error\[missing-path\]'

step "Passed"
