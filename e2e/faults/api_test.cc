// What operators edit and read through the real API server, with a stand-in kubelet.
#include "e2e/faults/published.h"

namespace npud::e2e {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class FaultsAndApi : public ClusterTest {
 protected:
  void TearDown() override {
    if (HasFailure() && suite_) std::cerr << suite_->npud().Log();
    if (suite_) cluster().Request("DELETE", kSystemMaps + std::string("/mindx-dl-fault-config"));
  }

  Suite& Prepare(const std::string& node = "910b") { return suite_.emplace(node, &cluster()); }
  Published published() const { return {cluster(), suite_->node_name()}; }

  // No list that kubelet has had offers the chip.
  void ExpectNeverOffered(const std::string& id) const {
    for (const v1beta1::DeviceList& list : suite_->kubelet.history()) {
      for (const v1beta1::Device& device : list.devices()) {
        if (device.id() == id) EXPECT_EQ(device.health(), "Unhealthy");
      }
    }
  }

  std::optional<Suite> suite_;
};

TEST_F(FaultsAndApi, UpstreamsIsolationIsAdoptedAndOutlivesTheMapAndTheStateFile) {
  Suite& suite = Prepare();
  const std::string reasons =
      R"({"Ascend910-1":[{"upgrade_time":1798900194152,"fault_code":"80c98000",)"
      R"("fault_level":"ManuallySeparateNPU","upgrade_type":"FaultFrequency"}]})";
  cluster().Request("POST", kSystemMaps,
                    ConfigMap(published().MapName(), {{"ManuallySeparateNPU", "Ascend910-1"},
                                                      {"UpgradeFaultReason", reasons}}));
  suite.Start();
  ASSERT_EVENTUALLY(published().Listed("-Unhealthy"), "Ascend910-1");
  EXPECT_EQ(published().Key("UpgradeFaultReason"), reasons) << "a roll-back reads what it wrote";

  cluster().Request("DELETE", published().MapPath());
  ASSERT_EVENTUALLY(published().Isolated(), "Ascend910-1");

  suite.Crash();
  suite.root.Write("var/lib/npud/monitor.state", "damaged");
  suite.Start();
  ExpectNeverOffered("Ascend910-1");

  suite.Crash();
  std::string config = *ReadFile(cluster().kubeconfig());
  config.insert(config.find('"', config.find("https://")), ":1");  // a port that nobody serves
  suite.Start("kubernetes: {kubeconfig: " + suite.root.Write("outage.conf", config).string() + "}");
  EXPECT_EQ(suite.kubelet.Healthy().size(), 7) << "with the API server down";
  ExpectNeverOffered("Ascend910-1");
}

TEST_F(FaultsAndApi, ALostLedgerReleasesNoChipWhileKubeletIsDown) {
  Suite& suite = Prepare("310p");
  const std::string resource = "huawei.com/Ascend310P";
  suite.Start();
  ASSERT_THAT(suite.kubelet.Admit("infer", 2, resource, {"Ascend310P-0", "Ascend310P-1"}), IsOk());
  ASSERT_EVENTUALLY(published().Listed("", resource), "Ascend310P-2,Ascend310P-3");
  ASSERT_EVENTUALLY(ReadFile(suite.root / "var/lib/npud/ledger").value_or(""), HasSubstr("infer"));

  suite.kubelet.Stop();
  suite.root.Write("var/lib/npud/ledger", "damaged");
  // The second plugin finds no file at all.
  for (int i = 0; i < 2; ++i) {
    suite.Kill("plugin");
    ASSERT_EVENTUALLY(suite.npud().Http("/readyz").body, HasSubstr("is not offered"));
  }
  suite.driver.Raise(3, kSeparating);
  ASSERT_EVENTUALLY(published().Listed("-Unhealthy", resource), "Ascend310P-3");
  EXPECT_EQ(published().Listed("", resource), "Ascend310P-2");
}

TEST_F(FaultsAndApi, TheCommandsAndTheConfigMapIsolateAndReleaseAlike) {
  Suite& suite = Prepare();
  suite.Start();
  EXPECT_EQ(suite.Cli({"isolate", "Ascend910-2", "--reason", "fan"}).status, 0);
  ASSERT_EVENTUALLY(published().Isolated(), "Ascend910-2");
  published().SetIsolated("Ascend910-5");
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-5"));
  EXPECT_EQ(suite.Cli({"release", "5"}).status, 0);
  ASSERT_EVENTUALLY(published().Isolated(), "");
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), IsEmpty());
}

TEST_F(FaultsAndApi, ThePolicyMapAppliesAndABadEditIsReportedAndChangesNothing) {
  Suite& suite = Prepare();
  suite.driver.Raise(0, kSeparating);
  suite.Start();
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-0"));
  const auto policy = [](const char* text) {
    return ConfigMap("mindx-dl-fault-config", {{"faultCode.json", text}});
  };
  cluster().Request("POST", kSystemMaps, policy(R"({"NotHandleFaultCodes": ["80E3A201"]})"));
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), IsEmpty());

  cluster().Request("PUT", kSystemMaps + std::string("/mindx-dl-fault-config"),
                    policy("{\"NotHandle"));
  ASSERT_EVENTUALLY(published().Events(), Contains("FaultPolicyRefused"));
  suite.Crash();
  suite.Start();
  ASSERT_EVENTUALLY(suite.Metric(R"(npud_fault_policy_refused{file="faultCode.json"})"), 1);
  EXPECT_THAT(suite.kubelet.Unhealthy(), IsEmpty());
}

TEST_F(FaultsAndApi, WithoutAutoStowingAChipWaitsOnItsLabel) {
  Suite& suite = Prepare();
  suite.Start("faults: {autoStowing: false}");
  for (const int chip : {1, 5}) {
    suite.driver.Raise(chip, kSeparating);
    suite.driver.Clear(chip, kSeparating);
  }
  const std::string label = "huawei.com/Ascend910-Recover";
  ASSERT_EVENTUALLY(published().OnNode("labels", label), "1.5");
  suite.Kill("sync");
  ASSERT_EVENTUALLY(published().Listed("-Recovering"), "Ascend910-1,Ascend910-5");

  cluster().Kubectl({"label", "--overwrite", "node", suite.node_name(), label + "=5"});
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-5"));
  cluster().Kubectl({"label", "node", suite.node_name(), label + "-"});
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), IsEmpty());
}

TEST_F(FaultsAndApi, A3PublishesItsSwitchesAndAsksForHelpWhenNoResetWorks) {
  Suite& suite = Prepare("a3");
  suite.Start("{faults: {hotReset: offline, resetSettleTime: 50ms}}");
  suite.driver.RaiseSwitchFault({0x00f1fef5, 155912, 1, 4, 3, 17});
  ASSERT_EVENTUALLY(published().Key("SwitchInfoCfg"), HasSubstr(R"("NodeStatus":"UnHealthy")"));

  suite.driver.SetResetOutcome(0, sim::ResetOutcome::kFails);
  suite.driver.Raise(0, kNeedsReset);
  ASSERT_EVENTUALLY(published().OnNode("annotations", "ResetInfo"),
                    R"({"ThirdPartyResetDevs":[{"CardId":1,"DeviceId":0,"AssociatedCardId":5,)"
                    R"("PhyID":0,"LogicID":6}],"ManualResetDevs":[]})");
  EXPECT_THAT(suite.kubelet.Unhealthy(),
              ElementsAre("Ascend910-0", "Ascend910-1", "Ascend910-8", "Ascend910-9"));
  suite.driver.Boot(0);
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), IsEmpty());
  ASSERT_EVENTUALLY(published().OnNode("annotations", "ResetInfo"), Not(HasSubstr("PhyID")));
}

TEST_F(FaultsAndApi, A5PublishesItsDpusAndKubeletIsNotTold) {
  Suite& suite = Prepare("a5");
  suite.root.Write("user/mindx-dl/dpu/dpu-config.json",
                   R"({"configList":[{"busType":"ub","selectors":{"deviceIds":["0x1825"]}}]})");
  suite.Start();
  suite.driver.SetDpu("dpu2", false);
  ASSERT_EVENTUALLY(published().Listed("-Fault", "huawei.com/npu"), HasSubstr("DpuSubhealthy"));
  suite.driver.SetDpu("dpu3", false);
  ASSERT_EVENTUALLY(published().Listed("-DPUUnhealthy", "huawei.com/npu"),
                    "npu-4,npu-5,npu-6,npu-7");
  EXPECT_EQ(suite.kubelet.Healthy("huawei.com/npu").size(), 8);
}

}  // namespace
}  // namespace npud::e2e
