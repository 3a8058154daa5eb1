// The parsers that are fuzzed, each with the properties that it must have for any input.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/base/json.h"
#include "common/base/proto.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/utf8.h"

namespace npud::fuzz {

// What an input was taken to mean, in any form that can be compared; or why it was refused.
using Meaning = absl::StatusOr<std::string>;

struct Target {
  enum class Input { kBytes, kJson, kEditedJson, kEditedYaml };

  // Also that of its folder under seeds/, and of upstream's file, if it has one.
  std::string name;
  Input input;
  std::function<Meaning(const std::string&)> parse;

  // Throws if a property does not hold. Every refusal must be a message that can be shown.
  Meaning Run(const std::string& bytes) const;
};

inline void Require(bool holds, const std::string& property) {
  if (!holds) throw std::logic_error("not so: " + property);
}

// What one service makes of an input, another must be able to read.
template <typename Message>
std::string Travelled(const Message& message) {
  std::string bytes = SerializeInOrder(message);
  Require(Message().ParseFromString(bytes), "the result can be sent to another service");
  return bytes;
}

inline Meaning Target::Run(const std::string& bytes) const {
  Meaning meaning = parse(bytes);
  if (meaning.ok()) return meaning;
  const std::vector<std::string> lines = SplitList(MessageOf(meaning.status()), '\n');
  Require(!lines.empty(), "an error names its cause");
  for (const std::string& line : lines) {
    Require(Excerpt(line, 600) == line, "an error is short lines of valid text: " + line);
  }
  return meaning;
}

inline Target OnJson(const char* name, const std::function<Meaning(const Json&)>& read) {
  return {name, Target::Input::kJson, [read](const std::string& text) -> Meaning {
            ASSIGN_OR_RETURN(const Json value, ParseJson(text));
            return read(value);
          }};
}

std::vector<Target> OperatorInputs();
std::vector<Target> ClusterInputs();
std::vector<Target> HostInputs();

inline std::vector<Target> AllTargets() {
  std::vector<Target> all;
  for (const auto& group : {OperatorInputs(), ClusterInputs(), HostInputs()}) {
    all.insert(all.end(), group.begin(), group.end());
  }
  return all;
}

}  // namespace npud::fuzz
