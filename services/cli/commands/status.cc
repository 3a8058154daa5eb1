#include <absl/strings/str_join.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <thread>

#include "common/base/json.h"
#include "common/npu/availability.h"
#include "common/npu/devices.h"
#include "services/cli/commands/commands.h"
#include "services/cli/commands/node_view.h"
#include "services/cli/commands/output.h"

namespace npud::cli {
namespace {

constexpr Duration kWatchPeriod = 1s;
constexpr size_t kHoldersShown = 2;

struct ChipLine {
  const api::Chip& chip;
  std::string name;
  std::string state;
  std::string reason;
  // When its oldest fault began, else when it was given out; zero if neither.
  int64_t since_ms = 0;
  std::set<std::string> holders;
};

ChipLine Describe(const api::Chip& chip, const NodeView& node) {
  const api::Holdings& holdings =
      node.holdings ? *node.holdings : api::Holdings::default_instance();
  const Availability availability = Assess(chip, holdings);
  ChipLine line{chip, ChipName(node.hardware.board().family(), chip.physical_id()),
                StateName(availability.state), availability.reason};
  if (!node.holdings && availability.state != Availability::State::kFaulty) line.state = "unknown";
  const auto since = [&](int64_t time) {
    if (time != 0 && (line.since_ms == 0 || time < line.since_ms)) line.since_ms = time;
  };
  for (const api::Fault& fault : chip.faults()) {
    since(fault.since_ms());
    if (line.reason.find(fault.code()) != std::string::npos) continue;
    line.reason +=
        fmt::format("{}{} {} ({})", line.reason.empty() ? "" : "; ",
                    fault.network() ? "link" : "also", fault.code(), LevelName(fault.level()));
  }
  for (const api::Escalation& escalation : chip.escalations()) since(escalation.since_ms());
  const bool troubled = line.since_ms != 0;
  for (const api::Holding& holding : holdings.holdings()) {
    if (!Holds(holding, chip.physical_id())) continue;
    if (!troubled) since(holding.granted_ms());
    line.holders.insert(holding.pod_name().empty()
                            ? "(a new pod)"
                            : fmt::format("{}/{}/{}", holding.pod_namespace(), holding.pod_name(),
                                          holding.container()));
  }
  return line;
}

std::string ServiceCondition(const api::Report& report) {
  if (!report.not_ready().empty()) return "not ready";
  return report.degraded().empty() ? "ready" : "degraded";
}

std::string AsJson(const NodeView& node, const Settings& settings) {
  JsonArray chips;
  for (const api::Chip& chip : node.hardware.chips()) {
    const ChipLine line = Describe(chip, node);
    JsonArray faults;
    for (const api::Fault& fault : chip.faults()) {
      faults.push_back({{"code", fault.code()},
                        {"level", LevelName(fault.level())},
                        {"network", fault.network()},
                        {"since", Timestamp(fault.since_ms())}});
    }
    chips.push_back({{"name", line.name},
                     {"state", line.state},
                     {"reason", line.reason},
                     {"level", LevelName(chip.level())},
                     {"faults", faults},
                     {"since", line.since_ms == 0 ? Json() : Json(Timestamp(line.since_ms))},
                     {"holders", JsonArray(line.holders.begin(), line.holders.end())}});
  }
  JsonArray findings;
  for (const api::Finding& finding : node.findings.findings())
    findings.emplace_back(finding.description());
  JsonArray services;
  for (const api::ServiceState& service : node.services.services()) {
    services.push_back({{"name", service.name()},
                        {"state", ServiceCondition(service.report())},
                        {"problem", ServiceProblem(service.report())},
                        {"pid", service.pid()},
                        {"restarts", service.restarts()}});
  }
  return ToJson({{"node", settings.node.name},
                 {"waitingFor", node.hardware.waiting_for()},
                 {"chips", chips},
                 {"findings", findings},
                 {"services", services}}) +
         "\n";
}

std::string ChipsAsText(const NodeView& node, const Settings& settings) {
  if (!HasChips(node.hardware))
    return Table({{"No chips yet: waiting for " + node.hardware.waiting_for()}});
  std::vector<std::vector<std::string>> rows = {{"CHIP", "STATE", "SINCE", "HOLDER", "WHY"}};
  for (const api::Chip& chip : node.hardware.chips()) {
    const ChipLine line = Describe(chip, node);
    const std::string holders = line.holders.size() > kHoldersShown
                                    ? fmt::format("{} containers", line.holders.size())
                                    : absl::StrJoin(line.holders, ",");
    rows.push_back({line.name, line.state, Age(line.since_ms), holders, line.reason});
  }
  const api::Board& board = node.hardware.board();
  return fmt::format(
      "{}: {} x {}, driver {}\n\n{}", settings.node.name.empty() ? "This node" : settings.node.name,
      node.hardware.chips_size(), board.chip_name(), board.driver_version(), Table(rows));
}

std::string AsText(const NodeView& node, const Settings& settings) {
  std::string text = ChipsAsText(node, settings);
  std::vector<std::vector<std::string>> findings = {{"FINDING"}};
  for (const api::Finding& finding : node.findings.findings())
    findings.push_back({finding.description()});
  if (findings.size() > 1) text += "\n" + Table(findings);
  std::vector<std::vector<std::string>> services = {{"SERVICE", "STATE", "UP", "RESTARTS", "WHY"}};
  for (const api::ServiceState& service : node.services.services()) {
    services.push_back({service.name(), ServiceCondition(service.report()),
                        service.pid() == 0 ? "" : Age(service.started_ms()),
                        std::to_string(service.restarts()), ServiceProblem(service.report())});
  }
  return text + "\n" + Table(services);
}

// A terminal is redrawn. Anything else gets the status again when it has changed.
[[noreturn]] void Watch(const Arguments& arguments, const Settings& settings) {
  const bool redraw = !arguments.json && isatty(STDOUT_FILENO) != 0;
  for (std::string shown;; std::this_thread::sleep_for(kWatchPeriod)) {
    const absl::StatusOr<NodeView> node = FetchNodeView(settings);
    const std::string error = MessageOf(node.status());
    const std::string json =
        node.ok() ? AsJson(*node, settings) : ToJson(JsonObject{{"error", error}}) + "\n";
    if (std::exchange(shown, json) == json && !redraw) continue;
    const std::string text = node.ok() ? AsText(*node, settings) : error;
    fmt::print("{}{}", redraw ? "\033[H\033[2J" : "", arguments.json ? json : text + "\n");
    if (std::fflush(stdout) != 0) std::quick_exit(kSuccess);  // the reader has gone
  }
}

}  // namespace

ExitCode ShowStatus(const Arguments& arguments, const Settings& settings) {
  if (arguments.watch) Watch(arguments, settings);
  const absl::StatusOr<NodeView> node = FetchNodeView(settings);
  if (!node.ok()) return Fail(node.status(), kFailure);
  fmt::print("{}", (arguments.json ? AsJson : AsText)(*node, settings));
  const bool faulty = std::ranges::any_of(node->hardware.chips(), [](const api::Chip& chip) {
    return chip.level() >= api::LEVEL_RESTART_REQUEST;
  });
  const bool unready = std::ranges::any_of(
      node->services.services(),
      [](const api::ServiceState& service) { return !service.report().not_ready().empty(); });
  return faulty || unready ? kProblemFound : kSuccess;
}

}  // namespace npud::cli
