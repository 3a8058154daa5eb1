// What the two simulated libraries have in common: finding their node, and an event thread.
#pragma once

#include <thread>
#include <vector>

#include "e2e/simulator/shared_node.h"

namespace npud::sim {

// The node that this library was installed with, or null. Never freed: event threads outlive main.
SharedNode* OwnNode();

// That of the driver that this library was loaded from.
std::string_view OwnVersion();
// Whether the driver that this library was loaded from has been removed since.
bool DriverIsGone(const Node& node);

// Starts the one thread that hands each new item of the ring to `deliver`. It cannot be stopped.
template <typename T, size_t capacity>
void DeliverEvents(SharedNode& shared, Ring<T, capacity> Node::* ring, auto deliver) {
  uint64_t next = shared.With([&](Node& node) { return (node.*ring).written; });
  std::thread([&shared, ring, deliver, next]() mutable {
    for (std::vector<T> batch;; batch.clear()) {
      shared.Await([&](Node& node) {
        if (DriverIsGone(node)) return false;
        const auto& [written, items] = node.*ring;
        if (written - next > capacity) next = written - capacity;
        for (; next < written; ++next) batch.push_back(items[next % capacity]);
        return !batch.empty();
      });
      for (T& item : batch) deliver(item);
    }
  }).detach();
}

}  // namespace npud::sim
