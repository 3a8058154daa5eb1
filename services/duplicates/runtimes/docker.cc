// Docker, through its own API alone, so it does not matter which containerd it uses. Paths carry no
// version, which gives the server's newest; the members read here are the same in all.
#include <fmt/core.h>

#include "common/base/utf8.h"
#include "common/http/client.h"
#include "services/duplicates/runtimes/runtime.h"

namespace npud::duplicates {
namespace {

absl::Status StatusOf(const absl::StatusOr<HttpResponse>& response) {
  if (!response.ok() || response->ok()) return response.status();
  const std::string message =
      fmt::format("HTTP {}: {}", response->code, Excerpt(response->body, 200));
  return response->code == 404 ? absl::NotFoundError(message) : absl::UnavailableError(message);
}

absl::StatusOr<Json> BodyOf(const absl::StatusOr<HttpResponse>& response) {
  RETURN_IF_ERROR(StatusOf(response));
  absl::StatusOr<Json> body = ParseJson(response->body);
  return body.ok() ? std::move(body) : absl::DataLossError(body.status().message());
}

absl::StatusOr<std::set<std::string>> ReadList(const absl::StatusOr<HttpResponse>& response) {
  ASSIGN_OR_RETURN(const Json list, BodyOf(response));
  std::set<std::string> ids;
  for (const Json& container : ItemsAt(list)) ids.insert(TextAt(container, "Id"));
  return ids;
}

absl::StatusOr<std::optional<Container>> ReadContainer(
    const absl::StatusOr<HttpResponse>& response) {
  ASSIGN_OR_RETURN(const Json inspection, BodyOf(response));
  std::optional<Container> container = FromDockerInspection(inspection);
  if (container) container->place = "Docker";
  return container;
}

class Docker : public Runtime {
 public:
  explicit Docker(HttpClient http) : http_(std::move(http)) {}

  std::optional<Handle> Subscribe(Listener listener) override {
    // With `since`, Docker also sends what happened while this request was on its way.
    const std::string target =
        fmt::format("/events?since={}&filters={}", UnixMillis() / 1000,
                    UrlEncode(R"({"type":["container"],"event":["start","die"]})"));
    const auto on_line = [listener](std::string_view line) {
      // Ending the stream brings a new scan, which makes up for the event.
      const absl::StatusOr<Json> event = ParseJson(line);
      if (event.ok())
        listener.on_change(TextAt(*event, "Actor", "ID"), At(*event, "Action") == "start");
      return event.status();
    };
    return http_.Send({.target = target, .timeout = kRuntimeTimeout, .on_line = on_line},
                      [listener](const auto& response) { listener.on_end(StatusOf(response)); });
  }

  Handle List(Listed done) override {
    return http_.Send({.target = "/containers/json", .timeout = kRuntimeTimeout},
                      [done](const auto& response) { done(ReadList(response)); });
  }

  Handle Inspect(const std::string& key, Inspected done) override {
    return http_.Send(
        {.target = "/containers/" + UrlEncode(key) + "/json", .timeout = kRuntimeTimeout},
        [done](const auto& response) { done(ReadContainer(response)); });
  }

 private:
  HttpClient http_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Runtime>> OpenDocker(Loop& loop, const Path& socket) {
  ASSIGN_OR_RETURN(HttpClient http, HttpClient::Create(loop, {.socket = socket}));
  return std::make_unique<Docker>(std::move(http));
}

}  // namespace npud::duplicates
