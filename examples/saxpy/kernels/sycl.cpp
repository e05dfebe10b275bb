#include <sycl/sycl.hpp>

#include "../saxpy.h"

Outcome saxpy(float a, const std::vector<float>& x, std::vector<float>& y) {
  const auto devices = sycl::device::get_devices(sycl::info::device_type::gpu);
  if (devices.empty()) return Outcome::no_device;
  try {
    sycl::queue queue(devices.front());
    sycl::buffer<float> input(x.data(), x.size()), output(y.data(), y.size());
    queue.submit([&](sycl::handler& handler) {
      sycl::accessor from(input, handler, sycl::read_only);
      sycl::accessor to(output, handler, sycl::read_write);
      handler.parallel_for(output.get_range(), [=](sycl::id<1> i) { to[i] += a * from[i]; });
    });
    queue.wait_and_throw();
  } catch (const sycl::exception&) {
    return Outcome::failed;
  }
  return Outcome::done;
}
