// Each thing that the vendor forbids is recorded, and nothing else is.
#include <future>
#include <thread>

#include "e2e/simulator/in_flight.h"
#include "e2e/simulator/loaded_library.h"

namespace npud::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// On a 310p-duo, whose chips 0 and 1 are card 5, and chips 2 and 3 card 8.
class Breaches : public LoadedLibrary {
 protected:
  void TearDown() override { Release(); }

  // Returns once `call` has begun and hangs.
  void Hang(const Calls& calls, const std::function<void()>& call) {
    node_.Hang(calls);
    const uint64_t before = node_.calls(calls);
    hung_.push_back(std::async(std::launch::async, call));
    while (node_.calls(calls) == before) std::this_thread::yield();
  }

  void HangUntilOverdue(const Calls& calls, const std::function<void()>& call) {
    Hang(calls, call);
    EXPECT_EQ(hung_.back().wait_for(kOverdue), std::future_status::timeout);
  }

  void Release() {
    node_.Heal();
    hung_.clear();
  }

  Simulator node_ = Start("310p-duo");
  std::vector<std::future<void>> hung_;
};

TEST_F(Breaches, CallsInTurnAreNoneAndAreCounted) {
  Health(5, 0);
  Health(5, 0);
  Codes(5, 0);
  Health(8, 0);
  EXPECT_THAT(node_.breaches(), IsEmpty());
  EXPECT_EQ(node_.calls({0, "get_device_health"}), 2);
  EXPECT_EQ(node_.calls({.chip = 0}), 3);
  EXPECT_EQ(node_.calls({.name = "get_device_health"}), 3);
  EXPECT_EQ(node_.calls({}), 5) << "with init";
}

TEST_F(Breaches, ACallSoonAfterAnotherThatIsStillInFlightIsOne) {
  // A busy machine may let the first call become overdue.
  for (int tries = 0; tries < 100 && node_.breaches().empty(); ++tries) {
    Hang({.chip = 0}, [&] { Health(5, 0); });
    Codes(8, 0);
    Release();
  }
  EXPECT_THAT(node_.breaches(),
              ElementsAre("get_device_errorcode on chip 2 began during get_device_health on chip "
                          "0: DCMI takes one call at a time"));
}

TEST_F(Breaches, AnOverdueCallMayBeLeftBehindButItsChipMayNotBeCalled) {
  HangUntilOverdue({0, "get_device_health"}, [&] { Health(5, 0); });
  Health(5, 1);
  Cards();
  EXPECT_EQ(CALL(dcmi_set_device_reset, 8, 0, dcmi::kInBand), dcmi::kOk);
  EXPECT_THAT(node_.breaches(), IsEmpty());
  Codes(5, 0);
  EXPECT_THAT(node_.breaches(), ElementsAre(HasSubstr("the chip has not answered yet")));
}

TEST_F(Breaches, TwoVnpuChangesAreOneHoweverLongTheFirstTakes) {
  HangUntilOverdue({0, "create_vdevice"}, [&] { Create(5, "vir02"); });
  Create(8, "vir02");
  EXPECT_THAT(node_.breaches(), ElementsAre(HasSubstr("both rewrite /etc/vnpu.cfg")));
}

TEST_F(Breaches, AResetBesideAQueryOfItsGroupIsOneAndIsRefused) {
  HangUntilOverdue({.chip = 1}, [&] { Health(5, 1); });
  EXPECT_EQ(CALL(dcmi_set_device_reset, 5, 0, dcmi::kInBand), dcmi::kBadParameter);
  EXPECT_EQ(node_.Inspect(0).resets, 0);
  EXPECT_THAT(node_.breaches(), ElementsAre(HasSubstr("a reset needs its group to itself")));
}

TEST_F(Breaches, AQueryOfAGroupThatIsBeingResetIsOne) {
  HangUntilOverdue({.chip = 0}, [&] { CALL(dcmi_set_device_reset, 5, 0, dcmi::kInBand); });
  Health(8, 0);
  EXPECT_THAT(node_.breaches(), IsEmpty());
  Health(5, 1);
  EXPECT_THAT(node_.breaches(), ElementsAre(HasSubstr("a reset needs its group to itself")));
}

TEST_F(Breaches, AnOutOfBandResetNeedsAPreReset) {
  ASSERT_EQ(CALL(dcmi_pre_reset_soc, 5, 0), dcmi::kOk);
  CALL(dcmi_set_device_reset, 5, 0, dcmi::kOutOfBand);
  CALL(dcmi_set_device_reset, 8, 0, dcmi::kOutOfBand);
  EXPECT_THAT(node_.breaches(), ElementsAre("chip 2 was reset out of band without a pre-reset"));
}

TEST_F(Breaches, AProcessThatDiesInMidCallLeavesNone) {
  node_.Crash({0, "get_device_health"});
  EXPECT_EXIT(Health(5, 0), testing::KilledBySignal(SIGSEGV), "");
  Health(5, 0);
  EXPECT_THAT(node_.breaches(), IsEmpty());
}

using FirstCall = LoadedLibrary;

TEST_F(FirstCall, MustBeInit) {
  const Simulator node = Load("910b");
  EXPECT_EQ(Health(0, 0).first, dcmi::kNotSupported);
  EXPECT_THAT(node.breaches(), ElementsAre("get_device_health was called before init"));
}

}  // namespace
}  // namespace npud::sim
