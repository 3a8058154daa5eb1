// Writes Events in order, keeps them through an outage, and bounds what a storm can cost.
//
// Repeats within ten minutes raise the count of one Event. After a burst of 64 writes, one follows
// every 3 s. At most 256 different Events wait; more are counted in one Event on the node.
#pragma once

#include "common/kube/client.h"
#include "common/kube/work_queue.h"

namespace npud::kube {

class EventRecorder {
 public:
  static constexpr size_t kMostWaiting = 256;

  EventRecorder(Client& client, std::string component, std::string node);

  void Record(Event event);

  // Calls `task`, perhaps at once, when nothing is left to write. Replaces an earlier task.
  void WhenWritten(Task task);

 private:
  struct Series {
    Event event;  // The first one's name and time, with the latest message and the total count.
    int64_t latest_millis = 0;
    int64_t written = 0;  // The count that the server has.
    int denials = 0;
  };

  void Add(const std::string& key, Event event);
  Async<absl::Status> WriteNext();
  JsonObject Describe(const Series& series) const;

  Client& client_;
  std::string component_;
  std::string node_;
  RateLimiter limiter_{64, 3s};
  std::map<std::string, Series> series_;
  std::deque<std::string> waiting_;  // Keys of `series_`.
  Instant first_due_;
  Task when_written_;
  WorkQueue queue_;
};

}  // namespace npud::kube
