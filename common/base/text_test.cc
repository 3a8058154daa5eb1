#include "common/base/text.h"

#include <gmock/gmock.h>

namespace npud {
namespace {

using namespace testing;

TEST(Text, ListsAndNames) {
  EXPECT_THAT(SplitList(" a, b\r\n,,"), ElementsAre("a", "b"));
  EXPECT_EQ(ParseInteger<uint8_t>("256"), std::nullopt);
  EXPECT_EQ(ParseInteger<int>("1x"), std::nullopt);
  EXPECT_TRUE(IsPlainName("team.job_1-a"));
  for (const char* name : {"", "..", ".hidden", "a/b", "a b"})
    EXPECT_FALSE(IsPlainName(name)) << name;
}

}  // namespace
}  // namespace npud
