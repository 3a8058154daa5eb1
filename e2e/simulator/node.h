// A simulated node: what its description says, and what has happened to it since.
//
// Plain data without pointers, because it lives in a file that several processes map.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "common/driver/abi.h"

namespace npud::sim {

template <typename T, size_t capacity>
class List {
 public:
  T* begin() { return items_.data(); }
  T* end() { return begin() + size_; }
  const T* begin() const { return items_.data(); }
  const T* end() const { return begin() + size_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  bool full() const { return size_ == capacity; }
  void clear() { size_ = 0; }

  T& Add(const T& item) {
    if (full()) throw std::length_error("the simulator has no room for another item of this kind");
    return items_[size_++] = item;
  }
  T* Find(const auto& matches) {
    T* found = std::find_if(begin(), end(), matches);
    return found == end() ? nullptr : found;
  }
  void Remove(const auto& matches) { size_ = std::remove_if(begin(), end(), matches) - begin(); }

 private:
  size_t size_ = 0;
  std::array<T, capacity> items_;
};

// The newest items of an endless sequence. A reader that falls behind loses the rest.
template <typename T, size_t capacity>
struct Ring {
  void Add(const T& item) { items[written++ % capacity] = item; }

  uint64_t written;
  std::array<T, capacity> items;
};

// Fills a field as the driver does: without a NUL if the text takes all of it.
template <size_t size>
dcmi::Text<size> ToText(std::string_view text) {
  dcmi::Text<size> field{};
  text.copy(field.data(), size);
  return field;
}

template <size_t size>
std::string_view View(const dcmi::Text<size>& field) {
  return {field.begin(), std::ranges::find(field, '\0')};
}

using Name = dcmi::Text<48>;

enum class Family { k310, k310B, k310P, k910, k910B, kA3, kA5 };

enum class ResetOutcome {
  kCures,          // the group boots without its faults
  kKeepsFaults,    // the group boots with them
  kNeverBoots,     // until Boot
  kOnlyOutOfBand,  // the in-band call fails
  kFails,          // both calls fail
};

struct Fault {
  uint32_t code;
  uint8_t severity;
};

struct Vnpu {
  uint32_t id;
  uint32_t group;
  Name template_name;
};

struct Port {
  int die;
  int number;
  bool ethernet;
  bool wired;
  bool up;
};

// How many calls with one name have begun.
struct Tally {
  Name call;
  uint64_t count;
};

using Tallies = List<Tally, 48>;

struct Chip {
  int physical_id, logic_id, card, device, numa_node;
  uint32_t serial;  // the piece of silicon, wherever it is plugged in
  uint32_t board;
  Name product, ip;
  List<List<dcmi::Eid, 10>, 8> urma_devices;
  List<Port, 18> ports;

  bool hidden;   // not there yet, as far as an init can tell
  bool dropped;  // left the bus
  bool absent;   // dropped, and the driver's list no longer has it either
  bool dead;     // still on the bus, but without a heartbeat
  bool mcu_silent;
  bool split_for_vms;
  bool link_down;
  List<Fault, dcmi::kMaxFaultCodes> faults;
  List<Vnpu, dcmi::kMaxVnpus> vnpus;
  List<int, dcmi::kMaxProcesses> processes;
  unsigned ai_core_use, hbm_use;
  uint64_t packets;

  ResetOutcome reset_outcome;
  bool booting;
  bool prepared;  // for an out-of-band reset
  int resets;

  Tallies begun;
};

// Trouble for the calls with one name, or all if it is empty, on one chip or all.
struct Trouble {
  Name call;
  int chip;
  bool hangs;
  bool crashes;  // once
  int result;
  int64_t delay_ms;
};

struct ChipEvent {
  Fault fault;
  uint16_t logic_id;
  dcmi::Assertion assertion;
};

struct Node {
  Family family;
  Name chip_name, driver_version;
  Name model;                 // on A3 and A5, what follows the underscore in the chip's own name
  uint32_t board, mainboard;  // a chip may have another board
  int ai_cores, hbm_mb, reset_group;
  bool system_on_chip, in_super_pod;
  bool virtual_machine;  // whose chips are vNPUs of its host
  List<Name, 32> device_nodes;
  Name topology_file;
  dcmi::SuperPodInfo super_pod;
  List<Chip, dcmi::kMaxCards> chips;

  // Counts each removal and installation. A library works only with the driver that it came with.
  int driver_generation;
  bool driver_removed;
  bool subscribers_full;
  int64_t message_timeout_ms;

  List<Trouble, 32> troubles;
  List<dcmi::SwitchEvent, 128> switch_faults;
  Ring<ChipEvent, 4096> events;
  Ring<dcmi::SwitchEvent, 128> switch_events;
  int die_policy;  // -1 until it is set
  uint64_t calls;
  Tallies begun;  // the calls that name no chip
  List<dcmi::Text<160>, 32> breaches;
};

}  // namespace npud::sim
