#pragma once

#include "e2e/harness/scenario.h"

namespace npud::e2e {

// Starts a pod, "own", with read-only volumes on a path of the driver's and on the parents of
// others.
inline void ExpectOwnMountsWin(const Cluster& cluster, const std::string& resource) {
  cluster.Apply(ParseJson(R"({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "own"},
                              "data": {"file": "mine"}})")
                    .value());
  Json manifest = Pod{.name = "own", .chips = 1, .resource = resource}.Manifest();
  JsonObject& spec = manifest.as_object()["spec"].as_object();
  spec["volumes"] = ParseJson(R"([{"name": "own", "configMap": {"name": "own"}}])").value();
  spec["containers"].as_array()[0].as_object()["volumeMounts"] = ParseJson(R"([
      {"name": "own", "mountPath": "/usr/local/bin"},
      {"name": "own", "mountPath": "/usr/bin"},
      {"name": "own", "mountPath": "/usr/local/Ascend/driver/tools"},
      {"name": "own", "mountPath": "/etc/hccn.conf", "subPath": "file"},
      {"name": "own", "mountPath": "/etc/ascend_install.info", "subPath": "file"},
      {"name": "own", "mountPath": "/usr/local/Ascend/driver/version.info", "subPath": "file"}])")
                                                                     .value();
  cluster.StartPod(manifest);
  EXPECT_EQ(cluster.Exec("own", R"(cd /usr/local/Ascend/driver
      echo $(grep -h . /etc/hccn.conf /etc/ascend_install.info version.info))"),
            "mine mine mine");
  EXPECT_EQ(
      cluster.Exec("own", "echo /usr/local/bin/* /usr/bin/* /usr/local/Ascend/driver/tools/*"),
      "/usr/local/bin/file /usr/bin/file /usr/local/Ascend/driver/tools/file");
  EXPECT_THAT(cluster.Exec("own", "ls /usr/local/Ascend/driver/lib64/driver; npu-smi info"),
              testing::AllOf(testing::HasSubstr("libdcmi.so"), testing::HasSubstr("NPU ")));
}

}  // namespace npud::e2e
