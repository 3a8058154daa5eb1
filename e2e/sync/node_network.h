// While it lives, this thread's new sockets are in the cluster's network, where the API server is.
#pragma once

#include <fcntl.h>
#include <sched.h>

#include <stdexcept>

#include "e2e/harness/cluster.h"

namespace npud::e2e {

class NodeNetwork {
 public:
  explicit NodeNetwork(const Cluster& cluster) {
    if (setns(Open(cluster.root().parent_path()).get(), CLONE_NEWNET) != 0) {
      throw std::runtime_error(MessageOf(ErrnoError("cannot enter the cluster's network")));
    }
  }
  ~NodeNetwork() { setns(home_.get(), CLONE_NEWNET); }

 private:
  static Fd Open(const Path& process) {
    return Fd(open((process / "ns/net").c_str(), O_RDONLY | O_CLOEXEC));
  }

  Fd home_ = Open("/proc/thread-self");
};

}  // namespace npud::e2e
