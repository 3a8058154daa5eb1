#include "services/cli/run.h"

#include <sys/utsname.h>

#include <algorithm>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/npu/custom_names.h"
#include "services/cli/catalog.h"
#include "services/supervisor/process/run_service.h"
#include "services/supervisor/supervisor.h"

namespace npud::cli {
namespace {

void StartLog(const char* process, const Settings& settings) {
  log::Configure(process, settings.log.json);
  log::SetLevel(settings.log.level);
}

ExitCode ExitCodeOf(const absl::Status& outcome) {
  if (outcome.ok()) return kSuccess;
  log::Error("{}", outcome);
  return kFailure;
}

}  // namespace

absl::Status CheckAgainstNode(const Settings& settings) {
  if (settings.kubernetes.enabled && settings.node.name.empty()) {
    return absl::InvalidArgumentError(
        "node.name ($NODE_NAME) must be set, unless kubernetes.enabled is false");
  }
  if (settings.allocation.soft_share()) {
    const Path parent = settings.allocation.soft_share_directory.local.parent_path();
    std::error_code missing;
    if (!is_directory(symlink_status(parent, missing))) {
      return absl::InvalidArgumentError(fmt::format(
          "allocation.softShareDirectory: its parent {} must be a folder, and no symlink",
          parent.string()));
    }
  }
  return CustomNames::Load(settings.allocation.custom_names_file.local).status();
}

ExitCode Run(std::vector<std::string> flags, bool as_upstream) {
  settings::Invocation invocation = InvocationWith(std::move(flags));
  invocation.as_upstream = as_upstream;
  const char* program = as_upstream ? "device-plugin" : "npud run";
  const settings::Request request = settings::ReadRequest(invocation);
  if (request.help) {
    fmt::print("usage: {} [-config FILE] [FLAG...]\n\n{}", program,
               settings::DescribeAll(as_upstream));
    return kSuccess;
  }
  if (request.version) {
    utsname system{};
    uname(&system);
    fmt::print("{} version: v{}_linux-{}\n", as_upstream ? program : "npud", kVersion,
               system.machine);
    return kSuccess;
  }

  const absl::StatusOr<Settings> settings = settings::Load(invocation);
  if (!settings.ok()) return Fail(settings.status(), kUsage);
  if (const absl::Status fits = CheckAgainstNode(*settings); !fits.ok()) return Fail(fits, kUsage);
  std::vector<ServiceEntry> services(Catalog().begin(), Catalog().end());
  std::erase_if(services, [&](const ServiceEntry& each) { return !each.enabled(*settings); });
  StartLog("supervisor", *settings);
  return ExitCodeOf(supervisor::Supervise(invocation, *settings, services));
}

ExitCode Serve(const std::vector<std::string>& words) {
  const auto service =
      std::ranges::find(Catalog(), words.empty() ? "" : words[0], &ServiceEntry::name);
  if (service == Catalog().end()) return Fail(absl::NotFoundError("no such service"), kUsage);
  const absl::StatusOr<Settings> settings = settings::Load({{words.begin() + 1, words.end()}});
  if (!settings.ok()) return Fail(settings.status(), kUsage);
  StartLog(service->name, *settings);
  return ExitCodeOf(supervisor::RunService(*service, *settings));
}

ExitCode CheckConfig(const Arguments& arguments) {
  const absl::StatusOr<Settings> settings = settings::Load({{"-config", arguments.operands[0]}});
  if (arguments.json) {
    const std::vector<std::string> problems = SplitList(MessageOf(settings.status()), '\n');
    fmt::print("{}\n", ToJson({{"valid", settings.ok()},
                               {"problems", JsonArray(problems.begin(), problems.end())}}));
    return settings.ok() ? kSuccess : kProblemFound;
  }
  if (!settings.ok()) return Fail(settings.status(), kProblemFound);
  fmt::print("# {} is valid. With the defaults, it says:\n{}", arguments.operands[0],
             settings::ToYaml(*settings));
  return kSuccess;
}

}  // namespace npud::cli
