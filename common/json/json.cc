#include "common/json/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/json/parser.hpp>
#include <boost/json/serialize.hpp>
#include <utility>

namespace npud {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// The length of the well-formed UTF-8 sequence at the start of `text`, or 0.
size_t CharacterLength(std::string_view text) {
  struct Form {
    uint8_t first_low, first_high, second_low, second_high;
    size_t length;
  };
  static constexpr std::array<Form, 8> kForms = {{{0xC2, 0xDF, 0x80, 0xBF, 2},
                                                  {0xE0, 0xE0, 0xA0, 0xBF, 3},
                                                  {0xE1, 0xEC, 0x80, 0xBF, 3},
                                                  {0xED, 0xED, 0x80, 0x9F, 3},
                                                  {0xEE, 0xEF, 0x80, 0xBF, 3},
                                                  {0xF0, 0xF0, 0x90, 0xBF, 4},
                                                  {0xF1, 0xF3, 0x80, 0xBF, 4},
                                                  {0xF4, 0xF4, 0x80, 0x8F, 4}}};
  const auto between = [text](size_t index, uint8_t low, uint8_t high) {
    return index < text.size() && static_cast<uint8_t>(text[index]) >= low &&
           static_cast<uint8_t>(text[index]) <= high;
  };
  if (between(0, 0, 0x7F)) return 1;
  for (const Form& form : kForms) {
    if (between(0, form.first_low, form.first_high) &&
        between(1, form.second_low, form.second_high) &&
        (form.length < 3 || between(2, 0x80, 0xBF)) &&
        (form.length < 4 || between(3, 0x80, 0xBF))) {
      return form.length;
    }
  }
  return 0;
}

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

}  // namespace

absl::StatusOr<Json> ParseJson(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  boost::json::parse_options options;
  options.max_depth = 100;
  boost::json::error_code error;
  boost::json::parser parser({}, options);
  const std::string_view read = text.substr(0, parser.write(text, error));
  if (!error) return parser.release();
  return absl::InvalidArgumentError(fmt::format(
      "line {} is not valid JSON: {}", std::ranges::count(read, '\n') + 1, error.message()));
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
