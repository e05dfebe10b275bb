#pragma once

#include <vector>

enum class Outcome { done, no_device, failed };

// y = a * x + y, on the backend that was chosen at build time.
Outcome saxpy(float a, const std::vector<float>& x, std::vector<float>& y);
