#include "services/monitor/watchers/driver_session.h"

#include <algorithm>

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
      programs_(context.loop, context.metrics, paths_->call_timeout) {
  FollowPause();
}

bool DriverSession::FollowPause() {
  if (engine_.model().stored().paused()) {
    if (started_) EndProcess();
  } else if (!std::exchange(started_, true)) {
    flows_.Spawn(Open());
  }
  return ending_;
}

absl::Status DriverSession::KeepDaemonsRunning() {
  return context_.settings.shadow ? absl::OkStatus() : daemons_.KeepRunning();
}

// No deadline: without the library there is nothing else to do, and readiness says so.
Async<> DriverSession::Open() {
  const Duration period = context_.settings.driver.poll_period;
  Backoff backoff(std::min<Duration>(50ms, period), period);
  for (std::string failure; !EndIfDriverChanged(); co_await Sleep(context_.loop, backoff.Next())) {
    const absl::StatusOr<Opened> opened = co_await TryToOpen();
    if (opened.ok()) {
      Watch(*opened);
      co_return;
    }
    if (std::exchange(failure, MessageOf(opened.status())) != MessageOf(opened.status())) {
      log::Info("waiting for the driver: {}", failure);
    }
    engine_.SetWaitingFor("the driver: " + failure);
  }
}

Async<absl::StatusOr<DriverSession::Opened>> DriverSession::TryToOpen() {
  CO_RETURN_IF_ERROR(LinkDriver(*paths_));
  CO_RETURN_IF_ERROR(KeepDaemonsRunning());
  const CallQueue::Options job = {
      .name = "open", .keys = {CallQueue::kLibrary}, .await_result = true};
  const absl::StatusOr<Library> library = co_await calls_.Run(
      job, [paths = paths_] { return Library::Load("libdcmi.so", paths->library_folders); });
  CO_RETURN_IF_ERROR(library.status());
  if (!EndIfDriverChanged()) installation_.emplace(*library, *paths_);

  // The library reads the list of chips once for each process, even if that is empty.
  const std::vector<int> nodes = ChipNodesIn(paths_->dev);
  const Instant now = context_.loop.now();
  if (!first_try_) first_try_.emplace(nodes, now);
  if (nodes != first_try_->first || now > first_try_->second + kLongestInitInOneProcess)
    EndProcess();
  if (ending_) co_return absl::AbortedError("starting afresh to list the chips again");
  co_return co_await calls_.Run(job, [library = *library, nodes]() -> absl::StatusOr<Opened> {
    ASSIGN_OR_RETURN(const Dcmi driver, Dcmi::Initialise(library));
    const absl::StatusOr<Dcmi::Listing> listing = driver.List();
    return Opened{
        driver, listing.value_or(Dcmi::Listing{.incomplete = MessageOf(listing.status())}), nodes};
  });
}

void DriverSession::Watch(const Opened& opened) {
  const auto& [dcmi, listing, nodes] = opened;
  const Settings& settings = context_.settings;
  Loop& loop = context_.loop;
  driver_.emplace(loop, dcmi, paths_, calls_, programs_);
  log::Info("the driver lists {} chips", listing.chips.size());
  search_.emplace(settings, engine_, dcmi, listing, nodes);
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
  const auto is_manager = [](std::string_view name) { return name == "davinci_manager"; };
  device_nodes_.emplace(loop, paths_->dev, FolderWatcher::Options{is_manager},
                        [this] { EndIfDriverChanged(); });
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
  flows_.Spawn(SaveAndStop());
}

Async<> DriverSession::SaveAndStop() {
  (co_await engine_.Commit()).IgnoreError();
  context_.loop.Stop();
}

Async<> DriverSession::Subscribe() {
  std::vector<int> keys = {CallQueue::kLibrary};
  Task on_slow;
  if (subscribes_through_) {
    keys.push_back(*subscribes_through_);
    on_slow = [this] { chips_.at(*subscribes_through_).OnSlowCall(); };
  }
  const absl::Status status = co_await driver_->Call(
      {.name = "subscribe", .keys = keys, .on_slow = on_slow, .await_result = true},
      [](auto& dcmi, auto&) { return dcmi.Subscribe(OnDriverEvent); });
  if (!std::exchange(subscription_, status) && LacksEvents())
    log::Warning("faults are only polled: {}", status);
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

Async<> DriverSession::Reset(ResetCall call) {
  const absl::StatusOr<ChipWatcher*> chip = WatcherOf(call.chip);
  absl::Status status = chip.status();
  if (chip.ok()) status = co_await (*chip)->Reset(call);
  engine_.model().OnResetCallEnded(engine_.now(), call.token, status);
  engine_.Changed();
}

void DriverSession::CarryOut(const Orders& orders) {
  for (const ResetCall& call : orders.calls) flows_.Spawn(Reset(call));
  for (const int chip : orders.polls) chips_.at(chip).Poll();
  for (const int chip : orders.port_checks) chips_.at(chip).CheckPorts();
  if (!board_ && driver_ && !ending_ && engine_.model().KnowsChips()) {
    board_.emplace(context_.settings, engine_, *driver_, [this] { engine_.SetBoardRead(); });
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
