#!/bin/bash
# The audit's GPU lists against what hipcc was asked for, Debian's control field, and cuobjdump.
# shellcheck source=e2e/lib.sh
. "$(dirname "$0")/lib.sh"
need dpkg-deb g++-12

# same FILE TARGET...
same() {
  local file=$1 found wanted
  shift
  found=$(pkgtools audit --format json "$file" |
    python -c 'import json, sys; print(*json.load(sys.stdin)["gpu_targets"], sep="\n")' | sort | xargs)
  wanted=$(printf '%s\n' "$@" | sort -u | xargs)
  [ "$found" = "$wanted" ] || fail "$file has '$found', not '$wanted'"
  echo "$file: $found"
}

rocm_chroot
conda_prefix cuda129 cuda-nvcc=12.9 cuda-cuobjdump=12.9
folder=$(fresh_directory audit-gpu)
cd "$folder"

step "Debian's librocfft0"
chroot_apt "$ROOT" "$folder" download librocfft0
read -ra stated < <(dpkg-deb -f librocfft0_*.deb X-ROCm-GPU-Architecture)
same librocfft0_*.deb "${stated[@]}"

step "hipcc"
for name in one two; do
  printf '#include <hip/hip_runtime.h>\n__global__ void %s(float *x) { *x *= 2; }\n' "$name" >"$name.hip"
done
targets=(gfx90a:xnack+ gfx11-generic)
hipcc() { in_chroot "$ROOT" "$folder" env "$1" hipcc -fPIC "${targets[@]/#/--offload-arch=}" "${@:2}"; }
hipcc LC_ALL=C -c one.hip -o plain.o
hipcc COMPRESSED_BUNDLE_FORMAT_VERSION=2 --offload-compress -c two.hip -o version2.o
targets+=(gfx1200)
hipcc COMPRESSED_BUNDLE_FORMAT_VERSION=3 --offload-compress --genco one.hip -o version3.co
same plain.o gfx90a:xnack+ gfx11-generic
same version2.o gfx90a:xnack+ gfx11-generic
same version3.co "${targets[@]}"
g++-12 -shared plain.o version2.o -o libboth.so
same libboth.so gfx90a:xnack+ gfx11-generic
targets=(gfx942)
hipcc LC_ALL=C --genco --no-gpu-bundle-output one.hip -o bare.hsaco
same bare.hsaco gfx942

step "nvcc"
echo '__global__ void scale(float *x) { *x *= 2; }' >kernel.cu
build() {
  "$1" -ccbin g++-12 -shared -cudart=none -Xcompiler -fPIC kernel.cu -o libkernel.so \
    -gencode=arch=compute_80,code=sm_86 -gencode=arch=compute_90a,code=sm_90a \
    '-gencode=arch=compute_120,code=[sm_120,compute_120]'
}
build "$WORK/cuda129/bin/nvcc"
mapfile -t listed < <("$WORK/cuda129/bin/cuobjdump" -lelf -lptx libkernel.so |
  sed -nE 's/.*\.(sm_\w+)\.cubin$/\1/p; s/.*\.sm(_\w+)\.ptx$/compute\1/p')
same libkernel.so "${listed[@]}"
# cuobjdump 12.9 takes CUDA 13's sm_90a for sm_90, so another nvcc is held to the same list.
if command -v nvcc >/dev/null; then
  build nvcc
  same libkernel.so "${listed[@]}"
fi
