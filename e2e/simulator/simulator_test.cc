// The habits that the simulator must keep for other tests to mean anything, seen through the C
// interface.
#include "e2e/simulator/simulator.h"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include "common/testing/scratch_dir.h"

#define CALL(name, ...) reinterpret_cast<decltype(&dcmi::name)>(dlsym(library_, #name))(__VA_ARGS__)

namespace npud::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class SimulatedDriver : public testing::Test {
 protected:
  Simulator Load(const std::string& name) {
    Simulator node = Simulator::Install(root_.path(), name);
    library_ = dlopen((root_.path() / kDriverFolder / "lib64/driver/libdcmi.so").c_str(), RTLD_NOW);
    return node;
  }

  std::vector<int> Cards() const {
    std::vector<int> cards(dcmi::kMaxCards);
    int count = 0;
    EXPECT_EQ(CALL(dcmi_get_card_list, &count, cards.data(), dcmi::kMaxCards), dcmi::kOk);
    cards.resize(count);
    return cards;
  }

  int Command(const std::string& words) const {
    const std::string line = "e2e/simulator/npu-sim " + root_.path().string() + " " + words;
    const int status =
        std::system(line.c_str());  // NOLINT(bugprone-command-processor,concurrency-mt-unsafe)
    return WEXITSTATUS(status);
  }

  ScratchDir root_;
  void* library_ = nullptr;
};

TEST_F(SimulatedDriver, FixesItsCardListAtInit) {
  Simulator node = Load("310p");
  node.SetHidden(1, true);
  node.SetDropped(2, true);
  ASSERT_EQ(CALL(dcmi_init), dcmi::kOk);
  node.SetHidden(1, false);
  node.SetDropped(2, false);
  ASSERT_EQ(CALL(dcmi_init), dcmi::kOk);
  EXPECT_THAT(Cards(), ElementsAre(4, 9, 11));
}

TEST_F(SimulatedDriver, ConvertsIdsForUpstreamsPlugin) {
  Load("310p-duo");
  ASSERT_EQ(CALL(dcmi_init), dcmi::kOk);
  const auto to_logic = reinterpret_cast<int (*)(unsigned, unsigned*)>(
      dlsym(library_, "dcmi_get_device_logicid_from_phyid"));
  const auto to_card = reinterpret_cast<int (*)(int*, int*, unsigned)>(
      dlsym(library_, "dcmi_get_card_id_device_id_from_logicid"));
  unsigned logic = 0;
  int card = 0;
  int device = 0;
  ASSERT_EQ(to_logic(1, &logic), dcmi::kOk);
  ASSERT_EQ(to_card(&card, &device, logic), dcmi::kOk);
  EXPECT_EQ(std::tuple(logic, card, device), std::tuple(3U, 5, 1));
  EXPECT_EQ(to_logic(9, &logic), dcmi::kBadParameter);
}

TEST_F(SimulatedDriver, SpeaksOneVersionAndTakesOneSubscriber) {
  Load("a5");
  EXPECT_EQ(CALL(dcmi_init), dcmi::kNotSupported);
  ASSERT_EQ(CALL(dcmiv2_init), dcmi::kOk);
  const dcmi::EventCallback ignore = [](dcmi::Event*) {};
  EXPECT_EQ(CALL(dcmiv2_subscribe_fault_event, -1, {}, nullptr), dcmi::kBadParameter);
  EXPECT_EQ(CALL(dcmiv2_subscribe_fault_event, -1, {}, ignore), dcmi::kOk);
  EXPECT_EQ(CALL(dcmiv2_subscribe_fault_event, -1, {}, ignore), dcmi::kOccupied);
}

TEST_F(SimulatedDriver, ResetsADuoOnlyThroughItsFirstChipAndThenLooksDropped) {
  Simulator node = Load("310p-duo");
  node.SetResetOutcome(1, ResetOutcome::kNeverBoots);
  ASSERT_EQ(CALL(dcmi_init), dcmi::kOk);
  EXPECT_EQ(CALL(dcmi_set_device_reset, 5, 1, dcmi::kInBand), dcmi::kNotSupported);
  EXPECT_EQ(CALL(dcmi_set_device_reset, 5, 0, dcmi::kInBand), dcmi::kOk);
  unsigned health = 0;
  EXPECT_EQ(CALL(dcmi_get_device_health, 5, 1, &health), dcmi::kNotReady);
  EXPECT_EQ(CALL(dcmi_get_device_health, 8, 0, &health), dcmi::kOk);
}

TEST_F(SimulatedDriver, CrashesItsCallerOnce) {
  Load("310p");
  ASSERT_EQ(Command("crash all init"), 0);
  EXPECT_EXIT(CALL(dcmi_init), testing::KilledBySignal(SIGSEGV), "");
  EXPECT_EQ(CALL(dcmi_init), dcmi::kOk);
}

TEST_F(SimulatedDriver, ObeysTheCommand) {
  const Simulator node = Load("310p");
  ASSERT_EQ(CALL(dcmi_init), dcmi::kOk);
  ASSERT_EQ(Command("raise 0 0x80e3a201 lost 3"), 0);
  ASSERT_EQ(Command("fail 1 get_device_health -8009"), 0);
  unsigned health = 0;
  EXPECT_EQ(CALL(dcmi_get_device_health, 6, 0, &health), -8009);
  EXPECT_EQ(CALL(dcmi_get_device_health, 4, 0, &health), dcmi::kOk);
  EXPECT_EQ(health, 3);
  EXPECT_EQ(Command("raise 9 80E3A201"), 1);
  EXPECT_EQ(Command("explode"), 2);
}

TEST_F(SimulatedDriver, RefusesAWrongDescriptionByItsLine) {
  const Path file = root_.Write("node.yaml",
                                "family: 910\nchip_name: x\nai_cores: 1\nchips:\n"
                                "  - {physical: 0, logic: 0, card: 0, nuna: 1}\n");
  EXPECT_THAT([&] { Load(file); },
              ThrowsMessage<std::exception>(HasSubstr("line 5: unknown key nuna")));
}

}  // namespace
}  // namespace npud::sim
