// Whether a process grows as it runs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace npud::chaos {

struct Weight {
  int64_t private_dirty_kib, threads, descriptors;
};

// Of one figure in quarter 0, 1, 2 or 3 of at least four samples. A median ignores the requests
// that happen to be in flight.
inline int64_t MedianOfQuarter(std::span<const Weight> samples, size_t quarter,
                               int64_t Weight::* figure) {
  const size_t size = samples.size() / 4;
  std::vector<int64_t> values;
  for (const Weight& sample : samples.subspan(quarter * size, size))
    values.push_back(sample.*figure);
  std::ranges::sort(values);
  return values.at(size / 2);
}

// Compares the last quarter with the second: in the first, buffers and bounded histories fill up.
// Memory may differ by what the allocator's slack does.
inline bool IsFlat(std::span<const Weight> samples) {
  constexpr int64_t kSlackKib = 128;
  const auto growth = [&](int64_t Weight::* figure) {
    return MedianOfQuarter(samples, 3, figure) - MedianOfQuarter(samples, 1, figure);
  };
  return growth(&Weight::private_dirty_kib) <= kSlackKib && growth(&Weight::threads) <= 0 &&
         growth(&Weight::descriptors) <= 0;
}

}  // namespace npud::chaos
