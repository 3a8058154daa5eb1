#include "services/monitor/policy/policy_files.h"

#include "e2e/fixtures/status_matchers.h"

namespace npud::monitor {
namespace {

TEST(BuiltInPolicy, KnowsChipAndSwitchCodes) {
  const Policy policy = BuiltInPolicy();
  EXPECT_EQ(policy.chip_levels.LevelOf(kCardDropped), api::LEVEL_RESTART);
  EXPECT_EQ(policy.chip_levels.LevelOf(0xA2301001, 0), api::LEVEL_SEPARATE);
  EXPECT_EQ(policy.chip_levels.Spell(kUbPortDownHere), "020001002");
  EXPECT_EQ(policy.switch_levels.size(), 30);
  EXPECT_EQ(policy.SwitchLevelOf("[0x00f1fef5,155914,npu,na]"), api::LEVEL_RESTART_REQUEST);
}

TEST(PolicyFiles, AreReadAsPeopleSaveThem) {
  Policy policy = BuiltInPolicy();
  ASSERT_THAT(
      ApplyPolicyFile("faultCode.json",
                      "\xEF\xBB\xBF{\r\n\"restartnpucodes\": [\" 0x00ab \", \"81078603\"],\r\n"
                      "\"NotHandleFaultCodes\": [\"AB\"], \"Comment\": 1}\r\n",
                      policy),
      IsOk());
  EXPECT_EQ(policy.chip_levels.LevelOf(0xAB), api::LEVEL_RESTART) << "the more severe list wins";
  EXPECT_EQ(policy.chip_levels.LevelOf(kLinkDown), api::LEVEL_NOT_HANDLE) << "no reset for a link";
  EXPECT_EQ(policy.chip_levels.LevelOf(kEthernetPortDown), api::LEVEL_PRE_SEPARATE);
  EXPECT_EQ(policy.chip_levels.LevelOf(kHang), api::LEVEL_NOT_HANDLE)
      << "our own code is not unknown";

  for (const char* code : {"[0x00F10509, 132332, l2, NA]", " [F10509,\\t0x204ec,L2,na] "}) {
    const std::string text = std::string(R"({"ResetFaultCodes": [")") + code + "\"]}";
    ASSERT_THAT(ApplyPolicyFile("SwitchFaultCode.json", text, policy), IsOk());
    EXPECT_EQ(policy.SwitchLevelOf("[0x00f10509,132332,L2,na]"), api::LEVEL_SEPARATE) << code;
  }
}

TEST(PolicyFiles, ACodeKeepsItsFirstRuleAndOmissionsHaveUpstreamsMeaning) {
  Policy policy;
  ASSERT_THAT(ApplyPolicyFile("faultCustomization.json", R"({"FaultFrequency": [
      {"EventId": ["A"], "TimeWindow": 60, "Times": 2, "FaultHandling": "manuallyseparatenpu", "ReleaseTimeWindow": 4294967296},
      {"EventId": ["A"], "TimeWindow": 60, "Times": 9, "FaultHandling": "ManuallySeparateNPU"}]})",
                              policy),
              IsOk());
  EXPECT_EQ(policy.escalations.FrequencyOf(0xA)->times, 2);
  EXPECT_FALSE(policy.escalations.FrequencyOf(0xA)->release_after);
  EXPECT_EQ(policy.grace.boot, 150s);

  ASSERT_THAT(ApplyPolicyFile("hangDetectionConfig.json",
                              R"({"HangDetection": {"Threshold": {"TrafficDelta": -1}}})", policy),
              IsOk());
  EXPECT_FALSE(policy.hang.enabled);
  EXPECT_EQ(policy.hang.traffic_rise, 100);
  EXPECT_EQ(policy.hang.cpu_seconds_rise, 0);
  EXPECT_EQ(policy.hang.idle_samples, 5);
}

TEST(PolicyFiles, ABadOneIsRefusedWithItsPlaceAndChangesNothing) {
  const auto rule = [](const std::string& members) {
    return R"({"FaultFrequency": [{"EventId": ["A"], "TimeWindow": 60, )" + members + "}]}";
  };
  std::string many = R"({"SeparateNPUCodes": ["A")";
  for (int i = 0; i < 10'000; ++i) many += R"(,"A")";
  const std::vector<std::array<std::string, 3>> cases = {
      {"faultCode.json", many + "]}", "more items than the limit of 10000"},
      {"faultCode.json", "{\"SeparateNPUCodes\": [\n\"AB\",\n]}", "line 3 is not valid JSON"},
      {"faultCode.json", "{}", "none of the lists"},
      {"faultCode.json", R"({"SeparateNPUCodes": "AB"})", "SeparateNPUCodes must be a list"},
      {"faultCode.json", R"({"SeparateNPUCodes": ["AB", 7]})", "item 2: 7 is not a code"},
      {"faultCode.json", R"({"SeparateNPUCodes": ["12345678901234567"]})", "is not a code"},
      {"faultCode.json", std::string(1000, '['), "limit of 100 levels"},
      {"SwitchFaultCode.json", R"({"SeparateFaultCodes": ["[1,2,3]"]})", "is not a code"},
      {"faultCustomization.json", "[]", "JSON object"},
      {"faultCustomization.json", rule(R"("Times": 101)"),
       "Times must be a whole number from 1 to 100"},
      {"faultCustomization.json", rule(R"("Times": 1, "FaultHandling": "NormalNPU")"),
       "is not a level"},
      {"faultCustomization.json", rule(R"("Times": 1, "FaultHandling": "SeparateNPU")"),
       "ReleaseTimeWindow"},
      {"faultCustomization.json",
       R"({"FaultDuration": [{"FaultHandling": "ManuallySeparateNPU"}]})", "cannot use"},
      {"faultCustomization.json", R"({"GraceTolerance": {"WaitDeviceResetTime": 1}})",
       "from 60 to 180"},
      {"hangDetectionConfig.json", R"({"HangDetection": {"Enabled": "yes"}})", "true or false"},
      {"hotResetPluginConfiguration.json", R"([{"pluginName": "outbandReset"}])", "ON or OFF"}};
  for (const auto& [name, text, error] : cases) {
    Policy policy = BuiltInPolicy();
    EXPECT_THAT(ApplyPolicyFile(name, text, policy), FailsWith(error)) << text;
    EXPECT_EQ(policy.chip_levels.LevelOf(0x80818200), api::LEVEL_NOT_HANDLE);
    EXPECT_NE(policy.escalations.FrequencyOf(0x80C98000), nullptr);
  }
}

}  // namespace
}  // namespace npud::monitor
