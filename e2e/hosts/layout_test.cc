// Hosts whose driver is not where, or not as, a default installation has it.
#include "common/npu/host_files.h"
#include "common/settings/load.h"
#include "e2e/hosts/scratch_host.h"

namespace npud::e2e {
namespace {

using namespace testing;

constexpr const char* kNpu = "huawei.com/npu";
constexpr const char* kLibraries = "/usr/local/Ascend/driver/lib64";

TEST(Layouts, SymlinksLeadWhereTheyDoOnTheHost) {
  const ScratchDir root;
  const Path file = root.Write("disk/a/file");
  for (const auto& [link, target] :
       std::map<std::string, std::string>{{"absolute", "/disk/a"},
                                          {"disk/relative", "./a/"},
                                          {"disk/above", "../../../../disk/a"},
                                          {"chain", "/disk/relative/../above"},
                                          {"loop", "/loop"},
                                          {"ours", "/proc"}}) {
    std::filesystem::create_symlink(target, root / link);
  }
  const HostFiles host(settings::Parse("driver.root: " + root.path().string()).value());
  for (const Path folder : {"/disk/a", "/absolute", "/disk/relative", "/disk/above", "/chain",
                            "/absolute/../a", "/../disk//a"}) {
    EXPECT_THAT(host.Find(folder / "file"), IsOkAndHolds(file)) << folder;
  }
  EXPECT_THAT(host.Find("/loop/file"), FailsWith("Too many levels"));
  EXPECT_THAT(host.Find("/ours"), FailsWith("/ours: No such file"));
  EXPECT_THAT(host.Find("/disk/a/file/below"), FailsWith("Not a directory"));
}

TEST(Layouts, StampsNoticeWhateverWouldChangeAnAnswer) {
  for (const char* change : {"touch disk/a/new", "ln -sfn /disk/b link", "mv disk/a disk/c",
                             "echo more >>etc/file", "touch etc/absent", "touch listed/new"}) {
    const ScratchDir root;
    OnHost(root, "mkdir -p disk/a disk/b etc listed other; touch etc/file; ln -s /disk/a link");
    const Settings settings = settings::Parse("driver.root: " + root.path().string()).value();
    Stamps stamps;
    const auto look = [&] {
      stamps = {};
      const HostFiles host(settings, &stamps);
      return !host.Has("/link/new") && !host.Has("/etc/absent") && host.Read("/etc/file").empty() &&
             host.List("/listed").empty() && stamps.Unchanged();
    };
    ASSERT_EVENTUALLY(look(), true);
    OnHost(root, "touch other/new");
    EXPECT_TRUE(stamps.Unchanged());
    OnHost(root, change);
    EXPECT_FALSE(stamps.Unchanged()) << change;
  }
}

using Layout = std::pair<const char*, const char*>;
using EachLayout = TestWithParam<Layout>;

// An A5 has the most parts: UMDK libraries, hccn_tool, and a topology file that the monitor reads.
TEST_P(EachLayout, OffersEveryChipAndGivesPodsTheLibraries) {
  Suite suite("a5");
  OnHost(suite.root, std::string("mkdir disk; D=usr/local/Ascend/driver; ") + GetParam().second);
  Instance& npud = suite.Start("duplicates: {enabled: false}");
  EXPECT_THAT(suite.kubelet.Healthy(kNpu), SizeIs(8));
  EXPECT_THAT(MountsOf(suite, kNpu),
              IsSupersetOf({Key(kLibraries), Key("/usr/local/Ascend/driver/topo"),
                            Key("/usr/local/Ascend/driver/tools/hccn_tool"),
                            Key("/usr/lib64/liburma.so.0")}));
  EXPECT_THAT(npud.Log(), Not(ContainsRegex("\\[(error|warning)\\]")));
  EXPECT_THAT(suite.Cli({"doctor"}), FieldsAre(0, HasSubstr("libdcmi.so loads")));
}

INSTANTIATE_TEST_SUITE_P(
    Hosts, EachLayout,
    Values(
        Layout{"AscendOnAnotherDisk",
               "mv usr/local/Ascend disk/; ln -s /disk/Ascend usr/local/Ascend"},
        Layout{"RelativeLink",
               "mv usr/local/Ascend disk/; ln -s ../../disk/Ascend usr/local/Ascend"},
        Layout{"UsrLocalElsewhere", "mv usr/local disk/; ln -s /disk/local usr/local"},
        Layout{"VersionedDriver", "mv $D $D-25; ln -s /$D-25 $D"},
        Layout{"LinkedLibraries",
               "mv $D/lib64/common/libc_sec.so disk/; ln -s /disk/libc_sec.so $D/lib64/common/; "
               "mv usr/lib64 disk/system; ln -s /disk/system usr/lib64"},
        Layout{
            "InstallPath",
            "mv usr/local/Ascend disk/; sed -i 's,=/usr/local/,=/disk/,' etc/ascend_install.info"},
        Layout{"StaleInstallPath", "sed -i 's,=/usr/local/,=/disk/,' etc/ascend_install.info"},
        // As on older Debians, and on many a data disk.
        Layout{"WritableAboveTheDriver", "chmod 2775 usr/local; chmod 777 usr/local/Ascend"},
        Layout{"ForeignLibc", "echo >usr/lib64/libc.so.6; echo >usr/lib64/libdl.so.2"}),
    [](const auto& layout) { return layout.param.first; });

TEST(Layouts, ADriverElsewhereIsAlsoWhereImagesLookForIt) {
  Suite suite("a5");
  OnHost(suite.root, "mkdir opt; mv usr/local/Ascend/driver opt/npu");
  suite.Start("driver: {directory: /opt/npu}");
  const v1beta1::ContainerSetup setup = suite.kubelet.Allocate({"npu-0"}, kNpu).value();
  EXPECT_THAT(MountsOf(suite, setup), IsSupersetOf({Pair("/opt/npu/lib64", "/opt/npu/lib64"),
                                                    Pair(kLibraries, "/opt/npu/lib64")}));
  EXPECT_THAT(setup.envs().at("HCCL_TOPO_FILE_PATH"), StartsWith("/usr/local/Ascend/driver/topo/"));
}

TEST(Layouts, ALibraryThatIsMissingIsNamedAndFoundOnceItIsThere) {
  Suite suite("a5");
  OnHost(suite.root, "mv usr/lib64 later");
  const Instance& npud = suite.Launch();
  ASSERT_EVENTUALLY(npud.Http("/readyz").body, ContainsRegex("liburma.*: cannot open"));
  OnHost(suite.root, "mv later usr/lib64");
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(kNpu), SizeIs(8));
}

TEST(Trust, NoLibraryOfTheDriverMayBeWritableByOthers) {
  for (const std::string path : {"", "/lib64/common", "/lib64/common/libc_sec.so"}) {
    Suite suite;
    OnHost(suite.root, "chmod g+w usr/local/Ascend/driver" + path);
    const Instance& npud = suite.Launch();
    ASSERT_EVENTUALLY(npud.Http("/readyz").body,
                      ContainsRegex("another user may write .*/Ascend/driver" + path + "($|\n)"));
    EXPECT_EQ(suite.driver.calls(), 0);
  }
}

TEST(Trust, ASystemLibraryThatOthersMayWriteIsNotLoaded) {
  Suite suite("a5");
  OnHost(suite.root, "chmod o+w usr/lib64/liburma.so.0");
  const Instance& npud = suite.Launch();
  ASSERT_EVENTUALLY(npud.Http("/readyz").body, HasSubstr("liburma.so.0: cannot open"));
}

TEST(Trust, NoProviderOfLiburmaIsLinkedIfOthersMayWriteOne) {
  for (const bool writable : {false, true}) {
    Suite suite("a5");
    if (writable) OnHost(suite.root, "chmod o+w usr/lib64/urma/*");
    suite.Start();
    EXPECT_NE(Exists(suite.root / "run/npud-driver/lib64/urma"), writable);
  }
}

}  // namespace
}  // namespace npud::e2e
