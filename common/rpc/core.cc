#include "common/rpc/core.h"

#include <absl/strings/str_replace.h>
#include <absl/synchronization/mutex.h>
#include <grpc/byte_buffer_reader.h>
#include <grpc/support/cpu.h>
#include <grpc/support/log.h>

#include <memory>
#include <thread>

#include "common/base/log.h"
#include "common/rpc/timers.h"

// gRPC sizes its pools by the host's CPU count: 38 threads a process on a 192-CPU server. These
// two replace its own definitions, which works because it is linked statically.
unsigned gpr_cpu_num_cores() { return 1; }
unsigned gpr_cpu_current_cpu() { return 0; }

namespace npud::rpc::core {
namespace {

[[noreturn]] void RunCompletions(grpc_completion_queue* queue) {
  for (;;) {
    const grpc_event event = grpc_completion_queue_next(
        queue, gpr_time_from_millis(kTimerPeriod.count(), GPR_TIMESPAN), nullptr);
    if (event.type == GRPC_OP_COMPLETE) {
      const std::unique_ptr<Completion> completion(static_cast<Completion*>(event.tag));
      (*completion)(event.success != 0);
    }
    RunDueTimers();
  }
}

}  // namespace

grpc_completion_queue* Queue() {
  static grpc_completion_queue* const queue = [] {
    // Debian's Abseil would check every lock for deadlocks.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    // Whatever matters among gRPC's own complaints also reaches the caller as a status.
    gpr_set_log_function([](gpr_log_func_args* line) { log::Debug("gRPC: {}", line->message); });
    InitWithoutTimerThreads();
    grpc_completion_queue* created = grpc_completion_queue_create_for_next(nullptr);
    std::thread(RunCompletions, created).detach();
    return created;
  }();
  return queue;
}

void* Tag(Completion completion) { return new Completion(std::move(completion)); }

void StartBatch(grpc_call* call, std::initializer_list<grpc_op> operations, Completion completion) {
  const grpc_call_error error = grpc_call_start_batch(call, operations.begin(), operations.size(),
                                                      Tag(std::move(completion)), nullptr);
  if (error != GRPC_CALL_OK) {
    log::Error("gRPC was misused: {}", grpc_call_error_to_string(error));
    std::abort();
  }
}

grpc_op Buffer::Send(std::string_view message) {
  grpc_slice slice =
      grpc_slice_from_copied_buffer(std::to_address(message.begin()), message.size());
  grpc_byte_buffer_destroy(std::exchange(buffer_, grpc_raw_byte_buffer_create(&slice, 1)));
  grpc_slice_unref(slice);
  return {.op = GRPC_OP_SEND_MESSAGE, .data = {.send_message = {buffer_}}};
}

grpc_op Buffer::Receive() {
  return {.op = GRPC_OP_RECV_MESSAGE, .data = {.recv_message = {&buffer_}}};
}

std::optional<std::string> Buffer::Take() {
  grpc_byte_buffer_reader reader;
  if (!buffer_ || grpc_byte_buffer_reader_init(&reader, buffer_) == 0) return std::nullopt;
  std::string message;
  message.reserve(grpc_byte_buffer_length(buffer_));
  for (grpc_slice* slice = nullptr; grpc_byte_buffer_reader_peek(&reader, &slice) != 0;) {
    message += ViewOf(*slice);
  }
  grpc_byte_buffer_reader_destroy(&reader);
  grpc_byte_buffer_destroy(std::exchange(buffer_, nullptr));
  return message;
}

grpc_arg IntegerArgument(const char* key, int value) {
  return {.type = GRPC_ARG_INTEGER, .key = const_cast<char*>(key), .value = {.integer = value}};
}

grpc_slice SliceOf(std::string_view text) {
  return grpc_slice_from_static_buffer(text.data(), text.size());
}

std::string_view ViewOf(const grpc_slice& slice) {
  return {reinterpret_cast<const char*>(GRPC_SLICE_START_PTR(slice)), GRPC_SLICE_LENGTH(slice)};
}

std::string AddressOf(const Path& socket) {
  return "unix:" + absl::StrReplaceAll(socket.string(), {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}});
}

}  // namespace npud::rpc::core
