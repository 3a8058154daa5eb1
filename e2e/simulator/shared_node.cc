#include "e2e/simulator/shared_node.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <system_error>

namespace npud::sim {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNodeFile = "simulated-node";

int OpenLockOf(const fs::path& root, std::string_view name) {
  return open((root / kStateFolder / name).c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0644);
}

}  // namespace

SharedNode::SharedNode(fs::path root, Mode mode) : root_(std::move(root)) {
  const fs::path file = root_ / kStateFolder / kNodeFile;
  const bool create = mode == Mode::kCreate;
  if (create) {
    fs::create_directories(file.parent_path());
    fs::remove(file);  // a process that still maps the old node keeps it
    fs::remove(root_ / kStateFolder / kDriverUser);
  }
  fd_ = open(file.c_str(), O_RDWR | O_CLOEXEC | (create ? O_CREAT : 0), 0644);
  if (fd_ < 0 || (create && ftruncate(fd_, sizeof(Mapped)) != 0)) {
    throw std::system_error(errno, std::generic_category(), "no simulated node: " + file.string());
  }
  void* memory = mmap(nullptr, sizeof(Mapped), PROT_READ | PROT_WRITE, MAP_SHARED, fd_, 0);
  if (memory == MAP_FAILED || fs::file_size(file) != sizeof(Mapped)) {
    close(fd_);
    throw std::runtime_error(file.string() + " is not from this simulator; install the node again");
  }
  mapped_ = static_cast<Mapped*>(memory);
}

SharedNode::~SharedNode() {
  munmap(mapped_, sizeof(Mapped));
  close(fd_);
}

void SharedNode::lock() {
  mutex_.lock();
  while (flock(fd_, LOCK_EX) != 0 && errno == EINTR) {
  }
}

void SharedNode::unlock() {
  flock(fd_, LOCK_UN);
  mutex_.unlock();
}

void SharedNode::Change(const std::function<void(Node&)>& change) {
  With([&](Node& node) {
    change(node);
    ++mapped_->changes;
  });
  syscall(SYS_futex, &mapped_->changes, FUTEX_WAKE, INT_MAX);
}

void SharedNode::Await(const std::function<bool(Node&)>& done) {
  uint32_t seen = 0;
  const auto check = [&](Node& node) {
    seen = mapped_->changes;
    return done(node);
  };
  while (!With(check)) syscall(SYS_futex, &mapped_->changes, FUTEX_WAIT, seen, nullptr);
}

fs::path RootOfDriverFile(const fs::path& file) {
  fs::path root = fs::absolute(file).parent_path();
  while (root.has_relative_path() && access((root / kStateFolder / kNodeFile).c_str(), W_OK) != 0) {
    root = root.parent_path();
  }
  return root;
}

void MarkRunning(const fs::path& root, std::string_view name) {
  flock(OpenLockOf(root, name), LOCK_SH);
}

bool IsRunning(const fs::path& root, std::string_view name) {
  const int fd = OpenLockOf(root, name);
  const bool held = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(fd);
  return held;
}

}  // namespace npud::sim
