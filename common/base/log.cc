#include "common/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <boost/json/serialize.hpp>
#include <map>
#include <mutex>

#include "common/base/clock.h"
#include "common/base/utf8.h"

namespace npud::log {
namespace {

constexpr size_t kLongestMessage = 1024;
constexpr int kLinesPerWindow = 20;
constexpr Duration kWindow = 10s;
constexpr size_t kKindLength = 32;
constexpr size_t kMostKinds = 256;

struct Allowance {
  Instant window_end;
  int written = 0;
  int left_out = 0;
};

struct State {
  State() { logger.set_level(spdlog::level::trace); }

  std::mutex mutex;
  spdlog::logger logger{"npud", std::make_shared<spdlog::sinks::stdout_sink_st>()};
  Level lowest = Level::kInfo;
  bool json = false;
  std::map<std::string, Allowance> allowances;  // by kind of message
};

State& TheState() {
  static auto* state = new State;  // never destroyed: driver threads may outlive main
  return *state;
}

}  // namespace

void Configure(std::string_view process, bool json) {
  State& state = TheState();
  state.json = json;
  state.logger.set_pattern(
      json
          ? fmt::format(R"({{"time":"%Y-%m-%dT%T.%f%z","level":"%l","service":"{}","message":%v}})",
                        process)
          : fmt::format("[%Y-%m-%d %T.%f][%l] {}: %v", process));
}

void SetLevel(Level lowest) {
  const std::scoped_lock lock(TheState().mutex);
  TheState().lowest = lowest;
}

void Write(Level level, fmt::string_view format, fmt::format_args arguments) {
  State& state = TheState();
  const std::scoped_lock lock(state.mutex);
  if (level < state.lowest) return;

  std::string message = fmt::vformat(format, arguments);
  // Many places log a bare status, and one of them must not silence the others.
  const std::string kind =
      format == "{}" ? message.substr(0, kKindLength) : std::string(format.data(), format.size());
  const Instant now = SteadyClock::now();
  if (state.allowances.size() > kMostKinds) {
    std::erase_if(state.allowances,
                  [&](const auto& entry) { return entry.second.window_end < now; });
  }
  Allowance& allowance = state.allowances[kind];
  if (now >= allowance.window_end) {
    allowance.window_end = now + kWindow;
    allowance.written = 0;
  }
  if (allowance.written == kLinesPerWindow) {
    ++allowance.left_out;
    return;
  }
  ++allowance.written;

  if (const int left_out = std::exchange(allowance.left_out, 0); left_out > 0) {
    message.insert(0, fmt::format("({} similar lines left out) ", left_out));
  }
  message = Excerpt(message, kLongestMessage);
  if (state.json) message = boost::json::serialize(boost::json::string_view(message));
  static constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info,
                                         spdlog::level::warn, spdlog::level::err,
                                         spdlog::level::critical};
  state.logger.log(kLevels.at(static_cast<int>(level) + 1), message);
}

}  // namespace npud::log
