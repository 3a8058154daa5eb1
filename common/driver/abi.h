// The C interface of Huawei's libdcmi.so and liblingqu-dcmi.so, as far as npud uses it.
//
// The monitor finds these functions with dlsym and takes only their types from here. The simulator
// defines them. Sizes and offsets are those of the driver's headers, on x86-64 and arm64 alike.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace npud::dcmi {

// Return codes.
inline constexpr int kOk = 0;
inline constexpr int kBadParameter = -8001;
inline constexpr int kNotPermitted = -8002;
inline constexpr int kInternal = -8005;
inline constexpr int kTimedOut = -8006;
inline constexpr int kBadDeviceId = -8007;
inline constexpr int kNoSuchDevice = -8008;
inline constexpr int kIoctlFailed = -8009;
inline constexpr int kSendFailed = -8010;
inline constexpr int kNotReady = -8012;  // from the health call: booting, or off the bus
inline constexpr int kNotInContainer = -8013;
inline constexpr int kFileFailed = -8014;
inline constexpr int kOccupied = -8020;
inline constexpr int kNotConfigured = -8023;
inline constexpr int kNotSupported = -8255;

inline constexpr uint32_t kNone = 0xFFFFFFFF;  // an invalid value, or "the driver chooses"
inline constexpr int kAllChips = -1;
inline constexpr int kMaxCards = 64;
inline constexpr int kMaxFaultCodes = 128;
inline constexpr int kMaxProcesses = 64;  // documented as 32, but the driver writes up to 64
inline constexpr int kMaxVnpus = 32;
inline constexpr int kMaxUrmaDevices = 128;
inline constexpr int kMaxEids = 32;
inline constexpr uint32_t kResetFinishedEvent = 0x8C2FA009;
inline constexpr uint16_t kWholeSwitchChip = 0xFFFF;

enum Assertion : uint8_t { kRecovered = 0, kOccurred = 1, kOneOff = 2 };
// A fault's severity, and a chip's health, which is the worst of those.
enum Severity : unsigned { kMinor = 1, kCritical = 3 };
enum ResetChannel : int { kOutOfBand = 0, kInBand = 1 };
enum BootStatus : int { kNotStarted = 0, kInBios = 1, kReady = 16 };
enum Utilization : int { kAiCoreUse = 2, kHbmUse = 6 };
enum DieType : int { kNdie = 0, kVdie = 1, kDdie = 2 };
enum PortType : int { kRocePort = 1 };
enum IpType : int { kIpv4 = 0, kIpv6 = 1 };
enum InfoTopic : int { kChipTopic = 12, kVnpuTopic = 52 };
enum InfoItem : unsigned { kOneVnpu = 0, kAllVnpus = 1, kSuperPodItem = 1 };

// Text that need not end in NUL.
template <size_t size>
using Text = std::array<char, size>;

template <size_t size>
using Unused = std::array<uint8_t, size>;

struct ChipInfo {
  Text<32> type, name, version;
  uint32_t ai_cores;
};

struct ChipInfoV2 {
  ChipInfo base;
  Text<32> npu_name;
};

struct BoardInfo {
  uint32_t board_id, pcb_id, bom_id, slot_id;
};

struct PcieInfo {
  uint32_t vendor, subvendor, device_id, subdevice_id;
  int32_t domain;
  uint32_t bus, device, function;
  Unused<32> reserved;
};

using DieId = std::array<uint32_t, 5>;

struct HbmInfo {
  uint64_t size_mb;
  uint32_t frequency;
  uint64_t used_mb;
  int32_t temperature;
  uint32_t bandwidth_use;
};

struct IpAddress {
  std::array<uint8_t, 16> bytes;
  IpType type;  // also an input: the kind that is asked for
};

struct ProcessInfo {
  int32_t pid;
  uint64_t memory;
};

struct SuperPodInfo {
  uint32_t sdid, size, id, server_id, chassis_id;
  uint32_t type;  // some drivers set only the low byte
  Unused<24> reserved;
};

struct EventFilter {
  uint64_t flags;
  Unused<40> criteria;
};

struct Event {
  int32_t type;  // 0 for a fault
  alignas(8) uint32_t code;
  uint16_t logic_id;
  Unused<4> node;
  uint8_t severity;
  Assertion assertion;
  int32_t serial, notify_serial;
  uint64_t raised_at;  // in a recovery, still the time of the occurrence
  Text<256> name;
  Unused<64> rest;
};

using Eid = std::array<uint8_t, 16>;

struct EidInfo {
  alignas(8) Eid eid;
  uint32_t index;
};

struct VnpuRequest {
  uint32_t id, group;
  Text<32> template_name;
  Unused<64> reserved;
};

struct VnpuCreated {
  uint32_t id, bus, device, function, group;
  Unused<32> reserved;
};

// The base, computing and media resources of a chip or a vNPU.
struct Resources {
  std::array<uint64_t, 3> tokens;
  uint32_t group;
  Unused<36> rest_of_base;
  float ai_cores;
  Unused<148> rest;
};

struct VnpuInfo {
  uint32_t id;  // an input
  alignas(8) Text<16> template_name;
  uint32_t status, used_by_container, function, group;
  uint64_t container;
  Resources resources;
};

struct VnpuList {
  uint32_t count;
  std::array<uint32_t, kMaxVnpus> ids;
  uint32_t groups, group_bitmap;
  Resources resources;
};

struct SwitchEvent {
  uint32_t type, subtype;
  uint16_t peer_device, peer_id, chip, port;
  uint8_t severity;
  Assertion assertion;
  Unused<6> reserved;
  uint32_t serial, notify_serial;
  uint64_t raised_at;
  Unused<72> rest;
};

struct SwitchFilter {
  std::array<uint32_t, 5> criteria;
};

static_assert(sizeof(ChipInfo) == 100 && sizeof(ChipInfoV2) == 132 && sizeof(PcieInfo) == 64);
static_assert(sizeof(HbmInfo) == 32 && sizeof(IpAddress) == 20 && sizeof(ProcessInfo) == 16);
static_assert(sizeof(SuperPodInfo) == 48 && sizeof(EventFilter) == 48 && sizeof(EidInfo) == 24);
static_assert(sizeof(Event) == 360 && offsetof(Event, code) == 8);
static_assert(offsetof(Event, severity) == 18 && offsetof(Event, raised_at) == 32);
static_assert(sizeof(VnpuRequest) == 104 && sizeof(VnpuCreated) == 52);
static_assert(offsetof(Resources, group) == 24 && offsetof(Resources, ai_cores) == 64);
static_assert(sizeof(VnpuInfo) == 264 && offsetof(VnpuInfo, resources) == 48);
static_assert(sizeof(VnpuList) == 360 && offsetof(VnpuList, resources) == 144);
static_assert(sizeof(SwitchEvent) == 112 && offsetof(SwitchEvent, raised_at) == 32);
static_assert(sizeof(SwitchFilter) == 20);

using EventCallback = void (*)(Event*);
using SwitchCallback = void (*)(SwitchEvent*);

// Filters go by value. A pointer would work on arm64 by accident, and not on x86-64.
extern "C" {

// Version 1, on every family but A5. A chip is addressed by card and device.
int dcmi_init();
int dcmi_get_dcmi_version(char* text, unsigned size);
int dcmi_get_card_list(int* count, int* cards, int capacity);
int dcmi_get_device_num_in_card(int card, int* count);
int dcmi_get_device_logic_id(int* logic_id, int card, int device);
int dcmi_get_device_phyid_from_logicid(unsigned logic_id, unsigned* physical_id);
int dcmi_get_device_chip_info_v2(int card, int device, ChipInfoV2* info);
int dcmi_get_device_chip_info(int card, int device, ChipInfo* info);
int dcmi_get_device_board_info(int card, int device, BoardInfo* info);
int dcmi_get_mainboard_id(int card, int device, unsigned* id);
int dcmi_get_product_type(int card, int device, char* text, int size);
int dcmi_get_device_info(int card, int device, InfoTopic topic, InfoItem item, void* buffer,
                         unsigned* size);
int dcmi_get_device_health(int card, int device, unsigned* health);
int dcmi_get_device_errorcode_v2(int card, int device, int* count, unsigned* codes,
                                 unsigned capacity);
int dcmi_subscribe_fault_event(int card, int device, EventFilter filter, EventCallback callback);
int dcmi_get_device_ip(int card, int device, PortType type, int port, IpAddress* address,
                       IpAddress* mask);
int dcmi_get_device_hbm_info(int card, int device, HbmInfo* info);
int dcmi_get_device_utilization_rate(int card, int device, Utilization kind, unsigned* percent);
int dcmi_get_device_resource_info(int card, int device, ProcessInfo* processes, int* count);
int dcmi_get_device_die_v2(int card, int device, DieType type, DieId* id);
int dcmi_get_device_pcie_info_v2(int card, int device, PcieInfo* info);
int dcmi_get_affinity_cpu_info_by_device_id(int card, int device, char* text, int* length);
int dcmi_create_vdevice(int card, int device, VnpuRequest* request, VnpuCreated* created);
int dcmi_set_destroy_vdevice(int card, int device, unsigned id);
int dcmi_set_device_reset(int card, int device, ResetChannel channel);
int dcmi_get_device_boot_status(int card, int device, BootStatus* status);
int dcmi_get_netdev_brother_device(int card, int device, int* brother_card);
int dcmi_get_device_outband_channel_state(int card, int device, int* state);
int dcmi_pre_reset_soc(int card, int device);
int dcmi_rescan_soc(int card, int device);
int dcmi_set_multi_die_policy(int independent);

// Version 2, on A5. A chip is addressed by its logic ID.
int dcmiv2_init();
int dcmiv2_get_dcmi_version(char* text, unsigned size);
int dcmiv2_get_device_list(int* logic_ids, int* count, int capacity);
int dcmiv2_get_all_device_count(int* count);
int dcmiv2_get_chip_phy_id_by_dev_id(int chip, unsigned* physical_id);
int dcmiv2_get_device_chip_info(int chip, ChipInfoV2* info);
int dcmiv2_get_device_board_info(int chip, BoardInfo* info);
int dcmiv2_get_mainboard_id(int chip, unsigned* id);
int dcmiv2_get_device_info(int chip, InfoTopic topic, InfoItem item, void* buffer, unsigned* size);
int dcmiv2_get_device_health(int chip, unsigned* health);
int dcmiv2_get_device_error_code_list(int chip, int* count, unsigned* codes, unsigned capacity);
int dcmiv2_subscribe_fault_event(int chip, EventFilter filter, EventCallback callback);
int dcmiv2_get_device_hbm_info(int chip, HbmInfo* info);
int dcmiv2_get_device_utilization_rate(int chip, Utilization kind, unsigned* percent);
int dcmiv2_get_device_proc_mem_info(int chip, ProcessInfo* processes, int* count);
int dcmiv2_get_device_die_id(int chip, DieType type, DieId* id);
int dcmiv2_get_device_pcie_info(int chip, PcieInfo* info);
int dcmiv2_get_affinity_cpu_info_by_dev_id(int chip, char* text, int* length);
int dcmiv2_reset_device(int chip, ResetChannel channel);
int dcmiv2_get_device_boot_status(int chip, BootStatus* status);
int dcmiv2_get_urma_device_cnt(int chip, unsigned* count);
int dcmiv2_get_eid_list_by_urma_dev_index(int chip, unsigned index, EidInfo* list, unsigned* count);

// The switch library, on A3.
int lq_dcmi_init();
int lq_dcmi_subscribe_fault_event(SwitchFilter filter, SwitchCallback callback);
int lq_dcmi_get_fault_info(unsigned capacity, unsigned* count, SwitchEvent* faults);

}  // extern "C"

}  // namespace npud::dcmi
