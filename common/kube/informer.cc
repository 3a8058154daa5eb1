#include "common/kube/informer.h"

#include <malloc.h>

#include "common/base/log.h"

namespace npud::kube {

// Each watch lasts between this and twice as long: jitter, so that nodes do not renew in step.
constexpr Duration kWatchLength = 10min;
// A watch that lasted this long proves the server well. One that ends sooner is backed off.
constexpr Duration kStableWatch = 1min;
// A server that stops breaks every node's watches at once. They resume spread over this time.
constexpr Duration kResumeJitter = 10s;

Informer::Informer(Client& client, Options options, Task on_change)
    : client_(client),
      options_(std::move(options)),
      on_change_(std::move(on_change)),
      // A consistent read of one named object is cheap. Of all pods, it can mean a scan of etcd.
      version_(options_.selector.name.empty() ? "0" : "") {
  Relist();
}

const Json& Informer::Get() const {
  static const Json none;
  return objects_.empty() ? none : objects_.begin()->second;
}

void Informer::RelistConsistently() {
  version_.clear();
  Relist();
}

Async<> Informer::Run() {
  while (true) {
    const absl::Status status = co_await List();
    if (absl::IsOutOfRange(status)) version_.clear();
    Report(status);
    co_await (status.ok() ? WatchUntilStale() : Sleep(client_.loop(), backoff_.Next()));
  }
}

Async<absl::Status> Informer::List() {
  Objects listed;
  Client::Page next{.not_older_than = version_};
  Json page;
  do {
    CO_ASSIGN_OR_RETURN(page, co_await client_.List(options_.selector, next));
    for (const Json& item : ItemsAt(page, "items")) {
      listed[{NamespaceOf(item), NameOf(item)}] = options_.trim(item);
    }
    next = {.continue_from = TextAt(page, "metadata", "continue")};
  } while (!next.continue_from.empty());
  objects_ = std::move(listed);
  version_ = VersionOf(page);
  synced_ = true;
  client_.loop().Post([] { malloc_trim(0); });  // The parsed list was far larger than what is kept.
  co_return absl::OkStatus();
}

// Renews and resumes the watch, and returns when only a new list will do.
Async<> Informer::WatchUntilStale() {
  Loop& loop = client_.loop();
  const auto on_open = [this] {
    if (!status_.ok()) Report(absl::OkStatus());
  };
  while (true) {
    const Instant start = loop.now();
    const Duration length = RandomDuration(kWatchLength, kWatchLength * 2);
    const bool resumed = !status_.ok();
    absl::Status end = co_await client_.Watch(options_.selector, version_, length, on_open,
                                              std::bind_front(&Informer::OnEvent, this));
    const bool expired = absl::IsOutOfRange(end);
    if (expired && resumed) co_return;  // Usual after a restart, and this try has backed off.
    const bool stable = loop.now() - start >= kStableWatch;
    if (stable) backoff_.Reset();
    if (end.ok() && loop.now() - start >= length * 99 / 100) continue;
    if (end.ok()) end = absl::UnavailableError("the server ended the watch early");
    if (!expired) Report(end);
    co_await Sleep(loop, stable ? RandomDuration(0ms, kResumeJitter) : backoff_.Next());
    if (expired || absl::IsDataLoss(end) || options_.list_after_errors) co_return;
  }
}

void Informer::OnEvent(const WatchEvent& event) {
  version_ = VersionOf(event.object);
  const std::pair key(NamespaceOf(event.object), NameOf(event.object));
  if (event.type == WatchEvent::Type::kGone && objects_.erase(key) > 0) on_change_();
  if (event.type != WatchEvent::Type::kPresent) return;
  Json kept = options_.trim(event.object);
  if (objects_[key] == kept) return;
  objects_[key] = std::move(kept);
  on_change_();
}

void Informer::Report(const absl::Status& status) {
  if (std::exchange(status_, status).code() != status.code() && !status.ok()) {
    log::Warning("cannot watch {} {}: {}", options_.selector.kind.name,
                 options_.selector.name.empty() ? "objects" : options_.selector.name, status);
  }
  on_change_();
}

}  // namespace npud::kube
