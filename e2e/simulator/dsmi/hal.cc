#include "e2e/simulator/dsmi/hal.h"

#include <map>

#include "e2e/simulator/dsmi/privilege.h"
#include "e2e/simulator/in_flight.h"

namespace npud::dsmi {
namespace {

namespace fs = std::filesystem;
using namespace sim;

Table ReadTable() {
  SharedNode* shared = OwnNode();
  if (shared == nullptr || !fs::exists(shared->root() / "dev/davinci_manager")) return {kInternal};
  if (const int result = SufferTroubles(*shared, "init", kEveryChip)) return {FromDcmi(result)};
  const bool plain = InPlainContainer();
  return shared->With([&](const Node& node) -> Table {
    if (DriverIsGone(node)) return {kInternal};
    if (node.system_on_chip && !IsRunning(shared->root(), "dmp_daemon")) return {kInternal};
    MarkRunning(shared->root(), kDriverUser);
    std::map<int, int> ordered;
    for (const Chip& chip : node.chips) {
      const int number = node.family == Family::kA5 ? chip.logic_id : chip.physical_id;
      if (chip.hidden) continue;
      if (plain && !fs::exists(shared->root() / ("dev/davinci" + std::to_string(number)))) continue;
      ordered[plain ? chip.physical_id : chip.logic_id] = chip.physical_id;
    }
    Table table{kOk};
    for (const auto& [place, physical_id] : ordered) table.chips.push_back(physical_id);
    return table;
  });
}

}  // namespace

Table ChipTable() {
  static std::mutex mutex;
  // Never freed: the event thread outlives main.
  static Table& table = *new Table{kInternal};
  const std::scoped_lock lock(mutex);
  if (table.result != kOk) table = ReadTable();
  return table;
}

std::optional<int> PhysicalIdOf(int chip) {
  const std::vector<int> chips = ChipTable().chips;
  if (chip < 0 || std::cmp_greater_equal(chip, chips.size())) return std::nullopt;
  return chips[chip];
}

std::optional<int> LogicIdOf(int physical_id) {
  const std::vector<int> chips = ChipTable().chips;
  const auto found = std::ranges::find(chips, physical_id);
  if (found == chips.end()) return std::nullopt;
  return found - chips.begin();
}

int OnNode(std::string_view call, const std::function<int(Node&)>& body) {
  if (const int result = ChipTable().result) return result;
  if (const int result = SufferTroubles(*OwnNode(), call, kEveryChip)) return FromDcmi(result);
  return OwnNode()->With(
      [&](Node& node) { return DriverIsGone(node) ? kIoctlFailed : body(node); });
}

int OnChip(int chip, std::string_view call, Route route,
           const std::function<int(Node&, Chip&)>& body, Stage stage) {
  const int id = PhysicalIdOf(chip).value_or(-1);
  if (id < 0) return kInvalidDevice;
  const InFlight flight(*OwnNode(), call, id, /*overdue=*/stage == Stage::kLate);
  if (const int result = SufferTroubles(*OwnNode(), call, id)) return FromDcmi(result);
  if (flight.beside_query()) return kBadParameter;
  std::chrono::milliseconds wait{0};
  const int result = OwnNode()->With([&](Node& node) {
    Chip& found = ChipOf(node, id);
    if (route != Route::kMessage) return DriverIsGone(node) ? kIoctlFailed : body(node, found);
    if (Answers(found) && !DriverIsGone(node)) return body(node, found);
    wait = std::chrono::milliseconds(node.message_timeout_ms);
    return kSendFailed;
  });
  std::this_thread::sleep_for(wait);
  return result;
}

int FromDcmi(int code) {
  static constexpr std::array<std::pair<int, int>, 13> kCodes = {{
      {dcmi::kOk, kOk},
      {dcmi::kBadParameter, kBadParameter},
      {dcmi::kNotPermitted, kNotPermitted},
      {dcmi::kTimedOut, 16},
      {dcmi::kBadDeviceId, kInvalidDevice},
      {dcmi::kNoSuchDevice, kNoDevice},
      {dcmi::kIoctlFailed, kIoctlFailed},
      {dcmi::kSendFailed, kSendFailed},
      {dcmi::kNotReady, kTryAgain},
      {dcmi::kNotInContainer, 13},
      {dcmi::kFileFailed, 38},
      {dcmi::kOccupied, kOccupied},
      {dcmi::kNotSupported, kNotSupported},
  }};
  for (const auto& [above, below] : kCodes) {
    if (above == code) return below;
  }
  return kInternal;
}

bool InPlainContainer() { return !IsPrivileged(OwnNode()->root()); }

}  // namespace npud::dsmi
