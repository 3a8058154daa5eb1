// Requests to the API server, one for each call. Nothing here is cached or retried.
//
// An error's code says what to do next:
//   kNotFound, kAlreadyExists   the object is missing, or is there
//   kAborted                    a precondition failed: read again, then decide again
//   kOutOfRange                 the server no longer has, or does not yet have, that version
//   kInvalidArgument            the request is wrong, and repeating it will not help
//   anything else               try again later
// After a Retry-After, all requests wait for at least that long.
#pragma once

#include "common/http/client.h"
#include "common/kube/object.h"

namespace npud::kube {

// The object in a response, or the error that it stands for.
absl::StatusOr<Json> ObjectFrom(const absl::StatusOr<HttpResponse>& response);

struct WatchEvent {
  enum class Type { kPresent, kGone, kBookmark };

  Type type;
  Json object;  // Always has a version.
};

// One line of a watch, or the error that it stands for.
absl::StatusOr<WatchEvent> ParseWatchEvent(std::string_view line);

class Client {
 public:
  using Result = Async<absl::StatusOr<Json>>;

  struct Options {
    // The server checks each write and answers as usual, but stores nothing.
    bool dry_run = false;
    Duration timeout = 10s;
    // Called for each request that ended, for metrics.
    std::function<void(std::string_view verb, const absl::Status&, double seconds)> observe;
  };

  struct Page {
    // Empty for a consistent read. Otherwise any version that is no older, which the server's
    // watch cache can answer; it then sends everything at once.
    std::string not_older_than;
    std::string continue_from;
  };

  // Sends nothing yet, so it succeeds while the server is down.
  static absl::StatusOr<Client> Connect(Loop& loop, const HttpEndpoint& endpoint, Options options);

  Loop& loop() const { return loop_; }

  Result Get(const Ref& ref);
  Result List(const Selector& selector, const Page& page);
  // Ends with no error when the server ends it, which it is asked to do after `length`. A server
  // that does not is taken for dead.
  Async<absl::Status> Watch(Selector selector, std::string version, Duration length, Task on_open,
                            std::function<void(const WatchEvent&)> on_event);

  // These two take name and namespace from `ref`. The object's resourceVersion is a precondition.
  Result Create(const Ref& ref, JsonObject object);
  Result Update(const Ref& ref, JsonObject object);
  // A strategic merge patch, of the object or of a subresource such as "/status". A resourceVersion
  // in its metadata is a precondition, as is `ref.uid`.
  Result Patch(const Ref& ref, JsonObject patch, const char* subresource = "");

 private:
  Client(Loop& loop, HttpClient http, Options options)
      : loop_(loop), http_(std::move(http)), options_(std::move(options)) {}

  Result Write(std::string_view verb, const Ref& ref, HttpRequest request, JsonObject object);
  Result Send(std::string_view verb, HttpRequest request);

  Loop& loop_;
  HttpClient http_;
  Options options_;
  Instant throttled_until_;
};

}  // namespace npud::kube
