// Watches the calls of this process for the overlaps that the vendor forbids.
//
//   const InFlight call(shared, "get_device_health", physical_id);
//
// Only the breaches are shared, so a process that dies in mid-call leaves nothing behind.
#pragma once

#include <chrono>
#include <string>

#include "e2e/simulator/shared_node.h"

namespace npud::sim {

// A call that has taken this long may be left behind, so that a hung chip costs only that chip.
inline constexpr std::chrono::milliseconds kOverdue{100};

// Keeps each sentence once, and the first ones if there are many.
void RecordBreach(Node& node, std::string_view sentence);

class InFlight {
 public:
  // `name` is as for SufferTroubles, and must outlive this. `chip` is a physical ID or kEveryChip.
  // `overdue` is for a step that the lower half sees only seconds after its DCMI call began.
  InFlight(SharedNode& shared, std::string_view name, int chip, bool overdue = false);
  InFlight(const InFlight&) = delete;
  InFlight& operator=(const InFlight&) = delete;
  ~InFlight();

  // Whether this is a reset that began beside a call on its group, which the kernel refuses.
  bool beside_query() const { return beside_query_; }

 private:
  std::string Text() const;
  // What is wrong with beginning while `other` is in flight, or nothing.
  std::string_view Offence(Node& node, const InFlight& other);

  const std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  SharedNode& shared_;
  std::string_view name_;
  int chip_;
  bool overdue_;
  bool beside_query_ = false;
  InFlight* next_ = nullptr;
};

}  // namespace npud::sim
