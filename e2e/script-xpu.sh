#!/bin/bash
# The rendered build.sh builds saxpy with Intel's real compiler, ahead of time for a pvc.
# shellcheck source=e2e/lib.sh
. "$(dirname "$0")/lib.sh"
conda_prefix oneapi dpcpp_linux-64=2025.3 intel-compute-runtime

tree=$(fresh_directory script-xpu)/saxpy
copy_example saxpy "$tree"
cd "$tree"
pkgtools render --distro script --xpu 2025.3 --gpu-targets pvc
micromamba run -p "$WORK/oneapi" ./build.sh

program=$(echo build-*/env/bin/saxpy)
readelf -d "$program" | grep libsycl || fail "$program does not use SYCL"
grep -qa spir64_gen "$program" || fail "$program holds no code compiled ahead of time"
