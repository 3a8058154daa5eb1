#include "e2e/simulator/board.h"

namespace npud::sim {
namespace {

template <typename T>
bool IsOneOf(T value, std::initializer_list<std::type_identity_t<T>> values) {
  return std::ranges::find(values, value) != values.end();
}

// The top three bits of an A5's mainboard ID.
enum class A5Form : uint32_t { kPod, kKunpengServer, kX86Server, kCard };

bool HasForm(const Node& node, A5Form form) {
  return node.family == Family::kA5 && static_cast<A5Form>(node.mainboard >> 5U & 7U) == form;
}

// By the bin of the chip, which the board ID gives away.
bool Is910BTemplate(uint32_t board, std::string_view name) {
  if (IsOneOf(board, {0x13, 0x30, 0x31, 0x39, 0x3A, 0x43, 0x50, 0x51})) {
    return IsOneOf(name, {"vir06_1c_16g", "vir12_3c_32g"});
  }
  if (IsOneOf(board, {0x10, 0x12, 0x32, 0x38, 0x3B, 0x3E, 0x42, 0x53})) {
    return IsOneOf(name, {"vir05_1c_16g", "vir10_3c_32g"});
  }
  return IsOneOf(name, {"vir05_1c_8g", "vir10_3c_16g", "vir10_3c_16g_nm", "vir10_4c_16g_m"});
}

}  // namespace

bool IsSocBoard(const Node& node) {
  const bool on_pcie = node.board >= 0x64 && node.board <= 0x12C;
  return node.system_on_chip || (node.family == Family::k310B && !on_pcie);
}

bool IsCardBoard(const Node& node) {
  switch (node.family) {
    case Family::k310:
    case Family::k310P:
      return !node.system_on_chip;
    case Family::k910:
      return IsOneOf(node.board, {0x01, 0x03, 0x06});
    case Family::k910B:
      return IsAtlas300IA2(node) || IsOneOf(node.board, {0x10, 0x11, 0x12, 0x13});
    default:
      return HasForm(node, A5Form::kCard);
  }
}

bool IsDuo(const Chip& chip) { return View(chip.product).starts_with("Atlas 300I Duo"); }

bool HasUnifiedBus(const Node& node) {
  return HasForm(node, A5Form::kPod) || HasForm(node, A5Form::kKunpengServer);
}

bool IsAtlas300IA2(const Node& node) {
  return node.family == Family::k910B && IsOneOf(node.board, {0x28, 0x29});
}

bool IsKunpengA3(const Node& node) { return node.family == Family::kA3 && node.mainboard != 0x15; }

bool HasOutOfBandChannel(const Node& node) {
  if (node.family == Family::kA5) return HasUnifiedBus(node);
  return IsCardBoard(node) || IsKunpengA3(node);
}

int CheckTemplate(const Node& node, std::string_view name) {
  bool known = false;
  switch (node.family) {
    case Family::k310P:
      known = IsOneOf(name, {"vir01", "vir02", "vir02_1c", "vir04", "vir04_3c", "vir04_3c_ndvpp",
                             "vir04_4c_dvpp"});
      break;
    case Family::k910:
      known = IsOneOf(name, {"vir02", "vir04", "vir08", "vir16"});
      break;
    case Family::k910B:
      known = Is910BTemplate(node.board, name);
      break;
    default:
      return dcmi::kNotSupported;
  }
  return known ? dcmi::kOk : dcmi::kBadParameter;
}

int BrotherCard(const Node& node, const Chip& chip) {
  const bool atlas_9000 = IsOneOf(node.mainboard, {0x1C, 0x1D});
  return atlas_9000 ? -1 : (chip.card + 4) % 8;
}

bool ResetTogether(const Node& node, const Chip& a, const Chip& b) {
  if (node.family == Family::kA3) return a.card == b.card || BrotherCard(node, a) == b.card;
  if (IsDuo(a)) return a.card == b.card;
  return a.logic_id / node.reset_group == b.logic_id / node.reset_group;
}

// With a letter in the bus, which sysfs spells in lower case.
PciAddress PciAddressOf(const Node& node, const Chip& chip) {
  const bool is_310 = node.family == Family::k310;
  const Chip& first =
      is_310 || IsDuo(chip) ? *std::ranges::find(node.chips, chip.card, &Chip::card) : chip;
  return {0xA0U + first.physical_id, is_310 ? static_cast<unsigned>(chip.device) : 0};
}

dcmi::DieId DieIdOf(const Chip& chip) { return {0x0A1B2C3D, 1, 2, 3, chip.serial}; }

std::string CpusOf(int numa_node) {
  return std::to_string(numa_node * 24) + "-" + std::to_string(numa_node * 24 + 23);
}

}  // namespace npud::sim
