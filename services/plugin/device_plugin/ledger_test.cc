// The ledger under kubelet's and the API server's awkward timing.
#include "services/plugin/ledger/ledger.h"

#include <gmock/gmock.h>

#include <random>

#include "common/settings/load.h"
#include "e2e/fixtures/status_matchers.h"
#include "services/plugin/device_plugin/grant.h"
#include "services/plugin/device_plugin/id_map.h"
#include "services/plugin/ledger/reconciler.h"

namespace npud::plugin {
namespace {

using namespace testing;

constexpr const char* kType = "Ascend910";

std::string Id(int chip) { return ChipName(api::FAMILY_910B, chip); }

class LedgerTest : public Test {
 protected:
  LedgerTest() {
    api::Hardware hardware;
    hardware.mutable_board()->set_family(api::FAMILY_910B);
    for (int id = 0; id < 16; ++id) hardware.add_chips()->set_physical_id(id);
    inventory = Inventory::Of(hardware, settings).value();
    cluster.set_pods_current(true);
  }

  // The API server knows it, and kubelet lists it.
  api::Pod& AddPod(const std::string& name, int size, const std::string& annotation = "") {
    api::Pod& pod = *cluster.add_pods();
    pod.set_pod_namespace("default");
    pod.set_name(name);
    pod.set_uid(fmt::format("uid-{}", ++pods_made));
    (*pod.mutable_annotations())[ResourceName(kType)] = annotation;
    AddContainer(pod, "main", size, api::Container::APP);
    listing.pods.insert(FullName(pod));
    return pod;
  }

  static void AddContainer(api::Pod& pod, const std::string& name, int size,
                           api::Container::Kind kind) {
    api::Container& container = *pod.add_containers();
    container.set_name(name);
    container.set_kind(kind);
    (*container.mutable_limits())[kType] = size;
  }

  void ListGrant(const api::Pod& pod, Ids ids) {
    std::ranges::sort(ids);
    api::Holding& grant = listing.grants.emplace_back();
    NameHolder(pod, pod.containers(0), grant);
    grant.set_type(kType);
    grant.mutable_kubelet_ids()->Assign(ids.begin(), ids.end());
  }

  Request request() const { return {*inventory.Find(kType), inventory, ledger.holdings()}; }
  void GrantPlainly(const Ids& ids) { ledger.Add(GrantAsAsked(request(), ids).value()); }

  absl::StatusOr<std::string> Identify(int size, bool fresh = false) {
    ASSIGN_OR_RETURN(const Admission admission, admissions.Identify({kType, size, listing, cluster,
                                                                     ledger.holdings(), fresh}));
    admissions.Begin(admission.pod, listing, cluster);
    return admission.pod.name();
  }

  // Returns "pod:UID:chips" for each holding.
  std::vector<std::string> Reconcile(Duration later = 0s) {
    reconciler.Reconcile(listing, cluster, inventory, now += later, ledger);
    std::vector<std::string> lines;
    for (const api::Holding& holding : ledger.holdings().holdings()) {
      lines.push_back(holding.pod_name() + ":" + holding.pod_uid());
      for (const api::Device& device : holding.devices())
        lines.back() += fmt::format(":{}", device.chip());
    }
    return lines;
  }

  Settings settings = settings::Parse("allocation: {volcano: true}").value();
  Inventory inventory;
  Ledger ledger;
  Reconciler reconciler{settings};
  Admissions admissions;
  api::ClusterState cluster;
  Listing listing;
  Instant now;
  int pods_made = 0;
};

TEST_F(LedgerTest, AHoldingEndsOnlyWhenUnlistedAndKnownToBeOver) {
  api::Pod& pod = AddPod("train", 1);
  pod.set_admitted(true);
  GrantPlainly({Id(3)});
  ListGrant(pod, {Id(3)});
  const auto held = ElementsAre("train:uid-1:3");
  EXPECT_THAT(Reconcile(), held);

  const Listing whole = std::exchange(listing, {});  // kubelet restarts
  EXPECT_THAT(Reconcile(1h), held);
  cluster.clear_pods();
  cluster.set_pods_current(false);  // and so does sync
  EXPECT_THAT(Reconcile(1h), held);
  cluster.set_pods_current(true);
  listing = whole;  // the pod is force-deleted, and kubelet has not heard
  EXPECT_THAT(Reconcile(), held);
  listing = {};
  EXPECT_THAT(Reconcile(), IsEmpty());
}

TEST_F(LedgerTest, WithoutAnApiServerAHoldingEndsAfterALongTimeUnlisted) {
  settings.kubernetes.enabled = false;
  cluster.set_pods_current(false);
  GrantPlainly({Id(3)});
  EXPECT_THAT(Reconcile(), SizeIs(1));
  EXPECT_THAT(Reconcile(29s), SizeIs(1));
  EXPECT_THAT(Reconcile(1s), IsEmpty());
}

TEST_F(LedgerTest, ASuccessorOfTheSameNameIsNotCreditedWithItsPredecessorsChips) {
  api::Pod& successor = AddPod("train", 1);
  ListGrant(successor, {Id(3)});
  EXPECT_THAT(Reconcile(), ElementsAre("train::3"));

  GrantPlainly({Id(4)});
  listing.grants.clear();
  ListGrant(successor, {Id(4)});
  successor.set_admitted(true);
  EXPECT_THAT(Reconcile(), ElementsAre("train:uid-1:4"));
}

TEST_F(LedgerTest, AnInitContainersChipsStayHeldAlthoughKubeletNeverListsThem) {
  api::Pod& pod = AddPod("train", 1);
  AddContainer(pod, "init", 3, api::Container::INIT);
  pod.mutable_containers()->SwapElements(0, 1);
  pod.set_admitted(true);
  GrantPlainly({Id(1), Id(2), Id(3)});
  GrantPlainly({Id(2)});
  ListGrant(pod, {Id(2)});
  EXPECT_THAT(Reconcile(), ElementsAre("::1:3", "train:uid-1:2"));
  EXPECT_THAT(Reconcile(5s), ElementsAre("train:uid-1:1:3", "train:uid-1:2"));
  pod.set_finished(true);
  listing = {};
  EXPECT_THAT(Reconcile(), IsEmpty());
}

TEST_F(LedgerTest, AGrantToAPodThatKubeletThenRejectedIsLetGo) {
  GrantPlainly({Id(1)});
  EXPECT_THAT(Reconcile(), SizeIs(1));
  EXPECT_THAT(Reconcile(5s), IsEmpty());
}

TEST_F(LedgerTest, APodThatUpstreamServedButHadNotYetAnnotatedHasItsScheduledChips) {
  api::Pod& pod = AddPod("train", 2, "Ascend910-11, Ascend910-2");
  ListGrant(pod, {Id(2), Id(7)});
  EXPECT_THAT(Reconcile(), ElementsAre("train::2:7"));
  (*pod.mutable_annotations())[kPredicateTimeAnnotation] = kServedMarker;
  EXPECT_THAT(Reconcile(), ElementsAre("train::2:11"));
}

TEST_F(LedgerTest, ALostLedgerIsNotMadeAgainFromKubeletsIdsAlone) {
  const auto tells_all = [&] { return CanRecoverLedger(listing, cluster, settings); };
  api::Pod& pod = AddPod("train", 1, Id(2));
  cluster.set_pods_current(false);
  EXPECT_TRUE(tells_all()) << "nobody has a chip";

  ListGrant(pod, {Id(7)});
  EXPECT_FALSE(tells_all());
  EXPECT_THAT(Reconcile(), ElementsAre("train::7"));
  cluster.set_pods_current(true);
  EXPECT_FALSE(tells_all()) << "the grant may be that of an earlier namesake";
  pod.set_admitted(true);
  EXPECT_TRUE(tells_all());
  EXPECT_THAT(Reconcile(), ElementsAre("train:uid-1:2"));
}

TEST_F(LedgerTest, ForgedAnnotationsDoNotMoveAHolding) {
  api::Pod& pod = AddPod("train", 1);
  pod.set_admitted(true);
  (*pod.mutable_annotations())[kKubeletIdsAnnotation] = Id(3);
  (*pod.mutable_annotations())[kRealDevicesAnnotation] = Id(9);
  GrantPlainly({Id(3)});
  ListGrant(pod, {Id(3)});
  EXPECT_THAT(Reconcile(), ElementsAre("train:uid-1:3"));
}

TEST_F(LedgerTest, ARejectedPodThatOldKubeletsStillListIsNotTakenForTheNewOne) {
  AddPod("finished", 1).set_finished(true);
  AddPod("rejected", 1);
  EXPECT_THAT(Identify(1), IsOkAndHolds("rejected"));
  admissions.Refused();

  listing.pods.insert("default/new");  // kubelet is ahead of the watch
  EXPECT_THAT(Identify(1), FailsWith("default/new, which npud has not heard of"));
  AddPod("new", 1);
  EXPECT_THAT(Identify(1), IsOkAndHolds("new"));
}

TEST_F(LedgerTest, AStaticPodThatTheApiServerLacksDelaysOnlyOneAdmission) {
  listing.pods.insert("kube-system/static");
  ListGrant(AddPod("first", 2), {Id(0), Id(1)});
  const api::Pod& second = AddPod("second", 1);
  EXPECT_THAT(Identify(1), Not(IsOk()));
  EXPECT_THAT(Identify(1, /*fresh=*/true), IsOkAndHolds("second"));
  ListGrant(second, {Id(2)});
  AddPod("third", 1);
  EXPECT_THAT(Identify(1), IsOkAndHolds("third"));
}

TEST_F(LedgerTest, ARunningPodIsServedAgainOnlyOnceNoNewsIsOnItsWay) {
  AddPod("forgotten-by-kubelet", 1).set_admitted(true);
  EXPECT_THAT(Identify(1), Not(IsOk()));
  EXPECT_THAT(Identify(1, /*fresh=*/true), IsOkAndHolds("forgotten-by-kubelet"));
}

TEST_F(LedgerTest, AnAnnotationThatDoesNotFitThePodIsRefused) {
  const auto grant = [&](int size, const std::string& annotation) {
    const api::Pod& pod = AddPod("pod", size, annotation);
    return GrantAsScheduled(request(), {Id(0)}, {pod, pod.containers(0)}).status();
  };
  EXPECT_THAT(grant(1, "Ascend910-1,Ascend910-2"),
              FailsWith("asks for 1 of Ascend910, but its annotation gives 2"));
  EXPECT_THAT(grant(2, "Ascend910-1,ascend910-1"), FailsWith("names Ascend910-1 twice"));
  EXPECT_THAT(grant(1, "Ascend310P-1"), FailsWith("NoNPUResource"));
}

// kubelet overrules every preference, and pods end without anyone's knowing.
TEST_F(LedgerTest, TheIdMapStaysAPermutationAndHealthFollowsTheRealChip) {
  std::mt19937 random(GTEST_FLAG_GET(random_seed));
  std::map<std::string, int> truth;  // the real chip of each ID in use
  for (int step = 0; step < 2000; ++step) {
    const std::string id = Id(static_cast<int>(random() % 16));
    const int chip = static_cast<int>(random() % 16);
    truth.erase(id);
    const bool taken =
        std::ranges::any_of(truth, [&](const auto& entry) { return entry.second == chip; });
    const api::Pod& pod = AddPod("pod", 1, Id(chip));
    const auto holding = GrantAsScheduled(request(), {id}, {pod, pod.containers(0)});
    ASSERT_EQ(absl::IsAlreadyExists(holding.status()), taken) << holding.status();
    ledger.Reclaim(kType, Ids{id});
    if (!taken) {
      ledger.Add(*holding);
      truth[id] = chip;
    }
    ledger = Ledger(ledger.Save());

    const IdMap map(request().resource, ledger.holdings());
    std::set<int> chips;
    for (size_t position = 0; position < 16; ++position) chips.insert(map.DeviceAt(position).chip);
    ASSERT_THAT(chips, SizeIs(16));
    for (const auto& [held, real] : truth) ASSERT_EQ(map.DeviceOf(held).chip, real);

    api::Hardware faulty = inventory.hardware;
    faulty.mutable_chips(chip)->set_level(api::LEVEL_SEPARATE);
    const v1beta1::DeviceList list = ListForKubelet(request().resource, faulty, ledger.holdings());
    for (const auto& device : list.devices())
      ASSERT_EQ(device.health() == "Unhealthy", map.DeviceOf(device.id()).chip == chip);
  }
}

TEST_F(LedgerTest, AResetTokenIsEchoedOnlyWhenOutsideHoldersAreKnown) {
  inventory.hardware.mutable_chips(1)->set_reset_token("token");
  api::Findings findings;
  findings.set_incomplete(true);
  ledger.SetRestrictions(inventory.hardware, findings, settings, /*monitor_gone=*/false);
  EXPECT_THAT(ledger.holdings().reset_tokens(), IsEmpty());
  ledger.SetRestrictions(inventory.hardware, {}, settings, /*monitor_gone=*/false);
  EXPECT_THAT(ledger.holdings().reset_tokens(), ElementsAre("token"));
  EXPECT_THAT(GrantAsAsked(request(), {Id(1)}).status(), FailsWith("being reset"));
}

}  // namespace
}  // namespace npud::plugin
