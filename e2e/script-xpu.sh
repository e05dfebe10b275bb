#!/bin/bash
# The rendered build.sh builds saxpy with Intel's real compiler, ahead of time for a pvc.
# It runs in the sid chroot, because Debian 12's ocloc is too old for this icpx.
# shellcheck source=e2e/lib.sh
. "$(dirname "$0")/lib.sh"
rocm_chroot
conda_prefix oneapi dpcpp_linux-64=2025.3

tree=$(fresh_directory script-xpu)/saxpy
copy_example saxpy "$tree"
cd "$tree"
chroot_apt "$ROOT" "$tree" install intel-ocloc libigc2
pkgtools render --distro script --xpu 2025.3 --gpu-targets pvc

oneapi=$WORK/oneapi
CHROOT_OPTIONS=(--ro-bind "$oneapi" "$oneapi")
in_chroot "$ROOT" "$tree" env PATH="$oneapi/bin:/usr/bin" LIBRARY_PATH="$oneapi/lib" CPATH="$oneapi/include" \
  LDFLAGS="-Wl,-rpath,$oneapi/lib" ./build.sh

program=$(echo build-*/env/bin/saxpy)
readelf -d "$program" | grep libsycl || fail "$program does not use SYCL"
grep -qa spir64_gen "$program" || fail "$program holds no code compiled ahead of time"
