#include "e2e/simulator/library.h"

#include <dlfcn.h>

namespace npud::sim {
namespace {

int own_generation = 0;

// Before an upgrade can put another driver in the place of this file's.
[[gnu::constructor]] void FindNodeAtLoad() { OwnNode(); }

}  // namespace

SharedNode* OwnNode() {
  static std::mutex mutex;
  static SharedNode* shared = nullptr;
  const std::scoped_lock lock(mutex);
  Dl_info self{};
  if (shared || dladdr(&mutex, &self) == 0) return shared;
  try {
    shared = new SharedNode(RootOfDriverFile(self.dli_fname));
  } catch (const std::exception&) {
    return nullptr;  // like a library whose kernel driver is not loaded
  }
  own_generation = shared->With([](const Node& node) { return node.driver_generation; });
  return shared;
}

bool DriverIsGone(const Node& node) {
  return node.driver_removed || node.driver_generation != own_generation;
}

}  // namespace npud::sim
