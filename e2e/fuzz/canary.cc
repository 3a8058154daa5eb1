// Shows that a sanitizer's report from a service reaches $NPUD_SANITIZER_REPORTS, although the
// supervisor restarts the service at once. Without that, an empty folder would prove nothing.
#include <csignal>

#include "e2e/harness/scenario.h"

namespace npud::e2e {
namespace {

// Removes the report once it is whole.
bool TookReport() {
  for (const auto& file : std::filesystem::directory_iterator(Variable("NPUD_SANITIZER_REPORTS"))) {
    const std::string text = ReadFile(file).value_or("");
    if (text.find("AddressSanitizer: SEGV") != std::string::npos && text.ends_with("ABORTING\n")) {
      return remove(file.path());
    }
  }
  return false;
}

TEST(Canary, AServiceInAScratchFolder) {
  Suite suite;
  suite.Start();
  pid_t service = 0;
  Await("the service", [&] { return (service = suite.Pids()["plugin"]) != 0; });
  kill(service, SIGSEGV);
  EXPECT_TRUE(WaitUntil(TookReport));
}

TEST_F(ClusterTest, AServiceInItsPod) {
  cluster().Install();
  cluster().Kubectl({"-n", "kube-system", "exec", cluster().NpudPod(), "--", "sh", "-c",
                     "kill -SEGV $(grep -lsx npud-plugin /proc/[0-9]*/comm | cut -d/ -f3)"});
  EXPECT_TRUE(WaitUntil(TookReport));
}

}  // namespace
}  // namespace npud::e2e
