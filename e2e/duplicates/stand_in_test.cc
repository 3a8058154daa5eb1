#include "e2e/duplicates/stand_in_containerd.h"
#include "e2e/harness/scenario.h"

namespace npud::e2e {
namespace {

using testing::ElementsAre;
using testing::Eq;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr uint32_t kNeedsReset = 0x80A18008;

Words Findings(const Suite& suite) {
  const Json status = suite.Status();
  Words findings;
  for (const Json& finding : ItemsAt(status, "findings")) findings.push_back(TextAt(finding));
  return findings;
}

TEST(Duplicates, AMissingRuntimeDegradesOnlyTheDetector) {
  Suite suite;
  suite.Start("duplicates: {containerdSockets: [/data/containerd.sock]}");
  ASSERT_EVENTUALLY(ToJson(suite.Status()),
                    HasSubstr("no container runtime was found at /run/docker.sock, "
                              "/data/containerd.sock"));
  EXPECT_THAT(suite.kubelet.Admit("train", 2), IsOk());
}

TEST(Duplicates, TheDoctorTriesEachSocketThatExists) {
  Suite suite;
  suite.Configure();
  EXPECT_THAT(suite.Cli({"doctor"}).output, HasSubstr("fix: name its socket in duplicates."));
  StandInContainerd containerd(suite.root / "run/containerd/containerd.sock");
  containerd.Run("web", -1);
  suite.root.Write("run/docker.sock");
  const std::string report = suite.Cli({"doctor"}).output;
  EXPECT_THAT(report, HasSubstr("/run/containerd/containerd.sock runs 1 containers"));
  EXPECT_THAT(report, testing::ContainsRegex("FAIL +runtime +/run/docker.sock: .*refused"));
}

TEST(Duplicates, WhatHappensWhileTheRuntimeIsAwayIsMadeUpFor) {
  const std::string up = R"(npud_runtime_up{socket="/run/k3s/containerd/containerd.sock"})";
  Suite suite;
  StandInContainerd k3s(suite.root / "run/k3s/containerd/containerd.sock");
  k3s.Run("old", 1);
  suite.Start();
  ASSERT_EVENTUALLY(Findings(suite), ElementsAre(StartsWith("container old")));
  EXPECT_THAT(suite.kubelet.Unhealthy(), IsEmpty()) << "withholding is off by default";

  k3s.Stop();
  ASSERT_EVENTUALLY(suite.Metric(up), Eq(0));
  EXPECT_THAT(Findings(suite), ElementsAre(StartsWith("container old")));
  k3s.Exit("old");
  k3s.Run("new", 2);
  k3s.Start();
  ASSERT_EVENTUALLY(Findings(suite), ElementsAre(StartsWith("container new")));
  EXPECT_EQ(suite.Metric(up), 1);
}

TEST(Duplicates, AChipHeldFromOutsideIsWithheldIfAsked) {
  Suite suite;
  StandInContainerd containerd(suite.root / "run/containerd/containerd.sock");
  suite.Start("duplicates: {withhold: true}");
  containerd.Run("lab", 3);
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-3"));
  containerd.EndExec("lab");
  containerd.Run("other", 4);
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-3", "Ascend910-4"));
  containerd.Exit("lab");
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-4"));
}

TEST(Duplicates, AHolderFromOutsideBlocksAReset) {
  Suite suite("310p");
  StandInContainerd containerd(suite.root / "run/containerd/containerd.sock");
  containerd.Run("lab", 1);
  suite.Start("faults: {hotReset: 0, resetSettleTime: 10ms}");
  ASSERT_EVENTUALLY(Findings(suite).size(), Eq(1));
  suite.driver.Raise(1, kNeedsReset);
  suite.driver.Raise(2, kNeedsReset);
  ASSERT_EVENTUALLY(suite.driver.Inspect(2).resets, Eq(1));
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy("huawei.com/Ascend310P"), ElementsAre("Ascend310P-1"));
  EXPECT_EQ(suite.driver.Inspect(1).resets, 0);
  containerd.Exit("lab");
  ASSERT_EVENTUALLY(suite.driver.Inspect(1).resets, Eq(1));
}

TEST(Duplicates, ARuntimeThatCannotBeReadBlocksEveryReset) {
  Suite suite("310p");
  StandInContainerd containerd(suite.root / "run/containerd/containerd.sock");
  suite.Start("faults: {hotReset: 0, resetSettleTime: 10ms}");
  ASSERT_EVENTUALLY(suite.Metric(R"(npud_runtime_up{socket="/run/containerd/containerd.sock"})"),
                    Eq(1));
  containerd.Stop();
  ASSERT_EVENTUALLY(ToJson(suite.Status()), HasSubstr("no chip is reset until it can be read"));
  containerd.Run("unseen", 1);
  suite.driver.Raise(1, kNeedsReset);
  suite.driver.Raise(2, kNeedsReset);
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy("huawei.com/Ascend310P").size(), Eq(2));
  const uint64_t calls = suite.driver.calls();
  ASSERT_EVENTUALLY(suite.driver.calls(), testing::Gt(calls + 200));  // Several polls.
  EXPECT_EQ(suite.driver.Inspect(2).resets, 0);
  containerd.Start();
  ASSERT_EVENTUALLY(suite.driver.Inspect(2).resets, Eq(1));
  EXPECT_EQ(suite.driver.Inspect(1).resets, 0);
}

}  // namespace
}  // namespace npud::e2e
