#include "services/monitor/driver/identity.h"

#include <fmt/core.h>

#include "common/family.h"
#include "services/monitor/driver/address_levels.h"

namespace npud::monitor {
namespace {

int64_t OrMinusOne(uint32_t id) { return id == dcmi::kNone ? int64_t{-1} : int64_t{id}; }

void ReadSuperPod(const Dcmi& driver, Identity& identity) {
  const absl::StatusOr<dcmi::SuperPodInfo> info = driver.SuperPod(identity.chip);
  if (!info.ok()) return;
  identity.chip.set_super_device_id(info->sdid);
  api::SuperPod& pod = *identity.board.mutable_super_pod();
  pod.set_id(OrMinusOne(info->id));
  pod.set_server_index(OrMinusOne(info->server_id));
  pod.set_rack_id(OrMinusOne(info->chassis_id));
  pod.set_size(OrMinusOne(info->size));
  pod.set_type(info->type);
}

void ReadPlace(const Dcmi& driver, const Host& host, api::Chip& chip) {
  if (const auto address = driver.PciAddress(chip); address.ok()) chip.set_pci_address(*address);
  const std::string affinity = driver.Cpus(chip).value_or("");
  const Path nodes = host.sys / "devices/system/node";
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
    const Path file = host.sys / "bus/pci/devices" / chip.pci_address() / "numa_node";
    found = ParseInteger<int>(ReadLine(file)).value_or(-1);
  }
  if (found >= 0) chip.set_numa_node(found);
  chip.set_cpus(affinity.empty() && found >= 0 ? cpus_of(found) : affinity);
}

}  // namespace

absl::Status ReadIdentity(const Dcmi& driver, const Host& host, Identity& identity) {
  auto& [board, chip] = identity;
  ASSIGN_OR_RETURN(const dcmi::ChipInfo info, driver.ChipInfo(chip));
  const absl::StatusOr<uint32_t> board_id = driver.BoardId(chip);
  const absl::StatusOr<std::string> product = driver.Product(chip);
  if (!board_id.ok() && !absl::IsUnimplemented(board_id.status())) return board_id.status();
  const std::string name = TextOf(info.name);
  const api::Family family = RecogniseFamily(name, board_id.value_or(0));
  if (family == api::FAMILY_UNKNOWN) {
    return absl::UnimplementedError(fmt::format("npud does not support the chip \"{}\"", name));
  }
  // Only there does the product decide names, device nodes and resets.
  if (family == api::FAMILY_310P && !product.ok() && !absl::IsUnimplemented(product.status())) {
    return product.status();
  }
  board.set_family(family);
  board.set_chip_name(name);
  board.set_board_id(board_id.value_or(0));
  if (board.ai_cores() == 0) board.set_ai_cores(info.ai_cores);
  if (product.ok()) chip.set_product(*product);
  if (const auto id = driver.MainboardId(chip); id.ok()) board.set_mainboard_id(*id);
  if (const auto version = driver.Version(); version.ok()) board.set_driver_version(*version);
  if (const auto size = driver.HbmMegabytes(chip); size.ok()) board.set_hbm_megabytes(*size);
  if (const auto ip = driver.Ip(chip); ip.ok()) chip.set_ip(*ip);
  if (const auto id = driver.DieId(chip); id.ok()) chip.set_die_id(*id);
  if (name.find("vir") != std::string::npos) chip.set_ip("127.0.0.1");  // a vNPU given to a VM
  ReadSuperPod(driver, identity);
  if (!chip.has_numa_node()) ReadPlace(driver, host, chip);
  if (ResetReachOf(board, chip.product(), 0).brother_card) {
    if (const auto card = driver.BrotherCard(chip); card.ok()) chip.set_brother_card_id(*card);
  }
  if (TraitsOf(family).unified_bus) {
    if (const auto eids = driver.Eids(chip); eids.ok()) {
      const std::vector<api::AddressLevel> levels = AddressLevelsOf(
          board, chip.physical_id(), ReadAttachments(host, board, chip.physical_id(), *eids));
      chip.mutable_address_levels()->Assign(levels.begin(), levels.end());
    }
  }
  return absl::OkStatus();
}

absl::Status ReadVnpus(const Dcmi& driver, Identity& identity) {
  const absl::StatusOr<Dcmi::Slices> slices = driver.Vnpus(identity.chip);
  if (!slices.ok()) {
    const bool never_sliced =
        absl::IsUnimplemented(slices.status()) || !HasVnpuTemplates(identity.board.family());
    return never_sliced ? absl::OkStatus() : WithContext("cannot list its vNPUs", slices.status());
  }
  if (slices->ai_cores > 0) identity.board.set_ai_cores(slices->ai_cores);
  identity.chip.mutable_vnpus()->Assign(slices->vnpus.begin(), slices->vnpus.end());
  return absl::OkStatus();
}

}  // namespace npud::monitor
