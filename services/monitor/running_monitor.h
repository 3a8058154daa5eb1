// For tests: the real monitor on a simulated node in a scratch folder, within the test's process.
#pragma once

#include <gmock/gmock.h>

#include "common/rpc/snapshots.h"
#include "common/settings/load.h"
#include "common/testing/scratch_dir.h"
#include "e2e/simulator/simulator.h"
#include "protos/hardware.rpc.h"
#include "services/monitor/service.h"

namespace npud::monitor {

class RunningMonitor : public testing::Test {
 protected:
  void TearDown() override {
    if (node_) EXPECT_THAT(node_->breaches(), testing::IsEmpty());
  }

  sim::Simulator& Install(const std::string& name) {
    return node_.emplace(sim::Simulator::Install(root_.path(), name));
  }
  sim::Simulator& node() { return *node_; }

  // Change `settings_` first if need be.
  void Launch() {
    ASSERT_TRUE(MakeDirectories(settings_.run_directory.local).ok());
    ASSERT_TRUE(MakeDirectories(settings_.state_directory.local).ok());
    service_ = *Start({loop_, settings_, server_, metrics_});
    ASSERT_TRUE(server_.Listen(SocketOf(settings_, "monitor")).ok());
    hardware_.emplace(loop_, SocketOf(settings_, "monitor"), api::Monitor::kWatch, [] {});
  }

  void LaunchUntilReady() {
    Launch();
    ASSERT_TRUE(Eventually([&] { return hardware().chips_size() > 0; }));
  }

  testing::AssertionResult Eventually(const std::function<bool()>& holds) {
    if (loop_.RunUntil(holds, 30s)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "timed out with " << hardware().DebugString();
  }

  // Lets the monitor poll each chip a few times more.
  void LetPollsPass() {
    const uint64_t calls = node().calls() + 12 * node().chips().size();
    ASSERT_TRUE(Eventually([&] { return node().calls() >= calls; }));
  }

  const api::Hardware& hardware() const { return hardware_->latest(); }

  const api::Chip& chip(int id) const {
    const auto found = std::ranges::find(hardware().chips(), id, &api::Chip::physical_id);
    return found == hardware().chips().end() ? api::Chip::default_instance() : *found;
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(rpc::Unary<Request, Response> method, const Request& request) {
    return hardware_->client().CallAndWait(method, request, 30s);
  }

  std::string Scrape() const {
    Metrics scrape;
    service_->Collect(scrape);
    return scrape.Text();
  }

  ScratchDir root_;
  Settings settings_ = *settings::Parse("hostRoot: " + root_.path().string() +
                                        "\nkubernetes: {enabled: false}"
                                        "\ndriver: {pollPeriod: 40ms, callTimeout: 20s}");
  Loop loop_;
  Metrics metrics_;
  rpc::Server server_{loop_};
  std::optional<sim::Simulator> node_;
  std::unique_ptr<Service> service_;
  std::optional<rpc::Subscription<api::Hardware>> hardware_;
};

}  // namespace npud::monitor
