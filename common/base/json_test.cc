#include "common/base/json.h"

#include "e2e/fixtures/status_matchers.h"

namespace npud {
namespace {

TEST(Json, MissingAndMistypedMembersReadAsEmpty) {
  const Json value = *ParseJson("\xEF\xBB\xBF{\"a\": {\"text\": \"x\", \"number\": 3}}\r\n");
  EXPECT_EQ(TextAt(value, "a", "text"), "x");
  EXPECT_EQ(IntAt(value, "a", "number"), 3);
  EXPECT_EQ(TextAt(value, "a", "number"), "");
  EXPECT_EQ(IntAt(value, "a", "text", "deeper"), std::nullopt);
  EXPECT_TRUE(ItemsAt(value, "a").empty());
  EXPECT_TRUE(MembersAt(value, "b").empty());
}

TEST(Json, AnErrorNamesTheLine) {
  EXPECT_THAT(ParseJson("{\n  \"a\": 1,\n  oops\n}"), FailsWith("line 3 is not valid JSON"));
  EXPECT_THAT(ParseJson("{}\n{}"), FailsWith("line 2"));
}

TEST(Json, SaysSoIfAFileIsUtf16) {
  EXPECT_THAT(ParseJson(std::string_view("\xFF\xFE{\0}\0", 6)), FailsWith("saved as UTF-16"));
}

TEST(Json, RefusesDeepNesting) {
  EXPECT_THAT(ParseJson(std::string(100, '[') + std::string(100, ']')), IsOk());
  EXPECT_THAT(ParseJson(std::string(101, '[') + std::string(101, ']')),
              FailsWith("limit of 100 levels"));
}

TEST(Json, EscapesAsGoDoes) {
  EXPECT_EQ(ToJson("\"\\\n\r\t\b\f\x1f<>&/\x7f"), R"("\"\\\n\r\t\b\f\u001f\u003c\u003e\u0026/)"
                                                  "\x7f\"");
  EXPECT_EQ(ToJson("昇腾\u2028\u2029"), R"("昇腾\u2028\u2029")");
  // A cut character, a surrogate and an overlong form: one replacement for each byte.
  EXPECT_EQ(ToJson("\xE6\x98 \xED\xA0\x80 \xC0\x80"),
            R"("\ufffd\ufffd \ufffd\ufffd\ufffd \ufffd\ufffd")");
}

TEST(Json, PrintsMembersInTheirOrderWithoutSpaces) {
  const std::string text = R"({"z":[1,-2,null,true],"a":{},"m":[]})";
  EXPECT_EQ(ToJson(*ParseJson(text)), text);
}

TEST(Json, ANumberThatCouldNotBePrintedAgainIsRefused) {
  EXPECT_THAT(ParseJson("[1e308]"), IsOk());
  for (const char* text : {"1E316", "[-1e999]", R"({"a": [0e999]})"}) {
    EXPECT_THAT(ParseJson(text), FailsWith("limit of 308")) << text;
  }
}

}  // namespace
}  // namespace npud
