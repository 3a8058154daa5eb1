// A local copy of some objects, kept current by one list and then a watch.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "common/kube/client.h"
#include "common/kube/retry.h"

namespace npud::kube {

class Cache {
 public:
  struct Options {
    Scope scope;
    // Cuts an object down before it is stored.
    std::function<Json(const Json&)> trim;
    // Lists again after any broken watch, although resuming it loses nothing.
    bool list_after_errors = false;
    // Each watch lasts between this and twice as long, so that nodes do not renew in step. One that
    // breaks is resumed within a sixtieth of this.
    Duration watch_length = 10min;
  };

  // `on_change` is called after the objects or status() changed. It must not destroy the cache.
  Cache(Loop& loop, Client& client, Options options, Task on_change);
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;

  // False until the first list, when a missing object means nothing yet.
  bool synced() const { return synced_; }
  // Why the copy may be out of date.
  const absl::Status& status() const { return status_; }

  // The pointers last until the loop runs again. Get is for a scope that names one object, and
  // gives null if there is none.
  const Json* Get() const { return objects_.empty() ? nullptr : &objects_.begin()->second; }
  std::vector<const Json*> All() const;

  // Both list again now, and call `on_change` with the outcome. Resync takes what the server has
  // cached; Refresh insists on the newest state, which costs the server more.
  void Resync();
  void Refresh();

 private:
  using Key = std::pair<std::string, std::string>;  // Namespace and name.

  void List(const Client::Page& page);
  void OnPage(const absl::StatusOr<Json>& page);
  void Watch();
  void OnEvent(const WatchEvent& event);
  void OnWatchEnd(const absl::Status& status);
  void RetryAfter(Duration delay, const absl::Status& status, void (Cache::*step)());
  Json Trim(const Json& object) const;

  Loop& loop_;
  Client& client_;
  Options options_;
  Task on_change_;

  std::map<Key, Json> objects_;
  std::map<Key, Json> listed_;  // The pages so far.
  std::string version_;
  bool synced_ = false;
  absl::Status status_;
  Instant watch_started_;
  Backoff backoff_ = ApiBackoff();
  Handle step_;
};

}  // namespace npud::kube
