// Ten thousand fault events a second on sixteen chips, with a real API server.
#include <random>

#include "common/text.h"
#include "e2e/bench/figures.h"
#include "e2e/faults/published.h"

namespace npud::e2e {
namespace {

constexpr int kChips = 16;
constexpr int kEventsEachSecond = 10'000;
// Unhealthy twice over, and harmless. None of them isolates when it repeats.
constexpr std::array<uint32_t, 3> kCodes = {kFatal, kNeedsReset, 0x80818200};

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
      TestLoop().RunUntil([] { return false; }, 1ms);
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

  static double DirtyMebibytes(const Suite& suite) {
    int64_t kibibytes = 0;
    for (const auto& [name, pid] : suite.Pids())
      kibibytes += FieldOf(pid, "smaps_rollup", "Private_Dirty");
    return static_cast<double>(kibibytes) / 1024;
  }

  static double ApiWrites(Suite& suite) {
    double writes = 0;
    for (const std::string& line : SplitList(suite.npud().Http("/metrics").body, '\n')) {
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
  Suite suite("910b-16", &cluster());
  suite.Start("driver: {pollPeriod: 5s}");
  const Published published{cluster(), suite.node_name()};
  ASSERT_EVENTUALLY(published.Listed("-Unhealthy"), "");
  const double writes_at_rest = ApiWrites(suite);

  Rage(suite, 5s);
  const double early_memory = DirtyMebibytes(suite);
  const double early_writes = ApiWrites(suite);
  const double rate = Rage(suite, 20s);
  const Instant end = SteadyClock::now();
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), testing::UnorderedElementsAreArray(FaultyChips()));
  Report("Fault storm: end to a right list at kubelet", SecondsSince(end) * 1e3, "ms");
  Report("Fault storm: events sent", rate, "/s");
  Report("Fault storm: private dirty memory after 5 s", early_memory, "MiB");
  Report("Fault storm: private dirty memory after 25 s", DirtyMebibytes(suite), "MiB");
  Report("Fault storm: API writes in the first 5 s", early_writes - writes_at_rest, "");
  Report("Fault storm: API writes in the next 20 s", ApiWrites(suite) - early_writes, "");
  ASSERT_EVENTUALLY(SplitList(published.Listed("-Unhealthy")), FaultyChips());
}

}  // namespace
}  // namespace npud::e2e
