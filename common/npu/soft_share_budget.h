// How much of one chip its soft shares have taken. A chip whose memory size the driver does not
// report is limited by its cores alone.
#pragma once

#include "protos/hardware.pb.h"
#include "protos/holdings.pb.h"

namespace npud {

class SoftShareBudget {
 public:
  explicit SoftShareBudget(const api::Board& board) : size_(board.hbm_megabytes()) {}

  void Take(const api::SoftShare& share) {
    cores_ += share.core_percent();
    memory_ += share.memory_megabytes();
  }

  bool Exceeded() const { return !Leaves(0); }
  bool UsedUp() const { return !Leaves(1); }

 private:
  bool Leaves(uint64_t spare) const {
    return cores_ + spare <= 100 && (size_ == 0 || memory_ + spare <= size_);
  }

  uint64_t size_;
  uint64_t cores_ = 0;
  uint64_t memory_ = 0;
};

}  // namespace npud
