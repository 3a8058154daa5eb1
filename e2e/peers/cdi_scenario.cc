// $NEW_CONTAINERD is a folder with the programs of containerd 1.7 or later.
#include "e2e/hosts/own_mounts.h"

namespace npud::e2e {
namespace {

using namespace testing;

TEST(Cdi, ANewContainerdInjectsWhatTheSpecificationNames) {
  const std::string programs = Variable("NEW_CONTAINERD");
  SKIP_IF_MISSING(programs.empty() ? "$NEW_CONTAINERD is not set" : Cluster::Missing());
  Cluster cluster({}, programs);
  cluster.Install("910b", "settings: {allocation: {injection: cdi}}");

  cluster.StartPod({.name = "train", .chips = 2});
  EXPECT_THAT(cluster.ChipNodesIn("train"), ElementsAre("davinci0", "davinci1"));
  EXPECT_THAT(cluster.Exec("train", "ls /dev /usr/local/Ascend/driver/lib64/driver /usr/local/bin"),
              AllOf(HasSubstr("davinci_manager"), HasSubstr("libdcmi.so"), HasSubstr("npu-smi")));
  ASSERT_EVENTUALLY(cluster.NpudHttp("/metrics"), HasSubstr("holder_pod=\"train\""));
  ExpectOwnMountsWin(cluster, kAscend910);
}

}  // namespace
}  // namespace npud::e2e
