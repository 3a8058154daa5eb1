// What server and client share of gRPC's generic C++ API. Internal to this package.
#pragma once

#include <grpcpp/completion_queue.h>
#include <grpcpp/support/byte_buffer.h>

#include <functional>
#include <string>

#include "common/base/files.h"

namespace npud::rpc {

// The completion queue of every call in the process. Starts gRPC and one thread on first use.
grpc::CompletionQueue* Queue();

// Runs on the queue's thread. It must own all that its operation uses.
using Completion = std::function<void(bool ok)>;

// A tag for Queue() that runs `completion` once.
inline Completion* Tag(Completion completion) { return new Completion(std::move(completion)); }

grpc::ByteBuffer ToBuffer(const std::string& bytes);
// Leaves the buffer empty.
std::string TakeBytes(grpc::ByteBuffer& buffer);

std::string AddressOf(const Path& socket);

}  // namespace npud::rpc
