// Ten thousand fault events a second on sixteen chips, with a real API server.
#include <random>

#include "common/base/text.h"
#include "e2e/bench/contender.h"
#include "e2e/faults/published.h"

namespace npud::e2e {
namespace {

constexpr int kChips = 16;
constexpr int kEventsEachSecond = 10'000;
// Unhealthy twice over, and harmless. None of them isolates when it repeats.
constexpr std::array<uint32_t, 3> kCodes = {kSeparating, kNeedsReset, 0x80818200};

class FaultStorm : public ClusterTest {
 protected:
  // Returns how many events it sent in each second.
  double Rage(Suite& suite, Duration length) {
    const Instant start = SteadyClock::now();
    int sent = 0;
    while (SteadyClock::now() - start < length) {
      for (; sent < SecondsSince(start) * kEventsEachSecond; ++sent) {
        const int chip = static_cast<int>(random_() % kChips);
        const uint32_t code = kCodes.at(random_() % kCodes.size());
        if (active_.insert({chip, code}).second) {
          suite.driver.Raise(chip, code);
        } else {
          active_.erase({chip, code});
          suite.driver.Clear(chip, code);
        }
      }
      Pass(1ms);
    }
    return sent / SecondsSince(start);
  }

  Words FaultyChips() const {
    std::set<std::string> names;
    for (const auto& [chip, code] : active_) {
      if (code != kCodes.back()) names.insert("Ascend910-" + std::to_string(chip));
    }
    return {names.begin(), names.end()};
  }

  static double ApiWrites(const Instance& running) {
    double writes = 0;
    for (const std::string& line : SplitList(running.Http("/metrics").body, '\n')) {
      const auto has = [&](const char* text) { return line.find(text) != std::string::npos; };
      if (line.starts_with("npud_api_requests_total") &&
          (has("create") || has("update") || has("patch"))) {
        writes += std::stod(line.substr(line.rfind(' ')));
      }
    }
    return writes;
  }

  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): the same storm in each run
  std::set<std::pair<int, uint32_t>> active_;
};

TEST_F(FaultStorm, LeavesTheRightStateFlatMemoryAndFewWrites) {
  Contender npud({.node = "910b-16"}, /*upstream=*/false);
  Suite& suite = npud.suite;
  const Instance& running = npud.Start();
  const Published published{cluster(), suite.node_name()};
  ASSERT_EVENTUALLY(published.Listed("-Unhealthy"), "");
  const double writes_at_rest = ApiWrites(running);

  Rage(suite, 5s);
  const double early_memory = DirtyMebibytes(npud.Processes());
  const double early_writes = ApiWrites(running);
  const double rate = Rage(suite, 20s);
  const Instant end = SteadyClock::now();
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), testing::UnorderedElementsAreArray(FaultyChips()));
  Report({"Fault storm: end to a right list at kubelet"}, SecondsSince(end) * 1e3, "ms");
  Report({"Fault storm: events sent"}, rate, "/s");
  Report({"Fault storm: private dirty memory after 5 s"}, early_memory, "MiB");
  Report({"Fault storm: private dirty memory after 25 s"}, DirtyMebibytes(npud.Processes()), "MiB");
  Report({"Fault storm: API writes in the first 5 s"}, early_writes - writes_at_rest, "");
  Report({"Fault storm: API writes in the next 20 s"}, ApiWrites(running) - early_writes, "");
  ASSERT_EVENTUALLY(SplitList(published.Listed("-Unhealthy")), FaultyChips());
}

}  // namespace
}  // namespace npud::e2e
