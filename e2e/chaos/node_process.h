// A process of the cluster's node. It is reached only through the node's own /proc, so that no
// signal can stray to a process outside.
#pragma once

#include <optional>
#include <vector>

#include "e2e/harness/cluster.h"

namespace npud::chaos {

class NodeProcess {
 public:
  static std::vector<NodeProcess> All(const e2e::Cluster& cluster);
  // One of npud's services, "supervisor", or a component of the cluster such as "kubelet".
  static std::optional<NodeProcess> Find(const e2e::Cluster& cluster, const std::string& name);

  const Path& folder() const { return folder_; }
  // A file of its folder; empty once it is gone.
  std::string Read(const std::string& file) const;
  bool Alive() const;

  // Both are false if it is gone. Kill returns once it is, and Freeze once every thread stands.
  bool Kill() const;
  bool Freeze() const;
  void Thaw() const;

 private:
  explicit NodeProcess(Path folder) : folder_(std::move(folder)) {}

  bool Signal(int signal) const;

  Path folder_;
};

}  // namespace npud::chaos
