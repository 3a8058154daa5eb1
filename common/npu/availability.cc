#include "common/npu/availability.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace npud {
namespace {

std::string DescribeFault(const api::Chip& chip) {
  std::string codes;
  for (const api::Fault& fault : chip.faults()) {
    if (!fault.network() && fault.level() == chip.level() && !fault.code().empty()) {
      codes += " " + fault.code();
    }
  }
  return fmt::format("{}{} ({})", codes.empty() ? "isolated" : "fault", codes,
                     LevelName(chip.level()));
}

}  // namespace

Availability Assess(const api::Chip& chip, const api::Holdings& holdings) {
  using enum Availability::State;
  const bool held = std::ranges::any_of(holdings.holdings(), [&](const api::Holding& holding) {
    return Holds(holding, chip.physical_id());
  });
  if (chip.level() >= api::LEVEL_RESTART_REQUEST) {
    const bool spared = held && (chip.level() == api::LEVEL_PRE_SEPARATE || chip.spares_holder());
    return {spared ? kHeld : kFaulty, DescribeFault(chip)};
  }

  std::string reason = chip.withheld();
  if (reason.empty() && !chip.reset_token().empty()) reason = "being reset";
  const auto withheld =
      std::ranges::find(holdings.withheld(), chip.physical_id(), &api::Withheld::chip);
  if (reason.empty() && withheld != holdings.withheld().end()) reason = withheld->reason();
  if (held) return {kHeld, reason};
  return {reason.empty() ? kFree : kWithheld, reason};
}

bool Holds(const api::Holding& holding, int chip) {
  return std::ranges::find(holding.devices(), chip, &api::Device::chip) != holding.devices().end();
}

std::string_view LevelName(api::Level level) {
  constexpr std::array kNames = {"NormalNPU",          "NotHandleFault",  "SubHealthFault",
                                 "RestartRequest",     "RestartBusiness", "FreeRestartNPU",
                                 "RestartNPU",         "PreSeparateNPU",  "SeparateNPU",
                                 "ManuallySeparateNPU"};
  return kNames.at(level);
}

const char* StateName(Availability::State state) {
  return std::array{"free", "held", "withheld", "faulty"}.at(static_cast<size_t>(state));
}

std::string DescribeHolder(const api::Holding& holding) {
  if (holding.pod_name().empty()) return "a pod that kubelet has not listed yet";
  return fmt::format("pod {}/{}, container {}", holding.pod_namespace(), holding.pod_name(),
                     holding.container());
}

}  // namespace npud
