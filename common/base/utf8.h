// Text that came from outside, and may not be UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace npud {

// The length of the well-formed UTF-8 sequence at the start of `text`, or 0.
size_t CharacterLength(std::string_view text);

// At most that many characters of `text`, as one line of valid UTF-8. Quote outside text in an
// error only through this: protobuf refuses a whole message for one malformed string.
std::string Excerpt(std::string_view text, size_t most_characters);

}  // namespace npud
