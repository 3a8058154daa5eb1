// The simulated libdcmi.so's calls about vNPUs.
#include <cstring>
#include <fstream>

#include "e2e/simulator/behaviour.h"
#include "e2e/simulator/dcmi_calls.h"
#include "e2e/simulator/library.h"

namespace npud::sim {
namespace {

using dcmi::kBadParameter;
using dcmi::kNotPermitted;
using dcmi::kNotSupported;
using dcmi::kOk;

// Only upstream's plugin asks for these two, and it makes no use of the figures.
constexpr unsigned kFreeResources = 2;
constexpr unsigned kOneVnpuWithUse = 5;

int MayChangeVnpus(const Call& call) {
  const Node& node = call.node;
  const Session& session = call.session;
  if (node.family == Family::k310B || node.family == Family::kA5) return kNotSupported;
  const bool bare_host_only = node.family == Family::k310;
  return session.unprivileged || (bare_host_only && session.in_container) ? kNotPermitted : kOk;
}

// A 310P's or 910's templates depend on it. Any chip of the card may tell it.
bool KnowsMemorySize(Call& call, int card) {
  return call.node.family == Family::k910B ||
         std::ranges::any_of(call.session.listed, [&](const Seen& seen) {
           return seen.card == card && call.AskChip(ChipOf(call.node, seen.physical_id)) == kOk;
         });
}

// The library records each change in /etc/vnpu.cfg, and undoes one that it cannot record.
int CheckRecord() {
  const std::filesystem::path file = OwnNode()->root() / kVnpuConfig;
  if (std::filesystem::is_directory(file)) return dcmi::kInternal;
  return std::ofstream(file, std::ios::app).is_open() ? kOk : dcmi::kFileFailed;
}

// The driver fills what it has no figure for with ones.
template <typename T>
T& Blank(void* buffer) {
  return *static_cast<T*>(std::memset(buffer, 0xFF, sizeof(T)));
}

void ListVnpus(const Node& node, const Chip& chip, void* buffer) {
  auto& list = Blank<dcmi::VnpuList>(buffer);
  list.count = 0;
  for (const Vnpu& vnpu : chip.vnpus) list.ids[list.count++] = vnpu.id;
  list.resources.ai_cores = static_cast<float>(node.ai_cores);
}

int DescribeVnpu(Chip& chip, void* buffer) {
  const uint32_t id = static_cast<dcmi::VnpuInfo*>(buffer)->id;
  const Vnpu* vnpu = chip.vnpus.Find([id](const Vnpu& other) { return other.id == id; });
  if (!vnpu) return kBadParameter;
  auto& info = Blank<dcmi::VnpuInfo>(buffer);
  info.id = id;
  info.template_name = ToText<16>(View(vnpu->template_name));
  info.used_by_container = 0;
  info.group = info.resources.group = vnpu->group;
  info.resources.ai_cores = static_cast<float>(AiCoresOf(*vnpu));
  return kOk;
}

}  // namespace

int GetVnpuInfo(Call& call, Chip& chip, dcmi::InfoItem item, void* buffer, unsigned size) {
  const Node& node = call.node;
  const bool one = item == dcmi::kOneVnpu || item == kOneVnpuWithUse;
  if (call.session.unprivileged && !call.session.in_container) return kNotPermitted;
  if (item == dcmi::kAllVnpus && size < sizeof(dcmi::VnpuList)) return kBadParameter;
  if (one && size < sizeof(dcmi::VnpuInfo)) return kBadParameter;
  if (call.AskChip(chip) != kOk) return kBadParameter;
  if (node.family == Family::k310 || node.family == Family::k310B) return kNotSupported;
  if (node.virtual_machine || chip.split_for_vms) return kNotPermitted;
  if (one) return DescribeVnpu(chip, buffer);
  if (item == dcmi::kAllVnpus) ListVnpus(node, chip, buffer);
  return item == dcmi::kAllVnpus || item == kFreeResources ? kOk : kNotSupported;
}

int AddVnpu(Address address, const dcmi::VnpuRequest* request, dcmi::VnpuCreated* created) {
  const auto create = [&](Call& call, Chip& chip) {
    const std::string_view name = View(request->template_name);
    // A 910B is first switched to SR-IOV.
    if (call.node.family == Family::k910B && chip.split_for_vms) return kNotPermitted;
    if (const int refusal = CheckTemplate(call.node, name)) return refusal;
    if (!KnowsMemorySize(call, address.card)) return dcmi::kInternal;
    if (request->id != dcmi::kNone || request->group != dcmi::kNone) return kBadParameter;
    if (call.AskChip(chip) != kOk) return kBadParameter;
    if (const int failure = CheckRecord()) return failure;
    Vnpu vnpu{};
    if (const int refusal = CreateVnpu(OwnNode()->root(), call.node, chip, name, vnpu)) {
      return refusal;
    }
    Blank<dcmi::VnpuCreated>(created);
    created->id = vnpu.id;
    created->group = vnpu.group;
    return kOk;
  };
  return OnChip(address, "create_vdevice", create, {MayChangeVnpus});
}

int RemoveVnpu(Address address, unsigned id) {
  const auto destroy = [&](Call& call, Chip& chip) {
    if (const int failure = CheckRecord()) return failure;
    if (call.AskChip(chip) != kOk) return kBadParameter;
    return DestroyVnpu(OwnNode()->root(), chip, id);
  };
  return OnChip(address, "set_destroy_vdevice", destroy, {MayChangeVnpus});
}

}  // namespace npud::sim
