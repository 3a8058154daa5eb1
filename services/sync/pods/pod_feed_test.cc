#include "services/sync/pods/pod_feed.h"

#include <gmock/gmock.h>

#include "e2e/fixtures/status_matchers.h"

namespace npud::sync {
namespace {

TEST(PodFeed, UsesTheBestSourceThatWorks) {
  struct Source : PodSource {
    explicit Source(Sink& slot) : sink(slot) {}
    ~Source() override { sink = nullptr; }
    void Refresh() override {}
    Sink& sink;
  };
  std::array<PodSource::Sink, 2> sinks;
  const auto choice = [&](int index) {
    return PodFeed::Choice{std::to_string(index), [&, index](PodSource::Sink sink) {
                             sinks.at(index) = std::move(sink);
                             return std::make_unique<Source>(sinks.at(index));
                           }};
  };
  Loop loop;
  PodFeed feed(loop, {choice(0), choice(1)}, [] {});
  EXPECT_FALSE(sinks[1]);
  sinks[0](absl::NotFoundError(""));
  sinks[1](std::vector<Json>(1));
  EXPECT_EQ(feed.source(), "1");

  std::optional<absl::Status> refreshed;
  feed.Refresh([&](const absl::Status& status) { refreshed = status; });
  sinks[1](absl::UnavailableError("down"));
  EXPECT_THAT(refreshed.value(), FailsWith("down"));
  EXPECT_EQ(feed.source(), "");
  EXPECT_EQ(feed.pods().size(), 1) << "a failure is not an empty node";

  sinks[0](std::vector<Json>(2));
  EXPECT_EQ(feed.source(), "0");
  EXPECT_FALSE(sinks[1]);
}

}  // namespace
}  // namespace npud::sync
