#include "services/plugin/device_plugin/placement.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "common/npu/board.h"

namespace npud::plugin {
namespace {

// Beyond this, trying each set of NUMA nodes costs more than it gains.
constexpr size_t kMostNumaNodes = 8;

// Every term is a sum over groups, so the best choice can be built group by group.
enum Term { kGroups, kImbalance, kUnpaired, kLeftOver, kBadLinks, kIdSum, kTermCount };

struct Choice {
  std::array<int, kTermCount> cost{};
  std::vector<int> chips;
};

class Planner {
 public:
  Planner(const Wiring& wiring, std::vector<FreeChip> chips, int size)
      : wiring_(wiring), chips_(std::move(chips)), size_(size) {
    for (const FreeChip& chip : chips_) groups_[chip.id / wiring.group_size].push_back(chip);
    const auto rank = [this](const FreeChip& chip) {
      return std::tuple(!chip.required, Unpaired(chip), !chip.link_ok, chip.id);
    };
    for (auto& [number, group] : groups_) std::ranges::sort(group, {}, rank);
  }

  bool across_rings() const {
    return wiring_.rule == Wiring::Rule::kRings && size_ > wiring_.group_size;
  }

  // Nothing if the chips that `allowed` accepts do not make a valid choice.
  std::optional<Choice> Best(const auto& allowed) const {
    std::vector<std::optional<Choice>> best(size_ + 1);  // by number of chips
    best[0].emplace();
    for (const auto& [number, group] : groups_) {
      std::vector<std::optional<Choice>> next(size_ + 1);
      for (const Choice& option : Options(group, allowed)) {
        const int taken = static_cast<int>(option.chips.size());
        for (int before = 0; before + taken <= size_; ++before) {
          if (best[before]) KeepCheaper(*best[before], option, next[before + taken]);
        }
      }
      best = std::move(next);
    }
    return best[size_];
  }

 private:
  // Rings are joined chip to chip, so a chip is of less use without a sound one facing it.
  bool Unpaired(const FreeChip& chip) const {
    if (!across_rings()) return false;
    const auto twin = std::ranges::find(chips_, chip.id ^ wiring_.group_size, &FreeChip::id);
    return twin == chips_.end() || !twin->link_ok || !chip.link_ok;
  }

  // A ring of four serves jobs of 1, 2 or 4 chips, so two left over are worth more than one.
  int LeftOverCost(int left) const {
    const bool ring_of_four = wiring_.rule == Wiring::Rule::kRings && wiring_.group_size == 4;
    return ring_of_four ? std::array{0, 2, 1, 3}.at(left) : left;
  }

  // The best way to take each possible number of chips from one group.
  std::vector<Choice> Options(const std::vector<FreeChip>& group, const auto& allowed) const {
    const auto required = std::ranges::count(group, true, &FreeChip::required);
    std::vector<Choice> options(required == 0 ? 1 : 0);
    Choice choice;
    for (const FreeChip& chip : group) {
      if (!allowed(chip) && chip.required) return {};
      if (!allowed(chip)) continue;
      choice.chips.push_back(chip.id);
      const int taken = static_cast<int>(choice.chips.size());
      choice.cost[kGroups] = 1;
      choice.cost[kImbalance] = across_rings() ? taken * taken : 0;
      choice.cost[kUnpaired] += Unpaired(chip) ? 1 : 0;
      choice.cost[kLeftOver] = LeftOverCost(static_cast<int>(group.size()) - taken);
      choice.cost[kBadLinks] += chip.link_ok ? 0 : 1;
      choice.cost[kIdSum] += chip.id;
      if (taken >= required) options.push_back(choice);
    }
    return options;
  }

  static void KeepCheaper(const Choice& a, const Choice& b, std::optional<Choice>& best) {
    Choice sum;
    std::ranges::transform(a.cost, b.cost, sum.cost.begin(), std::plus());
    if (best && best->cost <= sum.cost) return;
    sum.chips = a.chips;
    sum.chips.insert(sum.chips.end(), b.chips.begin(), b.chips.end());
    best = std::move(sum);
  }

  Wiring wiring_;
  std::vector<FreeChip> chips_;
  int size_;
  std::map<int, std::vector<FreeChip>> groups_;
};

// The NUMA count is no sum over groups. So look, among ever larger sets of NUMA nodes, for a choice
// that is as good as `best` in all that weighs more.
Choice OnFewestNumaNodes(const Planner& planner, const std::vector<int>& nodes, Choice best) {
  for (int count = 1; std::cmp_less(count, nodes.size()); ++count) {
    std::optional<Choice> found;
    for (unsigned set = 1; set < 1U << nodes.size(); ++set) {
      if (std::popcount(set) != count) continue;
      const std::optional<Choice> choice = planner.Best([&](const FreeChip& chip) {
        return (set >> (std::ranges::find(nodes, chip.numa_node) - nodes.begin()) & 1U) != 0;
      });
      if (choice && std::equal(best.cost.begin(), &best.cost[kIdSum], choice->cost.begin()) &&
          (!found || choice->cost < found->cost)) {
        found = choice;
      }
    }
    if (found) return *found;
  }
  return best;
}

}  // namespace

std::vector<int> Place(const Wiring& wiring, std::vector<FreeChip> chips, int size) {
  std::set<int> nodes;
  for (const FreeChip& chip : chips) nodes.insert(chip.numa_node);
  const Planner planner(wiring, std::move(chips), size);
  Choice best = planner.Best([](const FreeChip&) { return true; }).value();
  if (!planner.across_rings() && nodes.size() <= kMostNumaNodes) {
    best = OnFewestNumaNodes(planner, {nodes.begin(), nodes.end()}, std::move(best));
  }
  std::ranges::sort(best.chips);
  return best.chips;
}

bool IsSplit(const Wiring& wiring, const std::vector<int>& chips) {
  std::set<int> groups;
  for (const int chip : chips) groups.insert(chip / wiring.group_size);
  return groups.size() > (chips.size() + wiring.group_size - 1) / wiring.group_size;
}

}  // namespace npud::plugin
