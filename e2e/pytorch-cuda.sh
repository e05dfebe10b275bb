#!/bin/bash
# The rendered build.sh configures PyTorch with CUDA, cuDNN and NCCL found, and a CUDA kernel compiles.
# shellcheck source=e2e/lib.sh
. "$(dirname "$0")/lib.sh"
trixie_chroot
conda_prefix cuda124-full cuda-version=12.4 cuda-nvcc-impl cuda-libraries-dev cuda-nvtx-dev cuda-nvml-dev cuda-cupti-dev cudnn nccl
work=$WORK/pytorch-cuda
tree=$work/pytorch
pytorch_source "$tree"
cd "$tree"

step "The system libraries that Debian's source needs"
lean_pytorch_recipe cudnn nccl >debian/pkgtools.toml
pkgtools render --suite trixie --cpu
chroot_apt "$ROOT" "$tree" build-dep ./
chroot_apt "$ROOT" "$tree" install g++-13 python3-venv ca-certificates

step "Render"
pkgtools render --distro script --cuda 12.4 --gcc 13 --gpu-targets 8.6 -o ..
cp /etc/ssl/certs/ca-certificates.crt "$work/certificates.crt"
# NVIDIA's CUDA before 13.0 clashes with trixie's glibc, and build.sh would stop at that. Mend it as Arch does.
header=targets/x86_64-linux/include/crt/math_functions.h
sed -E 's/^(extern __DEVICE_FUNCTIONS_DECL__ .* (sin|cos)pif?\([a-z]+ x\));/\1 noexcept(true);/' \
  "$WORK/cuda124-full/$header" >"$work/math_functions.h"
toolkit=/usr/local/cuda-12.4
CHROOT_OPTIONS=(--ro-bind "$WORK/cuda124-full" "$toolkit" --ro-bind "$work/math_functions.h" "$toolkit/$header")
build() {
  in_chroot "$ROOT" "$tree" env PIP_CERT=/build/certificates.crt ../build.sh --source . --exec "$@"
}

step "Configure"
rm -f build/CMakeCache.txt
build python3 setup.py build --cmake-only >../configure.log 2>&1 || fail "see $work/configure.log"
for option in USE_CUDA USE_CUDNN USE_NCCL; do
  grep -E "$option +: ON" ../configure.log || fail "$option is not on"
done
grep -E 'Found CUDNN|cuDNN version' ../configure.log
grep 'Found NCCL' ../configure.log

step "Compile one kernel"
object=$(ninja_object build FillKernel.cu)
pytorch_object_script "$object" >../one-object.sh
build sh ../one-object.sh >../kernel.log 2>&1 || fail "see $work/kernel.log"
pkgtools audit --gpu-targets sm_86 --format json "build/$object" | grep sm_86 || fail "$object holds no code for sm_86"
