#!/bin/bash
# saxpy for ROCm 7.2 in a real chroot: it validates, builds and passes lintian, and a stale path does neither.
# shellcheck source=e2e/lib.sh
. "$(dirname "$0")/lib.sh"
rocm_chroot

tree=$(fresh_directory saxpy-rocm)/saxpy
copy_example saxpy "$tree"
cd "$tree"

step "Render and validate"
pkgtools render --suite sid --rocm 7.2
chroot_apt "$ROOT" "$tree" build-dep ./
pkgtools validate --strict --root "$ROOT"

step "Build"
in_chroot "$ROOT" "$tree" dpkg-buildpackage -us -uc
dpkg-deb --fsys-tarfile ../saxpy-rocm_*.deb | tar -xO ./usr/bin/saxpy >../saxpy.bin
for target in $(dpkg-deb --field ../saxpy-rocm_*.deb X-ROCm-GPU-Architecture) gfx1100; do
  grep -qa "amdgcn-amd-amdhsa--$target" ../saxpy.bin || fail "the package holds no code for $target"
done
in_chroot "$ROOT" "$tree" sh -c 'lintian --allow-root --fail-on error ../*.changes'

step "With LLVM 21's path put back"
sed -i '/^export HIP_DEVICE_LIB_PATH/s/22/21/g' debian/rules
expect_status 1 pkgtools validate --root "$ROOT" >../validate.log
cat ../validate.log
grep -q /usr/lib/llvm-22/lib/clang/22/amdgcn/bitcode ../validate.log || fail "validate did not name LLVM 22's path"
expect_status 2 in_chroot "$ROOT" "$tree" dpkg-buildpackage -us -uc -b >../build.log 2>&1
grep 'llvm-21.* is missing' ../build.log || fail "the build did not name the missing path"

step "Without the rules' own check, the compiler fails too"
expect_status 2 in_chroot "$ROOT" "$tree" debian/rules build TOOLCHAIN_FILES= >../build.log 2>&1
grep -m1 'cannot find ROCm device library' ../build.log || fail "the compiler did not miss its device library"
