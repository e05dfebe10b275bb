// The kernel and its launch for CUDA and HIP, whose runtimes differ only in the prefix that GPU() adds.
#pragma once

#include "../saxpy.h"

__global__ void saxpy_kernel(unsigned count, float a, const float* x, float* y) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

Outcome saxpy(float a, const std::vector<float>& x, std::vector<float>& y) {
  int devices = 0;
  if (GPU(GetDeviceCount)(&devices) != GPU(Success) || devices == 0) return Outcome::no_device;

  constexpr unsigned block = 256;
  const unsigned count = y.size();
  const std::size_t bytes = count * sizeof(float);
  float* both = nullptr;
  if (GPU(Malloc)(&both, 2 * bytes) != GPU(Success)) return Outcome::failed;

  bool ok = GPU(Memcpy)(both, x.data(), bytes, GPU(MemcpyHostToDevice)) == GPU(Success) &&
            GPU(Memcpy)(both + count, y.data(), bytes, GPU(MemcpyHostToDevice)) == GPU(Success);
  if (ok) {
    saxpy_kernel<<<(count + block - 1) / block, block>>>(count, a, both, both + count);
    ok = GPU(GetLastError)() == GPU(Success) &&
         GPU(Memcpy)(y.data(), both + count, bytes, GPU(MemcpyDeviceToHost)) == GPU(Success);
  }
  return GPU(Free)(both) == GPU(Success) && ok ? Outcome::done : Outcome::failed;
}
