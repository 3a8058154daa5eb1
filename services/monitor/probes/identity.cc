#include "services/monitor/probes/identity.h"

#include <fmt/core.h>

#include "common/npu/board.h"
#include "common/npu/family.h"
#include "common/npu/vnpu_templates.h"
#include "services/monitor/probes/address_levels.h"

namespace npud::monitor {
namespace {

int64_t OrMinusOne(uint32_t id) { return id == dcmi::kNone ? int64_t{-1} : int64_t{id}; }

// Asking may take the card's MCU, which can fail while the chip is sound.
absl::Status ReadProduct(const Dcmi& driver, const DriverPaths&, Identity& identity) {
  if (!identity.chip.product().empty()) return absl::OkStatus();
  identity.chip.set_product(driver.Product(identity.chip).value_or(""));
  return absl::OkStatus();
}

absl::Status ReadMemorySize(const Dcmi& driver, const DriverPaths&, Identity& identity) {
  const absl::StatusOr<uint64_t> size = driver.HbmMegabytes(identity.chip);
  if (size.ok()) identity.board.set_hbm_megabytes(*size);
  return absl::OkStatus();
}

absl::Status ReadIp(const Dcmi& driver, const DriverPaths&, Identity& identity) {
  api::Chip& chip = identity.chip;
  chip.set_ip(IsVirtual(identity.board) ? "127.0.0.1" : driver.Ip(chip).value_or(chip.ip()));
  return absl::OkStatus();
}

absl::Status ReadSuperPod(const Dcmi& driver, const DriverPaths&, Identity& identity) {
  const absl::StatusOr<dcmi::SuperPodInfo> info = driver.SuperPod(identity.chip);
  if (absl::IsUnimplemented(info.status())) {
    identity.chip.clear_super_device_id();
    identity.board.clear_super_pod();
  }
  if (!info.ok()) return absl::OkStatus();
  identity.chip.set_super_device_id(info->sdid);
  api::SuperPod& pod = *identity.board.mutable_super_pod();
  pod.set_id(OrMinusOne(info->id));
  pod.set_server_index(OrMinusOne(info->server_id));
  pod.set_rack_id(OrMinusOne(info->chassis_id));
  pod.set_size(OrMinusOne(info->size));
  pod.set_type(info->type);
  return absl::OkStatus();
}

absl::Status ReadAddressLevels(const Dcmi& driver, const DriverPaths& paths, Identity& identity) {
  auto& [board, chip] = identity;
  if (!TraitsOf(board.family()).unified_bus) return absl::OkStatus();
  if (const auto eids = driver.Eids(chip); eids.ok()) {
    const std::vector<api::AddressLevel> levels = AddressLevelsOf(
        board, chip.physical_id(), ReadAttachments(paths, board, chip.physical_id(), *eids));
    chip.mutable_address_levels()->Assign(levels.begin(), levels.end());
  }
  return absl::OkStatus();
}

void ReadPlace(const Dcmi& driver, const DriverPaths& paths, api::Chip& chip) {
  if (const auto address = driver.PciAddress(chip); address.ok()) chip.set_pci_address(*address);
  const std::string affinity = driver.Cpus(chip).value_or("");
  const Path nodes = paths.sys / "devices/system/node";
  const auto cpus_of = [&](int node) {
    return ReadLine(nodes / fmt::format("node{}/cpulist", node));
  };
  int found = -1;
  if (!affinity.empty()) {
    for (const int node : NumberedEntries(nodes, "node")) {
      if (cpus_of(node) == affinity) found = node;
    }
  }
  if (found < 0 && !chip.pci_address().empty()) {
    const Path file = paths.sys / "bus/pci/devices" / chip.pci_address() / "numa_node";
    found = ParseInteger<int>(ReadLine(file)).value_or(-1);
  }
  if (found >= 0) chip.set_numa_node(found);
  chip.set_cpus(affinity.empty() && found >= 0 ? cpus_of(found) : affinity);
}

}  // namespace

absl::Status ReadModel(const Dcmi& driver, const DriverPaths& paths, Identity& identity) {
  auto& [board, chip] = identity;
  ASSIGN_OR_RETURN(const dcmi::ChipInfo info, driver.ChipInfo(chip));
  const absl::StatusOr<uint32_t> board_id = driver.BoardId(chip);
  if (!board_id.ok() && !absl::IsUnimplemented(board_id.status())) return board_id.status();
  const std::string name = TextOf(info.name);
  const api::Family family = RecogniseFamily(name, board_id.value_or(0));
  if (family == api::FAMILY_UNKNOWN) {
    return absl::UnimplementedError(fmt::format("npud does not support the chip \"{}\"", name));
  }
  board.set_family(family);
  board.set_chip_name(name);
  board.set_board_id(board_id.value_or(0));
  if (chip.product().empty()) chip.set_product(std::string(ProductNameOf(board)));
  if (board.ai_cores() == 0) board.set_ai_cores(info.ai_cores);
  if (const auto id = driver.MainboardId(chip); id.ok()) board.set_mainboard_id(*id);
  if (const auto version = driver.Version(); version.ok()) board.set_driver_version(*version);
  if (!chip.has_numa_node()) ReadPlace(driver, paths, chip);
  if (TraitsOf(family).resets_two_cards) {
    if (const auto card = driver.BrotherCard(chip); card.ok()) chip.set_brother_card_id(*card);
  }
  return absl::OkStatus();
}

absl::Status ReadDieId(const Dcmi& driver, const DriverPaths&, Identity& identity) {
  const absl::StatusOr<std::string> id = driver.DieId(identity.chip);
  identity.chip.set_die_id(id.value_or(""));
  return absl::IsUnimplemented(id.status()) ? absl::OkStatus() : id.status();
}

absl::Status ReadVnpus(const Dcmi& driver, const DriverPaths&, Identity& identity) {
  const absl::StatusOr<Dcmi::Slices> slices = driver.Vnpus(identity.chip);
  if (slices.ok()) {
    if (slices->ai_cores > 0) identity.board.set_ai_cores(slices->ai_cores);
    identity.chip.mutable_vnpus()->Assign(slices->vnpus.begin(), slices->vnpus.end());
    return absl::OkStatus();
  }
  if (absl::IsUnimplemented(slices.status()) || !HasVnpuTemplates(identity.board.family()) ||
      IsVirtual(identity.board)) {
    identity.chip.clear_vnpus();
    return absl::OkStatus();
  }
  return WithContext(absl::IsPermissionDenied(slices.status())
                         ? "cannot list its vNPUs; it may be split for virtual machines"
                         : "cannot list its vNPUs",
                     slices.status());
}

std::span<const IdentityStep> DetailSteps() {
  static constexpr std::array kSteps = {ReadProduct, ReadMemorySize, ReadIp, ReadSuperPod,
                                        ReadAddressLevels};
  return kSteps;
}

absl::Status ReadIdentity(const Dcmi& driver, const DriverPaths& paths, Identity& identity) {
  RETURN_IF_ERROR(ReadModel(driver, paths, identity));
  for (const IdentityStep step : DetailSteps()) RETURN_IF_ERROR(step(driver, paths, identity));
  return absl::OkStatus();
}

}  // namespace npud::monitor
