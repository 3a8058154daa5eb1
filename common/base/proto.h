// Comparing protobuf messages without reflection, which would cost each process memory.
#pragma once

#include <string>

namespace google::protobuf {
class MessageLite;
}

namespace npud {

// Serialises maps in key order, so that equal messages give equal bytes.
std::string SerializeInOrder(const google::protobuf::MessageLite& message);

inline bool SameMessage(const google::protobuf::MessageLite& a,
                        const google::protobuf::MessageLite& b) {
  return SerializeInOrder(a) == SerializeInOrder(b);
}

}  // namespace npud
