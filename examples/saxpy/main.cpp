#include <cstdio>
#include <vector>

#include "saxpy.h"

int main() {
  constexpr std::size_t count = 1 << 16;
  constexpr int skipped = 77;
  const std::vector<float> x(count, 3.0f);
  std::vector<float> y(count, 1.0f);

  const Outcome outcome = saxpy(2.0f, x, y);
  if (outcome == Outcome::no_device) {
    std::printf("saxpy: no %s device\n", SAXPY_BACKEND);
    return skipped;
  }
  const bool right = outcome == Outcome::done && y == std::vector<float>(count, 7.0f);
  std::printf("saxpy: %s on %s\n", right ? "ok" : "FAILED", SAXPY_BACKEND);
  return right ? 0 : 1;
}
