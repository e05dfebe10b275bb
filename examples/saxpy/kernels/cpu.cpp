#include "../saxpy.h"

Outcome saxpy(float a, const std::vector<float>& x, std::vector<float>& y) {
  for (std::size_t i = 0; i < y.size(); ++i) y[i] += a * x[i];
  return Outcome::done;
}
