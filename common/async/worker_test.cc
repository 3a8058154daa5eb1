#include "common/async/worker.h"

#include <gmock/gmock.h>

#include <future>
#include <thread>

namespace npud {
namespace {

using namespace testing;

constexpr Duration kPatience = 60s;

TEST(Worker, RunsJobsInOrderOffTheLoopAndAnswersOnIt) {
  Loop loop;
  Worker worker(loop);
  const std::thread::id loop_thread = std::this_thread::get_id();
  int jobs_run = 0;
  std::vector<std::string> answers;
  for (int job = 0; job < 3; ++job) {
    worker.Run(
        [&] {
          EXPECT_NE(std::this_thread::get_id(), loop_thread);
          return absl::AbortedError(std::to_string(++jobs_run));
        },
        [&](const absl::Status& status) {
          EXPECT_EQ(std::this_thread::get_id(), loop_thread);
          answers.push_back(MessageOf(status));
        });
  }
  ASSERT_TRUE(loop.RunUntil([&] { return answers.size() == 3; }, kPatience));
  EXPECT_THAT(answers, ElementsAre("1", "2", "3"));
}

TEST(Worker, AHungJobOutlivesItsWorkerAndItsLoop) {
  std::promise<void> started;
  std::promise<void> release;
  std::future<void> dropped;
  {
    Loop loop;
    Worker worker(loop, /*patience=*/0ms);
    const auto unexpected = [](const absl::Status&) { ADD_FAILURE() << "the worker is gone"; };
    worker.Run(
        [&] {
          started.set_value();
          release.get_future().wait();
          return absl::OkStatus();
        },
        unexpected);
    // The queued job is destroyed only when the worker's thread ends.
    const std::shared_ptr<std::promise<void>> witness(new std::promise<void>, [](auto* promise) {
      promise->set_value();
      delete promise;
    });
    dropped = witness->get_future();
    worker.Run(
        [witness] {
          ADD_FAILURE() << "a job that had not started must be dropped";
          return absl::OkStatus();
        },
        unexpected);
    started.get_future().wait();
  }
  release.set_value();
  dropped.wait();
}

TEST(Poster, KeepsEachThreadsOrderAndDropsTasksOnceTheLoopIsGone) {
  constexpr int kTasks = 1000;
  std::array<int, 2> heard{};
  std::vector<std::jthread> threads;
  threads.reserve(heard.size());
  Loop loop;  // destroyed first, while the threads still post
  for (int& count : heard) {
    threads.emplace_back([post = loop.poster(), &count](const std::stop_token& stop) {
      for (int task = 0; !stop.stop_requested(); ++task) {
        post([&count, task] { EXPECT_EQ(count++, task); });
        std::this_thread::yield();
      }
    });
  }
  EXPECT_TRUE(loop.RunUntil([&] { return std::min(heard[0], heard[1]) >= kTasks; }, kPatience));
}

}  // namespace
}  // namespace npud
