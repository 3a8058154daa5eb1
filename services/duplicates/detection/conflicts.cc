#include "services/duplicates/detection/conflicts.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/npu/devices.h"

namespace npud::duplicates {
namespace {

constexpr size_t kMostNamed = 5;

struct ChipUser {
  const Container* container;
  ChipUse use;
  bool allocated;
};

// What kubelet gave each pod. Pods go by name, because a static pod has two UIDs.
class Allocations {
 public:
  explicit Allocations(const api::Holdings& holdings) {
    for (const api::Holding& holding : holdings.holdings()) {
      for (const api::Device& device : holding.devices()) {
        by_pod_[{holding.pod_namespace(), holding.pod_name()}].insert(
            {device.chip(), device.has_vnpu_id() ? std::optional(device.vnpu_id()) : std::nullopt});
      }
    }
  }

  const std::set<ChipUse>& Of(const Container& container) const {
    if (!container.in_pod()) return none_;
    return Find(container.identity.pod_namespace(), container.identity.pod_name());
  }

  // A holding that has no pod's name yet may be any pod's.
  bool Cover(const Container& container, const ChipUse& use) const {
    return Of(container).contains(use) || Of(container).contains({use.chip}) ||
           (container.in_pod() && Find("", "").contains(use));
  }

 private:
  const std::set<ChipUse>& Find(const std::string& ns, const std::string& name) const {
    const auto found = by_pod_.find({ns, name});
    return found == by_pod_.end() ? none_ : found->second;
  }

  std::map<std::pair<std::string, std::string>, std::set<ChipUse>> by_pod_;
  std::set<ChipUse> none_;
};

bool IsOwn(const Container& container, const Settings& settings) {
  return container.in_pod() && container.identity.pod_name() == settings.node.pod_name &&
         container.identity.pod_namespace() == settings.node.pod_namespace;
}

bool SamePod(const api::RunningContainer& a, const api::RunningContainer& b) {
  return a.id() == b.id() || (!a.pod_uid().empty() && a.pod_uid() == b.pod_uid());
}

bool Clash(const ChipUser& a, const ChipUser& b, bool sharing) {
  const bool separate_slices = a.use.vnpu && b.use.vnpu && a.use.vnpu != b.use.vnpu;
  return !(sharing && a.allocated && b.allocated) && !separate_slices &&
         !SamePod(a.container->identity, b.container->identity);
}

std::string Describe(const Container& container) {
  const api::RunningContainer& who = container.identity;
  if (container.in_pod()) {
    return fmt::format("container {} of pod {}/{}", who.name(), who.pod_namespace(),
                       who.pod_name());
  }
  return fmt::format("container {}{}{:.12} ({})", who.name(), who.name().empty() ? "" : " ",
                     who.id(), container.place);
}

void Add(api::Finding::Kind kind, int chip, const std::vector<const Container*>& containers,
         std::string description, api::Findings& findings) {
  api::Finding& finding = *findings.add_findings();
  finding.set_kind(kind);
  finding.set_chip(chip);
  finding.set_description(std::move(description));
  for (const Container* container : containers) *finding.add_containers() = container->identity;
}

void AddUnallocated(const Container& container, int chip, const std::set<ChipUse>& given,
                    api::Family family, api::Findings& findings) {
  std::string description = Describe(container) + " has " + ChipName(family, chip);
  std::vector<std::string> names;
  names.reserve(given.size());
  for (const ChipUse& use : given) {
    names.push_back((use.vnpu ? fmt::format("vNPU {} of ", *use.vnpu) : "") +
                    ChipName(family, use.chip));
  }
  description += given.empty() ? " without an allocation"
                               : fmt::format(" but was allocated {}", fmt::join(names, ", "));
  Add(given.empty() ? api::Finding::NOT_ALLOCATED : api::Finding::OTHER_THAN_ALLOCATED, chip,
      {&container}, std::move(description), findings);
}

void AddClash(int chip, const std::vector<ChipUser>& users, bool sharing, api::Family family,
              api::Findings& findings) {
  std::vector<const Container*> clashing;
  std::vector<std::string> names;
  for (const ChipUser& user : users) {
    if (!clashing.empty() && clashing.back() == user.container) continue;
    if (std::ranges::none_of(users,
                             [&](const ChipUser& other) { return Clash(user, other, sharing); })) {
      continue;
    }
    clashing.push_back(user.container);
    if (names.size() < kMostNamed) names.push_back(Describe(*user.container));
  }
  if (clashing.empty()) return;
  if (clashing.size() > kMostNamed) {
    names.push_back(fmt::format("{} more", clashing.size() - kMostNamed));
  }
  Add(api::Finding::MOUNTED_TWICE, chip, clashing,
      fmt::format("{} is mounted by {}", ChipName(family, chip), fmt::join(names, " and ")),
      findings);
}

}  // namespace

api::Findings FindConflicts(const std::vector<const Container*>& containers,
                            const NodeDevices& node, const api::Holdings& holdings,
                            const Settings& settings) {
  const Allocations allocations(holdings);
  api::Findings findings;
  std::map<int, std::vector<ChipUser>> users;  // By chip.
  for (const Container* container : containers) {
    if (IsOwn(*container, settings)) continue;
    ChipAccess access =
        AccessOf(*container, node.devices, settings.allocation.ascend_runtime_present);
    const std::set<ChipUse>& given = allocations.Of(*container);
    if (access.every_chip) {
      Add(api::Finding::PRIVILEGED, -1, {container},
          Describe(*container) + " is privileged and can reach every chip", findings);
      access.uses.insert(given.begin(), given.end());  // Its spec cannot show them.
    }
    int reported = -1;
    for (const ChipUse& use : access.uses) {
      const bool allocated = allocations.Cover(*container, use);
      users[use.chip].push_back({container, use, allocated});
      if (!allocated && std::exchange(reported, use.chip) != use.chip) {
        AddUnallocated(*container, use.chip, given, node.family, findings);
      }
    }
  }
  for (const auto& [chip, all] : users) {
    AddClash(chip, all, settings.allocation.share_count > 1, node.family, findings);
  }
  return findings;
}

}  // namespace npud::duplicates
