#include "services/sync/shared/edit_forwarder.h"

#include <fmt/core.h>

#include "common/rpc/server.h"
#include "e2e/fixtures/scratch_dir.h"
#include "e2e/fixtures/status_matchers.h"
#include "protos/hardware.rpc.h"

namespace npud::sync {
namespace {

using testing::ElementsAre;

class EditForwarderTest : public testing::Test {
 protected:
  void SetUp() override {
    monitor.OnCall(api::Monitor::kIsolate, [this](const auto& request, const auto& reply) {
      calls.push_back(fmt::format("isolate {}: {}", request.chip(), request.reason()));
      reply(api::Empty());
    });
    monitor.OnCall(api::Monitor::kRelease, [this](const auto& request, const auto& reply) {
      calls.push_back(fmt::format("release {} scope {}", request.chip(), int{request.scope()}));
      std::exchange(refuse_once, false) ? reply(absl::UnavailableError("busy"))
                                        : reply(api::Empty());
    });
    ASSERT_THAT(monitor.Listen(client.socket()), IsOk());
  }

  void Finish() {
    const int before = answers;
    ASSERT_TRUE(loop.RunUntil([&] { return answers > before; }, 30s));
    EXPECT_FALSE(forwarder.pending());
  }

  Loop loop;
  const ScratchDir scratch;
  std::vector<std::string> calls;
  bool refuse_once = false;
  int answers = 0;
  rpc::Server monitor{loop};
  rpc::Client client{loop, scratch / "monitor.sock"};
  EditForwarder forwarder{loop, client, "the list", [this] { ++answers; }};
};

TEST_F(EditForwarderTest, SendsAnEditOnceForAsLongAsItIsShown) {
  const Edit isolate{.chip = 1, .isolate = true};
  forwarder.Update({isolate});
  Finish();
  forwarder.Update({isolate}, [](const Edit&) { return true; });
  forwarder.Update({isolate});
  EXPECT_FALSE(forwarder.pending()) << "even if the monitor has changed its mind since";
  forwarder.Update({});
  forwarder.Update({isolate});
  Finish();
  EXPECT_THAT(calls, ElementsAre("isolate 1: listed in the list", "isolate 1: listed in the list"));
}

TEST_F(EditForwarderTest, RetriesWhatIsRefusedIfItStandsAndSkipsWhatIsInEffect) {
  refuse_once = true;
  for (const size_t tries : {1, 2}) {
    forwarder.Update({{.chip = 0}, {.chip = 2, .scope = api::ReleaseRequest::READMIT_CHIP}},
                     [](const Edit& edit) { return edit.chip == 0; });
    Finish();
    EXPECT_EQ(calls, std::vector<std::string>(tries, "release 2 scope 1"));
  }
}

}  // namespace
}  // namespace npud::sync
