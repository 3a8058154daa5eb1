// Small string helpers on std::string_view, which Debian's Abseil does not accept.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace npud {

std::string_view Trim(std::string_view text);

// The trimmed, non-empty items: " a, b,," gives {"a", "b"}.
std::vector<std::string> SplitList(std::string_view text, char separator = ',');

bool EqualsIgnoringCase(std::string_view a, std::string_view b);

// The number that is the whole of `text`, if it fits.
template <typename Integer>
std::optional<Integer> ParseInteger(std::string_view text, int base = 10) {
  Integer value{};
  const char* last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value, base);
  if (error != std::errc() || end != last) return std::nullopt;
  return value;
}

// Whether `text` is safe as one component of a path: letters, digits and "._-", not led by a dot.
// Check any text from a pod with this before it names a file.
bool IsPlainName(std::string_view text);

}  // namespace npud
