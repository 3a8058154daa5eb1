#include "common/driver/dcmi.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>

// A call as it is named in abi.h, which is slow after the given time.
#define CALL_WITHIN(slow_after, name, ...) \
  CallDriver(slow_after, #name, NPUD_DRIVER_SYMBOL(library_, name) __VA_OPT__(, ) __VA_ARGS__)
// A read; the same with the chip's address first, in either version.
#define CALL(...) CALL_WITHIN(kSlowRead, __VA_ARGS__)
#define CALL_V1(name, ...) CALL(name, chip.card_id(), chip.device_id() __VA_OPT__(, ) __VA_ARGS__)
#define CALL_V2(name, ...) CALL(name, chip.logic_id(), __VA_ARGS__)
#define CALL_EITHER(v1, v2, ...) (v2_ ? CALL_V2(v2, __VA_ARGS__) : CALL_V1(v1, __VA_ARGS__))
#define CHANGE_V1(slow_after, name, ...) \
  CALL_WITHIN(slow_after, name, chip.card_id(), chip.device_id() __VA_OPT__(, ) __VA_ARGS__)

namespace npud {
namespace {

constexpr int kMostDevicesInCard = 4;
constexpr unsigned kHighestId = 255;

struct Failure {
  int result;
  absl::StatusCode code;
  const char* meaning;
};

constexpr auto kFailures = std::to_array<Failure>({
    {dcmi::kNotPermitted, absl::StatusCode::kPermissionDenied, "not permitted"},
    {dcmi::kNoSuchDevice, absl::StatusCode::kNotFound, "no such device"},
    {dcmi::kNotReady, absl::StatusCode::kUnavailable, "not ready"},
    {dcmi::kOccupied, absl::StatusCode::kResourceExhausted, "occupied"},
    {dcmi::kNotConfigured, absl::StatusCode::kNotFound, "not configured"},
    {dcmi::kNotSupported, absl::StatusCode::kUnimplemented, "not supported"},
});

// The first `count` items, however wrong the driver's count is.
template <typename T, size_t size>
std::span<const T> Filled(const std::array<T, size>& items, int64_t count) {
  return std::span(items).first(std::clamp<int64_t>(count, 0, size));
}

api::Chip ChipWith(unsigned physical_id, int logic_id, int card, int device) {
  api::Chip chip;
  chip.set_physical_id(static_cast<int>(physical_id));
  chip.set_logic_id(logic_id);
  chip.set_card_id(card);
  chip.set_device_id(device);
  return chip;
}

}  // namespace

absl::Status DriverStatus(std::string_view call, int result) {
  if (result == dcmi::kOk) return absl::OkStatus();
  const std::string text = fmt::format("the driver's {} returned {}", call, result);
  const auto* known = std::ranges::find(kFailures, result, &Failure::result);
  if (known == kFailures.end()) return absl::InternalError(text);
  return {known->code, fmt::format("{} ({})", text, known->meaning)};
}

absl::StatusOr<Dcmi> Dcmi::Initialise(const Library& library) {
  const absl::Status first =
      CallDriver(kSlowChange, "dcmi_init", NPUD_DRIVER_SYMBOL(library, dcmi_init));
  if (first.ok()) return Dcmi(library, false);
  const absl::Status second =
      CallDriver(kSlowChange, "dcmiv2_init", NPUD_DRIVER_SYMBOL(library, dcmiv2_init));
  if (second.ok()) return Dcmi(library, true);
  return absl::IsUnimplemented(first) ? second : first;
}

absl::StatusOr<Dcmi::Listing> Dcmi::List() const { return v2_ ? ListDevices() : ListCards(); }

absl::StatusOr<Dcmi::Listing> Dcmi::ListCards() const {
  std::array<int, dcmi::kMaxCards> cards{};
  int card_count = 0;
  RETURN_IF_ERROR(CALL(dcmi_get_card_list, &card_count, cards.data(), dcmi::kMaxCards));
  Listing listing;
  for (const int card : Filled(cards, card_count)) {
    int devices = 0;
    if (card < 0 || !CALL(dcmi_get_device_num_in_card, card, &devices).ok()) {
      listing.incomplete = "the driver lists a card that it cannot read";
      continue;
    }
    for (int device = 0; device < std::min(devices, kMostDevicesInCard); ++device) {
      int logic = 0;
      unsigned physical = 0;
      if (CALL(dcmi_get_device_logic_id, &logic, card, device).ok() &&
          CALL(dcmi_get_device_phyid_from_logicid, logic, &physical).ok() &&
          physical <= kHighestId) {
        listing.chips.push_back(ChipWith(physical, logic, card, device));
      } else {
        listing.incomplete = fmt::format("the driver cannot number a chip of card {}", card);
      }
    }
  }
  DropFalseAddresses(listing);
  return listing;
}

// An A3 die that was down at init is listed with the logic ID of another, and answers as that one.
// Only the true address is on the card that its board names.
void Dcmi::DropFalseAddresses(Listing& listing) const {
  const std::vector<api::Chip> all = std::exchange(listing.chips, {});
  for (const api::Chip& chip : all) {
    const auto twins = [&](const std::vector<api::Chip>& chips) {
      return std::ranges::count(chips, chip.logic_id(), &api::Chip::logic_id);
    };
    dcmi::BoardInfo board{};
    if (twins(all) == 1 ||
        (twins(listing.chips) == 0 && CALL_V1(dcmi_get_device_board_info, &board).ok() &&
         std::cmp_equal(board.slot_id, chip.card_id()))) {
      listing.chips.push_back(chip);
    } else {
      listing.incomplete =
          fmt::format("the driver cannot number a chip of card {}", chip.card_id());
    }
  }
}

absl::StatusOr<Dcmi::Listing> Dcmi::ListDevices() const {
  std::array<int, dcmi::kMaxCards> logic_ids{};
  int count = 0;
  RETURN_IF_ERROR(CALL(dcmiv2_get_device_list, logic_ids.data(), &count, dcmi::kMaxCards));
  Listing listing;
  for (const int logic : Filled(logic_ids, count)) {
    unsigned physical = 0;
    if (CALL(dcmiv2_get_chip_phy_id_by_dev_id, logic, &physical).ok() && physical <= kHighestId) {
      listing.chips.push_back(ChipWith(physical, logic, -1, -1));
    }
  }
  if (int all = 0; CALL(dcmiv2_get_all_device_count, &all).ok()) count = std::max(count, all);
  if (std::ssize(listing.chips) < count) {
    listing.incomplete =
        fmt::format("the driver lists {} of {} chips", listing.chips.size(), count);
  }
  return listing;
}

absl::StatusOr<std::string> Dcmi::Version() const {
  dcmi::Text<33> text{};
  RETURN_IF_ERROR(v2_ ? CALL(dcmiv2_get_dcmi_version, text.data(), text.size())
                      : CALL(dcmi_get_dcmi_version, text.data(), text.size()));
  return TextOf(text);
}

absl::Status Dcmi::Subscribe(dcmi::EventCallback callback) const {
  const api::Chip chip = ChipWith(0, dcmi::kAllChips, dcmi::kAllChips, dcmi::kAllChips);
  return CALL_EITHER(dcmi_subscribe_fault_event, dcmiv2_subscribe_fault_event, dcmi::EventFilter{},
                     callback);
}

absl::Status Dcmi::SetDiePolicy(bool independent) const {
  return CALL_WITHIN(kSlowChange, dcmi_set_multi_die_policy, independent ? 1 : 0);
}

absl::StatusOr<dcmi::ChipInfo> Dcmi::ChipInfo(Chip chip) const {
  dcmi::ChipInfoV2 info{};
  absl::Status status =
      CALL_EITHER(dcmi_get_device_chip_info_v2, dcmiv2_get_device_chip_info, &info);
  if (status.ok()) return info.base;
  if (v2_) return status;
  info = {};
  RETURN_IF_ERROR(CALL_V1(dcmi_get_device_chip_info, &info.base));
  return info.base;
}

absl::StatusOr<uint32_t> Dcmi::BoardId(Chip chip) const {
  dcmi::BoardInfo info{};
  RETURN_IF_ERROR(CALL_EITHER(dcmi_get_device_board_info, dcmiv2_get_device_board_info, &info));
  return info.board_id;
}

absl::StatusOr<uint32_t> Dcmi::MainboardId(Chip chip) const {
  unsigned id = 0;
  RETURN_IF_ERROR(CALL_EITHER(dcmi_get_mainboard_id, dcmiv2_get_mainboard_id, &id));
  if (id == dcmi::kNone) return absl::UnimplementedError("the driver has no mainboard ID");
  return id;
}

absl::StatusOr<std::string> Dcmi::Product(Chip chip) const {
  dcmi::Text<65> text{};
  if (!v2_) {
    RETURN_IF_ERROR(CALL_V1(dcmi_get_product_type, text.data(), text.size()));
  }
  return TextOf(text);
}

template <typename Info>
absl::Status Dcmi::GetInfo(Chip chip, dcmi::InfoTopic topic, dcmi::InfoItem item,
                           Info& info) const {
  unsigned size = sizeof(info);
  return CALL_EITHER(dcmi_get_device_info, dcmiv2_get_device_info, topic, item, &info, &size);
}

absl::StatusOr<dcmi::SuperPodInfo> Dcmi::SuperPod(Chip chip) const {
  dcmi::SuperPodInfo info{};
  RETURN_IF_ERROR(GetInfo(chip, dcmi::kChipTopic, dcmi::kSuperPodItem, info));
  info.type &= 0xFFU;
  return info;
}

absl::StatusOr<uint64_t> Dcmi::HbmMegabytes(Chip chip) const {
  dcmi::HbmInfo info{};
  RETURN_IF_ERROR(CALL_EITHER(dcmi_get_device_hbm_info, dcmiv2_get_device_hbm_info, &info));
  if (info.temperature < 0) return absl::InternalError("the driver's HBM figures are invalid");
  return info.size_mb;
}

absl::StatusOr<std::string> Dcmi::Ip(Chip chip) const {
  if (v2_) return "";
  for (const auto& [type, family] : {std::pair{dcmi::kIpv4, AF_INET}, {dcmi::kIpv6, AF_INET6}}) {
    dcmi::IpAddress address{.type = type};
    dcmi::IpAddress mask{.type = type};
    const absl::Status status = CALL_V1(dcmi_get_device_ip, dcmi::kRocePort, 0, &address, &mask);
    if (absl::IsNotFound(status) || (type == dcmi::kIpv6 && !status.ok())) continue;
    RETURN_IF_ERROR(status);
    dcmi::Text<INET6_ADDRSTRLEN> text{};
    inet_ntop(family, address.bytes.data(), text.data(), text.size());
    return TextOf(text).starts_with("fe80") ? "" : TextOf(text);  // link-local: of no use to a peer
  }
  return "";
}

absl::StatusOr<std::string> Dcmi::DieId(Chip chip) const {
  dcmi::DieId id{};
  RETURN_IF_ERROR(CALL_EITHER(dcmi_get_device_die_v2, dcmiv2_get_device_die_id,
                              v2_ ? dcmi::kDdie : dcmi::kVdie, &id));
  const auto all_are = [&](uint32_t word) {
    return std::ranges::count(id, word) == std::ssize(id);
  };
  return all_are(0) || all_are(dcmi::kNone) ? "" : fmt::format("{:08X}", fmt::join(id, "-"));
}

absl::StatusOr<std::string> Dcmi::PciAddress(Chip chip) const {
  dcmi::PcieInfo info{};
  RETURN_IF_ERROR(CALL_EITHER(dcmi_get_device_pcie_info_v2, dcmiv2_get_device_pcie_info, &info));
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", info.domain, info.bus, info.device,
                     info.function);
}

absl::StatusOr<std::string> Dcmi::Cpus(Chip chip) const {
  dcmi::Text<4096> text{};  // the call takes no size
  int length = 0;
  RETURN_IF_ERROR(CALL_EITHER(dcmi_get_affinity_cpu_info_by_device_id,
                              dcmiv2_get_affinity_cpu_info_by_dev_id, text.data(), &length));
  return TextOf(text);
}

absl::StatusOr<int> Dcmi::BrotherCard(Chip chip) const {
  int card = -1;
  RETURN_IF_ERROR(CALL_V1(dcmi_get_netdev_brother_device, &card));
  return card;
}

absl::StatusOr<std::vector<std::vector<dcmi::Eid>>> Dcmi::Eids(Chip chip) const {
  unsigned device_count = 0;
  RETURN_IF_ERROR(CALL_V2(dcmiv2_get_urma_device_cnt, &device_count));
  std::vector<std::vector<dcmi::Eid>> devices;
  for (unsigned index = 0; index < std::min<unsigned>(device_count, dcmi::kMaxUrmaDevices);
       ++index) {
    std::array<dcmi::EidInfo, dcmi::kMaxEids> list{};
    unsigned count = list.size();
    if (!CALL_V2(dcmiv2_get_eid_list_by_urma_dev_index, index, list.data(), &count).ok()) continue;
    if (count > 0) devices.emplace_back();
    for (const dcmi::EidInfo& info : Filled(list, count)) devices.back().push_back(info.eid);
  }
  return devices;
}

absl::StatusOr<unsigned> Dcmi::Health(Chip chip) const {
  unsigned health = 0;
  const absl::Status status =
      CALL_EITHER(dcmi_get_device_health, dcmiv2_get_device_health, &health);
  // Version 2 goes on to ask the chip itself, and fails with the host's answer already written.
  if (health == dcmi::kNone || (health == dcmi::kCritical && !status.ok())) {
    return absl::UnavailableError("the chip is gone");
  }
  RETURN_IF_ERROR(status);
  return health;
}

absl::StatusOr<std::vector<uint64_t>> Dcmi::FaultCodes(Chip chip) const {
  std::array<unsigned, dcmi::kMaxFaultCodes> codes{};
  int count = 0;
  RETURN_IF_ERROR(CALL_EITHER(dcmi_get_device_errorcode_v2, dcmiv2_get_device_error_code_list,
                              &count, codes.data(), dcmi::kMaxFaultCodes));
  return std::vector<uint64_t>(codes.data(), codes.data() + Filled(codes, count).size());
}

absl::StatusOr<std::vector<int>> Dcmi::Processes(Chip chip) const {
  std::array<dcmi::ProcessInfo, dcmi::kMaxProcesses> processes{};
  int count = 0;
  absl::Status status = CALL_EITHER(dcmi_get_device_resource_info, dcmiv2_get_device_proc_mem_info,
                                    processes.data(), &count);
  if (!status.ok()) {
    // The call fails as a whole when a process ends under it. Those before it are there all the
    // same.
    count = static_cast<int>(std::ranges::find(processes, 0, &dcmi::ProcessInfo::pid) -
                             processes.begin());
    if (count == 0) return status;
  }
  std::vector<int> pids;
  for (const dcmi::ProcessInfo& process : Filled(processes, count)) pids.push_back(process.pid);
  std::ranges::sort(pids);
  return pids;
}

absl::StatusOr<unsigned> Dcmi::Use(Chip chip, dcmi::Utilization kind) const {
  unsigned percent = 0;
  RETURN_IF_ERROR(CALL_EITHER(dcmi_get_device_utilization_rate, dcmiv2_get_device_utilization_rate,
                              kind, &percent));
  return percent;
}

absl::StatusOr<Dcmi::Slices> Dcmi::Vnpus(Chip chip) const {
  dcmi::VnpuList list{};
  RETURN_IF_ERROR(GetInfo(chip, dcmi::kVnpuTopic, dcmi::kAllVnpus, list));
  Slices slices;
  const float cores = list.resources.ai_cores;
  if (cores >= 1 && cores <= 1024) slices.ai_cores = static_cast<uint32_t>(cores);
  for (const uint32_t id : Filled(list.ids, list.count)) {
    dcmi::VnpuInfo info{.id = id};
    const absl::Status status = GetInfo(chip, dcmi::kVnpuTopic, dcmi::kOneVnpu, info);
    if (!status.ok())
      return absl::InternalError(status.message());  // the chip is sliced, after all
    api::Vnpu& vnpu = slices.vnpus.emplace_back();
    vnpu.set_id(id);
    vnpu.set_template_name(TextOf(info.template_name));
    vnpu.set_group_id(info.resources.group);
  }
  std::ranges::sort(slices.vnpus, {}, &api::Vnpu::id);
  return slices;
}

absl::StatusOr<uint32_t> Dcmi::CreateVnpu(Chip chip, const std::string& template_name) const {
  dcmi::VnpuRequest request{.id = dcmi::kNone, .group = dcmi::kNone};
  template_name.copy(request.template_name.data(), request.template_name.size() - 1);
  dcmi::VnpuCreated created{};
  RETURN_IF_ERROR(CHANGE_V1(kSlowChange, dcmi_create_vdevice, &request, &created));
  return created.id;
}

absl::Status Dcmi::DestroyVnpu(Chip chip, uint32_t id) const {
  return CHANGE_V1(kSlowChange, dcmi_set_destroy_vdevice, id);
}

absl::Status Dcmi::Reset(Chip chip, dcmi::ResetChannel channel) const {
  const Duration slow_after = channel == dcmi::kInBand ? kSlowReset : kSlowOutOfBandReset;
  return v2_ ? CALL_WITHIN(slow_after, dcmiv2_reset_device, chip.logic_id(), channel)
             : CHANGE_V1(slow_after, dcmi_set_device_reset, channel);
}

absl::Status Dcmi::PrepareOutOfBand(Chip chip) const {
  int state = 0;
  RETURN_IF_ERROR(CHANGE_V1(kSlowReset, dcmi_get_device_outband_channel_state, &state));
  if (state != 1) return absl::FailedPreconditionError("the out-of-band channel cannot be used");
  return CHANGE_V1(kSlowReset, dcmi_pre_reset_soc);
}

absl::Status Dcmi::Rescan(Chip chip) const { return CHANGE_V1(kSlowReset, dcmi_rescan_soc); }

bool Dcmi::HasBooted(Chip chip) const {
  dcmi::BootStatus status = dcmi::kInBios;
  return CALL_EITHER(dcmi_get_device_boot_status, dcmiv2_get_device_boot_status, &status).ok() &&
         status == dcmi::kReady;
}

}  // namespace npud
