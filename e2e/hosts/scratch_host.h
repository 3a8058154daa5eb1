// Rearranges a Suite's scratch host, and reads an answer's mounts as a container runtime would.
#pragma once

#include "e2e/harness/scenario.h"

namespace npud::e2e {

// Runs a shell script in the host's root folder, so its own paths are relative.
inline void OnHost(const ScratchDir& root, const std::string& script) {
  Check({"env", "-C", root.path(), "sh", "-ec", "umask 022; " + script});
}

// By the path in the container, what is mounted there.
inline std::map<std::string, std::string> MountsOf(const Suite& suite,
                                                   const v1beta1::ContainerSetup& setup) {
  const auto follow = [&](const Path& path, const Path& on_host) -> std::string {
    const Path local = suite.root / on_host.relative_path();
    const bool ours = on_host.parent_path() == "/var/lib/npud/mounts";
    return ours && is_symlink(local) ? read_symlink(local) : path;
  };
  std::map<std::string, std::string> mounts;
  for (const auto& mount : setup.mounts()) {
    EXPECT_TRUE(mount.read_only()) << mount.container_path();
    const Path inside = mount.container_path();
    const Path behind =
        inside.parent_path() == "/.npud" ? "/var/lib/npud/mounts" / inside.filename() : inside;
    const bool first =
        mounts.emplace(follow(inside, behind), follow(mount.host_path(), mount.host_path())).second;
    EXPECT_TRUE(first) << inside << " is mounted twice";
  }
  return mounts;
}

// For a container with the first chip of the resource.
inline std::map<std::string, std::string> MountsOf(Suite& suite,
                                                   const std::string& resource = kAscend910) {
  return MountsOf(
      suite, suite.kubelet.Allocate({suite.kubelet.Healthy(resource).at(0)}, resource).value());
}

}  // namespace npud::e2e
