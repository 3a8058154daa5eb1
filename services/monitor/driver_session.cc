#include "services/monitor/driver_session.h"

#include <algorithm>

#include "common/log.h"
#include "services/monitor/driver/driver_links.h"
#include "services/monitor/inbox.h"

namespace npud::monitor {
namespace {

constexpr Gauge kStuckCalls{"npud_driver_stuck_calls",
                            "Driver calls that are past their deadline."};
constexpr Gauge kSubscribed{"npud_driver_subscribed",
                            "1 if the driver sends fault events, 0 if faults are only polled."};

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
      host_(std::make_shared<const Host>(HostOf(context.settings))),
      daemons_(context.settings.driver.daemon_directory.local, context.settings.host_root,
               host_->library_folders),
      retry_backoff_(std::min<Duration>(50ms, context.settings.driver.poll_period),
                     context.settings.driver.poll_period),
      lane_(context.loop, context.metrics),
      tool_lane_(context.loop, context.metrics) {
  Open();
}

absl::Status DriverSession::KeepDaemonsRunning() {
  return context_.settings.shadow ? absl::OkStatus() : daemons_.KeepRunning();
}

// No deadline: without the library there is nothing else to do, and readiness says so.
void DriverSession::Open() {
  absl::Status prepared = LinkDriver(*host_);
  if (prepared.ok()) prepared = KeepDaemonsRunning();
  if (!prepared.ok()) {
    OnOpened(prepared, {});
    return;
  }
  lane_.Run(
      "open", std::nullopt,
      [host = host_]() -> absl::StatusOr<Opened> {
        ASSIGN_OR_RETURN(const Library library, Library::Load("libdcmi.so", host->library_folders));
        ASSIGN_OR_RETURN(const Dcmi driver, Dcmi::Initialise(library));
        const absl::StatusOr<Dcmi::Listing> listing = driver.List();
        return Opened{driver,
                      listing.value_or(Dcmi::Listing{.incomplete = MessageOf(listing.status())})};
      },
      [this, nodes = ChipNodesIn(host_->dev)](const auto& opened) { OnOpened(*opened, nodes); });
}

void DriverSession::OnOpened(const absl::StatusOr<Opened>& opened, std::vector<int> nodes) {
  if (!opened.ok()) {
    const std::string failure = MessageOf(opened.status());
    if (std::exchange(open_failure_, failure) != failure)
      log::Info("waiting for the driver: {}", failure);
    engine_.SetWaitingFor("the driver: " + failure);
    retry_ = context_.loop.After(retry_backoff_.Next(), [this] { Open(); });
    return;
  }
  const auto& [driver, listing] = *opened;
  const Settings& settings = context_.settings;
  driver_ = driver;
  log::Info("the driver lists {} chips", listing.chips.size());
  search_.emplace(settings, engine_, driver, listing, std::move(nodes));
  inbox_ = Inbox<DriverEvent>::Instance().Open(
      context_.loop, [this](const auto& events, bool lost) { OnEvents(events, lost); });
  // Events first and polls second, so that no fault falls between them.
  Subscribe([this, &settings, chips = listing.chips] {
    for (const api::Chip& chip : chips) {
      chips_.try_emplace(chip.physical_id(), context_, engine_, tool_lane_, *driver_, host_, chip);
    }
    engine_.model().OnChipsListed(chips);
    engine_.SetWaitingFor("");
    ticks_ = context_.loop.Every(settings.driver.poll_period, [this] { Tick(); });
    samples_ = context_.loop.Every(settings.faults.hang_sample_period, [this] {
      for (auto& [id, chip] : chips_) chip.SampleActivity();
    });
  });
}

void DriverSession::Subscribe(const Task& then) {
  lane_.Run(
      "subscribe", host_->call_timeout,
      [driver = *driver_] { return driver.Subscribe(OnDriverEvent); },
      [this, then](const std::optional<absl::Status>& result) {
        absl::Status status =
            result.value_or(absl::DeadlineExceededError("the call does not return"));
        // "Occupied" after a call that was overdue means that it worked after all.
        if (absl::IsResourceExhausted(status) && !subscription_.ok()) status = absl::OkStatus();
        if (subscription_.ok() && !status.ok() && !absl::IsUnimplemented(status)) {
          log::Warning("faults are only polled: {}", status);
        }
        subscription_ = status;
        then();
      });
}

void DriverSession::OnEvents(const std::vector<DriverEvent>& events, bool lost) {
  const Now now = engine_.now();
  for (const DriverEvent& event : events) engine_.model().OnEvent(now, event);
  engine_.DecideNow();
  if (!lost) return;
  for (auto& [id, chip] : chips_) chip.Poll();
}

void DriverSession::Tick() {
  if (const absl::Status status = KeepDaemonsRunning(); !status.ok()) log::Error("{}", status);
  if (!subscription_.ok() && !absl::IsUnimplemented(subscription_) && lane_.idle())
    Subscribe([] {});
  for (auto& [id, chip] : chips_) chip.Tick();
  if (board_) board_->Tick();
  if (search_->WantsRestart()) {
    ticks_.Cancel();
    engine_.Commit([this](const absl::Status&) { context_.loop.Stop(); });
  }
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
  if (!board_ && engine_.model().KnowsChips()) {
    board_.emplace(context_, engine_, *driver_, host_, [this] { engine_.SetBoardRead(); });
  }
}

absl::StatusOr<ChipWatcher*> DriverSession::WatcherOf(int chip) {
  if (chips_.contains(chip)) return &chips_.at(chip);
  if (chips_.empty()) return absl::UnavailableError("the monitor is waiting for the driver");
  return absl::NotFoundError(fmt::format("the driver does not list chip {}", chip));
}

std::string DriverSession::Trouble() const {
  if (search_ && !search_->Overdue().empty()) return search_->Overdue();
  return board_ ? board_->trouble() : "";
}

void DriverSession::Collect(Metrics& scrape) const {
  const auto stuck =
      std::ranges::count_if(chips_, [](const auto& chip) { return chip.second.stuck(); });
  scrape.Set(kStuckCalls, {}, static_cast<double>(stuck));
  scrape.Set(kSubscribed, {}, driver_ && subscription_.ok() ? 1 : 0);
}

}  // namespace npud::monitor
