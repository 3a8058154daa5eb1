// `npud doctor`: checks what the suite depends on, even when it is down.
#include <algorithm>

#include "common/base/json.h"
#include "common/base/text.h"
#include "protos/service.rpc.h"
#include "services/cli/catalog.h"
#include "services/cli/commands/node_view.h"
#include "services/cli/commands/output.h"
#include "services/cli/run.h"

namespace npud::cli {
namespace {

std::vector<Check> CheckSettings(const settings::Invocation& invocation) {
  const absl::StatusOr<Settings> settings = settings::Load(invocation);
  const absl::Status status = settings.ok() ? CheckAgainstNode(*settings) : settings.status();
  if (status.ok()) return {{"settings", "valid"}};
  std::vector<Check> checks;
  for (const std::string& problem : SplitList(MessageOf(status), '\n')) {
    checks.push_back({"settings", problem, "correct it; `npud run --help` lists the settings"});
  }
  return checks;
}

std::vector<Check> CheckSuite(const Settings& settings) {
  const auto services = CallService(settings, "supervisor", api::Supervisor::kListServices, {});
  if (!services.ok())
    return {{"suite", "is not running here", "fix the failures above, then read the pod's log"}};
  std::vector<Check> checks;
  for (const api::ServiceState& service : services->services()) {
    const std::string& problem = ServiceProblem(service.report());
    if (!problem.empty())
      checks.push_back({service.name(), problem, "fix the failures above, or see docs/runbook.md"});
  }
  if (checks.empty()) checks.push_back({"suite", "every service is ready"});
  return checks;
}

void Print(const std::vector<Check>& checks, bool json) {
  JsonArray items;
  std::vector<std::vector<std::string>> rows;
  for (const Check& check : checks) {
    items.push_back({{"subject", check.subject},
                     {"ok", check.fix.empty()},
                     {"finding", check.finding},
                     {"fix", check.fix}});
    rows.push_back({check.fix.empty() ? "ok" : "FAIL", check.subject, check.finding});
    if (!check.fix.empty()) rows.push_back({" ", " ", "fix: " + check.fix});
  }
  fmt::print("{}", json ? ToJson(items) + "\n" : Table(rows));
}

}  // namespace

ExitCode Doctor(const Arguments& arguments) {
  const settings::Invocation invocation = InvocationWith(arguments);
  std::vector<Check> checks = CheckSettings(invocation);
  const Settings settings =
      SettingsInForce(arguments).value_or(settings::LoadWhatIsValid(invocation));
  log::SetLevel(log::Level::kCritical);
  for (const ServiceEntry& entry : Catalog()) {
    if (entry.doctor_checks && entry.enabled(settings))
      std::ranges::move(entry.doctor_checks(settings), std::back_inserter(checks));
  }
  std::ranges::move(CheckSuite(settings), std::back_inserter(checks));
  Print(checks, arguments.json);
  return std::ranges::all_of(checks, &std::string::empty, &Check::fix) ? kSuccess : kProblemFound;
}

}  // namespace npud::cli
