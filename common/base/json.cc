#include "common/base/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/parser.hpp>
#include <boost/json/serialize.hpp>
#include <cmath>
#include <utility>

#include "common/base/utf8.h"

namespace npud {
namespace {

constexpr size_t kDeepest = 100;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

void AppendCharacter(std::string_view character, std::string& out) {
  constexpr std::string_view kNamed = "\"\\\n\r\t\b\f";
  constexpr std::string_view kNames = R"("\nrtbf)";
  const auto first = static_cast<uint8_t>(character.front());
  if (const size_t named = kNamed.find(character.front()); named != std::string_view::npos) {
    out += {'\\', kNames[named]};
  } else if (first < 0x20 || first == '<' || first == '>' || first == '&') {
    out += fmt::format("\\u{:04x}", first);
  } else if (character == "\u2028") {
    out += "\\u2028";
  } else if (character == "\u2029") {
    out += "\\u2029";
  } else {
    out += character;
  }
}

void AppendText(std::string_view text, std::string& out) {
  out += '"';
  while (!text.empty()) {
    const size_t length = CharacterLength(text);
    if (length == 0) {
      out += "\\ufffd";
    } else {
      AppendCharacter(text.substr(0, length), out);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  out += '"';
}

void Append(const Json& value, std::string& out) {
  const char* separator = "";
  if (const JsonObject* members = value.if_object()) {
    out += '{';
    for (const auto& [key, member] : *members) {
      out += std::exchange(separator, ",");
      AppendText(key, out);
      out += ':';
      Append(member, out);
    }
    out += '}';
  } else if (const JsonArray* items = value.if_array()) {
    out += '[';
    for (const Json& item : *items) {
      out += std::exchange(separator, ",");
      Append(item, out);
    }
    out += ']';
  } else if (value.is_string()) {
    AppendText(value.get_string().subview(), out);
  } else {
    out += boost::json::serialize(value);
  }
}

// Boost reads 1e999 as infinity, which no JSON can say.
bool IsFinite(const Json& value) {
  if (const JsonObject* members = value.if_object()) {
    return std::ranges::all_of(*members, [](const auto& each) { return IsFinite(each.value()); });
  }
  if (const JsonArray* items = value.if_array()) return std::ranges::all_of(*items, IsFinite);
  return !value.is_double() || std::isfinite(value.get_double());
}

}  // namespace

absl::StatusOr<Json> ParseJson(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return absl::InvalidArgumentError("it is saved as UTF-16, and JSON must be UTF-8");
  }
  boost::json::parse_options options;
  options.max_depth = kDeepest;
  boost::json::error_code error;
  boost::json::parser parser({}, options);
  const std::string_view read = text.substr(0, parser.write(text, error));
  if (!error) {
    Json value = parser.release();
    if (IsFinite(value)) return value;
    return absl::InvalidArgumentError("a number's exponent is past the limit of 308");
  }
  const auto line = std::ranges::count(read, '\n') + 1;
  return absl::InvalidArgumentError(
      error == boost::json::error::too_deep
          ? fmt::format("line {} is nested deeper than the limit of {} levels", line, kDeepest)
          : fmt::format("line {} is not valid JSON: {}", line, error.message()));
}

std::string ToJson(const Json& value) {
  std::string out;
  Append(value, out);
  return out;
}

const Json& MemberOf(const Json& value, std::string_view key) {
  static const Json none;
  const Json* member = value.is_object() ? value.get_object().if_contains(key) : nullptr;
  return member ? *member : none;
}

}  // namespace npud
