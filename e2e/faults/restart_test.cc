// Faults and resets while processes die: the real binary, with a stand-in kubelet.
#include "e2e/faults/published.h"

namespace npud::e2e {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

constexpr const char* kResetting = "{faults: {hotReset: offline, resetSettleTime: 50ms}}";

TEST(Restarts, AFaultIsCountedOnceAndTheCountIsKept) {
  Suite suite("910b");
  suite.Start();
  suite.driver.Raise(2, kTwiceIsolates);
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-2"));
  ASSERT_EQ(suite.Cli({"release", "0"}).status, 0);  // answers once all is on disk
  for (int i = 0; i < 2; ++i) {
    suite.Crash();
    suite.Start();
  }
  suite.driver.Clear(2, kTwiceIsolates);
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), IsEmpty());
  suite.driver.Raise(2, kTwiceIsolates);
  ASSERT_EVENTUALLY(suite.Metric(R"(npud_chip_fault_level{chip="2"})"), 9);
  ASSERT_EVENTUALLY(suite.npud().Log(), testing::HasSubstr("escalated to ManuallySeparateNPU"));
  const std::string account = suite.Cli({"explain", "2"}).output;
  EXPECT_THAT(account, testing::StartsWith("Ascend910-2 is faulty"));
  EXPECT_THAT(account, testing::HasSubstr("(this rule fired)"));
  EXPECT_THAT(suite.Cli({"explain", "80c98000", "-o", "json"}).output,
              testing::HasSubstr("chip 2 has it now"));
  EXPECT_EQ(suite.Cli({"explain", "9"}).status, 2);
}

TEST(Restarts, AMonitorKilledInMidResetWaitsForTheBootAndDoesNotResetAgain) {
  Suite suite("910");
  suite.Start(kResetting);
  suite.driver.SetResetOutcome(5, sim::ResetOutcome::kNeverBoots);
  suite.driver.Raise(5, kNeedsReset);
  ASSERT_EVENTUALLY(suite.driver.Inspect(5).resets, 1);
  suite.Crash();
  suite.Start(kResetting);
  EXPECT_THAT(suite.kubelet.Unhealthy(),
              ElementsAre("Ascend910-4", "Ascend910-5", "Ascend910-6", "Ascend910-7"));

  suite.driver.Boot(5);
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(), SizeIs(8));
  EXPECT_EQ(suite.driver.Inspect(5).resets, 1);
}

TEST(Restarts, IsolationOutlivesAMonitorThatDiesOnAFullDisk) {
  const Words own_mounts = {"unshare", "--map-root-user", "--mount"};
  SKIP_IF_MISSING(e2e::Run(own_mounts + Words{"true"}).output);
  Suite suite("910b");
  const Path disk = suite.root / "var/lib/npud";
  ASSERT_THAT(MakeDirectories(disk), IsOk());
  suite.Configure();
  const auto npud = suite.LaunchAnother(
      own_mounts + Words{"sh", "-c", R"(mount -t tmpfs -o size=1m state "$0" && exec "$@")", disk,
                         NpudBinary(), "run"});
  ASSERT_EVENTUALLY(suite.Cli({"release", "0"}).status, 0);  // answers once all is on disk
  const std::string filler =
      "/proc/" + std::to_string(npud->supervisor().pid()) + "/root" + (disk / "filler").string();
  ASSERT_THAT(e2e::Run({"dd", "if=/dev/zero", "of=" + filler, "bs=4k", "count=300"}).output,
              testing::HasSubstr("No space left"));

  for (const char* chip : {"2", "5"}) EXPECT_EQ(suite.Cli({"isolate", chip}).status, 0);
  suite.Kill("monitor");
  suite.driver.Raise(7, kSeparating);
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), testing::Contains("Ascend910-7"));
  EXPECT_THAT(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-2", "Ascend910-5", "Ascend910-7"));
}

}  // namespace
}  // namespace npud::e2e
