// The program behind ./dev chaos.
#include <fmt/core.h>

#include "common/base/text.h"
#include "e2e/chaos/run.h"
#include "e2e/harness/cluster.h"

namespace npud::chaos {
namespace {

constexpr const char* kUsage =
    "usage: ./dev chaos [--events COUNT | --soak MINUTES] [--seed NUMBER] [--plain] [--verbose]";

void Main(const e2e::Words& words) {
  Plan plan;
  int events = 1000;
  int minutes = 0;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto number = [&] {
      const int value = ++word == words.end() ? 0 : ParseInteger<int>(*word).value_or(0);
      if (value <= 0) throw std::invalid_argument(word[-1] + " needs a positive number");
      return value;
    };
    if (*word == "--events") {
      events = number();
    } else if (*word == "--soak") {
      minutes = number();
    } else if (*word == "--seed") {
      plan.seed = number();
    } else if (*word == "--plain") {
      plan.volcano = false;
    } else if (*word == "--verbose") {
      plan.verbose = true;
    } else {
      throw std::invalid_argument(fmt::format("there is no option {}\n{}", *word, kUsage));
    }
  }
  if (!e2e::Cluster::Missing().empty()) throw std::runtime_error(e2e::Cluster::Missing());
  minutes > 0 ? RunSoak(plan, std::chrono::minutes(minutes))
              : RunChaos(plan, events, /*slow=*/true);
}

}  // namespace
}  // namespace npud::chaos

int main(int count, char** arguments) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    npud::chaos::Main({arguments + 1, arguments + count});
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "chaos: {}\n", error.what());
    return 1;
  }
}
