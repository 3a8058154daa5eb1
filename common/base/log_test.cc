#include "common/base/log.h"

#include <gmock/gmock.h>

#include "common/base/json.h"
#include "common/base/text.h"

namespace npud {
namespace {

using namespace testing;

std::vector<std::string> LinesLoggedBy(const auto& logging) {
  internal::CaptureStdout();
  logging();
  return SplitList(internal::GetCapturedStdout(), '\n');
}

TEST(Log, TextStaysOnOneLineOfBoundedLength) {
  log::Configure("test", /*json=*/true);
  std::string euros;
  for (int i = 0; i < 2000; ++i) euros += "€";
  const auto lines = LinesLoggedBy([&] { log::Info("{}", "\"a\nb\x1b" + euros); });
  ASSERT_THAT(lines, SizeIs(1));
  EXPECT_EQ(TextAt(ParseJson(lines[0]).value(), "message"),
            "\"a b " + euros.substr(0, size_t{3} * 1019));
}

TEST(Log, RepeatsAreLimited) {
  EXPECT_THAT(LinesLoggedBy([] {
                for (int i = 0; i < 100; ++i) log::Warning("again {}", i);
                log::Warning("something else");
                log::Debug("too fine");
              }),
              SizeIs(21));
}

}  // namespace
}  // namespace npud
