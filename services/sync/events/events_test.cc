#include "services/sync/events/events.h"

#include <gmock/gmock.h>

#include "e2e/fixtures/test_node.h"

namespace npud::sync {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> Summaries(const std::vector<kube::Event>& events) {
  std::vector<std::string> summaries;
  summaries.reserve(events.size());
  for (const kube::Event& event : events) {
    summaries.push_back(fmt::format("{} {} x{}", event.about.name, event.reason, event.count));
  }
  return summaries;
}

class Events : public testing::Test {
 protected:
  void SetTail(uint64_t first, uint64_t last) {
    node.state.hardware.clear_events();
    for (uint64_t number = first; number <= last; ++number) {
      api::FaultEvent& event = *node.state.hardware.add_events();
      event.set_number(number);
      event.set_level(api::LEVEL_SEPARATE);
      event.set_time_ms(5000);
      event.set_assertion(number % 2 == 1 ? api::FaultEvent::OCCURRED : api::FaultEvent::RECOVERED);
    }
  }
  std::vector<std::string> Faults() { return Summaries(AnnounceFaults(node.state, announced)); }

  TestNode node{api::FAMILY_910B, 2};
  Announced announced;
};

TEST_F(Events, EachFaultIsAnnouncedOnceAndAGapIsCounted) {
  SetTail(1, 2);
  EXPECT_THAT(Faults(), ElementsAre("n Occur x1", "n Recovery x1"));
  EXPECT_THAT(Faults(), IsEmpty());
  node.settings.node.pod_uid = "own";
  SetTail(13, 13);
  EXPECT_THAT(Faults(), ElementsAre("n FaultEventsAggregated x10", "npud-x Occur x1"));
  SetTail(1, 1);
  EXPECT_THAT(Faults(), ElementsAre("npud-x Occur x1")) << "the monitor lost its state";
}

TEST_F(Events, APodHearsOnceOfAFaultOfItsTime) {
  node.Hold(0, "a");
  node.Hold(0, "b");
  node.Hold(0).set_pod_uid("later");
  node.state.holdings.mutable_holdings(2)->set_granted_ms(6000);
  SetTail(1, 1);
  const std::vector<kube::Event> events = AnnounceFaults(node.state, announced);
  EXPECT_THAT(Summaries(events), ElementsAre("n Occur x1", "train NPUFault x1"));
  EXPECT_EQ(events[0].unix_millis, 5000) << "the time of the alarm, not of sending";
}

TEST_F(Events, AFindingClearsOnlyWhenItsRuntimeWasRead) {
  api::Findings findings;
  api::RunningContainer& container = *findings.add_findings()->add_containers();
  container.set_pod_name("train");
  container.set_pod_uid("u");
  findings.add_findings()->set_kind(api::Finding::PRIVILEGED);
  const auto announce = [&] {
    return Summaries(AnnounceFindings(node.state, findings, 1, announced));
  };
  EXPECT_THAT(announce(), ElementsAre("n NPUMountedTwice x1", "train NPUMountedTwice x1"));
  EXPECT_THAT(announce(), IsEmpty());
  findings.clear_findings();
  findings.set_starting(true);
  EXPECT_THAT(announce(), IsEmpty());
  findings.set_starting(false);
  EXPECT_THAT(announce(), ElementsAre("n NPUFindingCleared x1", "train NPUFindingCleared x1"));
}

TEST(AnnounceNotices, EachIsRecordedOnceUnlessThePolicyWantsNone) {
  TestNode node(api::FAMILY_910B, 2);
  for (const auto kind :
       {api::Notice::RESET_STARTED, api::Notice::RESET_FAILED, api::Notice::RESET_COMPLETED}) {
    api::Notice& notice = *node.state.hardware.add_notices();
    notice.set_number(node.state.hardware.notices_size());
    notice.set_kind(kind);
    notice.add_reset_logic_ids(0);
    notice.add_reset_logic_ids(1);
    notice.set_resets_left(2);
    notice.set_quiet(kind == api::Notice::RESET_COMPLETED);
  }
  Announced announced;
  const std::vector<kube::Event> events = AnnounceNotices(node.state, announced);
  ASSERT_EQ(events.size(), 2);
  EXPECT_THAT(events[0].message,
              testing::HasSubstr(
                  "hot reset start, nodeName:n, ringDevs:0,1, faultDev:1, tokensLeft:2, time:"));
  EXPECT_EQ(events[1].reason, "HotResetFailed");
  EXPECT_THAT(AnnounceNotices(node.state, announced), IsEmpty());
}

}  // namespace
}  // namespace npud::sync
