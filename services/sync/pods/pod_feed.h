// This node's pods, from the best source that works. The next source runs only while all those
// before it fail.
#pragma once

#include "services/sync/pods/pod_sources.h"

namespace npud::sync {

class PodFeed {
 public:
  struct Choice {
    std::string name;
    std::function<std::unique_ptr<PodSource>(PodSource::Sink)> start;
  };
  using Done = std::function<void(const absl::Status&)>;

  // `choices` has the best first.
  PodFeed(Loop& loop, const std::vector<Choice>& choices, Task on_change);

  // The last that any source gave.
  const std::vector<Json>& pods() const { return pods_; }
  // The source that keeps pods() up to date; empty if none does.
  std::string source() const { return active_ ? active_->choice.name : ""; }

  // `done` follows `on_change` once the pods have been read afresh, or every source has failed.
  void Refresh(Done done);

  // Checks the pods against their source each `period`, with jitter from the name of `node`.
  void StartAudits(const std::string& node, Duration period);

 private:
  struct Slot {
    Choice choice;
    std::unique_ptr<PodSource> source;
    absl::Status status;  // Also OK while it has not answered.
    absl::StatusCode logged = absl::StatusCode::kOk;
  };

  void Start(Slot& slot);
  void OnPods(Slot& slot, std::vector<Json> pods);
  void OnFailure(Slot& slot, const absl::Status& status);
  void Answer(const absl::Status& status);
  Async<> Audit(Duration first, Duration period);

  Loop& loop_;
  Task on_change_;
  std::vector<Slot> slots_;
  Slot* active_ = nullptr;
  std::vector<Json> pods_;
  std::vector<Done> waiting_;
  Handle audit_;
};

}  // namespace npud::sync
