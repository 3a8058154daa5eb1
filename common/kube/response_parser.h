// Beast's HTTP parser behind a header that is cheap to include. Private to the HTTP client.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/kube/http.h"
#include "common/status.h"

namespace npud::kube {

class ResponseParser {
 public:
  ResponseParser();
  ~ResponseParser();

  // Takes the next bytes of the connection; none means its end.
  absl::Status Feed(std::string_view bytes);

  bool has_header() const;
  bool is_done() const;
  bool keeps_alive() const;
  // The body grows with each Feed. The caller may consume it meanwhile.
  HttpResponse& response();

 private:
  class Beast;
  std::unique_ptr<Beast> beast_;
  std::string unparsed_;
};

}  // namespace npud::kube
