// The habits of the real HAL and kernel that the lower half must keep, seen through the C
// interface.
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/capability.h>

#include <future>

#include "e2e/fixtures/scratch_dir.h"
#include "e2e/simulator/dsmi/abi.h"
#include "e2e/simulator/dsmi/install.h"
#include "e2e/simulator/simulator.h"

#define CALL(name, ...) reinterpret_cast<decltype(&name)>(dlsym(library_, #name))(__VA_ARGS__)

namespace npud::dsmi {
namespace {

using namespace std::chrono_literals;
using sim::Simulator;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr uint32_t kCode = 0x80E3A201;

class LowerHalf : public testing::Test {
 protected:
  Simulator Load(const std::string& name) {
    Simulator node = Simulator::Install(root_.path(), name);
    node.SetMessageTimeout(0ms);
    sim::InstallLowerHalf(root_.path());
    const auto file = root_.path() / sim::kDriverFolder / "lib64/driver/libdrvdsmi_host.so";
    library_ = dlopen(file.c_str(), RTLD_NOW);
    return node;
  }

  // By logic ID.
  std::vector<unsigned> PhysicalIds() const {
    int count = 0;
    CALL(dsmi_get_device_count, &count);
    std::vector<unsigned> ids(count);
    for (int chip = 0; chip < count; ++chip) CALL(dsmi_get_phyid_from_logicid, chip, &ids[chip]);
    return ids;
  }

  std::pair<int, unsigned> Health(int chip) const {
    unsigned health = 0;
    const int result = CALL(dsmi_get_device_health, chip, &health);
    return {result, health};
  }

  ScratchDir root_;
  void* library_ = nullptr;
};

TEST_F(LowerHalf, NumbersItsChipsOnceAndWithoutGaps) {
  Simulator node = Load("310p");
  node.SetHidden(1, true);
  EXPECT_THAT(PhysicalIds(), ElementsAre(3, 0, 2));
  node.SetHidden(1, false);
  EXPECT_THAT(PhysicalIds(), ElementsAre(3, 0, 2));
  EXPECT_TRUE(node.driver_in_use());
}

TEST_F(LowerHalf, TellsAbsentFromLostFromDeadChips) {
  Simulator node = Load("910b");
  node.Raise(3, kCode, sim::Event::kLost);
  EXPECT_EQ(Health(3), std::pair(kOk, 2U));
  EXPECT_EQ(Health(8), std::pair(kOk, dcmi::kNone));

  dcmi::DieId die{};
  node.SetDead(3, true);
  EXPECT_EQ(Health(3), std::pair(kOk, 3U));
  EXPECT_EQ(CALL(dsmi_get_device_die, 3, &die), kSendFailed);
  node.SetDropped(3, true);
  EXPECT_EQ(Health(3), std::pair(kTryAgain, dcmi::kNone));
}

TEST_F(LowerHalf, SendsEventsUnderThisProcessesNumbers) {
  Simulator node = Load("310p");
  node.SetHidden(3, true);
  static std::promise<dcmi::Event> heard;
  const auto hear = [](dcmi::Event* event) { heard.set_value(*event); };
  ASSERT_EQ(CALL(dsmi_subscribe_fault_event, dcmi::kAllChips, {}, hear), kOk);
  node.Raise(3, kCode + 1);
  node.Raise(0, kCode);
  const dcmi::Event event = heard.get_future().get();
  EXPECT_EQ(std::pair(event.code, int{event.logic_id}), std::pair(kCode, 0));
}

TEST_F(LowerHalf, RefusesEverySubscriptionAfterARefusedOne) {
  Simulator node = Load("910b");
  const auto ignore = [](dcmi::Event*) {};
  node.SetSubscribersFull(true);
  EXPECT_EQ(CALL(dsmi_subscribe_fault_event, dcmi::kAllChips, {}, ignore), kOccupied);
  node.SetSubscribersFull(false);
  EXPECT_EQ(CALL(dsmi_subscribe_fault_event, dcmi::kAllChips, {}, ignore), kOccupied);
}

TEST_F(LowerHalf, RefusesToResetAChipWithAVnpu) {
  Simulator node = Load("310p");
  VnpuRequest request = {sim::ToText<16>("vir02")};
  dcmi::VnpuCreated created{};
  ASSERT_EQ(CALL(dsmi_create_vdevice, 1, dcmi::kNone, &request, &created), kOk);
  EXPECT_EQ(node.Inspect(0).vnpus.size(), 1);
  EXPECT_EQ(CALL(dsmi_hot_reset_atomic, 1, ResetStep::kWhole), kNoDevice);
  EXPECT_EQ(CALL(dsmi_destroy_vdevice, 1, created.id), kOk);
  EXPECT_THAT(node.Inspect(0).vnpus, IsEmpty());
}

TEST_F(LowerHalf, ResetsAnA3GroupOnceForBothOfItsCards) {
  const Simulator node = Load("a3");
  const std::array masters = {node.Inspect(0).logic_id, node.Inspect(8).logic_id};
  for (const ResetStep step : {ResetStep::kSetFlag, ResetStep::kReset}) {
    for (const int chip : masters) EXPECT_EQ(CALL(dsmi_hot_reset_atomic, chip, step), kOk);
  }
  for (const int chip : node.chips()) EXPECT_EQ(node.Inspect(chip).resets, chip % 8 < 2 ? 1 : 0);
}

TEST_F(LowerHalf, RefusesAResetBesideAQueryAndRecordsTheBreach) {
  Simulator node = Load("910b");
  const sim::Calls health = {3, "get_device_health"};
  node.Hang(health);
  auto query = std::async(std::launch::async, [&] { return Health(3); });
  while (node.calls(health) == 0) std::this_thread::yield();
  EXPECT_EQ(CALL(dsmi_hot_reset_atomic, dcmi::kAllChips, ResetStep::kWhole), kBadParameter);
  node.Heal();
  EXPECT_EQ(query.get().first, kOk);
  EXPECT_THAT(node.breaches(), ElementsAre(HasSubstr("a reset needs its group to itself")));
}

TEST_F(LowerHalf, ShowsAPlainContainerOnlyItsOwnChips) {
  if (geteuid() != 0) GTEST_SKIP() << "a container takes root";
  Load("310p");
  for (const char* node : {"dev/davinci0", "dev/davinci2"}) {
    std::filesystem::remove(root_.path() / node);
  }
  // Both the namespace and the capabilities are the thread's alone.
  std::thread([&] {
    ASSERT_EQ(unshare(CLONE_NEWNS), 0);
    const std::unique_ptr<_cap_struct, decltype(&cap_free)> none(cap_init(), cap_free);
    ASSERT_EQ(cap_set_proc(none.get()), 0);
    EXPECT_THAT(PhysicalIds(), ElementsAre(1, 3));
    dcmi::VnpuList list{};
    const unsigned size = sizeof(list);
    EXPECT_EQ(CALL(dsmi_get_device_info, 0, Topic::kVnpu, dcmi::kAllVnpus, &list, &size),
              kNotPermitted);
  }).join();
}

}  // namespace
}  // namespace npud::dsmi
