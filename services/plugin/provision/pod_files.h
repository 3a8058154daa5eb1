// Which of the host's files a container needs for CANN, HCCL and npu-smi: what Ascend Docker
// Runtime mounts on each kind of node, and what inference engines read to transfer their caches.
#pragma once

#include "common/npu/host_files.h"
#include "protos/hardware.pb.h"

namespace npud::plugin {

struct PodFile {
  Path on_host;
  Path in_pod;
};

// Fails if the host has no driver libraries, as during an upgrade of the driver.
absl::Status CheckDriverLibraries(const HostFiles& host, const Settings& settings);

// Those that the host has just now.
std::vector<PodFile> FilesForPods(const HostFiles& host, const api::Hardware& hardware,
                                  const Settings& settings);

}  // namespace npud::plugin
