#include <gmock/gmock.h>

#include "common/npu/board.h"
#include "e2e/fixtures/running_monitor.h"
#include "e2e/fixtures/status_matchers.h"
#include "services/monitor/probes/address_levels.h"

namespace npud::monitor {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Expected {
  const char* node;
  api::Family family;
  int chips;
  // Of physical chip 0.
  int logic_id, card_id;
  const char* product;
  const char* ip;
};

class EachFamily : public RunningMonitor, public testing::WithParamInterface<Expected> {};

TEST_P(EachFamily, IsRecognisedAndItsFaultsReachTheRightChip) {
  const Expected& expected = GetParam();
  Install(expected.node);
  LaunchUntilReady();
  EXPECT_EQ(hardware().board().family(), expected.family);
  EXPECT_EQ(hardware().board().ai_cores() > 0, expected.family != api::FAMILY_310);
  EXPECT_EQ(hardware().chips_size(), expected.chips);
  EXPECT_EQ(chip(0).logic_id(), expected.logic_id);
  EXPECT_EQ(chip(0).card_id(), expected.card_id);
  EXPECT_EQ(chip(0).product(), expected.product);
  EXPECT_EQ(chip(0).ip(), expected.ip);
  for (const api::Chip& each : hardware().chips()) EXPECT_EQ(each.withheld(), "");
  EXPECT_EQ(service_->Degraded(), "");

  node().Raise(0, 0x80E3A201);
  ASSERT_TRUE(Eventually([&] { return chip(0).level() == api::LEVEL_SEPARATE; }));
  EXPECT_EQ(std::ranges::count(hardware().chips(), api::LEVEL_SEPARATE, &api::Chip::level), 1);
  node().Clear(0, 0x80E3A201);
  EXPECT_TRUE(Eventually([&] { return chip(0).level() == api::LEVEL_NORMAL; }));
}

INSTANTIATE_TEST_SUITE_P(
    Nodes, EachFamily,
    testing::Values(Expected{"310", api::FAMILY_310, 8, 4, 9, "Atlas 300I Model 3000", ""},
                    Expected{"310b", api::FAMILY_310B, 1, 0, 0, "Atlas 200I A2", ""},
                    Expected{"310p", api::FAMILY_310P, 4, 1, 4, "Atlas 300I Pro", ""},
                    Expected{"310p-duo", api::FAMILY_310P, 4, 2, 5, "Atlas 300I Duo", "192.0.2.10"},
                    Expected{"310p-duo-a", api::FAMILY_310P, 4, 2, 3, "Atlas 300I DuoA", ""},
                    Expected{"310p-vm", api::FAMILY_310P, 2, 1, 0xA000, "Atlas 300I Pro",
                             "127.0.0.1"},
                    Expected{"910b-card", api::FAMILY_910B, 4, 1, 4, "", ""},
                    Expected{"310p-mixed", api::FAMILY_310P, 4, 1, 4, "Atlas 300I Pro", ""},
                    Expected{"200i-soc", api::FAMILY_310P, 1, 0, 0, "Atlas 200I SoC A1", ""},
                    Expected{"910", api::FAMILY_910, 8, 1, 2, "", "192.0.2.10"},
                    Expected{"910b", api::FAMILY_910B, 8, 1, 2, "", "192.0.2.10"},
                    Expected{"910b-16", api::FAMILY_910B, 16, 1, 16, "", "192.0.2.10"},
                    Expected{"a3", api::FAMILY_A3, 16, 6, 1, "", "192.0.2.10"},
                    Expected{"a5", api::FAMILY_A5, 8, 3, -1, "", ""},
                    Expected{"a5-server", api::FAMILY_A5, 8, 3, -1, "", ""},
                    Expected{"a5-card", api::FAMILY_A5, 4, 1, -1, "", ""}),
    [](const auto& param) {
      std::string name = param.param.node;
      std::ranges::replace(name, '-', '_');
      return name;
    });

class Identity : public RunningMonitor {
 protected:
  // One line for each address: level, network, instance, address, plane and ports.
  std::vector<std::string> AddressesOf(int id) const {
    std::vector<std::string> lines;
    for (const api::AddressLevel& level : chip(id).address_levels()) {
      for (const api::Address& address : level.addresses()) {
        std::string line = std::to_string(level.level()) + " " + level.network() + " " +
                           level.instance_id() + " " + address.address() + " " + address.plane();
        for (const std::string& port : address.ports()) line += " " + port;
        lines.push_back(line);
      }
    }
    return lines;
  }
};

TEST_F(Identity, NumaComesFromTheDriversCpuList) {
  Install("910b");
  ASSERT_TRUE(RemoveAll(root_ / "sys/bus").ok());
  LaunchUntilReady();
  EXPECT_EQ(chip(5).numa_node(), 1);
  EXPECT_EQ(chip(5).cpus(), "24-47");
  EXPECT_EQ(chip(5).die_id(), "0A1B2C3D-00000001-00000002-00000003-00000005");
  EXPECT_EQ(hardware().board().hbm_megabytes(), 65536);
  EXPECT_EQ(hardware().board().driver_version(), "25.0.0");
  EXPECT_FALSE(hardware().board().has_super_pod());
}

TEST_F(Identity, NumaFallsBackOnThePciDevice) {
  Install("910");
  LaunchUntilReady();
  EXPECT_EQ(chip(6).pci_address(), "0000:a6:00.0");
  EXPECT_EQ(chip(6).numa_node(), 3);
  EXPECT_EQ(chip(6).cpus(), "72-95");
}

TEST_F(Identity, AChangedAddressIsPickedUp) {
  Install("910b");
  LaunchUntilReady();
  node().SetIp(2, "2001:db8::2");
  EXPECT_TRUE(Eventually([&] { return chip(2).ip() == "2001:db8::2"; }));
}

TEST_F(Identity, A3HasItsSuperPodAndDiePolicyBeforeTheFirstList) {
  Install("a3");
  settings_.driver.single_die_mode = true;
  LaunchUntilReady();
  EXPECT_EQ(node().die_policy(), 1);
  EXPECT_EQ(hardware().board().super_pod().id(), 7);
  EXPECT_EQ(hardware().board().super_pod().type(), 0);
  EXPECT_EQ(chip(3).super_device_id(), 8388611);
  EXPECT_EQ(chip(0).brother_card_id(), 5);
}

TEST_F(Identity, TheHalvesOfAnA5PodNodeFaceOppositeWays) {
  Install("a5");
  LaunchUntilReady();
  EXPECT_THAT(AddressesOf(1),
              ElementsAre("0 UB 5_3 00000000000305000010000000000001 0 0/3",
                          "0 UB 5_3 00000000000405000010000000000001 0 0/4",
                          "1 UB 5 00000000007f02000010000000000001 0 1/0 1/1 1/2 1/3 1/5 1/6",
                          "1 UB 5 00000000003f02000010000000000001 1 0/1 0/2"));
  EXPECT_THAT(AddressesOf(4),
              ElementsAre("0 UB 5_3 00000000004705000010000000000004 1 1/7",
                          "0 UB 5_3 00000000004805000010000000000004 1 1/8",
                          "1 UB 5 00000000003f02000010000000000004 0 0/0 0/1 0/2 0/3 0/4 0/5",
                          "1 UB 5 00000000007f02000010000000000004 1 1/1 1/2"));
}

TEST_F(Identity, AnA5ServerHasAnEthernetLevelAndNoLoopbackHostAddress) {
  Install("a5-server");
  root_.Write("user/mindx-dl/npu/npu-nic-mapping.json",
              R"({"npuNics":[{"npuId":2,"nicNames":["no-such-nic","lo"]}]})");
  LaunchUntilReady();
  EXPECT_THAT(
      AddressesOf(2),
      ElementsAre("0 UB 6_1 00000000004205000010000000000002 1 1/2",
                  "1 UB 6 00000000003f03000010000000000002 0 0/1 0/2 0/3 0/4 0/5 0/6 0/7 0/8",
                  "2 UBOE CLUSTER1 10.1.2.2 CLUSTER 1/8"));
}

TEST_F(Identity, AnA5CardAddsThePortsOfItsTopologyFile) {
  Install("a5-card");
  LaunchUntilReady();
  EXPECT_THAT(AddressesOf(3), ElementsAre("0 UB  00000000000000000010000003000009 0 0/1 0/4",
                                          "0 UB  00000000000000000010000003000412 1 1/2 1/5"));
}

TEST(AddressLevels, TheHostsInterfaceIsTheLastLevel) {
  const auto levels = AddressLevelsOf({}, 0, {.host_address = "2001:db8::7"});
  ASSERT_EQ(levels.size(), 1);
  EXPECT_EQ(levels[0].level(), 3);
  EXPECT_EQ(levels[0].addresses(0).type(), "IPV6");
  EXPECT_THAT(levels[0].addresses(0).ports(), ElementsAre("d2h"));
}

TEST_F(Identity, AnUnsupportedChipIsNamed) {
  Install(root_.Write("node.yaml",
                      "{family: 910, chip_name: Z80, ai_cores: 1,"
                      " chips: [{physical: 0, logic: 0, card: 0}]}"));
  Launch();
  EXPECT_TRUE(Eventually([&] { return service_->NotReady().ends_with("the chip \"Z80\""); }));
}

TEST_F(Identity, VnpusAreListedCreatedOnceAndDestroyed) {
  const uint32_t preset = Install("310p").AddVnpu(1, "vir02");
  LaunchUntilReady();
  ASSERT_EQ(chip(1).vnpus_size(), 1);
  EXPECT_EQ(chip(1).vnpus(0).template_name(), "vir02");

  api::CreateVnpuRequest create;
  create.set_chip(1);
  create.set_template_name("vir02");
  create.add_known_ids(preset);
  const absl::StatusOr<api::Vnpu> created = Call(api::Monitor::kCreateVnpu, create);
  ASSERT_THAT(created, IsOk());
  EXPECT_NE(created->id(), preset);
  EXPECT_EQ(Call(api::Monitor::kCreateVnpu, create)->id(), created->id());
  EXPECT_EQ(node().Inspect(1).vnpus.size(), 2);
  EXPECT_TRUE(Exists(root_ / ("dev/vdavinci" + std::to_string(created->id()))));

  api::DestroyVnpuRequest destroy;
  destroy.set_chip(1);
  destroy.set_id(created->id());
  EXPECT_THAT(Call(api::Monitor::kDestroyVnpu, destroy), IsOk());
  EXPECT_THAT(Call(api::Monitor::kDestroyVnpu, destroy), IsOk());
  EXPECT_EQ(node().Inspect(1).vnpus.size(), 1);

  create.set_template_name("vir16");
  EXPECT_THAT(Call(api::Monitor::kCreateVnpu, create), FailsWith("no vNPU template"));
  create.set_chip(9);
  EXPECT_THAT(Call(api::Monitor::kCreateVnpu, create), FailsWith("chip 9"));
}

TEST_F(Identity, AChipWhoseVnpusCannotBeListedIsNotOfferedWhole) {
  Install("310p").Fail({2, "get_device_info"});
  LaunchUntilReady();
  EXPECT_THAT(chip(2).withheld(), HasSubstr("vNPUs"));
  EXPECT_EQ(chip(2).level(), api::LEVEL_NORMAL);
  EXPECT_EQ(chip(1).withheld(), "");
}

}  // namespace
}  // namespace npud::monitor
