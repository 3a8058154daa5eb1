// libdcmi.so with C++ types, whichever version of its interface the node has.
//
// Any call may block for ever, and no two may run together, so each is made in a job of the
// CallQueue. "Not supported" is kUnimplemented, "not permitted" kPermissionDenied, and "not ready"
// kUnavailable. A Dcmi is a cheap handle that jobs copy.
#pragma once

#include <string>
#include <vector>

#include "common/driver/abi.h"
#include "common/driver/call_queue.h"
#include "common/driver/library.h"
#include "protos/hardware.pb.h"

namespace npud {

absl::Status DriverStatus(std::string_view call, int result);

template <typename... Parameters>
absl::Status CallDriver(Duration slow_after, std::string_view name, int (*function)(Parameters...),
                        std::type_identity_t<Parameters>... arguments) {
  if (!function) return DriverStatus(name, dcmi::kNotSupported);
  CallQueue::BeforeCall(slow_after);
  return DriverStatus(name, function(arguments...));
}

class Dcmi {
 public:
  // A chip is addressed by the IDs in its description.
  using Chip = const api::Chip&;

  struct Listing {
    // With only their IDs.
    std::vector<api::Chip> chips;
    // How the driver shows that it should have listed more. Empty if it does not.
    std::string incomplete;
  };

  struct Slices {
    // Of the whole chip.
    uint32_t ai_cores = 0;
    std::vector<api::Vnpu> vnpus;
  };

  static absl::StatusOr<Dcmi> Initialise(const Library& library);

  // The N of its /dev/davinciN.
  int NodeNumberOf(Chip chip) const { return v2_ ? chip.logic_id() : chip.physical_id(); }

  bool is_v2() const { return v2_; }

  // The chips as they were at Initialise.
  absl::StatusOr<Listing> List() const;
  absl::StatusOr<std::string> Version() const;
  // Once for each process, and for good. `callback` runs on a thread of the library's. Version 2
  // first sends a message to the first chip.
  absl::Status Subscribe(dcmi::EventCallback callback) const;
  absl::Status SetDiePolicy(bool independent) const;

  absl::StatusOr<dcmi::ChipInfo> ChipInfo(Chip chip) const;
  absl::StatusOr<uint32_t> BoardId(Chip chip) const;
  absl::StatusOr<uint32_t> MainboardId(Chip chip) const;
  absl::StatusOr<std::string> Product(Chip chip) const;
  absl::StatusOr<dcmi::SuperPodInfo> SuperPod(Chip chip) const;
  absl::StatusOr<uint64_t> HbmMegabytes(Chip chip) const;
  // Empty if none is set.
  absl::StatusOr<std::string> Ip(Chip chip) const;
  // Empty if the chip has none.
  absl::StatusOr<std::string> DieId(Chip chip) const;
  absl::StatusOr<std::string> PciAddress(Chip chip) const;
  absl::StatusOr<std::string> Cpus(Chip chip) const;
  absl::StatusOr<int> BrotherCard(Chip chip) const;
  // The EIDs of each URMA device.
  absl::StatusOr<std::vector<std::vector<dcmi::Eid>>> Eids(Chip chip) const;

  // kUnavailable for a chip that has left the bus or is booting; the driver answers alike.
  absl::StatusOr<unsigned> Health(Chip chip) const;
  absl::StatusOr<std::vector<uint64_t>> FaultCodes(Chip chip) const;
  // Sorted.
  absl::StatusOr<std::vector<int>> Processes(Chip chip) const;
  absl::StatusOr<unsigned> Use(Chip chip, dcmi::Utilization kind) const;

  absl::StatusOr<Slices> Vnpus(Chip chip) const;
  absl::StatusOr<uint32_t> CreateVnpu(Chip chip, const std::string& template_name) const;
  absl::Status DestroyVnpu(Chip chip, uint32_t id) const;

  absl::Status Reset(Chip chip, dcmi::ResetChannel channel) const;
  // Fails if the channel to the BMC cannot be used.
  absl::Status PrepareOutOfBand(Chip chip) const;
  absl::Status Rescan(Chip chip) const;
  bool HasBooted(Chip chip) const;

 private:
  Dcmi(Library library, bool v2) : library_(std::move(library)), v2_(v2) {}

  absl::StatusOr<Listing> ListCards() const;
  void DropFalseAddresses(Listing& listing) const;
  absl::StatusOr<Listing> ListDevices() const;
  template <typename Info>
  absl::Status GetInfo(Chip chip, dcmi::InfoTopic topic, dcmi::InfoItem item, Info& info) const;

  Library library_;
  bool v2_;
};

template <size_t size>
std::string TextOf(const dcmi::Text<size>& field) {
  std::string text;
  // It goes into protobuf strings, labels and logs, none of which may hold arbitrary bytes.
  for (const char letter : field) {
    if (letter == '\0') break;
    text += letter >= ' ' && letter <= '~' ? letter : ' ';
  }
  return text.erase(text.find_last_not_of(' ') + 1);
}

}  // namespace npud
