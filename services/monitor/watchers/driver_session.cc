#include "services/monitor/watchers/driver_session.h"

#include <algorithm>

#include "common/async/directory_watch.h"
#include "common/base/log.h"
#include "common/driver/driver_links.h"
#include "services/monitor/watchers/inbox.h"

namespace npud::monitor {
namespace {

constexpr Gauge kStuckCalls{"npud_driver_stuck_calls",
                            "Driver calls that are past their deadline."};
constexpr Gauge kSubscribed{"npud_driver_subscribed",
                            "1 if the driver sends fault events, 0 if faults are only polled."};

// For a container that was not given the host's /dev, and so sees no chip come.
constexpr Duration kLongestInitInOneProcess = 10min;

// On the library's thread, which reuses the buffer.
void OnDriverEvent(dcmi::Event* event) {
  if (!event || event->type != 0 || event->assertion > dcmi::kOneOff) return;
  Inbox<DriverEvent>::Instance().Put({event->logic_id, event->code,
                                      static_cast<api::FaultEvent::Assertion>(event->assertion),
                                      event->severity});
}

}  // namespace

DriverSession::DriverSession(const ServiceContext& context, Engine& engine)
    : context_(context),
      engine_(engine),
      paths_(std::make_shared<const DriverPaths>(DriverPathsOf(context.settings))),
      daemons_(context.settings.driver.daemon_directory.local, context.settings.host_root,
               paths_->library_folders),
      calls_(context.loop, context.metrics, paths_->call_timeout),
      programs_(context.loop, context.metrics, paths_->call_timeout),
      retry_backoff_(std::min<Duration>(50ms, context.settings.driver.poll_period),
                     context.settings.driver.poll_period) {
  FollowPause();
}

bool DriverSession::FollowPause() {
  if (engine_.model().stored().paused()) {
    if (started_) EndProcess();
  } else if (!std::exchange(started_, true)) {
    Load();
  }
  return ending_;
}

absl::Status DriverSession::KeepDaemonsRunning() {
  return context_.settings.shadow ? absl::OkStatus() : daemons_.KeepRunning();
}

// No deadline: without the library there is nothing else to do, and readiness says so.
void DriverSession::Load() {
  if (EndIfDriverChanged()) return;
  absl::Status prepared = LinkDriver(*paths_);
  if (prepared.ok()) prepared = KeepDaemonsRunning();
  if (!prepared.ok()) {
    RetryLater(prepared);
    return;
  }
  calls_.Run(
      {.name = "open", .keys = {CallQueue::kLibrary}, .await_result = true},
      [paths = paths_] { return Library::Load("libdcmi.so", paths->library_folders); },
      [this](const absl::StatusOr<Library>& library) {
        if (library.ok()) {
          Initialise(*library);
        } else {
          RetryLater(library.status());
        }
      });
}

void DriverSession::Initialise(const Library& library) {
  if (EndIfDriverChanged()) return;
  installation_.emplace(library, *paths_);
  // The library reads the list of chips once for each process, even if that is empty.
  const std::vector<int> nodes = ChipNodesIn(paths_->dev);
  if (!first_try_) first_try_.emplace(nodes, SteadyClock::now());
  if (nodes != first_try_->first ||
      SteadyClock::now() > first_try_->second + kLongestInitInOneProcess) {
    log::Info("starting afresh to list the chips again");
    EndProcess();
    return;
  }
  calls_.Run(
      {.name = "open", .keys = {CallQueue::kLibrary}, .await_result = true},
      [library]() -> absl::StatusOr<Opened> {
        ASSIGN_OR_RETURN(const Dcmi driver, Dcmi::Initialise(library));
        const absl::StatusOr<Dcmi::Listing> listing = driver.List();
        return Opened{driver,
                      listing.value_or(Dcmi::Listing{.incomplete = MessageOf(listing.status())})};
      },
      [this, nodes](const absl::StatusOr<Opened>& opened) {
        if (opened.ok()) {
          OnOpened(*opened, nodes);
        } else {
          RetryLater(opened.status());
        }
      });
}

void DriverSession::RetryLater(const absl::Status& failure) {
  if (std::exchange(open_failure_, MessageOf(failure)) != MessageOf(failure)) {
    log::Info("waiting for the driver: {}", failure);
  }
  engine_.SetWaitingFor("the driver: " + open_failure_);
  retry_ = context_.loop.After(retry_backoff_.Next(), [this] { Load(); });
}

void DriverSession::OnOpened(const Opened& opened, std::vector<int> nodes) {
  const auto& [dcmi, listing] = opened;
  const Settings& settings = context_.settings;
  Loop& loop = context_.loop;
  driver_.emplace(dcmi, paths_, calls_, programs_);
  log::Info("the driver lists {} chips", listing.chips.size());
  search_.emplace(settings, engine_, dcmi, listing, std::move(nodes));
  for (const api::Chip& chip : listing.chips) {
    chips_.try_emplace(chip.physical_id(), settings, engine_, *driver_, chip);
  }
  if (dcmi.is_v2() && !listing.chips.empty()) subscribes_through_ = listing.chips[0].physical_id();
  // Events first and polls second, so that no fault falls between them.
  inbox_ = Inbox<DriverEvent>::Instance().Open(
      loop, [this](const auto& events, bool lost) { OnEvents(events, lost); });
  subscribe_.Request();
  engine_.model().OnChipsListed(listing.chips);
  engine_.SetWaitingFor("");
  ticks_ = loop.Every(settings.driver.poll_period, [this] { Tick(); });
  samples_ = loop.Every(settings.faults.hang_sample_period, [this] {
    for (auto& [id, chip] : chips_) chip.SampleActivity();
  });
  // Only for speed: each tick checks too.
  device_nodes_ = WatchDirectory(loop, paths_->dev, [this](std::string_view name) {
                    if (name == "davinci_manager") EndIfDriverChanged();
                  }).value_or(Handle());
}

bool DriverSession::EndIfDriverChanged() {
  if (const std::string change = installation_ && !ending_ ? installation_->Change() : "";
      !change.empty()) {
    log::Warning("{}; starting afresh", change);
    engine_.model().OnDriverLost(change);
    EndProcess();
  }
  return ending_;
}

void DriverSession::EndProcess() {
  if (std::exchange(ending_, true)) return;
  ticks_.Cancel();
  engine_.Commit([this](const absl::Status&) { context_.loop.Stop(); });
}

void DriverSession::Subscribe() {
  std::vector<int> keys = {CallQueue::kLibrary};
  Task on_slow;
  if (subscribes_through_) {
    keys.push_back(*subscribes_through_);
    on_slow = [this] { chips_.at(*subscribes_through_).OnSlowCall(); };
  }
  calls_.Run(
      {.name = "subscribe", .keys = keys, .on_slow = on_slow, .await_result = true},
      [dcmi = driver_->dcmi] { return dcmi.Subscribe(OnDriverEvent); },
      [this](const absl::Status& status) {
        if (!subscription_ && !status.ok() && !absl::IsUnimplemented(status)) {
          log::Warning("faults are only polled: {}", status);
        }
        subscription_ = status;
        subscribe_.Done();
      });
}

bool DriverSession::LacksEvents() const {
  return subscription_ && !subscription_->ok() && !absl::IsUnimplemented(*subscription_);
}

void DriverSession::OnEvents(const std::vector<DriverEvent>& events, bool lost) {
  const Now now = engine_.now();
  for (const DriverEvent& event : events) engine_.model().OnEvent(now, event);
  engine_.DecideNow();
  if (!lost) return;
  for (auto& [id, chip] : chips_) chip.Poll();
}

void DriverSession::Tick() {
  if (EndIfDriverChanged()) return;
  if (const absl::Status status = KeepDaemonsRunning(); !status.ok()) log::Error("{}", status);
  if (LacksEvents() && !subscribe_.running() &&
      !(subscribes_through_ && chips_.at(*subscribes_through_).ShouldLeaveAlone())) {
    subscribe_.Request();
  }
  for (auto& [id, chip] : chips_) chip.Tick();
  if (board_) board_->Tick();
  if (search_->WantsRestart()) EndProcess();
}

void DriverSession::CarryOut(const Orders& orders) {
  for (const ResetCall& call : orders.calls) {
    if (chips_.contains(call.chip)) {
      chips_.at(call.chip).Reset(call);
    } else {
      engine_.model().OnResetCallEnded(engine_.now(), call.token, WatcherOf(call.chip).status());
      engine_.Changed();
    }
  }
  for (const int chip : orders.polls) chips_.at(chip).Poll();
  for (const int chip : orders.port_checks) chips_.at(chip).CheckPorts();
  if (!board_ && driver_ && !ending_ && engine_.model().KnowsChips()) {
    board_.emplace(context_, engine_, *driver_, [this] { engine_.SetBoardRead(); });
  }
}

absl::StatusOr<ChipWatcher*> DriverSession::WatcherOf(int chip) {
  if (const std::string why = engine_.model().state().WhyNoDriver(); !why.empty()) {
    return absl::UnavailableError(why);
  }
  if (chips_.contains(chip)) return &chips_.at(chip);
  if (chips_.empty()) return absl::UnavailableError("the monitor is waiting for the driver");
  return absl::NotFoundError(fmt::format("the driver does not list chip {}", chip));
}

std::vector<std::string> DriverSession::Troubles() const {
  std::vector<std::string> troubles;
  if (engine_.model().stored().paused()) troubles.emplace_back("paused; run npud resume");
  if (search_) troubles.push_back(search_->Overdue());
  if (board_) troubles.push_back(board_->trouble());
  if (LacksEvents()) {
    troubles.push_back("faults are only polled: " + MessageOf(*subscription_));
    // The library remembers that answer, and repeats it.
    if (absl::IsResourceExhausted(*subscription_)) {
      troubles.back() += "; end another of the host's subscribers, then run npud restart monitor";
    }
  }
  return troubles;
}

void DriverSession::Collect(Metrics& scrape) const {
  scrape.Set(kStuckCalls, {}, static_cast<double>(calls_.stuck_calls() + programs_.stuck_calls()));
  scrape.Set(kSubscribed, {}, subscription_ && subscription_->ok() ? 1 : 0);
}

}  // namespace npud::monitor
