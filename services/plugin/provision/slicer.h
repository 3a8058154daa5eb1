// Has the monitor cut vNPUs on demand, and destroy them once their holdings have ended.
//
// The intent is on disk before a vNPU is made, so a crash leaks none. A vNPU that npud did not make
// for a pod is never destroyed.
#pragma once

#include "common/rpc/client.h"
#include "services/plugin/ledger/ledger_store.h"

namespace npud::plugin {

class Slicer {
 public:
  using Done = std::function<void(absl::StatusOr<api::Holding>)>;

  Slicer(Loop& loop, Books& books, rpc::Client& monitor)
      : loop_(loop), books_(books), monitor_(monitor) {}

  // Readies the chips of a holding that is in the ledger: waits for their leftovers to go, then
  // cuts the slice, or checks that whole chips are whole. One holding at a time.
  void Prepare(api::Holding holding, Done done);

  // Call when the ledger or the hardware has changed.
  void Tidy();

 private:
  struct Job {
    api::Holding holding;
    Done done;
  };

  std::optional<uint32_t> FindVnpu(const api::Slice& slice) const;
  void DestroyLeftovers();
  void Destroy(int chip, uint32_t id);
  void Proceed();
  void Create();
  void Finish(absl::StatusOr<api::Holding> result);

  Loop& loop_;
  Books& books_;
  rpc::Client& monitor_;
  std::optional<Job> job_;
  bool waiting_ = false;
  bool destroying_ = false;
  Backoff backoff_{10ms, 30s};
  Handle job_activity_;
  Handle destruction_;
  Handle expiry_;
};

}  // namespace npud::plugin
