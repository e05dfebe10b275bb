# shellcheck shell=bash disable=SC2034
# Shared by the end-to-end checks. They run as root, and keep chroots, downloads and half-done builds
# in E2E_WORK, so that a second run starts where the first one stopped.
set -euo pipefail

REPOSITORY=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
WORK=${E2E_WORK:-${XDG_CACHE_HOME:-$HOME/.cache}/pkgtools-e2e}
PATH=$REPOSITORY/.venv/bin:$PATH
export DEBFULLNAME='pkgtools end-to-end check' DEBEMAIL=e2e@pkgtools.example.org
CHROOT_OPTIONS=()
mkdir -p "$WORK"

step() { printf '\n== %s\n' "$*"; }
fail() { printf 'FAILED: %s\n' "$*" >&2; exit 1; }

need() {
  for program; do
    command -v "$program" >/dev/null || fail "$program is not installed; .ci/run lists the packages"
  done
}

# expect_status N COMMAND...
expect_status() {
  local wanted=$1 status=0
  shift
  "$@" || status=$?
  [ "$status" = "$wanted" ] || fail "status $status, not $wanted: $*"
}

# Debian's mirror: E2E_MIRROR, else the one in this machine's apt sources.
mirror() {
  # shellcheck disable=SC2016
  local found=${E2E_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)}
  [ -n "$found" ] || fail "apt knows no Debian mirror; run apt-get update, or set E2E_MIRROR"
  echo "${found%/}"
}

# fresh_directory NAME: prints the path of an empty folder in WORK.
fresh_directory() {
  rm -rf "${WORK:?}/$1"
  mkdir -p "$WORK/$1"
  echo "$WORK/$1"
}

# in_chroot ROOT FOLDER COMMAND...: runs in ROOT, in FOLDER, whose parent is bound to /build.
in_chroot() {
  local root=$1 folder=$2
  shift 2
  bwrap --bind "$root" / --dev /dev --proc /proc --ro-bind /sys /sys --die-with-parent \
    --ro-bind-try /etc/resolv.conf /etc/resolv.conf --ro-bind-try /etc/hosts /etc/hosts \
    "${CHROOT_OPTIONS[@]}" --bind "$(dirname "$folder")" /build --chdir "/build/$(basename "$folder")" \
    env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp LC_ALL=C.UTF-8 DEBIAN_FRONTEND=noninteractive "$@"
}

# chroot_apt ROOT FOLDER ARGUMENT...: apt-get, one at a time in each chroot.
chroot_apt() {
  local root=$1 folder=$2
  shift 2
  (
    flock 9
    in_chroot "$root" "$folder" apt-get -qy --no-install-recommends -o APT::Sandbox::User=root "$@"
  ) 9>"$root.lock"
}

# make_chroot NAME SUITE [MMDEBSTRAP_ARGUMENT...]: makes WORK/NAME unless it is there.
make_chroot() {
  local root=$WORK/$1 suite=$2
  shift 2
  [ ! -e "$root.ready" ] || return 0
  need mmdebstrap bwrap
  step "Making the chroot $root"
  rm -rf "$root"
  # A mirror's snapshot can be past its date.
  mmdebstrap --variant=buildd --mode=root --dpkgopt=force-unsafe-io \
    --aptopt='Acquire::Check-Valid-Until "false"' "$suite" "$root" \
    "deb $(mirror) $suite main" "deb-src $(mirror) $suite main" "$@"
  chroot_apt "$root" "$root" update
  touch "$root.ready"
}

# Debian sid with only the ROCm stack from experimental. Sets ROOT.
rocm_chroot() {
  ROOT=$WORK/sid-rocm
  printf '%s\n' 'Package: src:roc*:any src:hip*:any src:miopen:any src:rccl:any src:pkg-rocm-tools:any' \
    'Pin: release a=experimental' 'Pin-Priority: 995' >"$WORK/rocm.pref"
  # shellcheck disable=SC2016
  make_chroot sid-rocm sid "deb $(mirror) experimental main" "deb-src $(mirror) experimental main" \
    --setup-hook='mkdir -p "$1/etc/apt/preferences.d"' \
    --setup-hook="upload $WORK/rocm.pref /etc/apt/preferences.d/rocm" \
    --include=hipcc,libamdhip64-dev,debhelper,cmake,ninja-build,lintian
}

# Sets ROOT.
trixie_chroot() {
  ROOT=$WORK/trixie
  make_chroot trixie trixie
}

# conda_prefix NAME PACKAGE...: installs conda-forge packages in WORK/NAME unless they are there.
conda_prefix() {
  local prefix=$WORK/$1
  shift
  [ ! -e "$prefix.ready" ] || return 0
  need micromamba
  step "Installing $* from conda-forge"
  micromamba create -q -y -p "$prefix" -c conda-forge "$@"
  touch "$prefix.ready"
}

# copy_example NAME FOLDER: without what an earlier render left in it.
copy_example() {
  mkdir -p "$2"
  tar -C "$REPOSITORY/examples/$1" --exclude=debian --exclude='obj-*' --exclude='build*' --exclude=PKGBUILD -c . | tar -C "$2" -x
}

# debian_source ROOT FOLDER PACKAGE: unpacks a source package of ROOT's archive as FOLDER, unless it is there.
debian_source() {
  [ ! -d "$2" ] || return 0
  mkdir -p "$2.download"
  chroot_apt "$1" "$2.download" source "$3"
  mv "$2.download"/*/ "$2"
  rm -r "$2.download"
}

# pytorch_source FOLDER: Debian trixie's PyTorch 2.6.0, with its patches but none of its other packaging.
pytorch_source() {
  [ ! -d "$1" ] || return 0
  make_chroot trixie trixie
  debian_source "$WORK/trixie" "$1.new" pytorch=2.6.0+dfsg-7
  find "$1.new/debian" -mindepth 1 -maxdepth 1 ! -name patches ! -name source ! -name 'kineto*' ! -name 'pocketfft*' \
    -exec rm -r {} +
  mv "$1.new" "$1"
}

# lean_pytorch_recipe [PART...]: PyTorch with only these optional parts.
lean_pytorch_recipe() {
  printf '%s\n' 'extends = "pytorch"' 'version = "2.6.0+dfsg"' '[parts]' 'all = false'
  for part; do echo "$part = true"; done
}

# pytorch_object_script OBJECT: ninja would first build all of libtorch_cpu, but a kernel needs only the headers.
pytorch_object_script() {
  echo "set -e; cd build; ninja ATEN_CPU_FILES_GEN_TARGET ATEN_CUDA_FILES_GEN_TARGET"
  echo "mkdir -p $(dirname "$1"); rm -f $1; ninja -t commands -s $1 | sh -ex"
}

# ninja_object BUILD_FOLDER PATTERN: the first object in its build.ninja whose name matches.
ninja_object() {
  grep -m1 -oE "^build [^ :]*$2[^ :]*\\.o" "$1/build.ninja" | cut -d' ' -f2
}
