// The monitor's real model and the plugin's real engine, under seeded chaos. For a longer run:
//
//   bazel test //e2e/faults:simulation_test --test_env=STEPS=20000000 --test_env=SEED=1000
#include <gmock/gmock.h>

#include <cstdlib>

#include "common/base/log.h"
#include "common/base/text.h"
#include "e2e/faults/episode.h"

namespace npud::simulation {
namespace {

constexpr uint32_t kStepsInEpisode = 4000;

uint32_t FromEnvironment(const char* name, uint32_t otherwise) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return text ? ParseInteger<uint32_t>(text).value() : otherwise;
}

struct Outcome {
  std::optional<Breach> breach;
  uint32_t seed = 0;
  std::map<std::string, int> tally;
};

// Stops at the first breach. Its seed alone repeats it.
Outcome Simulate(Bug bug, uint32_t first_seed, uint32_t steps) {
  log::SetLevel(log::Level::kCritical);
  Outcome outcome;
  for (uint32_t done = 0; done < steps; done += kStepsInEpisode) {
    outcome.seed = first_seed + done / kStepsInEpisode;
    try {
      Episode episode(outcome.seed, bug, outcome.tally);
      for (uint32_t step = 0; step < kStepsInEpisode; ++step) episode.Step();
    } catch (const Breach& breach) {
      outcome.breach = breach;
      break;
    }
  }
  return outcome;
}

TEST(Simulation, FindsNoBreach) {
  Outcome outcome =
      Simulate(Bug::kNone, FromEnvironment("SEED", 1), FromEnvironment("STEPS", 1'000'000));
  ASSERT_FALSE(outcome.breach) << outcome.breach->what() << " with SEED=" << outcome.seed;
  for (const char* exercised :
       {"grants", "scheduled grants", "refusals", "reordered events", "lost state files",
        "resets IN_BAND", "resets OUT_OF_BAND", "resets under a job", "recovered jobs"}) {
    EXPECT_GT(outcome.tally[exercised], 0) << exercised;
  }
  std::cout << testing::PrintToString(outcome.tally) << "\n";
}

class PlantedBug : public testing::TestWithParam<std::pair<Bug, int>> {};

TEST_P(PlantedBug, IsCaughtAsABreachOfItsPromise) {
  const Outcome outcome = Simulate(GetParam().first, 1, 1'000'000);
  ASSERT_TRUE(outcome.breach);
  EXPECT_EQ(outcome.breach->promise, GetParam().second) << outcome.breach->what();
}

INSTANTIATE_TEST_SUITE_P(
    EachPromise, PlantedBug,
    testing::Values(std::pair(Bug::kStartsWithoutTheConfigMap, 1),
                    std::pair(Bug::kTakesFailureForDrop, 3), std::pair(Bug::kPollsUnderOneLock, 4),
                    std::pair(Bug::kForgetsActiveFaults, 5), std::pair(Bug::kForgetsIsolation, 5),
                    std::pair(Bug::kForgetsGrants, 6), std::pair(Bug::kEchoesWithoutWithholding, 7),
                    std::pair(Bug::kIgnoresProcesses, 7)));

}  // namespace
}  // namespace npud::simulation
