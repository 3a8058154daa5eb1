#include "common/settings/field.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/time/time.h>

#include <algorithm>
#include <climits>
#include <optional>

#include "common/base/text.h"
#include "common/base/utf8.h"

namespace npud::settings {
namespace {

using Kind = Field::Kind;
constexpr int kHighestChipId = 255;

// `parse` gives nothing for a text that is not allowed.
template <typename T>
Field Scalar(T& value, Kind kind, std::string allowed, const auto& parse, auto print) {
  const auto read = [&value, parse](const Texts& texts) {
    const std::optional<T> parsed = texts.size() == 1 ? parse(texts[0]) : std::optional<T>();
    if (parsed) value = *parsed;
    return parsed.has_value();
  };
  return {kind, std::move(allowed), read, [&value, print] { return Texts{print(value)}; }};
}

template <typename T>
Field List(std::vector<T>& values, const std::string& what, auto parse, auto print) {
  const auto read = [&values, parse](const Texts& texts) {
    if (texts.size() > kMostItems) return false;
    std::vector<T> items;
    for (const std::string& text : texts) {
      const std::optional<T> parsed = parse(text);
      if (!parsed) return false;
      items.push_back(*parsed);
    }
    values = std::move(items);
    return true;
  };
  const auto write = [&values, print] {
    Texts texts;
    std::ranges::transform(values, std::back_inserter(texts), print);
    return texts;
  };
  return {Kind::kList, fmt::format("a list of at most {} {}", kMostItems, what), read, write};
}

template <typename T>
std::optional<T> Within(std::optional<T> value, T from, T to) {
  return value >= from && value <= to ? value : std::nullopt;
}

std::optional<Duration> ParseInterval(const std::string& text) {
  absl::Duration parsed;
  const bool bare = ParseInteger<int>(text).has_value();
  if (!absl::ParseDuration(bare ? text + "s" : absl::AsciiStrToLower(text), &parsed)) return {};
  return absl::ToChronoMilliseconds(parsed);
}

std::string PrintInterval(Duration value) { return absl::FormatDuration(absl::FromChrono(value)); }

std::optional<Path> ParsePath(const std::string& text) {
  const Path path(text);
  const bool climbs = std::ranges::find(path, Path("..")) != path.end();
  const bool printable = Excerpt(text, PATH_MAX) == text;
  if (!path.is_absolute() || climbs || !printable) return std::nullopt;
  Path normal = path.lexically_normal();
  if (!normal.has_filename()) normal = normal.parent_path();
  // The services read it from a file, which would lose a blank at its end.
  return normal.native().ends_with(' ') ? std::nullopt : std::optional(normal);
}

auto HostPathParser(const Path& root, bool optional) {
  return [&root, optional](const std::string& text) -> std::optional<HostPath> {
    if (optional && text.empty()) return HostPath();
    const std::optional<Path> path = ParsePath(text);
    if (!path) return std::nullopt;
    return HostPath{*path, root / path->relative_path()};
  };
}

std::string PrintHostPath(const HostPath& path) { return path.on_host; }
std::string PrintInteger(int value) { return std::to_string(value); }

}  // namespace

Field Boolean(bool& value) {
  const auto parse = [](const std::string& text) {
    bool parsed = false;
    return absl::SimpleAtob(text, &parsed) ? std::optional(parsed) : std::nullopt;
  };
  return Scalar(value, Kind::kBoolean, "true or false", parse,
                [](bool on) { return on ? "true" : "false"; });
}

Field Integer(int& value, int lowest, int highest) {
  return Scalar(
      value, Kind::kInteger, fmt::format("a whole number from {} to {}", lowest, highest),
      [=](const std::string& text) { return Within(ParseInteger<int>(text), lowest, highest); },
      PrintInteger);
}

Field Interval(Duration& value, Duration shortest, Duration longest) {
  return Scalar(
      value, Kind::kDuration,
      fmt::format("a time from {} to {}", PrintInterval(shortest), PrintInterval(longest)),
      [=](const std::string& text) { return Within(ParseInterval(text), shortest, longest); },
      PrintInterval);
}

Field Text(std::string& value, std::string allowed, std::function<bool(const std::string&)> check) {
  const auto parse = [check = std::move(check)](const std::string& text) {
    return text.empty() || check(text) ? std::optional(text) : std::nullopt;
  };
  return Scalar(value, Kind::kText, std::move(allowed), parse, std::identity());
}

Field OwnPath(Path& value) {
  return Scalar(
      value, Kind::kText, "an absolute path, or empty",
      [](const std::string& text) { return text.empty() ? Path() : ParsePath(text); },
      [](const Path& path) { return path.string(); });
}

Field PathOnHost(HostPath& value, const Path& root) {
  return Scalar(value, Kind::kText, "an absolute path", HostPathParser(root, false), PrintHostPath);
}

Field OptionalPathOnHost(HostPath& value, const Path& root) {
  return Scalar(value, Kind::kText, "an absolute path, or empty", HostPathParser(root, true),
                PrintHostPath);
}

Field PathsOnHost(std::vector<HostPath>& values, const Path& root) {
  return List(values, "absolute paths", HostPathParser(root, false), PrintHostPath);
}

Field ChipIds(std::vector<int>& values) {
  return List(
      values, fmt::format("physical IDs from 0 to {}", kHighestChipId),
      [](const std::string& text) { return Within(ParseInteger<int>(text), 0, kHighestChipId); },
      PrintInteger);
}

Field Choice(const Texts& names, int first, std::function<void(int)> set,
             std::function<int()> get) {
  const bool numbered = first < 0;
  std::string allowed = "one of " + absl::StrJoin(names, ", ");
  if (numbered) allowed += fmt::format(" (or {} to {})", first, first + std::ssize(names) - 1);
  const auto read = [=, set = std::move(set)](const Texts& texts) {
    for (int number = first; texts.size() == 1 && number < first + std::ssize(names); ++number) {
      if (EqualsIgnoringCase(texts[0], names[number - first]) ||
          (numbered && ParseInteger<int>(texts[0]) == number)) {
        set(number);
        return true;
      }
    }
    return false;
  };
  return {Kind::kText, allowed, read,
          [=, get = std::move(get)] { return Texts{names[get() - first]}; }};
}

}  // namespace npud::settings
