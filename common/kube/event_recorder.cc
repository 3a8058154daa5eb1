#include "common/kube/event_recorder.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/log.h"

namespace npud::kube {
namespace {

constexpr int64_t kSeriesMillis = Duration(10min).count();
constexpr size_t kLongestName = 253;
// The server's limit is 1,024 bytes, and a character that is cut in two grows as it is replaced.
constexpr size_t kLongestMessage = 1000;
// A server that is starting denies everything for a moment. A namespace's quota denies for good,
// and must not hold up the other Events.
constexpr int kMostDenials = 5;
constexpr const char* kQueueKey = "Events";

// Keeps the end, which tells the Events of one object apart.
std::string ShortName(const std::string& name) {
  return name.size() <= kLongestName ? name : "x" + name.substr(name.size() - kLongestName + 1);
}

}  // namespace

EventRecorder::EventRecorder(Client& client, std::string component, std::string node)
    : client_(client),
      component_(std::move(component)),
      node_(std::move(node)),
      queue_(client.loop(), "write", [this](const std::string&) { return WriteNext(); }) {}

void EventRecorder::Record(Event event) {
  const std::string key =
      fmt::format("{}/{}/{}/{}/{}", event.about.ns, event.about.name, event.about.uid, event.reason,
                  event.subject.empty() ? event.message : event.subject);
  if (waiting_.size() < kMostWaiting || std::ranges::find(waiting_, key) != waiting_.end()) {
    Add(key, std::move(event));
    return;
  }
  Add("overflow", {.about = NodeRef(node_),
                   .name = fmt::format("{}.{}.overflow", node_, event.unix_millis),
                   .warning = true,
                   .reason = "EventsAggregated",
                   .action = "Aggregate",
                   .message = fmt::format("too many Events to write each; the latest: {}: {}",
                                          event.reason, event.message),
                   .unix_millis = event.unix_millis,
                   .count = event.count});
}

void EventRecorder::Add(const std::string& key, Event event) {
  const int64_t now = event.unix_millis;
  std::erase_if(series_, [now](const auto& entry) {
    const Series& series = entry.second;
    return series.written == series.event.count && now - series.event.unix_millis > kSeriesMillis;
  });
  // When a fault strikes a whole fleet, the writes that a scheduler acts on get a head start.
  if (waiting_.empty()) first_due_ = client_.loop().now() + RandomDuration(1s, 3s);
  const auto [found, is_first] = series_.try_emplace(key);
  Series& series = found->second;
  if (is_first || series.written == series.event.count) waiting_.push_back(key);
  series.latest_millis = now;
  if (is_first) {
    series.event = std::move(event);
  } else {
    series.event.count += event.count;
    series.event.message = std::move(event.message);
  }
  queue_.Add(kQueueKey);
}

void EventRecorder::WhenWritten(Task task) {
  when_written_ = std::move(task);
  if (waiting_.empty()) std::exchange(when_written_, nullptr)();
}

JsonObject EventRecorder::Describe(const Series& series) const {
  const Event& event = series.event;
  JsonObject object{{"involvedObject", JsonObject{{"apiVersion", event.about.kind.api_version},
                                                  {"kind", event.about.kind.name},
                                                  {"namespace", event.about.ns},
                                                  {"name", event.about.name},
                                                  {"uid", event.about.uid}}},
                    {"type", event.warning ? "Warning" : "Normal"},
                    {"reason", event.reason},
                    {"action", event.action},
                    {"message", event.message.substr(0, kLongestMessage)},
                    {"eventTime", MicroTime(event.unix_millis)},
                    {"source", JsonObject{{"component", component_}, {"host", node_}}},
                    {"reportingComponent", component_},
                    {"reportingInstance", event.about.name.substr(0, 128)}};
  if (event.count > 1) {
    object["series"] =
        JsonObject{{"count", event.count}, {"lastObservedTime", MicroTime(series.latest_millis)}};
  }
  return object;
}

Async<absl::Status> EventRecorder::WriteNext() {
  if (waiting_.empty()) co_return absl::OkStatus();
  co_await SleepUntil(client_.loop(), std::max(limiter_.ready_at(), first_due_));
  Series& series = series_.at(waiting_.front());
  const int64_t count = series.event.count;
  const Ref ref{.kind = kEvent,
                .ns = series.event.about.ns.empty() ? "kube-system" : series.event.about.ns,
                .name = ShortName(series.event.name)};
  const auto result = co_await (series.written == 0 ? client_.Create(ref, Describe(series))
                                                    : client_.Patch(ref, Describe(series)));
  const absl::Status& status = result.status();
  if (status.ok()) {
    series.written = count;
  } else if (absl::IsAlreadyExists(status)) {
    series.written = 1;  // An earlier try arrived after all. Any repeats still need their patch.
  } else if (absl::IsNotFound(status) && series.written > 0) {
    series.written = 0;  // It expired or was deleted.
  } else if (absl::IsNotFound(status) || absl::IsInvalidArgument(status) ||
             (absl::IsPermissionDenied(status) && ++series.denials >= kMostDenials)) {
    log::Warning("the Event {} was refused: {}", series.event.name, status);
    series.written = series.event.count;
  } else {
    co_return status;
  }
  limiter_.Take(client_.loop().now());
  if (series.written < series.event.count) waiting_.push_back(waiting_.front());
  waiting_.pop_front();
  if (!waiting_.empty()) queue_.Add(kQueueKey);
  if (waiting_.empty() && when_written_) std::exchange(when_written_, nullptr)();
  co_return absl::OkStatus();
}

}  // namespace npud::kube
