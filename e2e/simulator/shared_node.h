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
inline constexpr std::string_view kVnpuConfig = "etc/vnpu.cfg";
inline constexpr std::string_view kContainerMark = ".dockerenv";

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

// The root that one of the driver's files was installed under: the nearest folder with a node.
std::filesystem::path RootOfDriverFile(const std::filesystem::path& file);

// A daemon, or kDriverUser, counts as running while a process that has marked it lives.
inline constexpr std::string_view kDriverUser = "driver-user";
void MarkRunning(const std::filesystem::path& root, std::string_view name);
bool IsRunning(const std::filesystem::path& root, std::string_view name);

}  // namespace npud::sim
