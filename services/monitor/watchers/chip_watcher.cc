#include "services/monitor/watchers/chip_watcher.h"

#include <fmt/core.h>

#include "common/base/log.h"
#include "common/npu/family.h"
#include "services/monitor/probes/hccn_tool.h"

namespace npud::monitor {
namespace {

// The link's events are rarely lost. It is checked after this many polls, or this long if that is
// sooner.
constexpr int kPollsPerPortCheck = 60;
constexpr Duration kPortCheckPeriod = 5min;

}  // namespace

ChipWatcher::ChipWatcher(const Settings& settings, Engine& engine, const DriverAccess& driver,
                         const api::Chip& ids)
    : engine_(engine),
      driver_(driver),
      ids_(ids),
      id_(ids.physical_id()),
      poll_period_(settings.driver.poll_period),
      identity_(settings, engine, driver, ids, [this] { TellReading(); }) {}

void ChipWatcher::Tick() {
  Poll();
  if (engine_.now().steady >= ports_due_) CheckPorts();
}

bool ChipWatcher::CanBeAsked() const {
  return identity_.knows_model() && !engine_.model().state().MayBeDown(id_);
}

Async<> ChipWatcher::RunPoll() {
  const Ticket ticket = engine_.model().DrawTicket();
  Reading reading = co_await FetchFaults(ticket);
  reading.ticket = ticket;
  // A job of its own, so that the faults count even if it hangs.
  if (engine_.model().WantsProbe(id_)) {
    const auto probe = [chip = ids_](auto& dcmi, auto& paths) -> absl::StatusOr<ResetProbe> {
      return ProbeForReset(dcmi, paths, chip);
    };
    reading.probe = (co_await driver_.Call({"poll", {id_}}, probe)).value_or(ResetProbe());
  }
  untold_reading_ = std::move(reading);
  if (asked_identity_) TellReading();
  identity_.Refresh();
}

Async<Reading> ChipWatcher::FetchFaults(Ticket ticket) {
  // A dead A5 takes half a minute to say so again, and its reset cannot begin meanwhile.
  const stored::Reset* reset = engine_.model().state().ResetOf(id_);
  if (slowly_gone_ && reset && !CallHasReturned(*reset)) co_return Reading{.dropped = true};
  const auto on_stuck = [this, ticket](const absl::Status& why) {
    if (!slowly_gone_) TellFailure(ticket, MessageOf(why));
  };
  const absl::StatusOr<Reading> read =
      co_await driver_.Call({.name = "poll",
                             .keys = {id_},
                             .on_slow = [this] { OnSlowCall(); },
                             .await_result = true,
                             .on_stuck = on_stuck},
                            [chip = ids_](auto& dcmi, auto&) { return ReadFaults(dcmi, chip); });
  slowly_gone_ = std::exchange(was_slow_, false) && read.ok() && read->dropped;
  co_return read.value_or(Reading{.failure = MessageOf(read.status())});
}

void ChipWatcher::OnSlowCall() {
  was_slow_ = true;
  if (!engine_.model().state().ReadingOf(id_)) TellFailure(0, "a driver call is slow");
}

void ChipWatcher::TellFailure(Ticket ticket, const std::string& why) {
  Reading reading{.ticket = ticket, .failure = why};
  if (engine_.model().WantsProbe(id_)) reading.probe.emplace();
  engine_.model().OnReading(engine_.now(), id_, std::move(reading));
  engine_.Changed();
}

void ChipWatcher::TellReading() {
  asked_identity_ = true;
  if (!untold_reading_) return;
  engine_.model().OnReading(engine_.now(), id_, *std::exchange(untold_reading_, std::nullopt));
  engine_.Changed();
}

Async<> ChipWatcher::RunPortCheck() {
  if (!CanBeAsked() || !TraitsOf(identity_.identity().board.family()).has_network) co_return;
  ports_due_ =
      engine_.now().steady + std::min(kPollsPerPortCheck * poll_period_, kPortCheckPeriod).count();
  const absl::StatusOr<Ports> ports = co_await driver_.programs.Run(
      {"ports", {id_}}, [paths = driver_.paths, identity = identity_.identity()] {
        return ReadPorts(*paths, identity);
      });
  // Many boards have no network, so only the start of a run of failures is told.
  if (!std::exchange(tool_failing_, !ports.ok()) && !ports.ok()) {
    log::Info("cannot check the link of chip {}: {}", id_, ports.status());
  }
  if (!ports.ok()) co_return;
  engine_.model().OnPorts(engine_.now(), id_, *ports);
  engine_.Changed();
}

Async<> ChipWatcher::RunSample() {
  Activity sample;
  if (CanBeAsked()) {
    const auto read = [chip = ids_, broken = ShouldLeaveAlone()](
                          auto& dcmi, auto& paths) -> absl::StatusOr<Activity> {
      if (broken) return Activity{dcmi.Processes(chip).value_or(std::vector<int>())};
      return monitor::SampleActivity(dcmi, paths, chip);
    };
    sample = (co_await driver_.Call({"activity", {id_}}, read)).value_or(Activity());
  }
  if (sample.ai_core_percent && CanBeAsked() && engine_.model().state().policy.hang.enabled) {
    const absl::StatusOr<double> traffic = co_await driver_.programs.Run(
        {"traffic", {id_}}, [paths = driver_.paths, identity = identity_.identity()] {
          return ReadTraffic(*paths, identity);
        });
    if (traffic.ok()) sample.traffic = *traffic;
  }
  engine_.model().OnActivity(engine_.now(), id_, sample);
  engine_.Changed();
}

Async<absl::Status> ChipWatcher::Reset(ResetCall call) {
  // The runs of hccn_tool that are queued go first.
  (co_await driver_.programs.Run({"ports", call.group}, absl::OkStatus)).IgnoreError();
  // The model must know for certain when the call is over.
  co_return co_await driver_.Call({.name = "reset", .keys = call.group, .await_result = true},
                                  [chip = ids_, means = call.means](auto& dcmi, auto&) {
                                    return ResetChip(dcmi, chip, means);
                                  });
}

template <typename Response, typename Change>
Async<absl::StatusOr<Response>> ChipWatcher::ChangeVnpus(Change change) {
  if (!CanBeAsked()) {
    co_return absl::UnavailableError(fmt::format("chip {} does not answer at present", id_));
  }
  using Outcome = absl::StatusOr<std::pair<Response, api::Chip>>;
  const Outcome outcome = co_await driver_.Call(
      {"vnpu", {id_, CallQueue::kVnpuConfig}},
      [change, identity = identity_.identity()](auto& dcmi, auto& paths) mutable -> Outcome {
        ASSIGN_OR_RETURN(Response response, change(dcmi, paths, identity));
        return std::pair(std::move(response), identity.chip);
      });
  if (!outcome.ok()) {
    Poll();  // it may have been done by half
    co_return outcome.status();
  }
  identity_.SetVnpus(outcome->second);
  engine_.DecideNow();
  co_return outcome->first;
}

Async<absl::StatusOr<api::Vnpu>> ChipWatcher::CreateVnpu(api::CreateVnpuRequest request) {
  return ChangeVnpus<api::Vnpu>(
      [request = std::move(request)](auto& dcmi, auto& paths, Identity& identity) {
        return monitor::CreateVnpu(dcmi, paths, request, identity);
      });
}

Async<absl::StatusOr<api::Empty>> ChipWatcher::DestroyVnpu(uint32_t id) {
  return ChangeVnpus<api::Empty>(
      [id](auto& dcmi, auto& paths, Identity& identity) -> absl::StatusOr<api::Empty> {
        RETURN_IF_ERROR(monitor::DestroyVnpu(dcmi, paths, id, identity));
        return api::Empty();
      });
}

}  // namespace npud::monitor
