// The interface between Huawei's libdcmi.so and the HAL below it, as far as the simulator has it.
//
// The library passes many of its callers' structs straight down, so those come from dcmi.
#pragma once

#include "common/driver/abi.h"

namespace npud::dsmi {

// Return codes.
inline constexpr int kOk = 0;
inline constexpr int kNoDevice = 1;
inline constexpr int kInvalidDevice = 2;
inline constexpr int kInternal = 7;
inline constexpr int kBadParameter = 8;
inline constexpr int kIoctlFailed = 17;
inline constexpr int kSendFailed = 27;
inline constexpr int kNotPermitted = 46;
inline constexpr int kTryAgain = 51;
inline constexpr int kOccupied = 87;
inline constexpr int kNotSupported = 0xFFFE;

inline constexpr unsigned kBareMetal = 0x5A6B7C8D;

enum Platform : unsigned { kOnChip = 0, kOnHost = 1 };
enum class ResetStep { kWhole, kSetFlag, kClearFlag, kUnbind, kReset, kRemove, kRescan };
enum class Topic { kMemory = 9, kChip = 12, kVnpu = 52, kUb = 62, kUrma = 0x8010 };
enum class Resource { kProcesses = 8, kProcessMemory = 9, kProcessesInContainer = 10 };

struct ChipInfo {
  dcmi::Text<32> type, name, version;
};

struct PciInfo {
  uint32_t device_id, vendor, subvendor, subdevice_id, device, bus, function;
};

struct MemoryInfo {
  uint64_t size_kb, available_kb;
  uint32_t frequency;
  uint64_t huge_page_kb, huge_pages, free_huge_pages;
};

struct ResourceQuery {
  uint32_t owner_type, owner;
  Resource resource;
};

struct ResourceBuffer {
  uint32_t size;
  void* data;
};

struct EidList {
  uint32_t urma_device;  // an input
  std::array<dcmi::EidInfo, dcmi::kMaxEids> eids;
  uint32_t count;
};

// The resources that follow the name are those of the template.
struct VnpuRequest {
  dcmi::Text<16> template_name;
};

struct McuExchange {
  uint32_t request_size, write;
  struct {
    uint8_t lun, argument;
    uint16_t opcode;
    uint32_t offset, size;
    std::array<uint8_t, 1012> data;
  } request;
  struct {
    uint16_t error, opcode;
    uint32_t total_size, size;
    std::array<uint8_t, 1012> data;
  } reply;
};

static_assert(sizeof(EidList) == 784 && sizeof(McuExchange) == 2056);

// A chip is addressed by its logic ID unless the parameter says otherwise.
extern "C" {

int drvGetPlatformInfo(Platform* platform);
int dmanage_get_container_flag(unsigned* in_plain_container);
int devdrv_get_host_phy_mach_flag(int chip, unsigned* flag);

int dsmi_get_device_count(int* count);
int dsmi_get_all_device_count(int* count);
int dsmi_list_device(int* chips, int count);
int dsmi_get_phyid_from_logicid(int chip, unsigned* physical_id);
int dsmi_get_logicid_from_phyid(int physical_id, unsigned* chip);
int dsmi_get_multi_die_policy(unsigned* independent);
int dsmi_set_multi_die_policy(unsigned independent);

int dsmi_get_version(int chip, char* text, unsigned size, unsigned* length);
int dsmi_get_chip_info(int chip, ChipInfo* info);
int dsmi_get_computing_power_info(int chip, int kind, unsigned* ai_cores);
int dsmi_get_board_info(int chip, dcmi::BoardInfo* info);
int dsmi_get_mainboard_id(int physical_id, unsigned* id);
int dsmi_get_pcie_info(int chip, PciInfo* info);
int dsmi_get_pcie_info_v2(int chip, dcmi::PcieInfo* info);
int dsmi_get_device_die(int chip, dcmi::DieId* id);
int dsmi_get_hccs_status(int chip, int other, int* linked);
int dsmi_get_device_ip_address(int chip, int port_type, int port, dcmi::IpAddress* address,
                               dcmi::IpAddress* mask);

int dsmi_get_device_health(int chip, unsigned* health);
int dsmi_get_device_errorcode(int chip, int* count, unsigned* codes);
int dsmi_get_device_boot_status(int chip, int* status);
int dsmi_subscribe_fault_event(int chip, dcmi::EventFilter filter, dcmi::EventCallback callback);

int dsmi_get_hbm_info(int chip, dcmi::HbmInfo* info_in_kb);
int dsmi_get_memory_info_v2(int chip, MemoryInfo* info);
int dsmi_get_device_utilization_rate(int chip, int kind, unsigned* percent);
int dsmi_get_device_temperature(int chip, int* celsius);
int dsmi_get_soc_sensor_info(int chip, int sensor, int* value);
int dsmi_get_device_power_info(int chip, uint16_t* deciwatts);
int dsmi_get_device_frequency(int chip, int kind, unsigned* megahertz);
int dsmi_get_resource_info(int chip, ResourceQuery* query, ResourceBuffer* buffer);
int dsmi_passthru_mcu(int chip, McuExchange* exchange);

int dsmi_get_device_info(int chip, Topic topic, unsigned item, void* buffer, const unsigned* size);
int dsmi_set_device_info(int chip, Topic topic, unsigned item, const void* buffer, unsigned size);
int dsmi_create_vdevice(int chip, unsigned id, VnpuRequest* request, dcmi::VnpuCreated* created);
int dsmi_destroy_vdevice(int chip, unsigned id);

// `chip` may be dcmi::kAllChips for the whole of a reset.
int dsmi_hot_reset_atomic(int chip, ResetStep step);

}  // extern "C"

}  // namespace npud::dsmi
