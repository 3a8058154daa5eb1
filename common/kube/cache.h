// A local copy of some objects, kept current by one list and then a watch.
#pragma once

#include <functional>
#include <map>
#include <set>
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
    // Cuts an object down before it is stored, or returns null to leave it out.
    std::function<Json(const Json&)> trim;
    // Fields that Find can search by.
    std::map<std::string, std::function<std::string(const Json&)>> indexes;
    // If not zero, lists again about this often, in case the watch missed something.
    Duration resync{};
    // Lists again after any broken watch, although resuming it loses nothing.
    bool list_after_errors = false;
    // Each watch lasts between this and twice as long, so that nodes do not renew in step.
    Duration watch_length = 10min;
    int page_size = 500;
  };

  // `on_change` is called after the objects or status() changed. It must not destroy the cache.
  Cache(Loop& loop, Client& client, Options options, Task on_change);
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;

  // False until the first list, when a missing object means nothing yet.
  bool synced() const { return synced_; }
  // Why the copy may be out of date.
  const absl::Status& status() const { return status_; }
  const Scope& scope() const { return options_.scope; }

  // The pointers last until the loop runs again.
  const Json* Get(const std::string& ns, const std::string& name) const;
  // For a scope that names one object.
  const Json* Get() const { return Get(scope().ns, scope().name); }
  std::vector<const Json*> All() const;
  std::vector<const Json*> Find(const std::string& index, const std::string& value) const;

  // Both list again now, and call `on_change` with the outcome. Resync takes what the server has
  // cached; Refresh insists on the newest state, which costs the server more.
  void Resync();
  void Refresh();

 private:
  using Key = std::pair<std::string, std::string>;  // Namespace and name.

  void List(const Client::Page& page);
  void OnPage(const absl::StatusOr<Json>& page);
  void Watch();
  void OnEvent(std::string_view type, const Json& object);
  void OnWatchEnd(const absl::Status& status);
  void RetryLater(const absl::Status& status, void (Cache::*step)());
  Json Trim(const Json& object) const;
  // A null object removes the key. Returns whether anything changed.
  bool Store(const Key& key, Json object);

  Loop& loop_;
  Client& client_;
  Options options_;
  Task on_change_;

  std::map<Key, Json> objects_;
  std::map<std::pair<std::string, std::string>, std::set<Key>> index_;  // By name and value.
  std::map<Key, Json> listed_;                                          // The pages so far.
  std::string version_;
  bool synced_ = false;
  absl::Status status_;
  Instant watch_started_;
  Backoff backoff_ = ApiBackoff();
  Handle step_;
  Handle resync_;
};

}  // namespace npud::kube
