#include "e2e/simulator/in_flight.h"

#include <utility>

#include "e2e/simulator/behaviour.h"

namespace npud::sim {
namespace {

InFlight* newest = nullptr;  // the head of a list, guarded by the node's lock

bool IsReset(std::string_view name) {
  return name == "set_device_reset" || name == "pre_reset_soc";
}

bool ChangesVnpus(std::string_view name) {
  return name == "create_vdevice" || name == "set_destroy_vdevice";
}

}  // namespace

void RecordBreach(Node& node, std::string_view sentence) {
  const auto text = ToText<160>(sentence);
  if (node.breaches.full() || std::ranges::count(node.breaches, text) > 0) return;
  node.breaches.Add(text);
}

InFlight::InFlight(SharedNode& shared, std::string_view name, int chip, bool overdue)
    : shared_(shared), name_(name), chip_(chip), overdue_(overdue) {
  shared_.With([&](Node& node) {
    for (const InFlight* other = newest; other; other = other->next_) {
      const std::string_view offence = Offence(node, *other);
      if (offence.empty()) continue;
      RecordBreach(node, Text() + " began during " + other->Text() + ": " + std::string(offence));
    }
    next_ = std::exchange(newest, this);
  });
}

InFlight::~InFlight() {
  shared_.With([&](Node&) {
    InFlight** link = &newest;
    while (*link != this) link = &(*link)->next_;
    *link = next_;
  });
}

std::string InFlight::Text() const {
  return std::string(name_) + (chip_ == kEveryChip ? "" : " on chip " + std::to_string(chip_));
}

std::string_view InFlight::Offence(Node& node, const InFlight& other) {
  if (ChangesVnpus(name_) && ChangesVnpus(other.name_)) return "both rewrite /etc/vnpu.cfg";
  if (chip_ != kEveryChip && other.chip_ != kEveryChip) {
    if ((IsReset(name_) || IsReset(other.name_)) &&
        ResetTogether(node, ChipOf(node, chip_), ChipOf(node, other.chip_))) {
      beside_query_ = IsReset(name_);
      return "a reset needs its group to itself";
    }
    if (chip_ == other.chip_) return "the chip has not answered yet";
  }
  if (overdue_ || other.overdue_) return "";
  return began_ - other.began_ < kOverdue ? "DCMI takes one call at a time" : "";
}

}  // namespace npud::sim
