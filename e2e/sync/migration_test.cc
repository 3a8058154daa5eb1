// What an operator runs before switching from upstream: the shadow, and the doctor.
#include "e2e/sync/fixture.h"

namespace npud::e2e {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Eq;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Migration : public Sync {
 protected:
  // "ok FINDING" or "FAIL FINDING".
  std::string Doctor(const std::string& subject) const {
    const Json checks = ParseJson(suite->Cli({"doctor", "-o", "json"}).output).value();
    for (const Json& check : ItemsAt(checks)) {
      if (TextAt(check, "subject") != subject) continue;
      return (At(check, "ok") == true ? "ok " : "FAIL ") + TextAt(check, "finding");
    }
    return "";
  }
};

TEST_F(Migration, AShadowChangesNothingAndReportsWhereItDiffers) {
  // An ordinary run leaves what stands in for upstream's ConfigMap.
  Start();
  const Json healthy = At(Map(), "data");
  SetIsolated("Ascend910-1");
  ASSERT_EVENTUALLY(Listed("-Unhealthy"), Eq("Ascend910-1"));
  suite->Launch(Settings("{shadow: true, kubernetes: {heartbeat: 6s}}"));
  const Json before = Map();
  const auto differences = [this] { return suite->Metric("npud_shadow_differences"); };
  ASSERT_EVENTUALLY(differences(), Eq(0));

  suite->driver.Raise(3, kSeparating);
  ASSERT_EVENTUALLY(differences(), Eq(3));
  EXPECT_THAT(ToJson(suite->Status()),
              HasSubstr("Ascend910-3 in huawei.com/Ascend910: npud says no, upstream says yes"));
  EXPECT_THAT(suite->npud().Log(), HasSubstr("CardUnhealthy fault of Ascend910-3: npud says "
                                             "SeparateNPU [80E3A201], upstream says no"));
  ASSERT_EVENTUALLY(Requests(), AllOf(Contains(HasSubstr("events?dryRun=All")),
                                      Contains(HasSubstr("status?dryRun=All"))));
  EXPECT_EQ(Map(), before);
  EXPECT_THAT(ToJson(Node()), Not(HasSubstr("80E3A201")));
  EXPECT_THAT(NodeEvents(), IsEmpty());

  // The operator releases the isolated chip, and the shadow follows.
  suite->driver.Clear(3, kSeparating);
  cluster().Request("PATCH", MapPath(), JsonObject{{"data", healthy}});
  ASSERT_EVENTUALLY(TextAt(suite->Chip("Ascend910-1"), "state"), Eq("free"));
  ASSERT_EVENTUALLY(differences(), Eq(0));
}

TEST_F(Migration, TheDoctorNamesMissingRightsAndBadCredentials) {
  Prepare();
  suite->Configure(Settings(""));
  EXPECT_EQ(Doctor("RBAC"), "ok grants every right that npud needs");
  suite->Configure(Settings("faults: {hotReset: online}"));
  EXPECT_EQ(Doctor("RBAC"), "FAIL denies get configmaps, update configmaps");
  SetToken("expired");
  EXPECT_EQ(Doctor("API server"), "FAIL Unauthorized (HTTP 401)");
}

}  // namespace
}  // namespace npud::e2e
