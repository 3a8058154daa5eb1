// Text for a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace npud::cli {

// Columns as wide as their cells, with "-" for an empty one. Control characters become spaces.
std::string Table(const std::vector<std::vector<std::string>>& rows);

// How long ago, such as "45s" or "3h12m". Empty for a time of zero.
std::string Age(int64_t unix_ms);

// In UTC, such as "2027-01-02T15:04:05Z".
std::string Timestamp(int64_t unix_ms);

}  // namespace npud::cli
