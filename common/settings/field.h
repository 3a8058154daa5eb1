// The kinds of value that a setting can have: how each is read from text, and written back.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/settings/settings.h"

namespace npud::settings {

// A list's items, or a single value.
using Texts = std::vector<std::string>;

inline constexpr size_t kMostItems = 256;

// Bound to one member of a Settings object.
struct Field {
  enum class Kind { kBoolean, kInteger, kDuration, kText, kList };

  Kind kind;
  // What is allowed, to follow "must be".
  std::string allowed;
  // False if the value is not allowed.
  std::function<bool(const Texts&)> read;
  std::function<Texts()> write;
};

Field Boolean(bool& value);
Field Integer(int& value, int lowest, int highest);
// "250ms", "5s", "1h"; a bare number is seconds.
Field Interval(Duration& value, Duration shortest, Duration longest);
Field Text(std::string& value, std::string allowed, std::function<bool(const std::string&)> check);
// A file in npud's own container. May be empty.
Field OwnPath(Path& value);
Field PathOnHost(HostPath& value, const Path& root);
Field OptionalPathOnHost(HostPath& value, const Path& root);
Field PathsOnHost(std::vector<HostPath>& values, const Path& root);
Field ChipIds(std::vector<int>& values);

// The names stand for `first`, `first` + 1 and so on. With a negative `first` the numbers are
// upstream's, and are accepted too.
Field Choice(const Texts& names, int first, std::function<void(int)> set, std::function<int()> get);

template <typename Enum>
Field Choice(Enum& value, const Texts& names, int first = 0) {
  return Choice(
      names, first, [&value](int number) { value = static_cast<Enum>(number); },
      [&value] { return static_cast<int>(value); });
}

}  // namespace npud::settings
