// What each fault means and when it escalates: upstream's five policy files as plain data.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/clock.h"
#include "protos/hardware.pb.h"

namespace npud::monitor {

using Code = uint64_t;

// The codes that the monitor raises or treats specially.
// No fault: the driver says that a reset has ended.
inline constexpr Code kResetFinished = 0x8C2FA009;
inline constexpr Code kCardDropped = 0x40F84E00;
inline constexpr Code kHang = 0x200001002;
inline constexpr Code kLinkDown = 0x81078603;
inline constexpr Code kEthernetPortDown = 0x81078607;
inline constexpr Code kOneEthernetPortDown = 0x110000002;
inline constexpr Code kBothEthernetPortsDown = 0x110001024;
inline constexpr Code kUbPortDown = 0x81B18603;
inline constexpr Code kUbPortDownHere = 0x020001002;
inline constexpr Code kUbPortDownEverywhere = 0x020000002;
inline constexpr Code kMemoryFault = 0x80E01801;
inline constexpr std::array<Code, 2> kEchoesOfMemoryFault = {0x80C98009, 0x80CB8009};

// These count toward a chip's network health, and never toward its health.
// The driver's severities. A chip's health is the worst among its faults.
inline constexpr unsigned kMinorSeverity = 1;
inline constexpr unsigned kCriticalSeverity = 3;

bool IsNetworkCode(Code code);
// The four levels that a reset can cure.
bool IsRestartLevel(api::Level level);
std::optional<api::Level> LevelNamed(std::string_view name);
// Hex digits, with or without a "0x".
std::optional<Code> ParseCode(std::string_view hex);

class ChipLevels {
 public:
  // A code that is added twice keeps the more severe level. False if `hex` is no code.
  bool Add(std::string_view hex, api::Level level);
  bool Lists(Code code) const { return Find(code) != nullptr; }

  // An unlisted code is judged by its `severity` as the driver gave it, if it did.
  api::Level LevelOf(Code code, std::optional<unsigned> severity = std::nullopt) const;
  // Upper-case hex, with the leading zeros that it was listed with.
  std::string Spell(Code code) const;

 private:
  struct Entry {
    Code code;
    api::Level level;
    int digits;
  };
  const Entry* Find(Code code) const;

  std::vector<Entry> sorted_;
};

struct SwitchLevel {
  // Without spaces.
  std::string code;
  api::Level level;
};

struct FrequencyRule {
  Code code;
  Duration window;
  int times;
  api::Level level;
  // Since the last recovery. Without it, only an operator ends the escalation.
  std::optional<Duration> release_after;
};

struct DurationRule {
  Code code;
  Duration timeout;
  Duration recover_after;
  api::Level level;
};

struct Escalations {
  std::vector<FrequencyRule> by_frequency;
  std::vector<DurationRule> by_duration;

  const FrequencyRule* FrequencyOf(Code code) const;
  const DurationRule* DurationOf(Code code) const;
};

// The waits of online recovery.
struct Grace {
  Duration announce = 30s;
  Duration boot = 150s;
  Duration self_healing = 15s;
};

// A sample is idle if everything stays below these; memory may also equal its limit.
struct HangThresholds {
  bool enabled = true;
  double ai_core_percent = 5;
  double memory_rise = 0;
  double traffic_rise = 100;
  double cpu_seconds_rise = 5;
  int idle_samples = 5;
};

struct ResetHooks {
  bool out_of_band = true;
  bool events = true;
};

struct Policy {
  ChipLevels chip_levels;
  std::vector<SwitchLevel> switch_levels;
  Escalations escalations;
  Grace grace;
  HangThresholds hang;
  ResetHooks hooks;

  // The most severe listing, or LEVEL_NORMAL.
  api::Level SwitchLevelOf(std::string_view code) const;
};

Policy BuiltInPolicy();

}  // namespace npud::monitor
