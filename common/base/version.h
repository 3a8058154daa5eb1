#pragma once

namespace npud {

// The chart's appVersion must be the same.
inline constexpr const char* kVersion = "0.1.0";

}  // namespace npud
