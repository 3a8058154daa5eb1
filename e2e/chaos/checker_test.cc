// Each check is shown to fail on a planted breach.
#include "e2e/chaos/checker.h"

#include <gmock/gmock.h>

#include "e2e/chaos/weight.h"

namespace npud::chaos {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A settled node: a pod has chip 0, chip 1 is faulty, chip 2 is isolated, and 3 and 4 are free.
class CheckerTest : public testing::Test {
 protected:
  void SetUp() override {
    checker.WillCreate("old", 1, {0});
    checker.WillChange(1);
    checker.WillIsolate(2, true);
    ASSERT_THAT(Breaches(), IsEmpty());
    ASSERT_EQ(checker.Unsettled(observation), "");
    checker.Settle(observation, {});
    ASSERT_THAT(Breaches(), IsEmpty());
  }

  std::vector<std::string> Breaches() { return checker.Breaches(observation, {}); }

  void Start(const Chips& scheduled, const Chips& mounted) {
    checker.WillCreate("new", 1, scheduled);
    observation.mounted["new"] = mounted;
  }

  Checker checker{{0, 1, 2, 3, 4}};
  Observation observation{
      .mounted = {{"old", {0}}},
      .pods = {{"old", {.phase = "Running", .real_chips = {0}}}},
      .info = {.free = {3, 4}, .unhealthy = {1, 2}, .isolated = {2}, .update_time = 9},
      .kubelet = KubeletLists{.offered = {0, 3, 4}, .ids = {{"old", {0}}}},
      .faults = {{1, {0x80E3A201}}},
      .resets = {{0, 0}, {1, 0}, {2, 0}, {3, 0}, {4, 0}}};
};

TEST_F(CheckerTest, AChipGivenTwiceUnlessItsPodWasForceDeleted) {
  Start({0}, {0});
  EXPECT_THAT(Breaches(), ElementsAre("given a second time, to old: {0}"));
  checker.WillDelete("old", /*force=*/false);
  EXPECT_THAT(Breaches(), ElementsAre("given a second time, to old: {0}"));
  checker.WillDelete("old", /*force=*/true);
  EXPECT_THAT(Breaches(), IsEmpty());
}

TEST_F(CheckerTest, OtherChipsThanWereAskedFor) {
  Start({3}, {4});
  EXPECT_THAT(Breaches(), ElementsAre("new asked for 1 {3} and got {4}"));
  Start({}, {4});
  EXPECT_THAT(Breaches(), IsEmpty());
  Start({}, {3, 4});
  EXPECT_THAT(Breaches(), ElementsAre("new asked for 1 {} and got {3,4}"));
}

TEST_F(CheckerTest, AnUnfitChipGrantedOrOfferedUntilItIsAboutToRecover) {
  for (const int chip : {1, 2}) {
    Start({chip}, {chip});
    observation.kubelet->offered.insert(chip);
    observation.info.free.insert(chip);
    EXPECT_THAT(Breaches(), ElementsAre(HasSubstr("yet given to new"), HasSubstr("yet offered"),
                                        HasSubstr("yet published as free")));
    checker.WillChange(chip);
    EXPECT_EQ(Breaches().empty(), chip == 1) << "isolation outlasts faults";
  }
  checker.WillIsolate(2, false);
  EXPECT_THAT(Breaches(), IsEmpty());
}

TEST_F(CheckerTest, WhereKubeletsIdsAreNotTheChipsTheirNumberTells) {
  observation.kubelet = {.offered = {1, 3, 4}, .ids = {{"old", {1}}}};
  EXPECT_THAT(Breaches(), IsEmpty());
  EXPECT_EQ(checker.Unsettled(observation), "");
  observation.kubelet->offered.insert(0);
  EXPECT_THAT(Breaches(), ElementsAre(HasSubstr("yet offered")));
}

TEST_F(CheckerTest, AFalseFault) {
  observation.info.unhealthy.insert(0);
  EXPECT_THAT(Breaches(), ElementsAre("sound, yet published as faulty: {0}"));
  checker.WillChange(0);
  EXPECT_THAT(Breaches(), IsEmpty());
}

TEST_F(CheckerTest, AFalseRelease) {
  observation.info.free.insert(0);
  EXPECT_THAT(Breaches(), ElementsAre("in use, yet published as released: {0}"));
}

TEST_F(CheckerTest, AnEmptyNodeButNotAWithheldOne) {
  observation.info.free.clear();
  EXPECT_THAT(Breaches(), ElementsAre(HasSubstr("missing from the ConfigMap")));
  observation.info.recovering = {3, 4};
  EXPECT_THAT(Breaches(), IsEmpty());
  EXPECT_EQ(checker.Unsettled(observation), "the recovering chips are {3,4}, not {}");
}

TEST_F(CheckerTest, LostIsolationEvenIfTheStateWasDamaged) {
  checker.WillForgetFaults();
  observation.info.isolated.clear();
  observation.kubelet->offered.insert(2);
  EXPECT_THAT(Breaches(),
              ElementsAre(HasSubstr("yet offered"), "no longer published as isolated: {2}"));
}

TEST_F(CheckerTest, AFallingUpdateTime) {
  --observation.info.update_time;
  EXPECT_THAT(Breaches(), ElementsAre("UpdateTime has fallen"));
}

TEST_F(CheckerTest, AResetUnderAWorkloadButNotBesideOne) {
  ++observation.resets[1];
  EXPECT_THAT(Breaches(), IsEmpty());
  ++observation.resets[0];
  EXPECT_THAT(Breaches(), ElementsAre("reset under old: {0}"));
}

TEST_F(CheckerTest, APodThatLosesItsChips) {
  observation.mounted.clear();
  EXPECT_THAT(Breaches(), Contains("old has lost its chips: {0}"));
}

TEST_F(CheckerTest, NothingIsSettledThatLagsBehindTheTruth) {
  const Observation settled = observation;
  const auto after = [&](auto change) {
    observation = settled;
    change();
    return checker.Unsettled(observation);
  };
  EXPECT_EQ(after([&] { observation.faults[3] = {1}; }),
            "the unhealthy chips are {1,2}, not {1,2,3}");
  EXPECT_EQ(after([&] { observation.info.isolated.insert(3); }),
            "the isolated chips are {2,3}, not {2}");
  EXPECT_EQ(after([&] { observation.info.free.erase(3); }), "the free chips are {4}, not {3,4}");
  EXPECT_THAT(after([&] { observation.kubelet->offered.erase(3); }), HasSubstr("kubelet's chips"));
  EXPECT_EQ(after([&] { observation.kubelet.reset(); }), "kubelet does not answer");
  EXPECT_EQ(after([&] { observation.pods["old"].real_chips.clear(); }), "old is annotated with {}");
  EXPECT_EQ(after([&] { observation.pods["old"].phase = "Failed"; }), "old does not run");
  EXPECT_EQ(after([&] { checker.WillDelete("old", /*force=*/true); }), "old has not gone");
}

TEST(Flatness, AllowsAWarmUpAndSpikesButNoLeak) {
  std::vector<Weight> level(100, {2000, 10, 20});
  std::fill_n(level.begin(), 20, Weight{1000, 5, 10});
  level[90] = {9000, 11, 21};
  EXPECT_TRUE(IsFlat(level));
  for (const auto& [figure, leak] :
       {std::pair{&Weight::private_dirty_kib, 300}, std::pair{&Weight::threads, 2},
        std::pair{&Weight::descriptors, 2}}) {
    std::vector<Weight> leaky = level;
    for (int i = 0; i < 100; ++i) leaky[i].*figure += leak * i / 100;
    EXPECT_FALSE(IsFlat(leaky));
  }
}

}  // namespace
}  // namespace npud::chaos
