#include "e2e/fixtures/plugin_node.h"

namespace npud::plugin {
namespace {

using namespace testing;

class SlicerTest : public PluginTest {
 protected:
  static constexpr const char* kDynamic = "allocation: {volcano: true, presetVnpus: false}";

  SlicerTest() {
    type = kCoreType;
    hardware.mutable_board()->set_family(api::FAMILY_310P);
    hardware.mutable_board()->set_ai_cores(8);
    rig.create_vnpu = [this](const api::CreateVnpuRequest& request) {
      saved_at_creation = *rig.disk;
      return AddVnpu(request.chip());
    };
    rig.destroy_vnpu =
        [this](const api::DestroyVnpuRequest& request) -> absl::StatusOr<api::Empty> {
      if (request.id() == busy) return absl::InternalError("in use");
      auto& vnpus = *hardware.mutable_chips(request.chip())->mutable_vnpus();
      vnpus.erase(std::ranges::find(vnpus, request.id(), &api::Vnpu::id));
      SendHardware();
      return api::Empty();
    };
  }

  api::Vnpu AddVnpu(int chip) {
    api::Vnpu& vnpu = *hardware.mutable_chips(chip)->add_vnpus();
    vnpu.set_id(next_id++);
    vnpu.set_template_name("vir01");
    if (rig.engine) SendHardware();
    return vnpu;
  }

  void AddLeftover() {
    api::Slice& slice = *rig.disk->add_leftovers();
    slice.set_template_name("vir01");
    slice.set_id(AddVnpu(0).id());
  }

  const Answer& AllocateSlice() {
    AddPod(fmt::format("infer-{}", next_id), "0-vir01");
    SendPods();
    const Answer& answer = Allocate({"npu-core-0"});
    Advance(20ms);
    return answer;
  }

  std::vector<uint32_t> Vnpus() const {
    std::vector<uint32_t> ids;
    for (const api::Vnpu& vnpu : hardware.chips(0).vnpus()) ids.push_back(vnpu.id());
    return ids;
  }

  uint32_t next_id = 100;
  uint32_t busy = 0;
  api::SavedLedger saved_at_creation;
};

TEST_F(SlicerTest, TheIntentIsSavedFirstAndOnlyTheVnpuThatWasCutIsDestroyedAfterwards) {
  AddVnpu(0);  // the operator's
  Start(kDynamic);
  EXPECT_THAT(AllocateSlice(), Got("Ascend310P-1c-101-0_0"));
  ASSERT_THAT(saved_at_creation.holdings(), SizeIs(1));
  EXPECT_THAT(saved_at_creation.holdings(0).slice().earlier_ids(), ElementsAre(100));
  Advance(1h);
  EXPECT_THAT(Vnpus(), ElementsAre(100, 101));

  DeletePods();
  SendPods();
  Advance(1s);
  EXPECT_THAT(Vnpus(), ElementsAre(100));
  EXPECT_THAT(rig.disk->leftovers(), IsEmpty());
}

TEST_F(SlicerTest, AVnpuThatAppearsAfterItsCreationFailedIsDestroyedButOnlyWithinAMinute) {
  Start(kDynamic);
  rig.create_vnpu = [](const auto&) { return absl::DeadlineExceededError("the driver hangs"); };
  for (const Duration delay : {59s, 61s}) {
    DeletePods();
    SendPods();
    EXPECT_THAT(AllocateSlice(), FailsWith("NPUSegmentFailed: the driver hangs"));
    Advance(delay);
    AddVnpu(0);
    Advance(1s);
    EXPECT_THAT(Vnpus(), SizeIs(delay < 1min ? 0 : 1));
  }
}

TEST_F(SlicerTest, ALeftoverThatCannotBeDestroyedHoldsUpNoOtherAndIsTriedAgain) {
  AddLeftover();
  AddLeftover();
  busy = 100;
  Start(kDynamic);
  Advance(1s);
  EXPECT_THAT(Vnpus(), ElementsAre(100));
  busy = 0;
  Advance(31s);
  EXPECT_THAT(Vnpus(), IsEmpty());
}

TEST_F(SlicerTest, ANewSliceWaitsFiveSecondsForTheChipsLeftovers) {
  AddLeftover();
  busy = 100;
  Start(kDynamic);
  const Answer& answer = AllocateSlice();
  Advance(4900ms);
  EXPECT_TRUE(Waiting(answer));
  Advance(100ms);
  EXPECT_THAT(answer, Got("Ascend310P-1c-101-0_0"));
}

TEST_F(SlicerTest, AChipThatHasVnpusIsNotGivenWhole) {
  AddVnpu(0);
  AddPod("train", "0", {}, 8);
  Start(kDynamic);
  Ids cores;
  for (int core = 0; core < 8; ++core) cores.push_back(fmt::format("npu-core-{}", core));
  const Answer& answer = Allocate(cores);
  Advance(10ms);
  EXPECT_THAT(answer, FailsWith("Ascend310P-0 is not whole"));
}

}  // namespace
}  // namespace npud::plugin
