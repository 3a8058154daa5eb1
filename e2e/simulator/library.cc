#include "e2e/simulator/library.h"

#include <dlfcn.h>

namespace npud::sim {
namespace {

int own_generation = 0;
Name own_version;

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
  shared->With([](const Node& node) {
    own_generation = node.driver_generation;
    own_version = node.driver_version;
  });
  return shared;
}

std::string_view OwnVersion() { return View(own_version); }

bool DriverIsGone(const Node& node) {
  return node.driver_removed || node.driver_generation != own_generation;
}

}  // namespace npud::sim
