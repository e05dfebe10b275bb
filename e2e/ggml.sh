#!/bin/bash
# examples/ggml on the real source: .debs for the CPU, and for ROCm a configure and one kernel.
# shellcheck source=e2e/lib.sh
. "$(dirname "$0")/lib.sh"
rocm_chroot
work=$(fresh_directory ggml)

step "Download"
pool=$(in_chroot "$ROOT" "$work" apt-get source --print-uris ggml | grep -o "[^']*/ggml_[^ ']*orig[^ ']*" | sed -n 1p)
/usr/lib/apt/apt-helper -q -o APT::Sandbox::User=root download-file "$pool" "$work/source.tar"
version=$(basename "$pool" | sed 's/^ggml_//; s/\.orig.*//')

unpack_and_render() {
  tree=$work/$1/ggml
  shift
  mkdir -p "$tree"
  tar -xf "$work/source.tar" -C "$tree" --strip-components=1
  cd "$tree"
  pkgtools render --recipe "$REPOSITORY/examples/ggml" --pkg-version "$version" --suite sid "$@"
  chroot_apt "$ROOT" "$tree" build-dep ./
  pkgtools validate --root "$ROOT"
}

step "CPU"
unpack_and_render cpu --cpu
in_chroot "$ROOT" "$tree" dpkg-buildpackage -us -uc -b >../build.log 2>&1 || fail "see $tree/../build.log"
dpkg-deb --contents ../libggml0_*.deb | grep libggml-cpu
in_chroot "$ROOT" "$tree" sh -c 'lintian --allow-root --fail-on error ../*.changes'

step "ROCm"
unpack_and_render rocm --rocm 7.2 --gpu-targets gfx1030
in_chroot "$ROOT" "$tree" env DH_OPTIONS=--buildsystem=cmake+ninja \
  debian/rules execute_before_dh_auto_configure override_dh_auto_configure
build=$(echo obj-*)
object=$(ninja_object "$build" scale.cu)
cat >../goals.mk <<MAKE
include debian/rules
only-object:
	ninja -C $build $object
MAKE
in_chroot "$ROOT" "$tree" make -f ../goals.mk only-object
grep -qa amdgcn-amd-amdhsa--gfx1030 "$build/$object" || fail "$object holds no code for gfx1030"
echo "$object holds code for gfx1030"
