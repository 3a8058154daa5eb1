#include <fmt/format.h>

#include "common/async/await_answer.h"
#include "services/duplicates/runtimes/runtime.h"
#include "services/duplicates/service.h"

namespace npud::duplicates {
namespace {

absl::StatusOr<size_t> CountContainers(const RuntimeSocket& socket) {
  Loop loop;
  ASSIGN_OR_RETURN(const std::unique_ptr<Runtime> runtime, socket.open(loop, socket.path.local));
  const auto ask = [&](const auto& reply) { return runtime->List(reply); };
  ASSIGN_OR_RETURN(const auto keys, AwaitAnswer<std::set<std::string>>(loop, 5s, ask));
  return keys.size();
}

}  // namespace

std::vector<Check> RunDoctorChecks(const Settings& settings) {
  std::vector<Check> checks;
  std::vector<std::string> missing;
  for (const RuntimeSocket& socket : RuntimeSockets(settings)) {
    const std::string name = socket.path.on_host;
    if (!Exists(socket.path.local)) {
      missing.push_back(name);
    } else if (const absl::StatusOr<size_t> count = CountContainers(socket); count.ok()) {
      checks.push_back({"runtime", fmt::format("{} runs {} containers", name, *count)});
    } else {
      checks.push_back({"runtime", name + ": " + MessageOf(count.status()),
                        "start that runtime, or take its socket out of the settings"});
    }
  }
  if (checks.empty()) {
    checks.push_back({"runtime", fmt::format("there is none at {}", fmt::join(missing, ", ")),
                      "name its socket in duplicates.containerdSockets, dockerSockets or "
                      "criSockets, or set duplicates.enabled: false"});
  }
  return checks;
}

}  // namespace npud::duplicates
