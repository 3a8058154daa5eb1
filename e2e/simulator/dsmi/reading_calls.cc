// Memory, load, sensors and processes, and the board's microcontroller (MCU).
#include <cstring>
#include <map>

#include "e2e/simulator/dsmi/hal.h"

namespace npud::dsmi {
namespace {

using namespace sim;

constexpr int kCelsius = 40;
constexpr uint16_t kDeciwatts = 900;
constexpr unsigned kMegahertz = 1600;

// By the library, in one call.
constexpr int kMcuTries = 10;

enum McuOpcode : uint16_t {
  kHealth = 0x01,
  kFaultCodes = 0x02,
  kTemperature = 0x03,
  kPower = 0x04,
  kBoardId = 0x0F,
  kPcbId = 0x10,
  kBomId = 0x28,
};

template <typename T>
int Read(int chip, std::string_view call, T* reading, T value) {
  return OnChip(chip, call, Route::kMessage, [&](Node&, Chip&) {
    *reading = value;
    return kOk;
  });
}

// The library tells the models of 310P card apart by it.
uint16_t McuBoardId(const Chip& chip) {
  const std::map<std::string_view, uint16_t> ids = {{"Atlas 300I Pro", 0xAB},
                                                    {"Atlas 300V Pro", 0xAF},
                                                    {"Atlas 300V", 0xB6},
                                                    {"Atlas 300I Duo", 0xB1},
                                                    {"Atlas 300I DuoA", 0xB7}};
  const auto found = ids.find(View(chip.product));
  return found == ids.end() ? chip.board : found->second;
}

std::optional<uint16_t> AskMcu(const Chip& chip, uint16_t opcode) {
  switch (opcode) {
    case kBoardId:
      return McuBoardId(chip);
    case kTemperature:
      return kCelsius;
    case kPower:
      return kDeciwatts;
    case kHealth:
    case kFaultCodes:
    case kPcbId:
    case kBomId:
      return 0;
    default:
      return std::nullopt;
  }
}

}  // namespace

extern "C" {

int dsmi_get_hbm_info(int chip, dcmi::HbmInfo* info_in_kb) {
  return OnChip(chip, "get_device_hbm_info", Route::kMessage, [&](const Node& node, Chip&) {
    *info_in_kb = {.size_mb = static_cast<uint64_t>(node.hbm_mb) << 10U, .temperature = kCelsius};
    return node.hbm_mb > 0 ? kOk : kNotSupported;
  });
}

int dsmi_get_memory_info_v2(int chip, MemoryInfo* info) {
  return OnChip(chip, "get_device_memory_info", Route::kMessage, [&](const Node& node, Chip&) {
    // The library picks its vNPU templates by this size.
    const uint64_t size_kb = (node.family == Family::k310P ? 24U : 16U) << 20U;
    *info = {size_kb, size_kb, kMegahertz};
    return kOk;
  });
}

int dsmi_get_device_utilization_rate(int chip, int kind, unsigned* percent) {
  return OnChip(chip, "get_device_utilization_rate", Route::kMessage, [&](Node& node, Chip& found) {
    *percent = 0;
    if (kind == dcmi::kAiCoreUse) *percent = found.ai_core_use;
    if (kind == dcmi::kHbmUse) *percent = found.hbm_use;
    return kind == dcmi::kHbmUse && node.hbm_mb == 0 ? kNotSupported : kOk;
  });
}

int dsmi_get_device_temperature(int chip, int* celsius) {
  return Read(chip, "get_device_temperature", celsius, kCelsius);
}

int dsmi_get_soc_sensor_info(int chip, int /*sensor*/, int* value) {
  return Read(chip, "get_device_sensor_info", value, kCelsius);
}

int dsmi_get_device_power_info(int chip, uint16_t* deciwatts) {
  return Read(chip, "get_device_power_info", deciwatts, kDeciwatts);
}

int dsmi_get_device_frequency(int chip, int /*kind*/, unsigned* megahertz) {
  return Read(chip, "get_device_frequency", megahertz, kMegahertz);
}

int dsmi_get_resource_info(int chip, ResourceQuery* query, ResourceBuffer* buffer) {
  return OnChip(chip, "get_device_resource_info", Route::kHost, [&](Node&, const Chip& found) {
    if (found.dropped) return kBadParameter;
    switch (query->resource) {
      case Resource::kProcesses:
      case Resource::kProcessesInContainer:
        if (buffer->size < found.processes.size() * sizeof(int)) return kBadParameter;
        std::ranges::copy(found.processes, static_cast<int*>(buffer->data));
        return kOk;
      case Resource::kProcessMemory:
        *static_cast<uint64_t*>(buffer->data) = 1U << 30U;
        return std::ranges::count(found.processes, query->owner) > 0 ? kOk : kBadParameter;
    }
    return kNotSupported;
  });
}

// The chip relays the message, so the MCU of a chip that is down cannot be reached.
int dsmi_passthru_mcu(int chip, McuExchange* exchange) {
  const uint16_t opcode = exchange->request.opcode;
  const std::string_view call = opcode == kBoardId ? "get_product_type" : "ask_mcu";
  const auto ask = [&](Node&, const Chip& found) {
    if (found.mcu_silent) return kInternal;
    const std::optional<uint16_t> word = AskMcu(found, opcode);
    const uint32_t size = word ? std::min<uint32_t>(exchange->request.size, sizeof(*word)) : 0;
    exchange->reply = {.error = word ? uint16_t{0} : uint16_t{1},
                       .opcode = opcode,
                       .total_size = size,
                       .size = size};
    if (word) std::memcpy(exchange->reply.data.data(), &*word, size);
    return kOk;
  };
  thread_local int failures = 0;
  const int result =
      OnChip(chip, call, Route::kMessage, ask, failures > 0 ? Stage::kLate : Stage::kEarly);
  failures = result == kOk ? 0 : (failures + 1) % kMcuTries;
  return result;
}

}  // extern "C"

}  // namespace npud::dsmi
