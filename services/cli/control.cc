#include "services/cli/control.h"

#include "common/devices.h"
#include "common/json/json.h"
#include "protos/hardware.rpc.h"
#include "protos/service.rpc.h"
#include "services/cli/node_view.h"

namespace npud::cli {
namespace {

// `done` is a past participle.
ExitCode Report(const absl::StatusOr<std::string>& subject, const char* done,
                const Arguments& arguments) {
  if (!subject.ok()) return Fail(subject.status());
  fmt::print("{}\n", arguments.json ? ToJson(JsonObject{{done, *subject}})
                                    : fmt::format("{} {}", done, *subject));
  return kSuccess;
}

// Returns the chip's name.
template <typename Request>
absl::StatusOr<std::string> CommandChip(rpc::Unary<Request, api::Empty> method, Request request,
                                        const Arguments& arguments, const Settings& settings) {
  ASSIGN_OR_RETURN(const NodeView node, LookAtNode(settings));
  ASSIGN_OR_RETURN(const api::Chip* chip, ChipNamed(arguments.operands[0], node, settings));
  request.set_chip(chip->physical_id());
  RETURN_IF_ERROR(Ask(settings, "monitor", method, request).status());
  return ChipName(node.hardware.board().family(), chip->physical_id());
}

}  // namespace

ExitCode Restart(const Arguments& arguments, const Settings& settings) {
  api::RestartRequest request;
  request.set_service(arguments.operands[0]);
  const auto answer = Ask(settings, "supervisor", api::Supervisor::kRestart, request);
  if (!answer.ok()) return Report(answer.status(), "restarted", arguments);
  return Report(request.service(), "restarted", arguments);
}

ExitCode Isolate(const Arguments& arguments, const Settings& settings) {
  api::IsolateRequest request;
  request.set_reason(arguments.reason);
  return Report(CommandChip(api::Monitor::kIsolate, request, arguments, settings), "isolated",
                arguments);
}

ExitCode Release(const Arguments& arguments, const Settings& settings) {
  return Report(CommandChip(api::Monitor::kRelease, {}, arguments, settings), "released",
                arguments);
}

}  // namespace npud::cli
