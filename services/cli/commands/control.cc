#include <thread>

#include "common/base/json.h"
#include "common/npu/devices.h"
#include "protos/hardware.rpc.h"
#include "protos/monitor/pause.rpc.h"
#include "protos/service.rpc.h"
#include "services/cli/commands/commands.h"
#include "services/cli/commands/node_view.h"

namespace npud::cli {
namespace {

// `done` is a past participle.
ExitCode PrintOutcome(const absl::StatusOr<std::string>& subject, const char* done,
                      const Arguments& arguments) {
  if (!subject.ok()) return Fail(subject.status());
  fmt::print("{}\n", arguments.json ? ToJson(JsonObject{{done, *subject}})
                                    : fmt::format("{} {}", done, *subject));
  return kSuccess;
}

// Returns the chip's name.
template <typename Request>
absl::StatusOr<std::string> CallForChip(rpc::Unary<Request, api::Empty> method, Request request,
                                        const Arguments& arguments, const Settings& settings) {
  ASSIGN_OR_RETURN(const NodeView node, FetchNodeView(settings));
  ASSIGN_OR_RETURN(const api::Chip* chip, ChipNamed(arguments.operands[0], node, settings));
  request.set_chip(chip->physical_id());
  RETURN_IF_ERROR(CallService(settings, "monitor", method, request).status());
  return ChipName(node.hardware.board().family(), chip->physical_id());
}

// Returns the node's name. The monitor unloads the driver by exiting, so its successor confirms.
absl::StatusOr<std::string> SetPaused(bool paused, const Settings& settings) {
  constexpr Duration kTimeout = 60s;
  RETURN_IF_ERROR(FetchNodeView(settings).status());
  api::Pause request;
  request.set_paused(paused);
  for (const Instant end = SteadyClock::now() + kTimeout; SteadyClock::now() < end;) {
    const auto progress = CallService(settings, "monitor", api::DriverControl::kSetPaused, request);
    if (progress.ok() && !progress->letting_go()) {
      return settings.node.name.empty() ? "this node" : settings.node.name;
    }
    if (!progress.ok() && !absl::IsUnavailable(progress.status())) return progress.status();
    std::this_thread::sleep_for(10ms);
  }
  return absl::DeadlineExceededError(
      "no new monitor has answered; the old one may be stuck in the driver");
}

}  // namespace

ExitCode Restart(const Arguments& arguments, const Settings& settings) {
  api::RestartRequest request;
  request.set_service(arguments.operands[0]);
  const auto answer = CallService(settings, "supervisor", api::Supervisor::kRestart, request);
  if (!answer.ok()) return Fail(answer.status());
  return PrintOutcome(request.service(), "restarted", arguments);
}

ExitCode Isolate(const Arguments& arguments, const Settings& settings) {
  api::IsolateRequest request;
  request.set_reason(arguments.reason);
  return PrintOutcome(CallForChip(api::Monitor::kIsolate, request, arguments, settings), "isolated",
                      arguments);
}

ExitCode Release(const Arguments& arguments, const Settings& settings) {
  return PrintOutcome(CallForChip(api::Monitor::kRelease, {}, arguments, settings), "released",
                      arguments);
}

ExitCode Pause(const Arguments& arguments, const Settings& settings) {
  return PrintOutcome(SetPaused(true, settings), "paused", arguments);
}

ExitCode Resume(const Arguments& arguments, const Settings& settings) {
  return PrintOutcome(SetPaused(false, settings), "resumed", arguments);
}

}  // namespace npud::cli
