// The habits that the simulator must keep for other tests to mean anything, seen through the C
// interface. Where Huawei's library has the call, the expected answer is the one that it gives.
#include <future>

#include "e2e/simulator/loaded_library.h"
#include "e2e/simulator/peer_exports.h"

namespace npud::sim {
namespace {

using namespace dcmi;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::ThrowsMessage;

constexpr uint32_t kCode = 0x80E3A201;
constexpr EventCallback kIgnore = [](dcmi::Event*) {};

using SimulatedDriver = LoadedLibrary;

TEST_F(SimulatedDriver, FindsABootedCardAtTheNextInitButNeverALateOne) {
  Simulator node = Load("310p");
  node.SetHidden(1, true);
  node.SetBooting(2, true);
  ASSERT_EQ(CALL(dcmi_init), kOk);
  node.SetHidden(1, false);
  node.SetBooting(2, false);
  EXPECT_THAT(Cards(), ElementsAre(4, 11));
  ASSERT_EQ(CALL(dcmi_init), kOk);
  EXPECT_THAT(Cards(), ElementsAre(4, 9, 11));
  EXPECT_EQ(LogicId(9, 0), 2) << "it closes the gap";
  EXPECT_EQ(node.Inspect(1).logic_id, 3);
}

TEST_F(SimulatedDriver, ListsAServersCardThatIsDownAsMinusOneAndADeadOneAsItIs) {
  Simulator node = Load("910b");
  node.SetDropped(3, true);
  node.SetDead(4, true);
  ASSERT_EQ(CALL(dcmi_init), kOk);
  EXPECT_THAT(Cards(), ElementsAre(-1, 0, 1, 2, 4, 5, 6, 7));
}

TEST_F(SimulatedDriver, MovesADuosSecondChipUpIfTheFirstIsDown) {
  Load("310p-duo").SetBooting(0, true);
  ASSERT_EQ(CALL(dcmi_init), kOk);
  EXPECT_EQ(LogicId(5, 0), 3);
}

TEST_F(SimulatedDriver, ListsASingleDieThatIsDownAsLogicIdZero) {
  Start("a3").SetBooting(1, true);
  ASSERT_EQ(CALL(dcmi_init), kOk);
  EXPECT_EQ(Cards().front(), -1);
  ASSERT_EQ(CALL(dcmi_set_multi_die_policy, 1), kOk);
  ASSERT_EQ(CALL(dcmi_init), kOk);
  EXPECT_EQ(LogicId(1, 0), 0);
  EXPECT_EQ(LogicId(1, 1), 6);
  EXPECT_EQ(LogicId(6, 0), 0);
}

TEST_F(SimulatedDriver, ForgetsItsChipsAtTheOtherVersionsInit) {
  Start("910b");
  EXPECT_EQ(CALL(dcmiv2_init), kNotSupported);
  EXPECT_THAT(Cards(), ElementsAre());
  EXPECT_EQ(Health(2, 0).first, kBadParameter);
}

TEST_F(SimulatedDriver, ConvertsIdsForUpstreamsPlugin) {
  Start("310p-duo");
  unsigned logic = 0;
  int card = 0;
  int device = 0;
  ASSERT_EQ(CALL(dcmi_get_device_logicid_from_phyid, 1, &logic), kOk);
  ASSERT_EQ(CALL(dcmi_get_card_id_device_id_from_logicid, &card, &device, logic), kOk);
  EXPECT_EQ(std::tuple(logic, card, device), std::tuple(3U, 5, 1));
  EXPECT_EQ(CALL(dcmi_get_device_logicid_from_phyid, 9, &logic), kBadParameter);
  EXPECT_EQ(CALL(dcmi_get_card_id_device_id_from_logicid, &card, &device, 9), kNoSuchDevice);
}

TEST_F(SimulatedDriver, SpeaksOneVersionAndTakesOneSubscriber) {
  Load("a5");
  EXPECT_EQ(CALL(dcmi_init), kNotSupported);
  ASSERT_EQ(CALL(dcmiv2_init), kOk);
  EXPECT_EQ(Health(0, 0).first, kNotSupported);
  EXPECT_EQ(CALL(dcmiv2_subscribe_fault_event, -1, {}, nullptr), kBadParameter);
  EXPECT_EQ(CALL(dcmiv2_subscribe_fault_event, -1, {}, kIgnore), kOk);
  EXPECT_EQ(CALL(dcmiv2_subscribe_fault_event, -1, {}, kIgnore), kOccupied);
}

TEST_F(SimulatedDriver, RefusesASubscriberForGoodOnceTheTableWasFull) {
  Simulator node = Start("910b");
  for (const bool full : {true, false}) {
    node.SetSubscribersFull(full);
    EXPECT_EQ(CALL(dcmi_subscribe_fault_event, -1, -1, {}, kIgnore), kOccupied);
  }
}

TEST_F(SimulatedDriver, SendsNoEventOfAChipThatCameAfterInit) {
  static std::promise<uint16_t> first;
  Simulator node = Load("310p");
  node.SetHidden(1, true);
  ASSERT_EQ(CALL(dcmi_init), kOk);
  const EventCallback hear = [](dcmi::Event* event) { first.set_value(event->logic_id); };
  ASSERT_EQ(CALL(dcmi_subscribe_fault_event, -1, -1, {}, hear), kOk);
  node.SetHidden(1, false);
  node.Raise(1, kCode);
  node.Raise(3, kCode);
  EXPECT_EQ(first.get_future().get(), 0);
}

TEST_F(SimulatedDriver, ListsANoticeWithHealthZero) {
  Start("910b").Raise(3, 0x80C98007, Event::kLost, 0);
  EXPECT_THAT(Health(3, 0), Pair(kOk, 0));
  EXPECT_THAT(Codes(3, 0), Pair(kOk, 1));
}

struct Sickness {
  const char* name;
  void (Simulator::*set)(int, bool);
  int health_result;
  unsigned health;
  int codes, processes, boot_status, chip_info, board_info, reset;
};

class SickChip : public LoadedLibrary, public testing::WithParamInterface<Sickness> {};

TEST_P(SickChip, AnswersOnlyWhatTheHostKnows) {
  const Sickness& expected = GetParam();
  Simulator node = Start("910b");
  (node.*expected.set)(3, true);
  EXPECT_THAT(Health(3, 0), Pair(expected.health_result, expected.health));
  EXPECT_EQ(Codes(3, 0).first, expected.codes);
  EXPECT_EQ(Processes(3, 0), expected.processes);
  BootStatus boot{};
  EXPECT_EQ(CALL(dcmi_get_device_boot_status, 3, 0, &boot), expected.boot_status);
  ChipInfo chip{};
  EXPECT_EQ(CALL(dcmi_get_device_chip_info, 3, 0, &chip), expected.chip_info);
  BoardInfo board{};
  EXPECT_EQ(CALL(dcmi_get_device_board_info, 3, 0, &board), expected.board_info);
  EXPECT_EQ(Vnpus(3, 0), kBadParameter);

  node.SetMessageTimeout(20ms);
  DieId id{};
  const auto before = std::chrono::steady_clock::now();
  EXPECT_EQ(CALL(dcmi_get_device_die_v2, 3, 0, kVdie, &id), kSendFailed);
  EXPECT_GE(std::chrono::steady_clock::now() - before, 20ms);
  EXPECT_EQ(CALL(dcmi_set_device_reset, 2, 0, kInBand), expected.reset);
}

// clang-format off
INSTANTIATE_TEST_SUITE_P(States, SickChip, testing::Values(
    Sickness{"dropped", &Simulator::SetDropped, kNotReady, kNone, kInternal, kBadParameter, kNoSuchDevice, kBadParameter, kSendFailed, kBadParameter},
    Sickness{"absent",  &Simulator::SetAbsent,  kOk,       kNone, kInternal, kBadParameter, kNoSuchDevice, kBadParameter, kSendFailed, kBadParameter},
    Sickness{"booting", &Simulator::SetBooting, kNotReady, kNone, kInternal, kOk,           kOk,           kBadParameter, kSendFailed, kNoSuchDevice},
    Sickness{"dead",    &Simulator::SetDead,    kOk,       3,     kOk,       kOk,           kOk,           kOk,           kOk,         kOk}),
    [](const auto& state) { return state.param.name; });
// clang-format on

TEST_F(SimulatedDriver, AsksTheMcuForAnA5sHealthAndCodes) {
  Simulator node = Start("a5");
  node.SetDead(0, true);
  node.SetMcuSilent(1, true);
  unsigned health = 0;
  int count = 0;
  EXPECT_EQ(CALL(dcmiv2_get_device_health, 3, &health), kSendFailed);
  EXPECT_EQ(health, 3);
  EXPECT_EQ(CALL(dcmiv2_get_device_health, 4, &health), kInternal);
  EXPECT_EQ(CALL(dcmiv2_get_device_error_code_list, 4, &count, &health, 1), kInternal);
  EXPECT_EQ(CALL(dcmiv2_get_device_health, 5, &health), kOk);
}

TEST_F(SimulatedDriver, AsksTheMcuForA310PCardsName) {
  Start("310p-duo-a").SetMcuSilent(0, true);
  Text<32> name{};
  EXPECT_EQ(CALL(dcmi_get_product_type, 3, 1, name.data(), 32), kInternal);
  EXPECT_EQ(CALL(dcmi_get_product_type, 7, 1, name.data(), 32), kOk);
  EXPECT_EQ(View(name), "Atlas 300I DuoA");
}

TEST_F(SimulatedDriver, GivesNoCoreCountOnA310) {
  Start("310");
  ChipInfoV2 info{};
  EXPECT_EQ(CALL(dcmi_get_device_chip_info_v2, 9, 0, &info), kOk);
  EXPECT_EQ(info.base.ai_cores, 0);
}

TEST_F(SimulatedDriver, GivesNoPlaceForAChipInAnA5Pod) {
  Start("a5");
  PcieInfo pci{};
  Text<32> cpus{};
  int length = 0;
  EXPECT_EQ(CALL(dcmiv2_get_device_pcie_info, 0, &pci), kNotSupported);
  EXPECT_EQ(CALL(dcmiv2_get_affinity_cpu_info_by_dev_id, 0, cpus.data(), &length), kNotSupported);
}

TEST_F(SimulatedDriver, DerivesTheDieIdFromTheSerialAndNotTheSlot) {
  Start(root_.Write("node.yaml",
                    "{family: 910b, chip_name: 910B3, ai_cores: 20, chips: [{physical: 0, logic: 0,"
                    " card: 0, serial: 1}, {physical: 1, logic: 1, card: 1, serial: 7}]}"));
  DieId id{};
  ASSERT_EQ(CALL(dcmi_get_device_die_v2, 0, 0, kVdie, &id), kOk);
  EXPECT_EQ(id, DieIdOf({.physical_id = 1, .serial = 1}));
  ASSERT_EQ(CALL(dcmi_get_device_die_v2, 1, 0, kDdie, &id), kOk);
  EXPECT_NE(id, DieIdOf({.physical_id = 1, .serial = 1}));
  EXPECT_EQ(CALL(dcmi_get_device_die_v2, 0, 0, kNdie, &id), kNotSupported);
}

TEST_F(SimulatedDriver, RefusesTheVnpuQueryInAVm) {
  Start("310p-vm");
  EXPECT_EQ(Vnpus(Cards().at(0), 0), kNotPermitted);
}

TEST_F(SimulatedDriver, RefusesVnpusOnAChipThatIsSplitForVms) {
  Start("310p").SetSplitForVms(0, true);
  EXPECT_EQ(Vnpus(4, 0), kNotPermitted);
  EXPECT_EQ(Create(4, "vir02"), kNotPermitted);
  EXPECT_EQ(Vnpus(6, 0), kOk);
}

// A result that depends on the kind of node.
struct Case {
  const char* node;
  int card;
  const char* variant;
  int result;
};

std::string NameOf(const testing::TestParamInfo<Case>& info) {
  std::string name = std::string(info.param.node) + "_" + info.param.variant;
  std::ranges::replace(name, '-', '_');
  return name;
}

class Template : public LoadedLibrary, public testing::WithParamInterface<Case> {};

TEST_P(Template, IsTakenOnlyWhereTheBoardHasIt) {
  Start(GetParam().node);
  EXPECT_EQ(Create(GetParam().card, GetParam().variant), GetParam().result);
}

INSTANTIATE_TEST_SUITE_P(Nodes, Template,
                         testing::Values(Case{"310", 9, "vir01", kNotSupported},
                                         Case{"310p", 4, "vir01", kOk},
                                         Case{"910", 2, "vir01", kBadParameter},
                                         Case{"910", 2, "vir16", kOk},
                                         Case{"910b", 2, "vir05_1c_16g", kOk},
                                         Case{"910b", 2, "vir05_1c_8g", kBadParameter},
                                         Case{"910b-card", 4, "vir05_1c_8g", kOk},
                                         Case{"a3", 1, "vir06_1c_16g", kNotSupported}),
                         NameOf);

TEST_F(SimulatedDriver, ChangesNoVnpuThatItCannotRecord) {
  Simulator node = Start("310p");
  const uint32_t id = node.AddVnpu(0, "vir02");
  std::filesystem::remove(root_ / kVnpuConfig);
  std::filesystem::create_directory(root_ / kVnpuConfig);
  EXPECT_EQ(Create(4, "vir02"), kInternal);
  EXPECT_EQ(CALL(dcmi_set_destroy_vdevice, 4, 0, id), kInternal);
  EXPECT_EQ(node.Inspect(0).vnpus.size(), 1);
}

class InBandReset : public LoadedLibrary, public testing::WithParamInterface<Case> {};

TEST_P(InBandReset, DependsOnTheBoardAndTheCaller) {
  Simulator node = Load(GetParam().node);
  node.SetInContainer(std::string_view(GetParam().variant) == "container");
  for (const char* daemon : {"slogd", "dmp_daemon"}) MarkRunning(node.root(), daemon);
  ASSERT_EQ(CALL(dcmi_init), kOk);
  EXPECT_EQ(CALL(dcmi_set_device_reset, GetParam().card, 0, kInBand), GetParam().result);
  EXPECT_EQ(node.Inspect(0).resets, GetParam().result == kOk ? 1 : 0);
}

INSTANTIATE_TEST_SUITE_P(Nodes, InBandReset,
                         testing::Values(Case{"310b", 0, "container", kNotPermitted},
                                         Case{"310b", 0, "host", kNotSupported},
                                         Case{"200i-soc", 0, "container", kNotSupported},
                                         Case{"910b-card", 4, "container", kNotPermitted},
                                         Case{"910b-card", 4, "host", kOk},
                                         Case{"910b", 2, "container", kOk},
                                         Case{"310p", 4, "container", kOk}),
                         NameOf);

TEST_F(SimulatedDriver, ResetsNoChipThatIsInUseOrSliced) {
  Simulator node = Start("310p");
  node.SetProcesses(0, {1000});
  node.AddVnpu(1, "vir02");
  EXPECT_EQ(CALL(dcmi_set_device_reset, 4, 0, kInBand), kTimedOut);
  EXPECT_EQ(CALL(dcmi_set_device_reset, 6, 0, kInBand), kNoSuchDevice);
}

TEST_F(SimulatedDriver, ResetsAnA3InUseButNoneWhileAnyChipHasDropped) {
  Simulator node = Start("a3");
  node.SetProcesses(0, {1000});
  EXPECT_EQ(CALL(dcmi_set_device_reset, 1, 0, kInBand), kOk);
  node.SetDropped(2, true);
  EXPECT_EQ(CALL(dcmi_set_device_reset, 1, 0, kInBand), kBadParameter);
  EXPECT_EQ(node.Inspect(0).resets, 1);
}

TEST_F(SimulatedDriver, KeepsACardsBmcFromAContainer) {
  Load("310p").SetInContainer(true);
  ASSERT_EQ(CALL(dcmi_init), kOk);
  EXPECT_EQ(CALL(dcmi_pre_reset_soc, 4, 0), kNotPermitted);
  EXPECT_EQ(CALL(dcmi_set_device_reset, 4, 0, kOutOfBand), kNotPermitted);
}

TEST_F(SimulatedDriver, ResetsADuoOnlyThroughItsFirstChipAndThenLooksDropped) {
  Start("310p-duo").SetResetOutcome(1, ResetOutcome::kNeverBoots);
  EXPECT_EQ(CALL(dcmi_set_device_reset, 5, 1, kInBand), kNotSupported);
  EXPECT_EQ(CALL(dcmi_set_device_reset, 5, 0, kInBand), kOk);
  EXPECT_EQ(Health(5, 1).first, kNotReady);
  EXPECT_EQ(Health(8, 0).first, kOk);
}

// By the source: no switch is simulated below Huawei's library.
TEST_F(SimulatedDriver, NeedsTheSwitchDeviceAndListsAWholeSwitchChipWithoutItsPorts) {
  Simulator node = Load("a3");
  library_ = dlopen(LibraryFile().replace_filename("liblingqu-dcmi.so").c_str(), RTLD_NOW);
  std::array<SwitchEvent, 4> faults{};
  unsigned count = 0;
  std::filesystem::rename(root_ / "dev", root_ / "elsewhere");
  EXPECT_EQ(CALL(lq_dcmi_init), -8004);
  EXPECT_EQ(CALL(lq_dcmi_get_fault_info, faults.size(), &count, faults.data()), -8009);
  std::filesystem::rename(root_ / "elsewhere", root_ / "dev");
  ASSERT_EQ(CALL(lq_dcmi_init), kOk);
  EXPECT_EQ(CALL(lq_dcmi_init), -8017);

  node.RaiseSwitchFault({.subtype = 7, .chip = 1, .port = 3});
  node.RaiseSwitchFault({.subtype = 7, .chip = 1, .port = kWholeSwitchChip});
  ASSERT_EQ(CALL(lq_dcmi_get_fault_info, faults.size(), &count, faults.data()), kOk);
  EXPECT_EQ(count, 1);
  EXPECT_EQ(faults[0].port, kWholeSwitchChip);
}

TEST_F(SimulatedDriver, CrashesItsCallerOnce) {
  Load("310p");
  ASSERT_EQ(Command("crash all init"), 0);
  EXPECT_EXIT(CALL(dcmi_init), testing::KilledBySignal(SIGSEGV), "");
  EXPECT_EQ(CALL(dcmi_init), kOk);
}

TEST_F(SimulatedDriver, ObeysTheCommand) {
  Start("310p");
  ASSERT_EQ(Command("raise 0 0x80e3a201 lost 3"), 0);
  ASSERT_EQ(Command("fail 1 get_device_health -8009"), 0);
  unsigned health = 0;
  EXPECT_EQ(CALL(dcmi_get_device_health, 6, 0, &health), -8009);
  EXPECT_EQ(CALL(dcmi_get_device_health, 4, 0, &health), kOk);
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
