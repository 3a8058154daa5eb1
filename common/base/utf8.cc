#include "common/base/utf8.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace npud {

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

std::string Excerpt(std::string_view text, size_t most_characters) {
  std::string excerpt;
  for (size_t count = 0; count < most_characters && !text.empty(); ++count) {
    const size_t length = CharacterLength(text);
    if (length == 0) {
      excerpt += "\uFFFD";
    } else if (length == 1 && (text.front() < ' ' || text.front() == '\x7F')) {
      excerpt += ' ';
    } else {
      excerpt += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return excerpt;
}

}  // namespace npud
