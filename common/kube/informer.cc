#include "common/kube/informer.h"

#include <malloc.h>

#include "common/base/log.h"

namespace npud::kube {

Cache::Cache(Loop& loop, Client& client, Options options, Task on_change)
    : loop_(loop),
      client_(client),
      options_(std::move(options)),
      on_change_(std::move(on_change)),
      // The newest state of one named object is cheap. Of all pods, it can mean a scan of etcd.
      version_(options_.scope.name.empty() ? "0" : "") {
  Resync();
}

std::vector<const Json*> Cache::All() const {
  std::vector<const Json*> all;
  all.reserve(objects_.size());
  for (const auto& [key, object] : objects_) all.push_back(&object);
  return all;
}

void Cache::Resync() {
  listed_.clear();
  List({.not_older_than = version_});
}

void Cache::Refresh() {
  version_.clear();
  Resync();
}

void Cache::List(const Client::Page& page) {
  step_ = client_.List(options_.scope, page,
                       [this](const absl::StatusOr<Json>& list) { OnPage(list); });
}

void Cache::OnPage(const absl::StatusOr<Json>& page) {
  if (!page.ok()) {
    if (absl::IsOutOfRange(page.status())) version_.clear();
    RetryAfter(backoff_.Next(), page.status(), &Cache::Resync);
    return;
  }
  for (const Json& item : ItemsAt(*page, "items")) {
    listed_[{NamespaceOf(item), NameOf(item)}] = Trim(item);
  }
  if (std::string next = TextAt(*page, "metadata", "continue"); !next.empty()) {
    List({.continue_from = std::move(next)});
    return;
  }
  objects_ = std::exchange(listed_, {});
  version_ = VersionOf(*page);
  synced_ = true;
  status_ = absl::OkStatus();
  loop_.Post([] { malloc_trim(0); });  // The parsed list was far larger than what is kept of it.
  Watch();
  on_change_();
}

void Cache::Watch() {
  watch_started_ = SteadyClock::now();
  const Duration length = RandomDuration(options_.watch_length, options_.watch_length * 2);
  const auto on_end = [this, length, resumed = !status_.ok()](const absl::Status& status) {
    if (resumed && absl::IsOutOfRange(status)) {
      Resync();  // Usual after the server's restart, and the try itself has waited its turn.
    } else if (status.ok() && SteadyClock::now() - watch_started_ < length * 99 / 100) {
      OnWatchEnd(absl::UnavailableError("the server ended the watch early"));
    } else {
      OnWatchEnd(status);
    }
  };
  step_ = client_.Watch(options_.scope, version_, length,
                        {.on_open =
                             [this] {
                               if (!std::exchange(status_, absl::OkStatus()).ok()) on_change_();
                             },
                         .on_event = [this](const WatchEvent& event) { OnEvent(event); },
                         .on_end = on_end});
}

void Cache::OnEvent(const WatchEvent& event) {
  version_ = VersionOf(event.object);
  const Key key{NamespaceOf(event.object), NameOf(event.object)};
  if (event.type == WatchEvent::Type::kGone && objects_.erase(key) > 0) on_change_();
  if (event.type != WatchEvent::Type::kPresent) return;
  Json kept = Trim(event.object);
  if (objects_[key] == kept) return;
  objects_[key] = std::move(kept);
  on_change_();
}

void Cache::OnWatchEnd(const absl::Status& status) {
  // Only a watch that lasted proves the server well. One that ends at once must not spin.
  const bool lasted = SteadyClock::now() - watch_started_ >= options_.watch_length / 10;
  if (lasted) backoff_.Reset();
  if (status.ok()) {
    Watch();
    return;
  }
  // A server that stops loses every node's watches in one instant. They must not return in one.
  const Duration delay = lasted ? RandomDuration(0ms, options_.watch_length / 60) : backoff_.Next();
  if (absl::IsOutOfRange(status)) {
    step_ = loop_.After(delay, [this] { Resync(); });
  } else {
    const bool list = absl::IsDataLoss(status) || options_.list_after_errors;
    RetryAfter(delay, status, list ? &Cache::Resync : &Cache::Watch);
  }
}

void Cache::RetryAfter(Duration delay, const absl::Status& status, void (Cache::*step)()) {
  step_ = loop_.After(delay, [this, step] { (this->*step)(); });
  if (std::exchange(status_, status).code() != status.code()) {
    log::Warning("cannot watch {} {}: {}", options_.scope.kind.name,
                 options_.scope.name.empty() ? "objects" : options_.scope.name, status);
  }
  on_change_();
}

Json Cache::Trim(const Json& object) const {
  return options_.trim ? options_.trim(object) : object;
}

}  // namespace npud::kube
