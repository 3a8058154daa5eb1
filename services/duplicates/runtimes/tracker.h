// An informer for one runtime's running containers: subscribes, then scans, and does both again
// after a failure.
//
// Scans and events share one work queue, so an event that comes during a scan is applied after it,
// and wins.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "common/base/backoff.h"
#include "services/duplicates/runtimes/runtime.h"

namespace npud::duplicates {

class ContainerTracker {
 public:
  // By the runtime's key; null for one that cannot reach a chip.
  using Containers = std::map<std::string, std::unique_ptr<const Container>>;

  ContainerTracker(Loop& loop, std::string name, std::unique_ptr<Runtime> runtime, Task on_change);

  // Containers outlive their runtime's restart, so a failure leaves these as they were.
  const Containers& containers() const { return containers_; }
  // Whether a scan has ever been completed.
  bool scanned() const { return scanned_; }
  // Why containers() may be wrong.
  const absl::Status& status() const {
    return status_.ok() && !unreadable_.empty() ? unreadable_.begin()->second : status_;
  }
  // Whether containers() is complete and current.
  bool up() const { return scanned_ && status().ok(); }

 private:
  struct Step {
    enum Kind { kList, kInspect, kForget, kEndOfScan } kind;
    std::string key;
  };

  void Connect();
  void Add(Step step);
  void Work();
  void OnList(const std::set<std::string>& keys);
  void OnInspected(const std::string& key, absl::StatusOr<std::optional<Container>> container);
  void EndScan();
  void Fail(const absl::Status& status);

  Loop& loop_;
  std::string name_;
  std::unique_ptr<Runtime> runtime_;
  Task on_change_;

  Containers containers_;
  std::deque<Step> steps_;
  bool scanning_ = false;
  bool scanned_ = false;
  bool changed_ = false;
  absl::Status status_;
  std::map<std::string, absl::Status> unreadable_;  // By key.
  Backoff backoff_{100ms, 5s};
  Duration scan_pause_{};
  std::optional<Handle> subscription_;
  std::optional<Handle> call_;
  Handle timer_;
};

}  // namespace npud::duplicates
