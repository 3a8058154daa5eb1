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

void ChipWatcher::StartPoll() {
  const Ticket ticket = engine_.model().DrawTicket();
  // A dead A5 takes half a minute to say so again, and its reset cannot begin meanwhile.
  const stored::Reset* reset = engine_.model().state().ResetOf(id_);
  if (slowly_gone_ && reset && reset->phase() <= stored::Reset::CALLING) {
    OnFaultsRead({.ticket = ticket, .dropped = true});
    return;
  }
  const auto on_stuck = [this, ticket](const absl::Status& why) {
    if (!slowly_gone_) TellFailure(ticket, MessageOf(why));
  };
  driver_.calls.Run(
      {.name = "poll",
       .keys = {id_},
       .on_slow = [this] { OnSlowCall(); },
       .await_result = true,
       .on_stuck = on_stuck},
      [dcmi = driver_.dcmi, chip = ids_] { return ReadFaults(dcmi, chip); },
      [this, ticket](const absl::StatusOr<Reading>& read) {
        Reading reading = read.value_or(Reading{.failure = MessageOf(read.status())});
        reading.ticket = ticket;
        slowly_gone_ = std::exchange(was_slow_, false) && reading.dropped;
        OnFaultsRead(std::move(reading));
      });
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

void ChipWatcher::OnFaultsRead(Reading reading) {
  if (!engine_.model().WantsProbe(id_)) {
    EndPoll(std::move(reading));
    return;
  }
  // A job of its own, so that the faults count even if it hangs.
  driver_.calls.Run(
      {"poll", {id_}},
      [dcmi = driver_.dcmi, paths = driver_.paths, chip = ids_]() -> absl::StatusOr<ResetProbe> {
        return ProbeForReset(dcmi, *paths, chip);
      },
      [this, reading = std::move(reading)](const absl::StatusOr<ResetProbe>& probe) {
        Reading whole = reading;
        whole.probe = probe.value_or(ResetProbe());
        EndPoll(std::move(whole));
      });
}

void ChipWatcher::EndPoll(Reading reading) {
  untold_reading_ = std::move(reading);
  if (asked_identity_) TellReading();
  identity_.Refresh();
  poll_.Done();
}

void ChipWatcher::TellReading() {
  asked_identity_ = true;
  if (!untold_reading_) return;
  engine_.model().OnReading(engine_.now(), id_, *std::exchange(untold_reading_, std::nullopt));
  engine_.Changed();
}

void ChipWatcher::CheckPorts() {
  if (identity_.knows_model() && TraitsOf(identity_.identity().board.family()).has_network) {
    port_check_.Request();
  }
}

void ChipWatcher::StartPortCheck() {
  if (MayBeDown()) {
    port_check_.Done();
    return;
  }
  ports_due_ =
      engine_.now().steady + std::min(kPollsPerPortCheck * poll_period_, kPortCheckPeriod).count();
  driver_.programs.Run(
      {"ports", {id_}},
      [paths = driver_.paths, identity = identity_.identity()] {
        return ReadPorts(*paths, identity);
      },
      [this](const absl::StatusOr<Ports>& ports) {
        if (ports.ok()) {
          engine_.model().OnPorts(engine_.now(), id_, *ports);
          engine_.Changed();
        }
        // Many boards have no network, so only the start of a run of failures is told.
        if (!std::exchange(tool_failing_, !ports.ok()) && !ports.ok()) {
          log::Info("cannot check the link of chip {}: {}", id_, ports.status());
        }
        port_check_.Done();
      });
}

void ChipWatcher::SampleActivity() {
  if (identity_.knows_model()) sample_.Request();
}

void ChipWatcher::StartSample() {
  if (MayBeDown()) {
    EndSample({});
    return;
  }
  driver_.calls.Run(
      {"activity", {id_}},
      [dcmi = driver_.dcmi, paths = driver_.paths, chip = ids_,
       only_processes = ShouldLeaveAlone()]() -> absl::StatusOr<Activity> {
        if (!only_processes) return monitor::SampleActivity(dcmi, *paths, chip);
        return Activity{dcmi.Processes(chip).value_or(std::vector<int>())};
      },
      [this](const absl::StatusOr<Activity>& read) {
        const Activity sample = read.value_or(Activity());
        if (!sample.ai_core_percent || MayBeDown() ||
            !engine_.model().state().policy.hang.enabled) {
          EndSample(sample);
          return;
        }
        driver_.programs.Run(
            {"traffic", {id_}},
            [paths = driver_.paths, identity = identity_.identity()] {
              return ReadTraffic(*paths, identity);
            },
            [this, sample](const absl::StatusOr<double>& traffic) {
              Activity whole = sample;
              if (traffic.ok()) whole.traffic = *traffic;
              EndSample(whole);
            });
      });
}

void ChipWatcher::EndSample(const Activity& sample) {
  engine_.model().OnActivity(engine_.now(), id_, sample);
  engine_.Changed();
  sample_.Done();
}

// The kernel refuses a reset beside any query, so the runs of hccn_tool that are queued go first.
void ChipWatcher::Reset(const ResetCall& call) {
  const auto reset = [this, call](const absl::Status&) {
    // The model must know for certain when the call is over.
    driver_.calls.Run(
        {.name = "reset", .keys = call.group, .await_result = true},
        [dcmi = driver_.dcmi, chip = ids_, means = call.means] {
          return ResetChip(dcmi, chip, means);
        },
        [this, token = call.token](const absl::Status& status) {
          engine_.model().OnResetCallEnded(engine_.now(), token, status);
          engine_.Changed();
        });
  };
  driver_.programs.Run({"ports", call.group}, absl::OkStatus, reset);
}

template <typename Response, typename Change>
void ChipWatcher::ChangeVnpus(Change change,
                              const std::function<void(absl::StatusOr<Response>)>& reply) {
  if (!identity_.knows_model() || MayBeDown()) {
    reply(absl::UnavailableError(fmt::format("chip {} does not answer at present", id_)));
    return;
  }
  using Outcome = absl::StatusOr<std::pair<Response, api::Chip>>;
  driver_.calls.Run(
      {"vnpu", {id_, CallQueue::kVnpuConfig}},
      [change = std::move(change), identity = identity_.identity()]() mutable -> Outcome {
        ASSIGN_OR_RETURN(Response response, change(identity));
        return std::pair(std::move(response), identity.chip);
      },
      [this, reply](const Outcome& outcome) {
        if (!outcome.ok()) {
          Poll();  // it may have been done by half
          reply(outcome.status());
          return;
        }
        identity_.SetVnpus(outcome->second);
        engine_.DecideNow();
        reply(outcome->first);
      });
}

void ChipWatcher::CreateVnpu(const api::CreateVnpuRequest& request,
                             const std::function<void(absl::StatusOr<api::Vnpu>)>& reply) {
  ChangeVnpus(
      [dcmi = driver_.dcmi, paths = driver_.paths, request](Identity& identity) {
        return monitor::CreateVnpu(dcmi, *paths, request, identity);
      },
      reply);
}

void ChipWatcher::DestroyVnpu(uint32_t id,
                              const std::function<void(absl::StatusOr<api::Empty>)>& reply) {
  ChangeVnpus(
      [dcmi = driver_.dcmi, paths = driver_.paths,
       id](Identity& identity) -> absl::StatusOr<api::Empty> {
        RETURN_IF_ERROR(monitor::DestroyVnpu(dcmi, *paths, id, identity));
        return api::Empty();
      },
      reply);
}

}  // namespace npud::monitor
