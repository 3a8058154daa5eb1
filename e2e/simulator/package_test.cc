// What the library needs of its host, and what an upgrade does to it.
#include "e2e/simulator/loaded_library.h"

namespace npud::sim {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;

class Package : public LoadedLibrary {
 protected:
  // Whether a new process could load the library. This one keeps siblings from earlier tests.
  bool Loads(const std::string& folders = "") const {
    const std::string line =
        "LD_LIBRARY_PATH=" + folders + " ldd " + LibraryFile().string() + " | grep -q 'not found'";
    // NOLINTNEXTLINE(bugprone-command-processor,concurrency-mt-unsafe)
    return std::system(line.c_str()) != 0;
  }

  std::string Version() const {
    dcmi::Text<16> text{};
    EXPECT_EQ(CALL(dcmi_get_dcmi_version, text.data(), text.size()), dcmi::kOk);
    return std::string(View(text));
  }
};

TEST_F(Package, TheLibraryNeedsEachOfItsSiblings) {
  for (const char* sibling :
       {"driver/libascend_hal.so", "driver/libdrvdsmi_host.so", "driver/libdsmi_network.so",
        "common/libc_sec.so", "common/libmmpa.so"}) {
    Simulator::Install(root_.path(), "910b");
    EXPECT_TRUE(Loads());
    fs::remove(root_ / kDriverFolder / "lib64" / sibling);
    EXPECT_FALSE(Loads()) << sibling;
  }
}

TEST_F(Package, OnlyOnTheUnifiedBusDoesItNeedTheUmdk) {
  Simulator::Install(root_.path(), "a5-card");
  EXPECT_TRUE(Loads());
  Simulator::Install(root_.path(), "a5");
  EXPECT_FALSE(Loads());
  EXPECT_TRUE(Loads(root_ / "usr/lib64"));
}

TEST_F(Package, CardsAreFoundWithFindAndNamedByDmidecode) {
  Start("310p-duo");
  EXPECT_THAT(Cards(), ElementsAre(5, 8));
  fs::remove(root_ / "usr/sbin/dmidecode");
  ASSERT_EQ(CALL(dcmi_init), dcmi::kOk);
  EXPECT_THAT(Cards(), ElementsAre(0xA000, 0xA200));
  fs::remove(root_ / "usr/bin/find");
  ASSERT_EQ(CALL(dcmi_init), dcmi::kOk);
  EXPECT_THAT(Cards(), IsEmpty());
}

TEST_F(Package, AServerNeedsNoFind) {
  Load("910b");
  fs::remove(root_ / "usr/bin/find");
  ASSERT_EQ(CALL(dcmi_init), dcmi::kOk);
  EXPECT_EQ(Cards().size(), 8);
}

TEST_F(Package, TheDriverIsInUseWhileAProcessThatCalledInitLives) {
  const Simulator node = Load("910b");
  EXPECT_FALSE(node.driver_in_use());
  EXPECT_EXIT(_exit(CALL(dcmi_init) == dcmi::kOk && node.driver_in_use() ? 0 : 1),
              testing::ExitedWithCode(0), "");
  EXPECT_FALSE(node.driver_in_use());
}

TEST_F(Package, AnUpgradeReplacesTheFilesAndStrandsTheLoadedLibrary) {
  Simulator node = Start("910b");
  const std::vector<Path> files = {LibraryFile(),
                                   root_ / "usr/local/dcmi/libdcmi.so",
                                   root_ / "usr/local/bin/npu-smi",
                                   root_ / "etc/ascend_install.info",
                                   root_ / "dev/davinci_manager",
                                   root_ / "dev/davinci3"};
  node.RemoveDriver();
  for (const Path& file : files) EXPECT_FALSE(fs::exists(file)) << file;
  EXPECT_TRUE(fs::exists(root_ / "etc/hccn.conf"));
  EXPECT_EQ(Health(3, 0).first, dcmi::kIoctlFailed);
  EXPECT_EQ(Cards().size(), 8);

  ASSERT_EQ(Command("install-driver 26.1.0"), 0);
  for (const Path& file : files) EXPECT_TRUE(fs::exists(file)) << file;
  EXPECT_EQ(Health(3, 0).first, dcmi::kIoctlFailed);
  EXPECT_EQ(Version(), "25.0.0");
  EXPECT_EQ(CALL(dcmi_init), dcmi::kIoctlFailed);
  EXPECT_GT(CALL(dcmiv2_init), 0) << "a code of the layer below";

  // The loader would take the old path for the old library.
  library_ = dlopen((root_ / "usr/local/dcmi/libdcmi.so").c_str(), RTLD_NOW);
  ASSERT_EQ(CALL(dcmi_init), dcmi::kOk);
  EXPECT_EQ(Health(3, 0).first, dcmi::kOk);
  EXPECT_EQ(Version(), "26.1.0");
}

}  // namespace
}  // namespace npud::sim
