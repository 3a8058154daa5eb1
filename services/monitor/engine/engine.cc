#include "services/monitor/engine/engine.h"

#include <fmt/core.h>

#include <ctime>
#include <random>

#include "protos/cluster.rpc.h"
#include "protos/holdings.rpc.h"

namespace npud::monitor {
namespace {

constexpr int kStateVersion = 1;

std::string RandomToken() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

Options OptionsOf(const Settings& settings) {
  return {.poll_period = settings.driver.poll_period,
          .link_down_timeout = settings.faults.link_down_timeout,
          .auto_stowing = settings.faults.auto_stowing,
          .hot_reset = settings.faults.hot_reset,
          .settle_time = settings.faults.reset_settle_time,
          .boot_timeout = settings.faults.boot_timeout,
          .third_party_delay = settings.faults.third_party_scan_delay,
          .make_token = RandomToken};
}

template <typename Snapshot>
const Snapshot* IfLive(const std::optional<rpc::Subscription<Snapshot>>& subscription) {
  return subscription && subscription->live() ? &subscription->latest() : nullptr;
}

}  // namespace

Engine::Engine(const ServiceContext& context, Listeners listeners)
    : context_(context),
      listeners_(std::move(listeners)),
      boot_id_(ReadLine("/proc/sys/kernel/random/boot_id")),
      file_(context.loop, context.settings.state_directory.local / "monitor.state", kStateVersion),
      saved_(Load()),
      timeline_(saved_.anchor(), ReadClocks()),
      model_(OptionsOf(context.settings), std::exchange(saved_, {}), now()),
      reporter_(model_.stored()),
      publisher_(context.server, api::Monitor::kWatch),
      decide_(context.loop, [this] { DecideNow(); }) {
  const Settings& settings = context.settings;
  if (settings.faults.hot_reset != HotReset::kNone) {
    holdings_.emplace(context.loop, SocketOf(settings, "plugin"), api::Plugin::kWatch,
                      [this] { Changed(); });
  }
  if (settings.kubernetes.enabled) {
    cluster_.emplace(context.loop, SocketOf(settings, "sync"), api::Sync::kWatch,
                     [this] { OnCluster(); });
  } else {
    model_.OnRecordedIsolation(now(), {});
  }
  published_ = View();
  Changed();
}

HostClocks Engine::ReadClocks() const {
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  return {boot_id_, uptime.tv_sec * 1000 + uptime.tv_nsec / 1'000'000, UnixMillis()};
}

Now Engine::now() const { return timeline_.At(ReadClocks()); }

// A state that cannot be read is no state: the ConfigMap then has to tell the isolation.
stored::Node Engine::Load() {
  stored::Node node;
  return file_.Load(node).ok() ? node : stored::Node();
}

const api::FaultConfig* Engine::fault_config() const {
  if (!cluster_) return &api::FaultConfig::default_instance();
  const api::ClusterState& cluster = cluster_->latest();
  return cluster.has_fault_config() ? &cluster.fault_config() : nullptr;
}

void Engine::OnCluster() {
  listeners_.on_cluster();
  const api::ClusterState& cluster = cluster_->latest();
  // The rules come first, since they decide which of the recorded reasons still hold.
  if (cluster.has_recorded_isolation() && cluster.has_fault_config()) {
    model_.OnRecordedIsolation(now(), cluster.recorded_isolation());
  }
  Changed();
}

void Engine::SetWaitingFor(std::string what) {
  waiting_for_ = std::move(what);
  Changed();
}

void Engine::SetBoardRead() {
  board_read_ = true;
  Changed();
}

void Engine::SetDpus(api::Dpus dpus) {
  dpus_ = std::move(dpus);
  Changed();
}

api::Hardware Engine::View() const {
  api::Hardware view;
  view.set_waiting_for(model_.WaitingFor());
  if (model_.state().WhyNoDriver().empty()) {
    if (!waiting_for_.empty()) view.set_waiting_for(waiting_for_);
    if (view.waiting_for().empty() && !board_read_) view.set_waiting_for("the switches and DPUs");
  }
  if (!view.waiting_for().empty()) return view;
  view = model_.View();
  if (dpus_) *view.mutable_dpus() = *dpus_;
  return view;
}

void Engine::DecideNow() {
  const Now time = now();
  const Orders orders = model_.Decide(time, IfLive(holdings_), IfLive(cluster_));
  published_ = View();
  publisher_.Publish(published_);

  listeners_.on_orders(orders);
  reporter_.Report(model_, context_.metrics);
  save_.Request();
  const Millis next = model_.NextDeadline();
  deadline_ = next == kNever
                  ? Handle()
                  : context_.loop.After(Duration(next - time.steady), [this] { DecideNow(); });
}

Async<absl::Status> Engine::Commit() {
  return Await<absl::Status>([this](const auto& done) {
    commits_.push_back(done);
    DecideNow();
  });
}

Async<> Engine::Save() {
  const std::vector<Worker::Done> commits = std::exchange(commits_, {});
  const Ticket ticket = model_.ticket();
  std::string bytes = model_.stored().SerializeAsString();
  if (bytes != saved_bytes_ || !commits.empty()) {
    saved_bytes_ = std::move(bytes);
    stored::Node node = model_.stored();
    timeline_.Stamp(ReadClocks(), *node.mutable_anchor());
    const absl::Status status =
        co_await Await<absl::Status>([&](const auto& done) { file_.Save(node, done); });
    for (const Worker::Done& done : commits) done(status);
  }
  if (file_.saved() && model_.OnSaved(ticket)) Changed();
}

}  // namespace npud::monitor
