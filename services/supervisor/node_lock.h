// Allows one suite on a node. The kernel releases the lock when its process dies.
#pragma once

#include "common/async/worker.h"
#include "common/settings/settings.h"

namespace npud::supervisor {

class NodeLock {
 public:
  NodeLock(Loop& loop, const Settings& settings) : settings_(settings), waiter_(loop) {}

  // Calls `done` once the lock is ours: from inside this call if it is free.
  void Acquire(const Worker::Done& done);

  // Names the suite that has the lock; empty once it is ours.
  std::string WaitingFor() const;

 private:
  Path path() const { return settings_.state_directory.local / "lock"; }
  void RecordHolder();

  const Settings& settings_;
  Fd file_;
  bool held_ = false;
  Worker waiter_;
};

}  // namespace npud::supervisor
