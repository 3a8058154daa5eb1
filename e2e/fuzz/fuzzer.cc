// libFuzzer's entry points. `--target=NAME` chooses the parser.
#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <span>

#include "common/base/log.h"
#include "e2e/fuzz/target.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

namespace npud::fuzz {
namespace {

Target chosen;

// Changing the bytes of JSON mostly makes it invalid, and the library that refuses it is not ours.
// This changes one value, also inside a string that is JSON itself.
class JsonMutator {
 public:
  explicit JsonMutator(unsigned seed) : random_(seed) {}

  std::string Mutate(const std::string& text) {
    absl::StatusOr<Json> root = ParseJson(text);
    if (!root.ok() || !root->is_structured() || Below(8) == 0) return MutateBytes(text);
    std::vector<Json*> values;
    Collect(*root, values);
    const Json other = *values[Below(values.size())];
    Change(*values[Below(values.size())], other);
    return ToJson(*root);
  }

 private:
  size_t Below(size_t limit) { return random_() % limit; }

  static std::string MutateBytes(std::string text) {
    const size_t size = text.size();
    text.resize(size + 32);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), size, text.size()));
    return text;
  }

  static void Collect(Json& value, std::vector<Json*>& values) {
    values.push_back(&value);
    if (value.is_array()) {
      for (Json& item : value.get_array()) Collect(item, values);
    } else if (value.is_object()) {
      for (auto& member : value.get_object()) Collect(member.value(), values);
    }
  }

  void Change(Json& value, const Json& other) {
    static const JsonArray extremes =
        ParseJson(
            R"([null, true, false, "", [], {}, 0, -1, 1, 60, 256, 0.5, 1e308, 2147483648, 4294967296,
                      9223372036854775807, -9223372036854775808, 18446744073709551615])")
            ->get_array();
    if (Below(6) == 0) {
      value = other;
    } else if (Below(5) == 0 || value.is_number() || value.is_bool() || value.is_null()) {
      value = extremes[Below(extremes.size())];
    } else if (value.is_string()) {
      value = Mutate(TextAt(value));
    } else if (JsonArray* items = value.if_array()) {
      items->push_back(items->empty() ? other : Json((*items)[Below(items->size())]));
    } else if (JsonObject& members = value.get_object(); !members.empty()) {
      const auto member = members.begin()[Below(members.size())];
      if (Below(2) == 0) members.erase(member.key());
      if (Below(2) == 0) members[MutateBytes(member.key())] = member.value();
    }
  }

  std::minstd_rand random_;
};

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  log::SetLevel(log::Level::kCritical);
  const std::span<char*> words(*argv, *argc);
  for (const Target& target : AllTargets()) {
    if (std::ranges::count(words, "--target=" + target.name) > 0) chosen = target;
  }
  if (chosen.parse) return 0;
  fmt::print(stderr, "--target=NAME must name a folder of e2e/fuzz/seeds\n");
  std::quick_exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  chosen.Run({data, size}).IgnoreError();
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          unsigned seed) {
  if (chosen.input == Target::Input::kBytes) return LLVMFuzzerMutate(data, size, capacity);
  char* text = reinterpret_cast<char*>(data);
  return JsonMutator(seed).Mutate({text, size}).copy(text, capacity);
}

}  // namespace npud::fuzz
