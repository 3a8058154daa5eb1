// Writes Events in order, keeps them through an outage, and bounds what a storm can cost.
//
// Repeats within ten minutes raise the count of one Event. After a burst of 64 writes, one follows
// every 3 s. At most 256 different Events wait; more are counted in one Event on the node.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "common/kube/client.h"
#include "common/kube/rate_limiter.h"
#include "common/kube/work_queue.h"

namespace npud::kube {

struct Event {
  Ref about;  // Needs its UID to show in `kubectl describe`.
  // Derive it from what happened, so that recording that again after a restart adds nothing.
  std::string name;
  bool warning = false;
  std::string reason;
  std::string action;
  std::string message;
  int64_t unix_millis = 0;
  // Events with the same object, reason and subject are repeats. By default it is the message.
  std::string subject;
  int64_t count = 1;
};

// A node as kubelet names it in Events, which every version of `kubectl describe` finds.
inline Ref NodeRef(const std::string& name) { return {.kind = kNode, .name = name, .uid = name}; }

class EventRecorder {
 public:
  static constexpr size_t kMostWaiting = 256;

  struct Options {
    std::string component;
    std::string node;
    Pace pace{64, 3s};
    // The first Event after a lull waits between a third of this and all of it. When a whole fleet
    // is struck, the writes that a scheduler acts on then reach the server first.
    Duration head_start = 3s;
  };

  EventRecorder(Loop& loop, Client& client, Options options);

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
  std::optional<Handle> WriteNext(const WorkQueue::Done& done);
  void OnWritten(int64_t count, const absl::Status& status, const WorkQueue::Done& done);
  Json Describe(const Series& series) const;

  Client& client_;
  Options options_;
  std::map<std::string, Series> series_;
  std::deque<std::string> waiting_;  // Keys of `series_`.
  Instant first_due_;
  Task when_written_;
  WorkQueue queue_;
};

}  // namespace npud::kube
