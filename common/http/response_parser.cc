#include "common/http/response_parser.h"

#include <fmt/core.h>

#include <boost/beast/http/basic_parser.hpp>

#include "common/base/text.h"

namespace npud {

namespace http = boost::beast::http;
using boost::beast::error_code;
using boost::beast::string_view;

class ResponseParser::Beast : public http::basic_parser</*isRequest=*/false> {
 public:
  HttpResponse response;

 private:
  void on_response_impl(int code, string_view, int, error_code&) override { response.code = code; }
  void on_field_impl(http::field name, string_view, string_view value, error_code&) override {
    if (name != http::field::retry_after) return;
    response.retry_after = std::chrono::seconds(ParseInteger<uint16_t>(value).value_or(0));
  }
  size_t on_body_impl(string_view bytes, error_code&) override {
    response.body.append(bytes);
    return bytes.size();
  }
  size_t on_chunk_body_impl(uint64_t, string_view bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }
  void on_request_impl(http::verb, string_view, string_view, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(uint64_t, string_view, error_code&) override {}
  void on_finish_impl(error_code&) override {}
};

ResponseParser::ResponseParser() : beast_(std::make_unique<Beast>()) {
  beast_->eager(true);
  beast_->body_limit(boost::none);
  beast_->header_limit(kLongestHeader);
}

ResponseParser::~ResponseParser() = default;

absl::Status ResponseParser::Feed(std::string_view bytes) {
  error_code error;
  if (bytes.empty()) {
    if (has_header()) beast_->put_eof(error);
    return is_done() ? absl::OkStatus() : absl::UnavailableError("the connection was closed");
  }
  unparsed_ += bytes;
  while (!error && !unparsed_.empty() && !is_done()) {
    unparsed_.erase(0, beast_->put(boost::asio::buffer(std::as_const(unparsed_)), error));
  }
  const auto too_large = [](const char* what, size_t limit) {
    return absl::DataLossError(fmt::format("{} is larger than the limit of {} bytes", what, limit));
  };
  if (response().body.size() > kLargestBody) return too_large("the answer", kLargestBody);
  // Beast limits the first header, but not a chunk's.
  if (error == http::error::header_limit ||
      (error == http::error::need_more && unparsed_.size() > kLongestHeader)) {
    return too_large("a header of the answer", kLongestHeader);
  }
  if (!error || error == http::error::need_more) return absl::OkStatus();
  return absl::DataLossError("the answer is not HTTP: " + error.message());
}

std::vector<std::string> ResponseParser::TakeLines() {
  std::string& body = response().body;
  std::vector<std::string> lines;
  if (body.find('\n', searched_) != std::string::npos) {
    const size_t end = body.rfind('\n');
    lines = SplitList(std::string_view(body).substr(0, end), '\n');
    body.erase(0, end + 1);
    body.shrink_to_fit();
  }
  searched_ = body.size();
  return lines;
}

bool ResponseParser::has_header() const { return beast_->is_header_done(); }
bool ResponseParser::is_done() const { return beast_->is_done(); }
bool ResponseParser::keeps_alive() const { return beast_->keep_alive() && unparsed_.empty(); }
HttpResponse& ResponseParser::response() { return beast_->response; }

}  // namespace npud
