// Reads what hccn_tool prints.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace npud::hccn {

struct Port {
  unsigned die;
  unsigned number;
  bool ethernet;
  bool down;

  bool operator==(const Port&) const = default;
};

// What follows the colon in the line "name: value".
absl::StatusOr<std::string> ValueOf(std::string_view output, std::string_view name);
absl::StatusOr<uint64_t> CounterOf(std::string_view output, std::string_view name);

// The rows of the table whose cells are die, port, speed, type, link and medium.
absl::StatusOr<std::vector<Port>> PortsIn(std::string_view output);

}  // namespace npud::hccn
