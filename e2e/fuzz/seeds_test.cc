// Runs the fuzz targets on their seeds. With $UPSTREAM_PLUGIN, also on the JSON files beside it.
#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/driver/hccn_output.h"
#include "e2e/fixtures/status_matchers.h"
#include "e2e/fuzz/target.h"

namespace npud::fuzz {
namespace {

constexpr const char* kSeeds = "e2e/fuzz/seeds";

// Calls `check(target, text)` for each.
void ForEachSeed(const auto& check) {
  log::SetLevel(log::Level::kCritical);
  const char* upstream = secure_getenv("UPSTREAM_PLUGIN");
  for (const Target& target : AllTargets()) {
    std::vector<Path> files(std::filesystem::directory_iterator(kSeeds / Path(target.name)), {});
    if (upstream) {
      const Path file = Path(upstream).replace_filename(target.name + ".json");
      if (Exists(file)) files.push_back(file);
    }
    for (const Path& file : files) {
      SCOPED_TRACE(file);
      check(target, ReadFile(file).value());
    }
  }
}

std::string Replaced(std::string text, const char* pattern, const char* rewrite) {
  RE2::GlobalReplace(&text, pattern, rewrite);
  return text;
}

bool IsEdited(const Target& target) { return target.input >= Target::Input::kEditedJson; }

TEST(Seeds, AreAccepted) {
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(kSeeds), {}),
            std::ssize(AllTargets()));
  ForEachSeed(
      [](const Target& target, const std::string& text) { EXPECT_THAT(target.Run(text), IsOk()); });
}

TEST(Seeds, KeepEveryPropertyWhenCutOrDamaged) {
  ForEachSeed([](const Target& target, const std::string& text) {
    for (size_t at = 0; at < text.size(); at += text.size() / 40 + 1) {
      EXPECT_NO_THROW(target.Run(text.substr(0, at)).IgnoreError()) << at;
      for (const char* damage : {"\xB5", ",", "9"}) {
        EXPECT_NO_THROW(target.Run(std::string(text).replace(at, 1, damage)).IgnoreError()) << at;
      }
    }
  });
}

TEST(EditedFiles, MeanTheSameHoweverTheyAreSaved) {
  ForEachSeed([](const Target& target, const std::string& clean) {
    if (!IsEdited(target)) return;
    const std::vector<std::pair<const char*, std::string>> ways = {
        {"a byte order mark", "\xEF\xBB\xBF" + clean},
        {"CRLF", Replaced(clean, "\n", "\r\n")},
        {"empty lines", "\n" + Replaced(clean, "\n", "\n\n")},
        {"spaces at the ends of lines", Replaced(clean, "\n", "  \n")},
        {"spaces after commas", Replaced(clean, ",", ",  ")},
        {"spaces inside quotes", Replaced(clean, R"x("([[:alnum:]]+)"([],\n]))x", R"(" \1 "\2)")},
        {"no last line end", std::string(Trim(clean))},
        {"0x before codes", Replaced(clean, R"x("([[:xdigit:]]{8,9})")x", R"("0x\1")")},
        {"no 0x before codes", Replaced(clean, "0x", "")}};
    for (const auto& [way, text] : ways) EXPECT_EQ(target.Run(text), target.Run(clean)) << way;
  });
}

// Some names are Kubernetes' or the kernel's, in which letter case counts.
TEST(EditedFiles, InAnotherLetterCaseMeanTheSameOrAreRefused) {
  ForEachSeed([](const Target& target, const std::string& clean) {
    if (!IsEdited(target)) return;
    const std::string upper =
        Replaced(Replaced(absl::AsciiStrToUpper(clean), "TRUE", "true"), "FALSE", "false");
    for (const std::string& text : {absl::AsciiStrToLower(clean), upper}) {
      const Meaning meaning = target.Run(text);
      if (meaning.ok()) {
        EXPECT_PRED2(EqualsIgnoringCase, *meaning, target.Run(clean).value());
      } else {
        EXPECT_THAT(target.name,
                    testing::AnyOf("settings", "kubeconfig", "deviceNameCustomization"))
            << meaning.status();
      }
    }
  });
}

TEST(EditedFiles, OfAnotherShapeOrPastALimitAreRefusedByName) {
  const auto run = [](const char* name, const std::string& text) {
    const std::vector<Target> targets = AllTargets();
    return std::ranges::find(targets, name, &Target::name)->Run(text);
  };
  EXPECT_THAT(
      run("dpu-config", R"({"configList": [{"busType": "ub", "selectors": {"vendor": "0x1"}}]})"),
      FailsWith("vendor must be a list"));
  EXPECT_THAT(run("npu-nic-mapping", R"({"npuNics": [{"npuId": "1"}]})"),
              FailsWith("npuId must be"));
  EXPECT_THAT(
      run("deviceNameCustomization", R"([{"ResourceType": "a\nb", "DevicePublicType": "c"}])"),
      FailsWith(R"(ResourceType "a b" must match)"));
  const auto nics = [](int count) {
    const JsonObject entry{{"npuId", 1}, {"nicNames", JsonArray(count, "eth0")}};
    return ToJson(JsonObject{{"npuNics", JsonArray(1, entry)}});
  };
  EXPECT_THAT(run("npu-nic-mapping", nics(64)), IsOk());
  EXPECT_THAT(run("npu-nic-mapping", nics(65)), FailsWith("limit of 64"));
}

TEST(HccnOutput, KeepsBlankCellsInPlaceAndHasALimitOfPorts) {
  std::string table = "+-\n+-\n";
  for (int port = 0; port < 64; ++port) table += "| 1 | 2 |   | eth | Down | Copper |\r\n";
  EXPECT_THAT(hccn::PortsIn(table),
              IsOkAndHolds(testing::Each(testing::FieldsAre(1, 2, true, true))));
  EXPECT_THAT(hccn::PortsIn(table + "|1|2|3|4|5|"), FailsWith("limit of 64"));
}

}  // namespace
}  // namespace npud::fuzz
