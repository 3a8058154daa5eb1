// A local copy of some objects, kept current by one list and then a watch.
#pragma once

#include <map>
#include <ranges>

#include "common/kube/client.h"
#include "common/kube/rate_limiter.h"

namespace npud::kube {

class Informer {
 public:
  struct Options {
    Selector selector;
    // Cuts an object down before it is stored.
    std::function<Json(const Json&)> trim = std::identity();
    // Lists again after any broken watch, although resuming it loses nothing.
    bool list_after_errors = false;
  };

  // `on_change` is called after the objects or status() changed. It must not destroy the informer.
  Informer(Client& client, Options options, Task on_change);
  Informer(const Informer&) = delete;
  Informer& operator=(const Informer&) = delete;

  // False until the first list, when a missing object means nothing yet.
  bool synced() const { return synced_; }
  // Why the copy may be out of date.
  const absl::Status& status() const { return status_; }

  // Both last until the loop runs again. Get is for a selector that names one object, and gives a
  // JSON null if there is none.
  const Json& Get() const;
  auto All() const { return std::views::values(objects_); }

  // Both list again now, and call `on_change` with the outcome. The first is served from the
  // server's watch cache; a consistent read costs it more.
  void Relist() { flow_ = Spawn(client_.loop(), Run()); }
  void RelistConsistently();

 private:
  using Objects = std::map<std::pair<std::string, std::string>, Json>;  // By namespace and name.

  Async<> Run();
  Async<absl::Status> List();
  Async<> WatchUntilStale();
  void OnEvent(const WatchEvent& event);
  void Report(const absl::Status& status);

  Client& client_;
  Options options_;
  Task on_change_;
  Objects objects_;
  std::string version_;
  bool synced_ = false;
  absl::Status status_;
  Backoff backoff_ = ApiBackoff();
  Handle flow_;
};

}  // namespace npud::kube
