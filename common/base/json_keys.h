// Upstream reads its JSON files with Go, which matches keys in any letter case.
#pragma once

#include "common/base/json.h"
#include "common/base/text.h"

namespace npud {

// The last such member. Null if there is none.
inline const Json& MemberIgnoringCase(const Json& value, std::string_view key) {
  std::string_view spelling = key;
  for (const auto& member : MembersAt(value)) {
    if (EqualsIgnoringCase(member.key(), key)) spelling = member.key();
  }
  return MemberOf(value, spelling);
}

}  // namespace npud
