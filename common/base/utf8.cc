#include "common/base/utf8.h"

#include <absl/strings/ascii.h>
#include <utf8cpp/utf8.h>

#include <algorithm>

namespace npud {

size_t CharacterLength(std::string_view text) {
  constexpr size_t kLongestSequence = 4;
  if (text.empty()) return 0;
  if (absl::ascii_isascii(text.front())) return 1;
  text = text.substr(0, kLongestSequence);
  const auto* end = text.begin();
  if (utf8::find_invalid(text.begin(), text.end()) != end) utf8::unchecked::next(end);
  return end - text.begin();
}

std::string Excerpt(std::string_view text, size_t most_characters) {
  std::string excerpt;
  for (size_t count = 0; count < most_characters && !text.empty(); ++count) {
    const size_t length = CharacterLength(text);
    if (length == 0) {
      excerpt += "\uFFFD";
    } else if (absl::ascii_iscntrl(text.front())) {
      excerpt += ' ';
    } else {
      excerpt += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return excerpt;
}

}  // namespace npud
