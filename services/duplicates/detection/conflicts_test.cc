#include "services/duplicates/detection/conflicts.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <list>
#include <map>

namespace npud::duplicates {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* kDefaultRules = R"({"allow": false, "access": "rwm"},
    {"allow": true, "type": "c", "access": "m"},
    {"allow": true, "type": "c", "major": 136, "access": "rwm"})";

// Four chips, whose minor numbers are not those in their names, and two vNPUs on chip 2.
class Judging : public testing::Test {
 protected:
  Judging() {
    for (int chip = 0; chip < 4; ++chip) node.devices.push_back({{chip}, chip, {{60, 10 + chip}}});
    for (int id : {100, 101}) node.devices.push_back({{2, id}, id, {{61, id}}});
    settings.node.pod_namespace = "ns";
    settings.node.pod_name = "npud";
  }

  static std::string Allow(int major, int minor, bool allow = true) {
    return fmt::format(R"(,{{"allow": {}, "type": "c", "major": {}, "minor": {}, "access": "rw"}})",
                       allow, major, minor);
  }
  static std::string Chip(int chip) { return Allow(60, 10 + chip); }

  // `pod` is empty for a container outside Kubernetes.
  Container& Run(const std::string& pod, const std::string& rules, const std::string& env = "",
                 const std::string& runtime = "runc", const std::string& nodes = "") {
    const Json spec = *ParseJson(fmt::format(
        R"({{"process": {{"env": [{}]}}, "linux": {{"devices": [{}], "resources": {{"devices": [{}{}]}}}}}})",
        env, nodes, kDefaultRules, rules));
    std::map<std::string, std::string> labels;
    if (!pod.empty()) {
      labels = {{"io.kubernetes.pod.namespace", "ns"},
                {"io.kubernetes.pod.name", pod},
                {"io.kubernetes.pod.uid", pod},
                {"io.kubernetes.container.name", "main"}};
    }
    containers.push_back(*FromOciSpec(
        fmt::format("id{}", containers.size()), [&](const char* key) { return labels[key]; }, spec,
        runtime));
    containers.back().place = "here";
    return containers.back();
  }

  api::Device& Allocate(const std::string& pod, int chip) {
    api::Holding& holding = *holdings.add_holdings();
    holding.set_pod_namespace(pod.empty() ? "" : "ns");
    holding.set_pod_name(pod);
    holding.add_devices()->set_chip(chip);
    return *holding.mutable_devices(0);
  }

  std::vector<int> ChipsOf(const Container& container) const {
    std::vector<int> chips;
    for (const ChipUse& use : AccessOf(container, node.devices, false).uses)
      chips.push_back(use.chip);
    return chips;
  }
  std::vector<int> Visible(const std::string& value) {
    return ChipsOf(Run("", "", fmt::format(R"("ASCEND_VISIBLE_DEVICES={}")", value), "Ascend"));
  }

  std::vector<std::string> Found() const {
    std::vector<const Container*> all;
    for (const Container& container : containers) all.push_back(&container);
    const api::Findings findings = FindConflicts(all, node, holdings, settings);
    std::vector<std::string> lines;
    for (const api::Finding& finding : findings.findings()) lines.push_back(finding.description());
    return lines;
  }

  NodeDevices node{.family = api::FAMILY_910B};
  Settings settings{};
  api::Holdings holdings;
  std::list<Container> containers;
};

TEST_F(Judging, TheVariableIsReadInAllItsSpellings) {
  EXPECT_THAT(Visible("0, 1 ,3,3"), ElementsAre(0, 1, 3));
  EXPECT_THAT(Visible("0-1,3"), ElementsAre(0, 1, 3));
  EXPECT_THAT(Visible("Ascend910-0,Ascend910-3"), ElementsAre(0, 3));
  EXPECT_THAT(Visible("npu-1"), ElementsAre(1));
  EXPECT_THAT(Visible("101"), ElementsAre(2));
  EXPECT_THAT(Visible("Ascend310P-2c-100-2"), ElementsAre(2));
  EXPECT_THAT(Visible("void,-1,3-1,0-99999,1-x,9,,1"), ElementsAre(1));
  EXPECT_THAT(Visible("0" + std::string(1024, ',')), IsEmpty());
}

TEST_F(Judging, TheVariableCountsBesideRulesAndOnlyUnderAnAscendRuntime) {
  const std::string env = R"("ASCEND_VISIBLE_DEVICES=0", "ASCEND_VISIBLE_DEVICES=1",
                             "OLD_ASCEND_VISIBLE_DEVICES=2")";
  EXPECT_THAT(ChipsOf(Run("", Chip(3), env, "/usr/bin/ascend-docker-runtime")), ElementsAre(1, 3));
  containers.clear();
  Run("", "", env);
  Run("web", "", env);
  EXPECT_THAT(Found(), IsEmpty());
  settings.allocation.ascend_runtime_present = true;
  EXPECT_THAT(Found(),
              ElementsAre("container main of pod ns/web has Ascend910-1 without an allocation"));
}

TEST_F(Judging, TheLastRuleWinsAndANodeGoesByItsNumber) {
  EXPECT_FALSE(Run("", "").MayReachChips());
  EXPECT_THAT(ChipsOf(Run("", Chip(0) + Chip(1) + Allow(60, 10, false))), ElementsAre(1));
  const std::string renamed = R"({"path": "/dev/davinci0", "major": 60, "minor": 13})";
  EXPECT_THAT(ChipsOf(Run("", "", "", "", renamed)), IsEmpty());
  EXPECT_THAT(ChipsOf(Run("", Chip(3), "", "", renamed)), ElementsAre(3));
  for (HostDevice& device : node.devices) device.id.reset();
  EXPECT_THAT(ChipsOf(containers.back()), ElementsAre(0)) << "without /dev, by its name";
}

TEST_F(Judging, DockersDevicesRulesAndCdiAllCount) {
  const Container container = *FromDockerInspection(*ParseJson(R"({"Id": "abc", "Name": "/lab",
      "HostConfig": {"Devices": [{"PathOnHost": "/dev/davinci0"}, {"PathOnHost": "/dev/davinci_manager"}],
                     "DeviceCgroupRules": ["c 60:11 rwm", "c 60:12 m"],
                     "DeviceRequests": [{"DeviceIDs": ["huawei.com/npu=3", "nvidia.com/gpu=2"]}]}})"));
  EXPECT_EQ(container.identity.name(), "lab");
  EXPECT_THAT(ChipsOf(container), ElementsAre(0, 1, 3));
}

TEST_F(Judging, WhatIsIntendedIsNoFinding) {
  Allocate("train", 0);
  Run("train", Chip(0));
  Run("train", Chip(0));
  Allocate("left", 2).set_vnpu_id(100);
  Allocate("right", 2).set_vnpu_id(101);
  Run("left", Allow(61, 100));
  Run("right", Allow(61, 101));
  Allocate("", 3);
  Run("not-listed-yet", Chip(3));
  Run("npud", R"(,{"allow": true})");
  EXPECT_THAT(Found(), IsEmpty());

  Allocate("second", 0);
  Run("second", Chip(0));
  EXPECT_EQ(Found().size(), 1) << "an exclusive chip that was allocated twice";
  settings.allocation.share_count = 2;
  EXPECT_THAT(Found(), IsEmpty());
}

TEST_F(Judging, AWholeChipClashesWithItsVnpu) {
  Allocate("slice", 2).set_vnpu_id(100);
  Run("slice", Allow(61, 100));
  Run("", Chip(2));
  EXPECT_THAT(Found(), ElementsAre("container id1 (here) has Ascend910-2 without an allocation",
                                   "Ascend910-2 is mounted by container main of pod ns/slice and "
                                   "container id1 (here)"));
}

TEST_F(Judging, AnotherChipThanTheAllocatedOneIsNamed) {
  Allocate("train", 0);
  Run("train", Chip(1));
  EXPECT_THAT(Found(), ElementsAre("container main of pod ns/train has Ascend910-1 but was "
                                   "allocated Ascend910-0"));
}

TEST_F(Judging, APrivilegedContainerHasAChipOnlyOnceItUsesIt) {
  const std::string listed = "container id0 (here) is privileged and can reach every chip";
  Run("", R"(,{"allow": true, "access": "rwm"})", "", "",
      R"({"path": "/dev/davinci0", "major": 60, "minor": 10})");
  node.devices[0].process_cgroups = {"0::/default/id00\n0::/xid0\n"};
  EXPECT_THAT(Found(), ElementsAre(listed));
  node.devices[1].process_cgroups = {"0::/system.slice/docker-id0.scope\n"};
  EXPECT_THAT(Found(),
              ElementsAre(listed, "container id0 (here) has Ascend910-1 without an allocation"));
}

}  // namespace
}  // namespace npud::duplicates
