#include "e2e/simulator/library.h"

#include <dlfcn.h>

namespace npud::sim {

SharedNode* OwnNode() {
  static std::mutex mutex;
  static SharedNode* node = nullptr;
  const std::scoped_lock lock(mutex);
  Dl_info self{};
  if (node || dladdr(&mutex, &self) == 0) return node;
  try {
    node = new SharedNode(RootOfDriverFile(self.dli_fname));
  } catch (const std::exception&) {
    return nullptr;  // like a library whose kernel driver is not loaded
  }
  return node;
}

}  // namespace npud::sim
