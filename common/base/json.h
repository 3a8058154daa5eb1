// Reading JSON of unknown shape without exceptions, and printing it as Go does.
//
//   ASSIGN_OR_RETURN(const Json pod, ParseJson(text));
//   const std::string name = TextAt(pod, "metadata", "name");
//
// A member that is missing or of another type reads as empty.
#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/status.h"

namespace npud {

using Json = boost::json::value;
using JsonArray = boost::json::array;
using JsonObject = boost::json::object;

// Skips a byte order mark. Refuses more than 100 levels of nesting. An error names the line.
absl::StatusOr<Json> ParseJson(std::string_view text);

// Byte for byte what Go's encoding/json prints for strings and integers, which matters where a
// reader hashes its own copy. Members keep the order in which they were added.
std::string ToJson(const Json& value);

// Null if there is no such member.
const Json& MemberOf(const Json& value, std::string_view key);

template <typename... Keys>
const Json& At(const Json& value, const Keys&... keys) {
  const Json* found = &value;
  ((found = &MemberOf(*found, keys)), ...);
  return *found;
}

template <typename... Keys>
std::string TextAt(const Json& value, const Keys&... keys) {
  const auto* text = At(value, keys...).if_string();
  return text ? std::string(text->data(), text->size()) : std::string();
}

template <typename... Keys>
std::optional<int64_t> IntAt(const Json& value, const Keys&... keys) {
  const int64_t* number = At(value, keys...).if_int64();
  return number ? std::optional(*number) : std::nullopt;
}

template <typename... Keys>
const JsonArray& ItemsAt(const Json& value, const Keys&... keys) {
  static const JsonArray none;
  const JsonArray* items = At(value, keys...).if_array();
  return items ? *items : none;
}

template <typename... Keys>
const JsonObject& MembersAt(const Json& value, const Keys&... keys) {
  static const JsonObject none;
  const JsonObject* members = At(value, keys...).if_object();
  return members ? *members : none;
}

}  // namespace npud
