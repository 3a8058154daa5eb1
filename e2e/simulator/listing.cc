#include "e2e/simulator/listing.h"

#include <map>
#include <utility>
#include <vector>

#include "e2e/simulator/behaviour.h"
#include "e2e/simulator/surroundings.h"

namespace npud::sim {
namespace {

namespace fs = std::filesystem;

using Card = std::vector<const Chip*>;

bool IsUp(const Chip* chip) { return !chip->dropped && !chip->booting; }

// A 310 or 310P card is named after its slot if dmidecode tells it, and else after its address.
int CardId(const Node& node, const Chip& chip, const fs::path& root) {
  if (node.family == Family::kA5) return chip.physical_id;
  if (!IsCardBoard(node) || node.family >= Family::k910) return chip.card;
  if (!node.virtual_machine && CanRun(root, kDmidecode)) return chip.card;
  return static_cast<int>(PciAddressOf(node, chip).bus << 8U);
}

bool CanSearchForCards(const fs::path& root) {
  return CanRun(root, "/usr/bin/find") && CanRun(root, "grep") && fs::exists(root / "sys/devices");
}

bool AsksMcuAtInit(const Node& node) {
  if (node.family == Family::k910B || node.family == Family::kA3) return true;
  return IsCardBoard(node) && node.family != Family::kA5;
}

bool IsWhole(const Node& node, const Card& card) {
  if (node.family != Family::kA3) return IsUp(card.front());
  return std::ranges::count_if(card, IsUp) >= (node.die_policy == 1 ? 1 : 2);
}

}  // namespace

int FindChips(Call& call) {
  auto& known = call.session.known;
  if (!std::exchange(call.session.kernel_asked, true)) {
    for (const Chip& chip : call.node.chips) {
      if (!chip.hidden) known.Add({chip.card, chip.device, chip.logic_id, chip.physical_id});
    }
  }
  for (const Seen& seen : known) {
    const Chip& chip = ChipOf(call.node, seen.physical_id);
    if (IsUp(&chip)) return dcmi::kOk;
    if (IsSocBoard(call.node)) return call.AskChip(chip);
  }
  return dcmi::kInternal;
}

void ListCards(Call& call, const fs::path& root) {
  const Node& node = call.node;
  Session& session = call.session;
  const bool server = node.family >= Family::k910 && !IsCardBoard(node);
  if (IsCardBoard(node) && !CanSearchForCards(root)) return;
  std::map<int, Card> cards;
  for (const Seen& seen : session.known) {
    const Chip& chip = ChipOf(call.node, seen.physical_id);
    if (server || IsUp(&chip)) cards[CardId(node, chip, root)].push_back(&chip);
  }
  for (auto& [id, card] : cards) {
    const bool readable = !server || IsWhole(node, card);
    session.cards.Add(readable ? id : -1);
    if (!readable) continue;
    // The entry of a die that is down stays zeroed, and so names the chip with logic ID 0.
    const Chip* zero = std::ranges::min_element(node.chips, {}, &Chip::logic_id);
    std::ranges::replace_if(card, std::not_fn(IsUp), zero);
    std::ranges::sort(card, {}, &Chip::logic_id);
    for (int device = 0; const Chip* chip : card) {
      session.listed.Add({id, device++, chip->logic_id, chip->physical_id});
    }
    if (AsksMcuAtInit(node)) call.AskMcu(*card.front());
  }
  std::ranges::sort(session.cards);
}

}  // namespace npud::sim
