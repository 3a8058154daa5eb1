// The real image and chart on hosts as they are, and what real containers get there.
#include <absl/cleanup/cleanup.h>

#include "common/base/text.h"
#include "e2e/harness/scenario.h"
#include "e2e/hosts/own_mounts.h"

namespace npud::e2e {
namespace {

using namespace testing;

class Hosts : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    cluster().Reset();
    OnNode("rm -rf /usr/local/Ascend /usr/lib64/libc.so.6 /opt/disk");
  }

  static std::string OnNode(const std::string& script) {
    return Check(cluster().OnNode() + Words{"sh", "-ec", script});
  }

  static std::string InNpud(const std::string& script) {
    return cluster().Kubectl(
        {"-n", "kube-system", "exec", cluster().NpudPod(), "--", "/bin/sh", "-ec", script});
  }
};

TEST_F(Hosts, AnEdgeBoxWithCardsAndNoPodResourcesFolder) {
  cluster().InstallDriver("310p");
  OnNode("rm -r /var/lib/kubelet/pod-resources; install /dev/null /usr/local/bin/awk");
  const absl::Cleanup restore = [] {
    OnNode("rm /usr/local/bin/awk");
    cluster().Control("restart", "kubelet");
  };
  // The example's own log folder would be the real host's.
  cluster().Helm(Check({"sed", "/^nodeSelector/d; s,/var/alog/,/var/log/,"},
                       ReadFile(ChartFolder() / "examples/edge.yaml").value()));
  cluster().AwaitNpud();
  const char* resource = "huawei.com/Ascend310P";
  const int chips = static_cast<int>(sim::Simulator(cluster().root()).chips().size());
  for (const char* pod : {"first", "second"}) {
    ASSERT_EVENTUALLY(cluster().Allocatable(resource), chips);
    cluster().StartPod({.name = pod, .chips = chips, .resource = resource});
    EXPECT_THAT(cluster().ChipNodesIn(pod), SizeIs(chips));
    cluster().DeletePods();
  }
  // With no list from kubelet to wait for, what was granted is published at once.
  ASSERT_EVENTUALLY(cluster().Npud({"status"}).output, HasSubstr("held"));

  // What the driver's library and tools run, in the ways that they do.
  EXPECT_EQ(InNpud(R"(mkdir -p /tmp/pci0000:00/0000:0a:00.0/power
      /usr/bin/find /tmp/ -name '[0-f]*:[0-f][0-f].[0-f]' | grep 'pci[0-f]*:')"),
            "/tmp/pci0000:00/0000:0a:00.0");
  EXPECT_THAT(InNpud(R"(/bin/mount | grep -Ei '\s+/\s+'; /usr/bin/mount >/dev/null)"),
              HasSubstr("containerd"));
  EXPECT_EQ(InNpud(R"(ps -ef | awk '/npud run$/ {print $2}' | while read -r pid; do
      cat /proc/$pid/comm; done)"),
            "npud");
  EXPECT_EQ(InNpud(R"(touch /run/mcu_lock_flag /var/log/nputools.log /var/log/lingqu/log
      mkdir /var/log/hccn_tool; ls /.dockerenv; command -v sync
      ! command -v dmidecode && ! command -v systemd-detect-virt)"),
            "/.dockerenv\n/usr/bin/sync");
}

TEST_F(Hosts, AnA5WithItsDriverOnAnotherDiskServesAPodWithItsOwnMounts) {
  cluster().InstallDriver("a5");
  OnNode(R"(mkdir -m 777 /opt/disk; mv /usr/local/Ascend /opt/disk/
      ln -s /opt/disk/Ascend /usr/local/Ascend
      echo >/usr/lib64/libc.so.6
      chown 4321 /opt/disk/Ascend/driver/lib64/common/*
      chmod 400 /opt/disk/Ascend/driver/lib64/common/*)");
  cluster().Helm(
      "settings: {allocation: {driverMounts: [/usr/local/bin/npu-smi, "
      "/usr/local/sbin/npu-smi, /etc/hccn.conf, /etc/absent.conf]}}");
  // The installer gives some libraries to its user, and only that one is trusted with them.
  ASSERT_EVENTUALLY(cluster().NpudHttp("/readyz"), HasSubstr("another user owns"));
  OnNode("sed -i '/^HwHiAiUser:/d; $a HwHiAiUser:x:4321:4321::/:/bin/false' /etc/passwd");
  ASSERT_EVENTUALLY(cluster().Allocatable("huawei.com/npu"), 8);
  EXPECT_THAT(cluster().Npud({"doctor"}), FieldsAre(0, HasSubstr("every service is ready")));

  cluster().StartPod({.name = "plain", .chips = 1, .resource = "huawei.com/npu"});
  EXPECT_EQ(
      cluster().Exec("plain", R"(cat /etc/hccn.conf /etc/ascend_install.info $HCCL_TOPO_FILE_PATH \
      /usr/bin/hccn_tool /usr/lib/liburma.so.0 /usr/lib64/urma/* | md5sum)"),
      OnNode(R"(cat /etc/hccn.conf /etc/ascend_install.info /opt/disk/Ascend/driver/topo/950/* \
      /usr/bin/hccn_tool /usr/lib64/liburma.so.0 /usr/lib64/urma/* | md5sum)"));
  EXPECT_THAT(cluster().Exec("plain", "/usr/local/bin/npu-smi info"), HasSubstr("NPU "));
  ExpectOwnMountsWin(cluster(), "huawei.com/npu");
  EXPECT_FALSE(Exists(cluster().root() / "etc/absent.conf"));
}

TEST_F(Hosts, TheDriverComesLateAndIsReinstalledUnderAContainerThatRestarts) {
  sim::Simulator driver = cluster().InstallDriver("910b");
  driver.RemoveDriver();
  cluster().Helm("");
  ASSERT_EVENTUALLY(cluster().NpudHttp("/readyz"), HasSubstr("libdcmi.so is in none of"));
  EXPECT_FALSE(Exists(cluster().root() / "usr/local/Ascend"));
  driver.InstallDriver("25.0.1");
  ASSERT_EVENTUALLY(cluster().Allocatable(), 8);

  const Pod pod{.name = "serve", .chips = 1, .script = "until [ -e /tmp/end ]; do sleep 0.1; done"};
  Json manifest = pod.Manifest();
  manifest.as_object()["spec"].as_object()["restartPolicy"] = "Always";
  cluster().StartPod(manifest);
  const char* version = "cat /usr/local/Ascend/driver/version.info";
  EXPECT_EQ(cluster().Exec("serve", version), "Version=25.0.1");

  driver.RemoveDriver();
  e2e::Run(cluster().OnNode() + Words{"kubectl", "exec", "serve", "--", "touch", "/tmp/end"});
  const auto state = [] {
    return ToJson(
        At(ItemsAt(cluster().GetPod("serve"), "status", "containerStatuses").at(0), "state"));
  };
  ASSERT_EVENTUALLY(state(), HasSubstr("CreateContainerError"));
  EXPECT_EQ(OnNode("ls -d /usr/local/Ascend /usr/local/dcmi /usr/local/*bin/npu-smi "
                   "/etc/ascend_install.info 2>/dev/null || true"),
            "");

  driver.InstallDriver("25.0.2");
  ASSERT_EVENTUALLY(state(), HasSubstr("running"));
  EXPECT_EQ(cluster().Exec("serve", version), "Version=25.0.2");
  ASSERT_EVENTUALLY(cluster().Npud({"doctor"}).output, HasSubstr("every service is ready"));
  ASSERT_EVENTUALLY(cluster().Allocatable(), 8);
  cluster().StartPod({.name = "next", .chips = 1});
  EXPECT_EQ(cluster().Exec("next", version), "Version=25.0.2");
}

}  // namespace
}  // namespace npud::e2e
