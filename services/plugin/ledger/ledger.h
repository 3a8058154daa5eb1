// Which container has which real device, and what else keeps a chip from new pods.
//
// Each of kubelet's IDs is in at most one holding.
#pragma once

#include "protos/findings.pb.h"
#include "services/plugin/inventory/inventory.h"

namespace npud::plugin {

class Ledger {
 public:
  using Slices = google::protobuf::RepeatedPtrField<api::Slice>;

  Ledger() = default;
  explicit Ledger(const api::SavedLedger& saved);
  api::SavedLedger Save() const;

  const api::Holdings& holdings() const { return holdings_; }

  // Those of `ids` that some holding has, but for `except`.
  Ids HeldAmong(const std::string& type, const Ids& ids, const Ids& except) const;
  // Takes the IDs from whoever has them, because kubelet has offered them again. A pod other than
  // `heir_uid` that loses part of a pooled device loses all of it.
  void Reclaim(const std::string& type, const Ids& ids, const std::string& heir_uid = "");

  // Reclaims the holding's IDs for it.
  void Add(api::Holding holding);
  // Replaces the holding that has the same IDs, or adds it again if it has ended meanwhile.
  void Update(const api::Holding& holding);
  // The holding that has this ID, or null.
  api::Holding* Find(const std::string& type, const std::string& id);
  // `ended` may also edit the holdings that it keeps.
  void EndIf(const std::function<bool(api::Holding&)>& ended);

  // The vNPUs of ended holdings, until they have been destroyed.
  const Slices& leftovers() const { return leftovers_; }
  void SetLeftovers(Slices slices) { leftovers_ = std::move(slices); }
  // Moves one behind the others.
  void PostponeLeftover(uint32_t id);

  // Sets all of Holdings that is not a holding. It also echoes the reset tokens in `hardware`, so
  // from this call on allocation must use that snapshot or a later one. While the findings are
  // incomplete it echoes none: a container outside Kubernetes might have the chip.
  void SetRestrictions(const api::Hardware& hardware, const api::Findings& findings,
                       const Settings& settings, bool monitor_gone);

 private:
  api::Holdings holdings_;
  Slices leftovers_;
};

// Whether kubelet's list alone would not bring the holding back, so that it must be saved first.
bool NeedsSaving(const api::Holding& holding);

}  // namespace npud::plugin
