#include "services/monitor/policy/policy_files.h"

#include "common/testing/status_matchers.h"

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

  ASSERT_THAT(ApplyPolicyFile("SwitchFaultCode.json",
                              R"({"ResetFaultCodes": ["[0x00F1, 2, l2, na]"]})", policy),
              IsOk());
  EXPECT_EQ(policy.SwitchLevelOf("[0x00f1,2,L2,na]"), api::LEVEL_SEPARATE);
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
  const std::vector<std::array<std::string, 3>> cases = {
      {"faultCode.json", "{}", "none of the lists"},
      {"faultCode.json", R"({"SeparateNPUCodes": "AB"})", "SeparateNPUCodes must be a list"},
      {"faultCode.json", R"({"SeparateNPUCodes": ["AB", 7]})", "item 2: 7 is not a code"},
      {"faultCode.json", R"({"SeparateNPUCodes": ["12345678901234567"]})", "is not a code"},
      {"faultCode.json", std::string(1000, '['), "faultCode.json"},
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
