// Allocate's and GetPreferredAllocation's answers in each mode that needs no scheduler.
#include <fmt/core.h>

#include "e2e/harness/scenario.h"

namespace npud::e2e {
namespace {

using namespace testing;
using Setup = v1beta1::ContainerSetup;

constexpr const char* kAscend310P = "huawei.com/Ascend310P";
constexpr const char* kWithRuntime = "allocation: {ascendRuntimePresent: true}";

std::vector<std::string> Nodes(const absl::StatusOr<Setup>& setup) {
  std::vector<std::string> nodes;
  for (const auto& node : setup.value().devices()) {
    EXPECT_EQ(node.permissions(), "rw");
    const bool same = node.host_path() == node.container_path();
    nodes.push_back(same ? node.host_path() : node.host_path() + " as " + node.container_path());
  }
  return nodes;
}

std::map<std::string, std::string> Variables(const absl::StatusOr<Setup>& setup) {
  return {setup.value().envs().begin(), setup.value().envs().end()};
}

TEST(Answers, PlainRuncGetsEveryNodeAndTheDriverReadOnly) {
  Suite suite;
  suite.Start();
  const auto setup = suite.kubelet.Allocate({"Ascend910-1", "Ascend910-0"});
  EXPECT_THAT(Nodes(setup), ElementsAre("/dev/davinci_manager", "/dev/hisi_hdc", "/dev/devmm_svm",
                                        "/dev/davinci0", "/dev/davinci1"));
  EXPECT_THAT(Variables(setup), IsEmpty());
  EXPECT_THAT(setup->mounts(),
              AllOf(Not(IsEmpty()), Each(Property(&Setup::Mount::read_only, true))));
}

TEST(Answers, AscendDockerRuntimeGetsOnlyVariables) {
  Suite suite;
  suite.Start(kWithRuntime);
  const auto setup = suite.kubelet.Allocate({"Ascend910-0", "Ascend910-1"});
  EXPECT_THAT(Variables(setup), ElementsAre(Pair("ASCEND_RUNTIME_OPTIONS", ""),
                                            Pair("ASCEND_VISIBLE_DEVICES", "0,1")));
  EXPECT_THAT(Nodes(setup), IsEmpty());
  EXPECT_THAT(setup->mounts(), IsEmpty());
}

TEST(Answers, BadRequestsAreRefusedWithTheirCause) {
  Suite suite;
  suite.Start();
  EXPECT_THAT(suite.kubelet.Allocate({"Ascend910-8"}), FailsWith("no device \"Ascend910-8\""));
  EXPECT_THAT(suite.kubelet.Allocate({"Ascend910-1", "Ascend910-1"}), FailsWith("twice"));
  EXPECT_THAT(suite.kubelet.Allocate({}), FailsWith("no device is asked for"));
  EXPECT_THAT(MessageOf(suite.kubelet.Allocate({std::string(100000, 'x')}).status()),
              SizeIs(Lt(200)));
  EXPECT_THAT(suite.kubelet.Prefer({"nonsense", "Ascend910-2"}, 2),
              IsOkAndHolds(UnorderedElementsAre("nonsense", "Ascend910-2")));
  EXPECT_EQ(suite.Metric(R"(npud_allocations_total{result="refused"})"), 4);
}

TEST(Answers, NothingIsOfferedUntilEveryRequiredNodeExists) {
  Suite suite("200i-soc");
  ASSERT_THAT(RemoveAll(suite.root / "dev/spi_smbus"), IsOk());
  Instance& npud = suite.Launch();
  ASSERT_EVENTUALLY(npud.Http("/readyz").body, HasSubstr("dev/spi_smbus is missing"));
  EXPECT_EQ(suite.kubelet.registrations(), 0);
  suite.root.Write("dev/spi_smbus");
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(kAscend310P), SizeIs(1));
}

TEST(Answers, A310BInFusionDirectorModeIsRenamedAndGetsMoreNodes) {
  Suite suite("310b");
  for (const char* node : {"davinci_manager_docker", "hi_dvpp", "uburma/udma1"}) {
    if (!Exists(suite.root / "dev" / node)) suite.root.Write(Path("dev") / node);
  }
  suite.Start("fusionDirector: true");
  EXPECT_THAT(Nodes(suite.kubelet.Admit("pod", 1, "huawei.com/davinci-mini")),
              IsSupersetOf({"/dev/davinci_manager_docker as /dev/davinci_manager", "/dev/hi_dvpp",
                            "/dev/uburma/udma1"}));

  suite.Start(kWithRuntime);
  EXPECT_THAT(Variables(suite.kubelet.Admit("pod", 1, "huawei.com/Ascend310")),
              Contains(Pair("ASCEND_ALLOW_LINK", "True")));
}

TEST(Answers, AnAtlas200ISocGetsItsNodesEvenBesideTheRuntime) {
  Suite suite("200i-soc");
  suite.Start(kWithRuntime);
  EXPECT_THAT(Nodes(suite.kubelet.Admit("pod", 1, kAscend310P)),
              IsSupersetOf({"/dev/spi_smbus", "/dev/user_config", "/dev/vpc"}));
}

TEST(Answers, AVnpuThatIsMadeOrRemovedByHandIsFollowed) {
  Suite suite("310p");
  suite.Start(kWithRuntime);
  const std::string sliced = "huawei.com/Ascend310P-2c";
  const uint32_t first = suite.driver.AddVnpu(1, "vir02");
  const uint32_t second = suite.driver.AddVnpu(1, "vir02");
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(sliced), SizeIs(2));
  EXPECT_THAT(suite.kubelet.Healthy(kAscend310P), Not(Contains("Ascend310P-1")));
  EXPECT_THAT(Variables(suite.kubelet.Allocate({fmt::format("Ascend310P-2c-{}-1", first)}, sliced)),
              ElementsAre(Pair("ASCEND_RUNTIME_OPTIONS", "VIRTUAL"),
                          Pair("ASCEND_VISIBLE_DEVICES", std::to_string(first))));
  EXPECT_THAT(suite.kubelet.Allocate(suite.kubelet.Healthy(sliced), sliced),
              FailsWith("only one vNPU"));

  suite.driver.RemoveVnpu(1, first);
  suite.driver.RemoveVnpu(1, second);
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(kAscend310P), SizeIs(4));
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(sliced), IsEmpty());
}

TEST(Answers, AModeThatTheHardwareLacksIsRefusedByName) {
  Suite suite;
  Instance& npud = suite.Launch("allocation: {mixedInsert: true}");
  ASSERT_EVENTUALLY(npud.Http("/readyz").body,
                    HasSubstr("allocation.mixedInsert needs only Atlas 300V"));
  EXPECT_EQ(suite.kubelet.registrations(), 0);
}

TEST(Answers, CdiNamesDevicesWhoseSpecificationCameFirst) {
  Suite suite;
  suite.Start("allocation: {injection: cdi}");
  const Json specification =
      ParseJson(ReadFile(suite.root / "var/run/cdi/npud.json").value()).value();
  EXPECT_THAT(ItemsAt(specification, "devices"), SizeIs(8));
  EXPECT_THAT(ToJson(At(specification, "containerEdits")),
              AllOf(HasSubstr("/dev/davinci_manager"), HasSubstr("driver+lib64")));
  const auto setup = suite.kubelet.Allocate({"Ascend910-5"});
  EXPECT_THAT(Nodes(setup), IsEmpty());
  EXPECT_EQ(setup->cdi_devices(0).name(), "huawei.com/npud=chip5");
}

TEST(Preference, StaysInOneRingAndCountsASplitThatCannotBeAvoided) {
  Suite suite("910");
  suite.Start();
  EXPECT_THAT(ChipNodes(*suite.kubelet.Admit("a", 1, kAscend910, {"Ascend910-5"})),
              ElementsAre("davinci5"));
  EXPECT_THAT(ChipNodes(*suite.kubelet.Admit("b", 2)), ElementsAre("davinci0", "davinci1"));
  EXPECT_THAT(ChipNodes(*suite.kubelet.Admit("c", 1)), ElementsAre("davinci4"));
  EXPECT_EQ(suite.Metric("npud_split_allocations_total"), 0);
  EXPECT_THAT(suite.kubelet.Admit("d", 3), IsOk());
  EXPECT_EQ(suite.Metric("npud_split_allocations_total"), 1);
}

TEST(Preference, TakesWholeModulesAndKeepsWhatMustBeIncluded) {
  Suite suite("a3");
  suite.Start();
  EXPECT_THAT(
      suite.kubelet.Prefer({"Ascend910-1", "Ascend910-2", "Ascend910-10", "Ascend910-11"}, 2),
      IsOkAndHolds(UnorderedElementsAre("Ascend910-10", "Ascend910-11")));
  EXPECT_THAT(suite.kubelet.Prefer(suite.kubelet.Healthy(), 2, {"Ascend910-7"}),
              IsOkAndHolds(UnorderedElementsAre("Ascend910-6", "Ascend910-7")));
}

}  // namespace
}  // namespace npud::e2e
