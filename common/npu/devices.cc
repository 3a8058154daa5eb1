#include "common/npu/devices.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/npu/board.h"
#include "common/npu/family.h"
#include "common/npu/vnpu_templates.h"

namespace npud {
namespace {

using Kind = OfferedDevice::Kind;

absl::Status CheckModes(const api::Hardware& hardware, const Settings& settings) {
  const FamilyTraits& traits = TraitsOf(hardware);
  const auto& mode = settings.allocation;
  const auto refuse = [&](std::string_view setting, std::string_view need) {
    return absl::FailedPreconditionError(
        fmt::format("{} needs {}, and this node has {} chips", setting, need, traits.name));
  };
  const auto any_chip = [&](auto test) { return std::ranges::any_of(hardware.chips(), test); };
  if (mode.dynamic_vnpus() &&
      (!traits.dynamic_vnpus || hardware.board().ai_cores() == 0 ||
       any_chip([](const api::Chip& chip) { return ProductOf(chip).two_chips; }))) {
    return refuse("allocation.presetVnpus: false",
                  "310P (not Atlas 300I Duo), 910B or A3 chips that report their AI cores");
  }
  if (mode.mixed_insert && any_chip([](const api::Chip& chip) {
        return ProductOf(chip).mixed_insert_type.empty() && chip.withheld().empty();
      })) {
    return refuse("allocation.mixedInsert", "only Atlas 300V, 300V Pro and 300I Pro cards");
  }
  if (mode.soft_share() && !traits.has_hbm) {
    return refuse("allocation.softShareDirectory", "chips with HBM");
  }
  if (mode.share_count > 1 && traits.shareable &&
      any_chip([](const api::Chip& chip) { return !chip.vnpus().empty(); })) {
    return refuse("allocation.shareCount", "chips without vNPUs");
  }
  return absl::OkStatus();
}

void AddUnsliced(const FamilyTraits& traits, const api::Chip& chip, const Settings& settings,
                 std::vector<OfferedDevice>& devices) {
  const auto& mode = settings.allocation;
  std::string type(traits.type);
  if (settings.fusion_director && traits.renamed_by_fusion_director) type = "davinci-mini";
  if (mode.mixed_insert) type = ProductOf(chip).mixed_insert_type;
  if (type.empty()) return;

  const std::string name = fmt::format("{}-{}", type, chip.physical_id());
  if (mode.share_count == 1 || (!traits.shareable && !mode.soft_share())) {
    devices.push_back({Kind::kChip, type, name, chip.physical_id()});
    return;
  }
  for (int share = 0; share < mode.share_count; ++share) {
    devices.push_back({mode.soft_share() ? Kind::kSoftShare : Kind::kShare, type,
                       fmt::format("{}-{}", name, share), chip.physical_id()});
  }
}

}  // namespace

std::string ChipName(api::Family family, int physical_id) {
  return fmt::format("{}-{}", TraitsOf(family).type, physical_id);
}

std::optional<int> ParseChipName(api::Family family, std::string_view name) {
  name = Trim(name);
  const std::string stem = fmt::format("{}-", TraitsOf(family).type);
  if (EqualsIgnoringCase(name.substr(0, stem.size()), stem)) name.remove_prefix(stem.size());
  return ParseInteger<uint8_t>(name);
}

const api::Chip* FindChip(const api::Hardware& hardware, int physical_id) {
  const auto chip = std::ranges::find(hardware.chips(), physical_id, &api::Chip::physical_id);
  return chip == hardware.chips().end() ? nullptr : &*chip;
}

int DeviceNumber(api::Family family, const api::Chip& chip) {
  return TraitsOf(family).addressed_by_logic_id ? chip.logic_id() : chip.physical_id();
}

std::optional<OfferedDevice> DescribeVnpu(api::Family family, int chip, const api::Vnpu& vnpu) {
  const VnpuTemplate* shape = FindVnpuTemplate(family, vnpu.template_name());
  if (!shape) return std::nullopt;
  const std::string type = fmt::format("{}-{}", TraitsOf(family).type, shape->suffix);
  return OfferedDevice{Kind::kVnpu, type, fmt::format("{}-{}-{}", type, vnpu.id(), chip), chip,
                       vnpu.id()};
}

absl::StatusOr<std::vector<OfferedDevice>> ListDevices(const api::Hardware& hardware,
                                                       const Settings& settings) {
  std::vector<OfferedDevice> devices;
  if (!HasChips(hardware)) return devices;
  RETURN_IF_ERROR(CheckModes(hardware, settings));
  for (const api::Chip& chip : hardware.chips()) {
    if (settings.allocation.dynamic_vnpus()) {
      for (uint32_t core = 0; core < hardware.board().ai_cores(); ++core) {
        devices.push_back({Kind::kCore, std::string(kCoreType),
                           fmt::format("{}-{}", kCoreType, devices.size()), chip.physical_id()});
      }
    } else if (chip.vnpus().empty()) {
      AddUnsliced(TraitsOf(hardware), chip, settings, devices);
    } else {
      for (const api::Vnpu& vnpu : chip.vnpus()) {
        const auto device = DescribeVnpu(hardware.board().family(), chip.physical_id(), vnpu);
        if (device) devices.push_back(*device);
      }
    }
  }
  return devices;
}

}  // namespace npud
