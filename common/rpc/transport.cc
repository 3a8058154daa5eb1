#include "common/rpc/transport.h"

#include <absl/strings/str_replace.h>
#include <absl/synchronization/mutex.h>
#include <grpc/support/cpu.h>
#include <grpc/support/log.h>
#include <grpcpp/grpcpp.h>

#include <thread>

#include "common/base/log.h"

// gRPC sizes its pools by the host's CPU count: 38 threads a process on a 192-CPU server. These
// two replace its own definitions, which works because it is linked statically.
unsigned gpr_cpu_num_cores() { return 1; }
unsigned gpr_cpu_current_cpu() { return 0; }

namespace npud::rpc {
namespace {

void RunCompletions(grpc::CompletionQueue* queue) {
  void* tag = nullptr;
  for (bool ok = false; queue->Next(&tag, &ok);) {
    const std::unique_ptr<Completion> completion(static_cast<Completion*>(tag));
    (*completion)(ok);
  }
}

}  // namespace

grpc::CompletionQueue* Queue() {
  // Never destroyed, so that an exit waits for nothing.
  static grpc::CompletionQueue* const queue = [] {
    // Debian's Abseil would check every lock for deadlocks.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    // Any of gRPC's own errors that matters also reaches the caller as a status.
    gpr_set_log_function([](gpr_log_func_args* line) { log::Debug("gRPC: {}", line->message); });
    // gRPC stops its thread pool with the last channel and starts it with the next, which takes
    // milliseconds. This channel makes no call, so it never connects.
    [[maybe_unused]] static const auto* const keeps_thread_pool =
        new auto(grpc::CreateChannel("unix:/dev/null", grpc::InsecureChannelCredentials()));
    auto* created = new grpc::CompletionQueue;
    std::thread(RunCompletions, created).detach();
    return created;
  }();
  return queue;
}

grpc::ByteBuffer ToBuffer(const std::string& bytes) {
  const grpc::Slice slice(bytes);
  return {&slice, 1};
}

std::string TakeBytes(grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  std::ignore = buffer.Dump(&slices);
  std::string bytes;
  bytes.reserve(buffer.Length());
  for (const grpc::Slice& slice : slices)
    bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  buffer.Clear();
  return bytes;
}

std::string AddressOf(const Path& socket) {
  return "unix:" + absl::StrReplaceAll(socket.string(), {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}});
}

}  // namespace npud::rpc
