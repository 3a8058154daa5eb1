// The limits of docs/limits.md that no unit test can reach: those of whole files and messages.
#include "common/driver/subprocess.h"
#include "common/kube/kubeconfig.h"
#include "common/settings/load.h"
#include "e2e/harness/scenario.h"
#include "protos/hardware.rpc.h"
#include "services/topology/rack_file.h"

namespace npud::e2e {
namespace {

using testing::HasSubstr;

constexpr size_t kMebibyte = size_t{1} << 20U;

// A file one byte past `limit`. Returns what its refusal must say.
std::string WriteTooMuch(const ScratchDir& root, const Path& file, size_t limit) {
  resize_file(root.Write(file), limit + 1);
  return fmt::format("{} is larger than the limit of {} bytes", file.filename().string(), limit);
}

TEST(Limits, AFileThatIsTooLargeIsNamedAndTheNodeWorksOn) {
  Suite suite("a5");
  const Words refusals = {
      WriteTooMuch(suite.root, "usr/local/faultCode.json", kMebibyte),
      WriteTooMuch(suite.root, "user/mindx-dl/dpu/dpu-config.json", kMebibyte),
      WriteTooMuch(suite.root, "user/mindx-dl/npu/npu-nic-mapping.json", kMebibyte),
      WriteTooMuch(suite.root, "var/lib/npud/monitor.state", 16 * kMebibyte)};
  const Instance& npud = suite.Start();
  for (const std::string& refusal : refusals) {
    ASSERT_EVENTUALLY(npud.Log() + ToJson(suite.Status()), HasSubstr(refusal));
  }
  EXPECT_THAT(suite.kubelet.Admit("train", 1, "huawei.com/npu"), IsOk());

  EXPECT_EQ(suite.Cli({"isolate", "2", "--reason", std::string(255, 'x') + " "}).status, 0);
  EXPECT_THAT(suite.Cli({"isolate", "2", "--reason", std::string(257, 'x')}).output,
              HasSubstr("256 bytes"));
  EXPECT_EQ(suite.Cli({"isolate", "3", "--reason", "not UTF-8: \xB5\xF7"}).status, 0);
}

TEST(Limits, CustomNamesThatAreTooLargeStopTheStart) {
  Suite suite;
  const std::string refusal =
      WriteTooMuch(suite.root, "usr/local/deviceNameCustomization.json", 65536);
  Instance& npud = suite.Launch();
  EXPECT_EQ(npud.supervisor().Wait(), 2);
  EXPECT_THAT(npud.Log(), HasSubstr(refusal));
}

TEST(Limits, AKubeconfigOrARacksFileThatIsTooLargeIsRefused) {
  const ScratchDir root;
  const std::string kubeconfig = WriteTooMuch(root, "kubeconfig", kMebibyte);
  EXPECT_THAT(kube::FromKubeconfig(root / "kubeconfig"), FailsWith(kubeconfig));
  const std::string rack = WriteTooMuch(root, "topology.json", 50 * kMebibyte);
  const HostFiles host(settings::Parse("driver.root: " + root.path().string()).value());
  EXPECT_THAT(topology::Copy(
                  {"/topology.json", root.Write("cluster/super-pod-1/rack-1/topo_1.json")}, host),
              FailsWith(rack));
}

TEST(Limits, AToolThatPrintsWithoutEndIsStopped) {
  const ScratchDir root;
  const Path tool = root.Write("hccn_tool", "#!/bin/sh\nexec yes\n");
  permissions(tool, std::filesystem::perms::owner_all);
  EXPECT_THAT(RunProgram({.file = tool}, kPatience), FailsWith("over 1 MiB"));
}

TEST(Limits, AMessageThatIsTooLargeIsRefused) {
  const ScratchDir root;
  rpc::Server server(TestLoop());
  server.Route<api::IsolateRequest>(api::Monitor::kIsolate.path, [](const auto&, const auto& call) {
    call->Answer(std::string(16 * kMebibyte + 1, 'x'));
  });
  ASSERT_THAT(server.Listen(root / "socket"), IsOk());
  rpc::Client client(TestLoop(), root / "socket");
  api::IsolateRequest request;
  EXPECT_THAT(client.CallAndWait(api::Monitor::kIsolate, request, kPatience),
              FailsWith("vs. 16777216"));
  request.set_reason(std::string(4 * kMebibyte, 'x'));
  EXPECT_THAT(client.CallAndWait(api::Monitor::kIsolate, request, kPatience),
              FailsWith("vs. 4194304"));
}

}  // namespace
}  // namespace npud::e2e
