#include "services/plugin/ledger/ledger.h"

#include <algorithm>
#include <unordered_set>

namespace npud::plugin {
namespace {

bool UsesWithoutAllocation(const api::Finding& finding) {
  return finding.kind() == api::Finding::NOT_ALLOCATED ||
         finding.kind() == api::Finding::OTHER_THAN_ALLOCATED;
}

}  // namespace

Ledger::Ledger(const api::SavedLedger& saved) : leftovers_(saved.leftovers()) {
  *holdings_.mutable_holdings() = saved.holdings();
}

api::SavedLedger Ledger::Save() const {
  api::SavedLedger saved;
  *saved.mutable_holdings() = holdings_.holdings();
  *saved.mutable_leftovers() = leftovers_;
  return saved;
}

Ids Ledger::HeldAmong(const std::string& type, const Ids& ids, const Ids& except) const {
  // An offer may have 1,600 IDs of which none is held, so only the held ones are hashed into a set.
  std::unordered_set<std::string_view> held;
  for (const api::Holding& holding : holdings_.holdings()) {
    if (holding.type() == type)
      held.insert(holding.kubelet_ids().begin(), holding.kubelet_ids().end());
  }
  for (const std::string& id : except) held.erase(id);
  Ids found;
  std::ranges::copy_if(ids, std::back_inserter(found),
                       [&](const std::string& id) { return held.contains(id); });
  return found;
}

void Ledger::Reclaim(const std::string& type, const Ids& ids, const std::string& heir_uid) {
  const std::unordered_set<std::string_view> reclaimed(ids.begin(), ids.end());
  EndIf([&](api::Holding& holding) {
    if (holding.type() != type) return false;
    const int before = holding.kubelet_ids_size();
    const bool paired = holding.devices_size() == before;
    for (int i = before - 1; i >= 0; --i) {
      if (!reclaimed.contains(holding.kubelet_ids(i))) continue;
      holding.mutable_kubelet_ids()->DeleteSubrange(i, 1);
      if (paired) holding.mutable_devices()->DeleteSubrange(i, 1);
    }
    if (holding.kubelet_ids_size() == before) return false;
    const bool same_pod = !heir_uid.empty() && holding.pod_uid() == heir_uid;
    return holding.kubelet_ids().empty() || (!paired && !same_pod);
  });
}

void Ledger::Add(api::Holding holding) {
  Reclaim(holding.type(), Ids(holding.kubelet_ids().begin(), holding.kubelet_ids().end()),
          holding.pod_uid());
  *holdings_.add_holdings() = std::move(holding);
}

void Ledger::Update(const api::Holding& holding) {
  if (api::Holding* present = Find(holding.type(), holding.kubelet_ids(0))) {
    *present = holding;
  } else {
    Add(holding);
  }
}

api::Holding* Ledger::Find(const std::string& type, const std::string& id) {
  for (api::Holding& holding : *holdings_.mutable_holdings()) {
    if (holding.type() == type && std::ranges::count(holding.kubelet_ids(), id) > 0)
      return &holding;
  }
  return nullptr;
}

void Ledger::EndIf(const std::function<bool(api::Holding&)>& ended) {
  auto& holdings = *holdings_.mutable_holdings();
  for (auto holding = holdings.begin(); holding != holdings.end();) {
    if (!ended(*holding)) {
      ++holding;
      continue;
    }
    const bool was_cut = holding->slice().has_id() || holding->slice().requested_ms() != 0;
    if (was_cut) *leftovers_.Add() = holding->slice();
    holding = holdings.erase(holding);
  }
}

void Ledger::PostponeLeftover(uint32_t id) {
  std::partition(leftovers_.pointer_begin(), leftovers_.pointer_end(),
                 [id](const api::Slice* slice) { return slice->id() != id; });
}

void Ledger::SetRestrictions(const api::Hardware& hardware, const api::Findings& findings,
                             const Settings& settings, bool monitor_gone) {
  holdings_.clear_withheld();
  holdings_.clear_reset_tokens();
  holdings_.clear_outside_holders();
  const auto withhold = [&](int chip, std::string reason) {
    api::Withheld& withheld = *holdings_.add_withheld();
    withheld.set_chip(chip);
    withheld.set_reason(std::move(reason));
  };

  for (const int chip : settings.allocation.excluded_chips) {
    withhold(chip, "excluded by allocation.excludedChips");
  }
  for (const api::Finding& finding : findings.findings()) {
    if (!UsesWithoutAllocation(finding)) continue;
    api::OutsideHolder& holder = *holdings_.add_outside_holders();
    holder.set_chip(finding.chip());
    holder.set_description(finding.description());
    if (settings.duplicates.withhold) withhold(finding.chip(), finding.description());
  }
  for (const api::Chip& chip : hardware.chips()) {
    if (monitor_gone) withhold(chip.physical_id(), "unknown: the monitor is not reporting");
    if (!chip.reset_token().empty() && !findings.incomplete() &&
        std::ranges::count(holdings_.reset_tokens(), chip.reset_token()) == 0) {
      holdings_.add_reset_tokens(chip.reset_token());
    }
  }
}

bool NeedsSaving(const api::Holding& holding) {
  return holding.init() ||
         !std::ranges::equal(holding.kubelet_ids(), holding.devices(), {}, {}, &api::Device::name);
}

}  // namespace npud::plugin
