#include "common/kube/cache.h"

#include <malloc.h>

#include "common/log.h"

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

const Json* Cache::Get(const std::string& ns, const std::string& name) const {
  const auto found = objects_.find({ns, name});
  return found == objects_.end() ? nullptr : &found->second;
}

std::vector<const Json*> Cache::All() const {
  std::vector<const Json*> all;
  all.reserve(objects_.size());
  for (const auto& [key, object] : objects_) all.push_back(&object);
  return all;
}

std::vector<const Json*> Cache::Find(const std::string& index, const std::string& value) const {
  std::vector<const Json*> found;
  if (const auto keys = index_.find({index, value}); keys != index_.end()) {
    for (const Key& key : keys->second) found.push_back(&objects_.at(key));
  }
  return found;
}

void Cache::Resync() {
  listed_.clear();
  List({.not_older_than = version_, .size = options_.page_size});
}

void Cache::Refresh() {
  version_.clear();
  Resync();
}

void Cache::List(const Client::Page& page) {
  step_ = client_.List(scope(), page, [this](const absl::StatusOr<Json>& list) { OnPage(list); });
}

void Cache::OnPage(const absl::StatusOr<Json>& page) {
  if (!page.ok()) {
    if (absl::IsOutOfRange(page.status())) version_.clear();
    RetryLater(page.status(), &Cache::Resync);
    return;
  }
  for (const Json& item : ItemsAt(*page, "items")) {
    listed_[{NamespaceOf(item), NameOf(item)}] = Trim(item);
  }
  if (std::string next = TextAt(*page, "metadata", "continue"); !next.empty()) {
    List({.continue_from = std::move(next), .size = options_.page_size});
    return;
  }
  for (const auto& [key, object] : objects_) listed_.try_emplace(key);  // Null: it is gone.
  for (auto& [key, object] : std::exchange(listed_, {})) Store(key, std::move(object));
  version_ = VersionOf(*page);
  synced_ = true;
  status_ = absl::OkStatus();
  if (options_.resync > 0ms) {
    resync_ = loop_.After(RandomDuration(options_.resync * 9 / 10, options_.resync * 11 / 10),
                          [this] { Resync(); });
  }
  loop_.Post([] { malloc_trim(0); });  // The parsed list was far larger than what is kept of it.
  Watch();
  on_change_();
}

void Cache::Watch() {
  watch_started_ = SteadyClock::now();
  step_ = client_.Watch(
      scope(), version_, RandomDuration(options_.watch_length, options_.watch_length * 2),
      {.on_open =
           [this] {
             if (!std::exchange(status_, absl::OkStatus()).ok()) on_change_();
           },
       .on_event = [this](std::string_view type, const Json& object) { OnEvent(type, object); },
       .on_end = [this](const absl::Status& status) { OnWatchEnd(status); }});
}

void Cache::OnEvent(std::string_view type, const Json& object) {
  version_ = VersionOf(object);
  if (type == "BOOKMARK") return;
  if (Store({NamespaceOf(object), NameOf(object)}, type == "DELETED" ? Json() : Trim(object))) {
    on_change_();
  }
}

void Cache::OnWatchEnd(const absl::Status& status) {
  // Only a watch that lasted proves the server well. One that ends at once must not spin.
  const bool lasted = SteadyClock::now() - watch_started_ >= options_.watch_length / 10;
  if (lasted) backoff_.Reset();
  if (status.ok() && lasted) {
    Watch();
  } else if (absl::IsOutOfRange(status)) {
    step_ = loop_.After(backoff_.Next(), [this] { Resync(); });
  } else {
    const bool list = absl::IsDataLoss(status) || (!status.ok() && options_.list_after_errors);
    RetryLater(status, list ? &Cache::Resync : &Cache::Watch);
  }
}

void Cache::RetryLater(const absl::Status& status, void (Cache::*step)()) {
  step_ = loop_.After(backoff_.Next(), [this, step] { (this->*step)(); });
  if (status.ok()) return;
  if (std::exchange(status_, status).code() != status.code()) {
    log::Warning("cannot watch {} {}: {}", scope().kind.name,
                 scope().name.empty() ? "objects" : scope().name, status);
  }
  on_change_();
}

Json Cache::Trim(const Json& object) const {
  Json kept = options_.trim ? options_.trim(object) : object;
  SetKind(scope().kind, kept);
  return kept;
}

bool Cache::Store(const Key& key, Json object) {
  const auto old = objects_.find(key);
  if (old == objects_.end() ? object.is_null() : old->second == object) return false;
  if (old != objects_.end()) {
    for (const auto& [name, field] : options_.indexes) {
      const auto keys = index_.find({name, field(old->second)});
      keys->second.erase(key);
      if (keys->second.empty()) index_.erase(keys);
    }
    objects_.erase(old);
  }
  if (!object.is_null()) {
    for (const auto& [name, field] : options_.indexes) index_[{name, field(object)}].insert(key);
    objects_.emplace(key, std::move(object));
  }
  return true;
}

}  // namespace npud::kube
