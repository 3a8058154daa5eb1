#include "common/async/worker.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace npud {

struct Worker::Queue {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Job> jobs;
  bool stopping = false;
  bool stopped = false;
  // Touched only on the loop.
  std::deque<Done> callbacks;

  static void Serve(const std::shared_ptr<Queue>& queue, const std::function<void(Task)>& post) {
    std::unique_lock lock(queue->mutex);
    for (;;) {
      queue->changed.wait(lock, [&] { return queue->stopping || !queue->jobs.empty(); });
      if (queue->stopping) break;
      const Job job = std::move(queue->jobs.front());
      queue->jobs.pop_front();
      lock.unlock();
      post([queue, status = job()] {
        if (queue->callbacks.empty()) return;
        const Done done = std::move(queue->callbacks.front());
        queue->callbacks.pop_front();
        done(status);
      });
      lock.lock();
    }
    queue->stopped = true;
    queue->changed.notify_all();
  }
};

Worker::~Worker() {
  if (!queue_) return;
  queue_->callbacks.clear();
  std::unique_lock lock(queue_->mutex);
  queue_->stopping = true;
  queue_->changed.notify_all();
  queue_->changed.wait_for(lock, patience_, [&] { return queue_->stopped; });
}

void Worker::Run(Job job, Done done) {
  if (!queue_) {
    queue_ = std::make_shared<Queue>();
    std::thread(Queue::Serve, queue_, loop_.poster()).detach();
  }
  queue_->callbacks.push_back(std::move(done));
  {
    const std::scoped_lock lock(queue_->mutex);
    queue_->jobs.push_back(std::move(job));
  }
  queue_->changed.notify_all();
}

}  // namespace npud
