#include <gmock/gmock.h>

#include "e2e/fixtures/running_monitor.h"

namespace npud::monitor {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class DoctorChecks : public RunningMonitor {
 protected:
  std::vector<std::string> Problems() const {
    std::vector<std::string> problems;
    for (const Check& check : RunDoctorChecks(settings_)) {
      if (!check.fix.empty()) problems.push_back(check.finding);
    }
    return problems;
  }
};

TEST_F(DoctorChecks, NamesEachStepThatFails) {
  EXPECT_THAT(Problems(), ElementsAre(HasSubstr("libdcmi.so is in none of")));
  Install("a5").Fail({.name = "init"});
  EXPECT_THAT(Problems(), ElementsAre(HasSubstr("init returned -8005")));
  node().Heal();
  EXPECT_THAT(Problems(), ElementsAre());
  node().Fail({.chip = 2});
  ASSERT_TRUE(RemoveAll(root_ / "dev/davinci3").ok());
  EXPECT_THAT(Problems(), ElementsAre(HasSubstr("chip 2"), HasSubstr("dev/davinci3")));
}

TEST_F(DoctorChecks, EndsAlthoughTheDriverHangs) {
  Install("910b").Hang({});
  settings_.driver.call_timeout = 50ms;
  EXPECT_THAT(Problems(), ElementsAre(HasSubstr("has not answered")));
}

using Shadow = RunningMonitor;

TEST_F(Shadow, LeavesTheDiePolicyAlone) {
  Install("a3");
  settings_.shadow = true;
  LaunchUntilReady();
  EXPECT_EQ(node().die_policy(), -1);
}

TEST_F(Shadow, LeavesTheVnpusAlone) {
  api::DestroyVnpuRequest destroy;
  destroy.set_id(Install("910b").AddVnpu(0, "vir05_1c_16g"));
  api::CreateVnpuRequest create;
  create.set_template_name("vir10_3c_32g");
  settings_.shadow = true;
  LaunchUntilReady();
  EXPECT_FALSE(Call(api::Monitor::kCreateVnpu, create).ok());
  EXPECT_FALSE(Call(api::Monitor::kDestroyVnpu, destroy).ok());
  EXPECT_EQ(node().Inspect(0).vnpus.size(), 1);
}

TEST_F(Shadow, StartsNoDaemon) {
  Install("200i-soc");
  settings_.shadow = true;
  Launch();
  ASSERT_TRUE(Eventually([&] { return node().calls() > 6; }));
  EXPECT_THAT(service_->NotReady(), HasSubstr("dcmi_init"));
  EXPECT_FALSE(Exists(root_ / "var/dmp"));
}

}  // namespace
}  // namespace npud::monitor
