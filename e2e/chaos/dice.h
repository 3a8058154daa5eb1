#pragma once

#include <algorithm>
#include <random>
#include <vector>

namespace npud::chaos {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  int Between(int least, int most) { return std::uniform_int_distribution(least, most)(engine_); }
  bool OneIn(int chances) { return Between(1, chances) == 1; }

  // `items` must not be empty.
  auto Pick(const auto& items) {
    return *std::next(items.begin(), Between(0, static_cast<int>(items.size()) - 1));
  }

  void Shuffle(auto& items) { std::shuffle(items.begin(), items.end(), engine_); }

 private:
  std::mt19937 engine_;
};

}  // namespace npud::chaos
