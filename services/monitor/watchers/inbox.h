// Carries a library's events from its thread to the loop, in order and in batches.
//
// The libraries' callbacks take no context, so there is one inbox for each kind of event, and it is
// never freed: their threads outlive main.
#pragma once

#include <mutex>
#include <vector>

#include "common/async/loop.h"

namespace npud::monitor {

template <typename Event>
class Inbox {
 public:
  // `lost` says that later events were dropped, because the loop fell behind.
  using Reader = std::function<void(const std::vector<Event>& events, bool lost)>;

  static Inbox& Instance() {
    static auto* inbox = new Inbox;
    return *inbox;
  }

  Handle Open(Loop& loop, Reader reader) {
    const std::scoped_lock lock(mutex_);
    post_ = loop.poster();
    reader_ = std::move(reader);
    events_.clear();
    return Handle([this] { reader_ = nullptr; });
  }

  // For any thread, once the inbox has been opened.
  void Put(const Event& event) {
    const std::scoped_lock lock(mutex_);
    if (events_.empty()) post_([this] { Deliver(); });
    lost_ = events_.size() == kCapacity;
    if (!lost_) events_.push_back(event);
  }

 private:
  static constexpr size_t kCapacity = 8192;

  void Deliver() {
    std::unique_lock lock(mutex_);
    const std::vector<Event> events = std::exchange(events_, {});
    const bool lost = std::exchange(lost_, false);
    lock.unlock();
    if (reader_) reader_(events, lost);
  }

  std::mutex mutex_;
  std::function<void(Task)> post_;
  std::vector<Event> events_;
  bool lost_ = false;
  // Touched only on the loop.
  Reader reader_;
};

}  // namespace npud::monitor
