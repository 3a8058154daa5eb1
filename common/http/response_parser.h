// Beast's HTTP parser behind a header that is cheap to include.
#pragma once

#include <vector>

#include "common/http/client.h"

namespace npud {

class ResponseParser {
 public:
  // For a whole body, or for a line if the lines are taken after each Feed.
  static constexpr size_t kLargestBody = size_t{32} << 20U;
  static constexpr size_t kLongestHeader = size_t{8} << 10U;

  ResponseParser();
  ~ResponseParser();

  // Takes the next bytes of the connection; none means its end.
  absl::Status Feed(std::string_view bytes);

  bool has_header() const;
  bool is_done() const;
  bool keeps_alive() const;
  // The body grows with each Feed.
  HttpResponse& response();
  // Removes the whole lines from the body, and returns those that are not blank.
  std::vector<std::string> TakeLines();

 private:
  class Beast;
  std::unique_ptr<Beast> beast_;
  std::string unparsed_;
  size_t searched_ = 0;  // This much of the body is known to hold no line end.
};

}  // namespace npud
