#include "services/monitor/chip_watcher.h"

#include <fmt/core.h>

#include "common/family.h"
#include "common/log.h"
#include "services/monitor/driver/hccn_tool.h"

namespace npud::monitor {
namespace {

// Addresses change rarely, and the link's events are rarely lost. Both are read after this many
// polls, or this long if that is sooner.
constexpr int kPollsPerIdentity = 12;
constexpr Duration kIdentityPeriod = 1min;
constexpr int kPollsPerPortCheck = 60;
constexpr Duration kPortCheckPeriod = 5min;

}  // namespace

ChipWatcher::ChipWatcher(const ServiceContext& context, Engine& engine, Lane& tool_lane,
                         Dcmi driver, std::shared_ptr<const Host> host, const api::Chip& ids)
    : engine_(engine),
      tool_lane_(tool_lane),
      driver_(driver),
      host_(std::move(host)),
      identity_{.chip = ids},
      poll_period_(context.settings.driver.poll_period),
      lane_(context.loop, context.metrics) {}

absl::Status ChipWatcher::Overdue() const {
  return absl::DeadlineExceededError(
      fmt::format("a driver call has not returned within {} ms", host_->call_timeout.count()));
}

void ChipWatcher::Tick() {
  Poll();
  if (engine_.now().steady >= ports_due_) CheckPorts();
}

void ChipWatcher::StartPoll() {
  Model& model = engine_.model();
  const int id = identity_.chip.physical_id();
  const PollPlan plan{engine_.now().steady >= identity_due_, model.WantsCloseLook(id)};
  lane_.Run(
      "poll", host_->call_timeout,
      [driver = driver_, host = host_, identity = identity_, plan] {
        return PollChip(driver, *host, identity, plan);
      },
      [this, &model, id, plan, ticket = model.DrawTicket()](std::optional<PollResult> result) {
        const Now now = engine_.now();
        Reading reading{.failure = MessageOf(Overdue())};
        if (plan.close_look) reading.close_look.emplace();
        if (result) {
          reading = std::move(result->reading);
          identity_ = std::move(result->identity);
          if (result->identified) {
            identity_due_ =
                now.steady + std::min(kPollsPerIdentity * poll_period_, kIdentityPeriod).count();
          }
          if (identified()) model.OnDescribed(identity_.board, identity_.chip);
        }
        reading.ticket = ticket;
        model.OnReading(now, id, std::move(reading));
        engine_.Changed();
        poll_.Done();
      });
}

void ChipWatcher::CheckPorts() {
  if (identified() && TraitsOf(identity_.board.family()).training) port_check_.Request();
}

void ChipWatcher::StartPortCheck() {
  ports_due_ =
      engine_.now().steady + std::min(kPollsPerPortCheck * poll_period_, kPortCheckPeriod).count();
  tool_lane_.Run(
      "ports", std::nullopt,
      [host = host_, identity = identity_] { return ReadPorts(*host, identity); },
      [this](const std::optional<absl::StatusOr<Ports>>& ports) {
        const int id = identity_.chip.physical_id();
        if (ports->ok()) {
          engine_.model().OnPorts(engine_.now(), id, **ports);
          engine_.Changed();
        }
        // Many boards have no network, so only the start of a run of failures is told.
        if (!std::exchange(tool_failing_, !ports->ok()) && !ports->ok()) {
          log::Info("cannot check the link of chip {}: {}", id, ports->status());
        }
        port_check_.Done();
      });
}

void ChipWatcher::SampleActivity() {
  if (identified()) sample_.Request();
}

void ChipWatcher::StartSample() {
  lane_.Run(
      "activity", host_->call_timeout,
      [driver = driver_, host = host_, chip = identity_.chip] {
        return monitor::SampleActivity(driver, *host, chip);
      },
      [this](const std::optional<Activity>& sample) {
        if (!sample || sample->pids.empty() || !engine_.model().world().policy.hang.enabled) {
          EndSample(sample.value_or(Activity()));
          return;
        }
        tool_lane_.Run(
            "traffic", std::nullopt,
            [host = host_, identity = identity_, whole = *sample]() mutable {
              if (const auto traffic = ReadTraffic(*host, identity); traffic.ok())
                whole.traffic = *traffic;
              return whole;
            },
            [this](const std::optional<Activity>& whole) { EndSample(*whole); });
      });
}

void ChipWatcher::EndSample(const Activity& sample) {
  engine_.model().OnActivity(engine_.now(), identity_.chip.physical_id(), sample);
  engine_.Changed();
  sample_.Done();
}

// No deadline: the model must know for certain when the call is over.
void ChipWatcher::Reset(const ResetCall& call) {
  lane_.Run(
      "reset", std::nullopt,
      [driver = driver_, chip = identity_.chip, means = call.means] {
        return ResetChip(driver, chip, means);
      },
      [this, token = call.token](const std::optional<absl::Status>& status) {
        engine_.model().OnResetCallEnded(engine_.now(), token, status.value_or(Overdue()));
        engine_.Changed();
      });
}

template <typename Response, typename Change>
void ChipWatcher::ChangeVnpus(Change change,
                              const std::function<void(absl::StatusOr<Response>)>& reply) {
  const int id = identity_.chip.physical_id();
  if (!identified() || engine_.model().world().Blind(id)) {
    reply(absl::UnavailableError(fmt::format("chip {} does not answer at present", id)));
    return;
  }
  using Outcome = std::pair<absl::StatusOr<Response>, Identity>;
  lane_.Run(
      "vnpu", host_->call_timeout,
      [change = std::move(change), identity = identity_]() mutable {
        absl::StatusOr<Response> response = change(identity);
        return Outcome(std::move(response), identity);
      },
      [this, reply](const std::optional<Outcome>& outcome) {
        if (outcome && outcome->first.ok()) {
          *identity_.chip.mutable_vnpus() = outcome->second.chip.vnpus();
          engine_.model().OnDescribed(identity_.board, identity_.chip);
          engine_.DecideNow();
        } else {
          Poll();  // it may have been done by half
        }
        reply(outcome ? outcome->first : Overdue());
      });
}

void ChipWatcher::CreateVnpu(const api::CreateVnpuRequest& request,
                             const std::function<void(absl::StatusOr<api::Vnpu>)>& reply) {
  ChangeVnpus([driver = driver_, request](
                  Identity& identity) { return monitor::CreateVnpu(driver, request, identity); },
              reply);
}

void ChipWatcher::DestroyVnpu(uint32_t id,
                              const std::function<void(absl::StatusOr<api::Empty>)>& reply) {
  ChangeVnpus(
      [driver = driver_, id](Identity& identity) -> absl::StatusOr<api::Empty> {
        RETURN_IF_ERROR(monitor::DestroyVnpu(driver, id, identity));
        return api::Empty();
      },
      reply);
}

}  // namespace npud::monitor
