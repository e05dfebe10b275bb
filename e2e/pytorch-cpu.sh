#!/bin/bash
# Debian's PyTorch source with our packaging builds to .debs, which work in a clean chroot.
# It takes about 90 minutes on two cores. If it is stopped, the next run goes on from there.
# shellcheck source=e2e/lib.sh
. "$(dirname "$0")/lib.sh"
trixie_chroot
tree=$WORK/pytorch-cpu/pytorch
pytorch_source "$tree"
cd "$tree"

step "Render and validate"
lean_pytorch_recipe precompiled-headers >debian/pkgtools.toml
pkgtools render --suite trixie --cpu
chroot_apt "$ROOT" "$tree" build-dep ./
pkgtools validate --root "$ROOT"

step "Build"
# Without this, debhelper would take a half-done build for a whole one.
rm -f debian/debhelper-build-stamp
in_chroot "$ROOT" "$tree" env DEB_BUILD_OPTIONS='noopt noautodbgsym' DEB_CFLAGS_APPEND=-g0 DEB_CXXFLAGS_APPEND=-g0 \
  DPKG_DEB_COMPRESSOR_LEVEL=1 dpkg-buildpackage -us -uc -b --no-pre-clean

step "Install in a clean chroot, and run the autopkgtest"
rm -f "$WORK/trixie-clean.ready"
make_chroot trixie-clean trixie --variant=apt
chroot_apt "$WORK/trixie-clean" "$tree" install ../python3-torch_*.deb ../libtorch2.6_*.deb
in_chroot "$WORK/trixie-clean" "$tree" debian/tests/smoke

step "Build a C++ program with libtorch-dev"
program=$(fresh_directory pytorch-cpu/program)
printf '%s\n' 'cmake_minimum_required(VERSION 3.20)' 'project(program CXX)' 'find_package(Torch REQUIRED)' \
  'add_executable(program main.cpp)' 'target_link_libraries(program torch)' >"$program/CMakeLists.txt"
printf '%s\n' '#include <ATen/ATen.h>' 'int main() { return at::eye(3).sum().item<int>() != 3; }' >"$program/main.cpp"
chroot_apt "$WORK/trixie-clean" "$tree" install ../libtorch-dev_*.deb g++ cmake make
in_chroot "$WORK/trixie-clean" "$program" sh -c 'cmake -B build && cmake --build build && build/program'
