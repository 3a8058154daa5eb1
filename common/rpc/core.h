// What server and client share of gRPC's core API. Internal to this package.
//
// The core API, unlike grpc++, lets all of a process's servers and channels share one completion
// queue. That takes one thread, and one wake-up less for each message.
#pragma once

#include <grpc/grpc.h>

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/files.h"

namespace npud::rpc::core {

// Starts gRPC and the queue's thread on first use.
grpc_completion_queue* Queue();

// Runs on the queue's thread.
using Completion = std::function<void(bool ok)>;

// A tag for Queue() that runs `completion` once.
void* Tag(Completion completion);

void StartBatch(grpc_call* call, std::initializer_list<grpc_op> operations, Completion completion);

// Holds one message for as long as an operation sends or receives it.
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { grpc_byte_buffer_destroy(buffer_); }

  grpc_op Send(std::string_view message);
  grpc_op Receive();
  // What was received; nothing if the other side had finished.
  std::optional<std::string> Take();

 private:
  grpc_byte_buffer* buffer_ = nullptr;
};

grpc_arg IntegerArgument(const char* key, int value);

// Borrows `text`, which must outlive the slice.
grpc_slice SliceOf(std::string_view text);
std::string_view ViewOf(const grpc_slice& slice);

std::string AddressOf(const Path& socket);

}  // namespace npud::rpc::core
