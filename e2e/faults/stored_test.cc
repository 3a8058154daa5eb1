// The folders of e2e/faults/stored hold the state that each release wrote on an eight-chip 910B: a
// pod has chips 0 and 1, an operator has isolated chip 2, and a repeated fault has isolated chip 3.
#include "e2e/harness/scenario.h"

namespace npud::e2e {
namespace {

using namespace testing;

constexpr const char* kStored = "e2e/faults/stored";

class StoredState : public ClusterTest, public WithParamInterface<const char*> {
 protected:
  static void Restore(const Suite& suite) {
    for (const char* file : {"monitor.state", "ledger", "sync.state"}) {
      suite.root.Write(Path("var/lib/npud") / file,
                       ReadFile(Path(kStored) / GetParam() / file).value());
    }
  }
};

TEST_P(StoredState, KeepsIsolationHistoryAndHolders) {
  Suite suite;
  Restore(suite);
  suite.Start();
  EXPECT_THAT(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-2", "Ascend910-3"));
  // kubelet does not list the pod, so only the ledger can tell of it.
  EXPECT_THAT(ToJson(suite.Chip("Ascend910-1")), HasSubstr("train"));
  EXPECT_THAT(suite.Cli({"explain", "2"}).output, HasSubstr("smells hot"));
  EXPECT_THAT(suite.Cli({"explain", "3"}).output,
              AllOf(HasSubstr("this rule fired"), HasSubstr("fault 80C98000 cleared")));
}

TEST_P(StoredState, IsNotSetAsideByAnyService) {
  Suite suite("910b", &cluster());
  Restore(suite);
  suite.Start();
  ASSERT_EVENTUALLY(suite.Metric("npud_api_in_sync"), 1);
  EXPECT_THAT(NamesIn(suite.root / "var/lib/npud"), Each(Not(EndsWith(".damaged"))));
}

INSTANTIATE_TEST_SUITE_P(Releases, StoredState, Values("0.1.0"));

}  // namespace
}  // namespace npud::e2e
