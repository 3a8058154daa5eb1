// The node under a root folder, shared by the simulated libraries, their tools and the injector.
//
//   SharedNode shared(root);
//   shared.Change([](Node& node) { node.die_policy = 0; });
//
// It lives in run/vnpu_cfg_lock, a folder that the real library also writes, so a pod that can run
// the real driver needs no other mount. Any thread may use it. Misuse throws.
#pragma once

#include <filesystem>
#include <functional>
#include <mutex>

#include "e2e/simulator/node.h"

namespace npud::sim {

inline constexpr std::string_view kDriverFolder = "usr/local/Ascend/driver";
inline constexpr std::string_view kStateFolder = "run/vnpu_cfg_lock";

class SharedNode {
 public:
  enum class Mode { kOpen, kCreate };

  explicit SharedNode(std::filesystem::path root, Mode mode = Mode::kOpen);
  SharedNode(const SharedNode&) = delete;
  SharedNode& operator=(const SharedNode&) = delete;
  ~SharedNode();

  const std::filesystem::path& root() const { return root_; }

  // Calls `use` with the node to itself.
  auto With(const auto& use) {
    const std::scoped_lock lock(*this);
    return use(mapped_->node);
  }

  // The same, and then wakes everything that waits for the node.
  void Change(const std::function<void(Node&)>& change);

  // Sleeps until `done` holds. It is asked now and after each Change.
  void Await(const std::function<bool(Node&)>& done);

  void lock();
  void unlock();

 private:
  struct Mapped {
    uint32_t changes;  // a futex
    Node node;
  };

  std::filesystem::path root_;
  std::mutex mutex_;  // flock alone does not keep out this process's other threads
  int fd_;
  Mapped* mapped_;
};

// The root that `file`, which is in a subfolder of the driver's folder, was installed under.
std::filesystem::path RootOfDriverFile(const std::filesystem::path& file);

// A daemon counts as running while it holds the lock that MarkRunning takes.
void MarkRunning(const std::filesystem::path& root, std::string_view daemon);
bool IsRunning(const std::filesystem::path& root, std::string_view daemon);

}  // namespace npud::sim
