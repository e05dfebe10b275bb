#!/bin/bash
# In the ROCm 7.2 chroot, the rendered rules configure PyTorch with ROCm found, and a HIP kernel compiles.
# shellcheck source=e2e/lib.sh
. "$(dirname "$0")/lib.sh"
rocm_chroot
tree=$WORK/pytorch-rocm/pytorch
pytorch_source "$tree"
cd "$tree"

step "Render and validate"
lean_pytorch_recipe >debian/pkgtools.toml
pkgtools render --suite sid --rocm 7.2 --gpu-targets gfx1030
chroot_apt "$ROOT" "$tree" build-dep ./
pkgtools validate --root "$ROOT"

# PyTorch configures and builds in one step, so these two goals stop it early, in the rules' environment.
cat >../goals.mk <<'MAKE'
include debian/rules
only-configure: execute_before_dh_auto_configure
	python3 setup.py build --cmake-only
only-object:
	sh ../one-object.sh
MAKE

step "Configure"
rm -f build/CMakeCache.txt
in_chroot "$ROOT" "$tree" make -f ../goals.mk only-configure >../configure.log 2>&1 || fail "see $tree/../configure.log"
grep -E 'USE_ROCM +: ON|ROCM_VERSION_DEV:' ../configure.log
grep -qE 'USE_ROCM +: ON' ../configure.log || fail "ROCm was not found"

step "Compile one kernel"
object=$(ninja_object build FillKernel.hip)
pytorch_object_script "$object" >../one-object.sh
in_chroot "$ROOT" "$tree" make -f ../goals.mk only-object >../kernel.log 2>&1 || fail "see $tree/../kernel.log"
grep -qa amdgcn-amd-amdhsa--gfx1030 "build/$object" || fail "$object holds no code for gfx1030"
echo "$object holds code for gfx1030"
