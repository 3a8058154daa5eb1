// The calls that take a topic and an item, and the vNPUs that most of them are about.
#include <cstring>

#include "e2e/simulator/dsmi/hal.h"

namespace npud::dsmi {
namespace {

using namespace sim;

constexpr unsigned kHbmItem = 35;
constexpr unsigned kUrmaNameItem = 3;
constexpr unsigned kUrmaCountItem = 0;
constexpr unsigned kSriovItem = 3;

// The HAL checks these sizes before it asks anyone.
size_t SizeNeeded(Topic topic, unsigned item) {
  if (topic == Topic::kChip && item == dcmi::kSuperPodItem) return sizeof(dcmi::SuperPodInfo);
  if (topic != Topic::kVnpu) return 0;
  if (item == dcmi::kOneVnpu) return sizeof(dcmi::VnpuInfo);
  return item == dcmi::kAllVnpus ? sizeof(dcmi::VnpuList) : 0;
}

// A caller's buffer, which must be large enough for what is asked.
struct Buffer {
  template <typename T>
  int Fill(const auto& fill) const {
    return size < sizeof(T) ? kBadParameter : fill(*static_cast<T*>(data));
  }
  template <typename T>
  int Put(const T& value) const {
    return Fill<T>([&](T& place) { return place = value, kOk; });
  }

  void* data;
  unsigned size;
};

// The HAL fills what it has no figure for with ones.
template <typename T>
T Blank() {
  T blank;
  std::memset(&blank, 0xFF, sizeof(blank));
  return blank;
}

int GetVnpus(const Node& node, Chip& chip, unsigned item, Buffer buffer) {
  if (node.family == Family::k310 || node.family == Family::k310B) return kNotSupported;
  if (InPlainContainer() || node.virtual_machine || chip.split_for_vms) return kNotPermitted;
  if (item == dcmi::kAllVnpus) {
    auto list = Blank<dcmi::VnpuList>();
    list.count = 0;
    list.resources.ai_cores = static_cast<float>(node.ai_cores);
    for (const Vnpu& vnpu : chip.vnpus) list.ids[list.count++] = vnpu.id;
    return buffer.Put(list);
  }
  if (item != dcmi::kOneVnpu) return kNotSupported;
  return buffer.Fill<dcmi::VnpuInfo>([&](dcmi::VnpuInfo& info) {
    const Vnpu* vnpu = chip.vnpus.Find([&](const Vnpu& other) { return other.id == info.id; });
    if (!vnpu) return kBadParameter;
    info = Blank<dcmi::VnpuInfo>();
    info.id = vnpu->id;
    info.template_name = ToText<16>(View(vnpu->template_name));
    info.used_by_container = 0;
    info.group = info.resources.group = vnpu->group;
    info.resources.ai_cores = static_cast<float>(AiCoresOf(*vnpu));
    return kOk;
  });
}

int GetUrma(const Chip& chip, unsigned item, Buffer buffer) {
  if (item == kUrmaCountItem) return buffer.Put<uint32_t>(chip.urma_devices.size());
  return buffer.Fill<EidList>([&](EidList& list) {
    if (list.urma_device >= chip.urma_devices.size()) return kBadParameter;
    list.count = 0;
    for (const dcmi::Eid& eid : chip.urma_devices.begin()[list.urma_device]) {
      list.eids[list.count] = {eid, list.count};
      ++list.count;
    }
    return kOk;
  });
}

int GetInfo(const Node& node, Chip& chip, Topic topic, unsigned item, Buffer buffer) {
  if (topic == Topic::kVnpu) return GetVnpus(node, chip, item, buffer);
  if (topic == Topic::kChip && item == dcmi::kSuperPodItem && node.in_super_pod) {
    dcmi::SuperPodInfo info = node.super_pod;
    info.sdid += chip.physical_id;
    return buffer.Put(info);
  }
  if (node.family != Family::kA5) return kNotSupported;
  if (topic == Topic::kUrma) return GetUrma(chip, item, buffer);
  if (topic == Topic::kMemory && item == kHbmItem) {
    return buffer.Put(std::array<uint32_t, 2>{static_cast<uint32_t>(node.hbm_mb) << 10U, 0});
  }
  if (topic == Topic::kUb && item == kUrmaNameItem) {
    return buffer.Put(ToText<64>("udma" + std::to_string(chip.physical_id)));
  }
  return kNotSupported;
}

// The kernel sends the messages about vNPUs, and reports any failure of one as a bad parameter.
int AskThroughKernel(int chip, std::string_view call,
                     const std::function<int(Node&, Chip&)>& body) {
  const int result = OnChip(chip, call, Route::kMessage, body);
  return result == kSendFailed ? kBadParameter : result;
}

int ChangeVnpus(int chip, std::string_view call, const std::function<int(Node&, Chip&)>& change) {
  return AskThroughKernel(chip, call, [&](Node& node, Chip& found) {
    return InPlainContainer() ? kNotPermitted : FromDcmi(change(node, found));
  });
}

}  // namespace

extern "C" {

int dsmi_get_device_info(int chip, Topic topic, unsigned item, void* buffer, const unsigned* size) {
  if (*size < SizeNeeded(topic, item)) return kBadParameter;
  std::string_view call = topic == Topic::kMemory ? "get_device_hbm_info" : "get_device_info";
  if (topic == Topic::kUrma) {
    call = item == kUrmaCountItem ? "get_urma_device_cnt" : "get_eid_list_by_urma_dev_index";
  }
  const auto get = [&](const Node& node, Chip& found) {
    return GetInfo(node, found, topic, item, {buffer, *size});
  };
  if (topic == Topic::kVnpu) return AskThroughKernel(chip, call, get);
  const bool host_knows = topic == Topic::kChip || topic == Topic::kUb;
  return OnChip(chip, call, host_knows ? Route::kHost : Route::kMessage, get);
}

// The library switches a 910B to SR-IOV before its first vNPU, and back after its last.
int dsmi_set_device_info(int chip, Topic topic, unsigned item, const void*, unsigned) {
  if (topic != Topic::kVnpu || item != kSriovItem) return kNotSupported;
  return ChangeVnpus(chip, "set_device_info", [](Node&, Chip&) { return dcmi::kOk; });
}

int dsmi_create_vdevice(int chip, unsigned id, VnpuRequest* request, dcmi::VnpuCreated* created) {
  return ChangeVnpus(chip, "create_vdevice", [&](Node& node, Chip& found) {
    if (id != dcmi::kNone) return dcmi::kBadParameter;
    Vnpu vnpu{};
    const int result =
        CreateVnpu(OwnNode()->root(), node, found, View(request->template_name), vnpu);
    *created = {vnpu.id, dcmi::kNone, dcmi::kNone, dcmi::kNone, vnpu.group};
    return result;
  });
}

int dsmi_destroy_vdevice(int chip, unsigned id) {
  return ChangeVnpus(chip, "set_destroy_vdevice",
                     [&](Node&, Chip& found) { return DestroyVnpu(OwnNode()->root(), found, id); });
}

}  // extern "C"

}  // namespace npud::dsmi
