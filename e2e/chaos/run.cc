#include "e2e/chaos/run.h"

#include <fmt/format.h>

#include <deque>
#include <fstream>

#include "e2e/chaos/node_process.h"
#include "e2e/chaos/troubles.h"
#include "e2e/chaos/weight.h"
#include "e2e/harness/wait.h"

namespace npud::chaos {
namespace {

using e2e::Words;
using e2e::operator+;  // NOLINT(misc-unused-using-decls)

// Short, so that every timeout comes to pass within a trouble.
constexpr const char* kChaosSettings = R"(
  stallTimeout: 5s
  driver: {pollPeriod: 200ms, callTimeout: 400ms}
  allocation: {{VOLCANO}, monitorGrace: 400ms})";
constexpr const char* kSoakSettings = R"(
  driver: {pollPeriod: 1s}
  allocation: {{VOLCANO}})";
constexpr Duration kTimeToSettle = 3min;
constexpr size_t kMostAtOnce = 4;
// A trouble may have to wait for the churn, as for a file that was set aside to be written again.
constexpr int kMostBarrenRounds = 100;
constexpr size_t kHistoryLength = 40;

sim::Simulator Install(e2e::Cluster& cluster, std::string settings, bool volcano) {
  // Or kubelet would wait for up to five minutes before it restarts a killed supervisor.
  std::ofstream(cluster.dir() / "kubelet.yaml", std::ios::app)
      << "featureGates: {KubeletCrashLoopBackOffMax: true}\n"
      << "crashLoopBackOff: {maxContainerRestartPeriod: 1s}\n";
  cluster.Control("restart", "kubelet");
  sim::Simulator driver = cluster.InstallDriver("910");
  const Words variables = PrepareNode(cluster);
  settings.replace(settings.find("{VOLCANO}"), 9, fmt::format("volcano: {}", volcano));
  // No node has this label, so the only pod that starts is one with the variables.
  cluster.Helm(
      "nodeSelector: {chaos: prepared}\n"
      "settings:\n  faults: {hotReset: offline, resetSettleTime: 200ms}" +
      settings);
  cluster.Kubectl(Words{"set", "env", "-n", "kube-system", "daemonset/npud"} + variables);
  cluster.Kubectl({"label", "node", e2e::kNodeName, "chaos=prepared"});
  cluster.AwaitNpud();
  return driver;
}

Chips ChipsOf(const sim::Simulator& driver) {
  const std::vector<int> chips = driver.chips();
  return {chips.begin(), chips.end()};
}

// A node under watch, and the record of what was done to it.
class Stage {
 public:
  Stage(const Plan& plan, const std::string& settings)
      : driver(Install(cluster, settings, plan.volcano)),
        dice(plan.seed),
        checker(ChipsOf(driver)),
        observer(cluster, driver, [this](const Observation& observation) { Judge(observation); }),
        churn(cluster, driver, observer, checker, dice, plan.volcano),
        verbose_(plan.verbose) {}

  ~Stage() {
    if (std::uncaught_exceptions() == 0) return;
    fmt::print("{}\n{}\n", cluster.Diagnostics(), fmt::join(history_, "\n"));
  }

  void Note(const std::string& what, const std::string& detail = "") {
    if (what.empty()) return;
    ++tally_[what];
    history_.push_back(fmt::format("{} {} {}", kube::MicroTime(UnixMillis()), what, detail));
    if (verbose_) fmt::print("{}\n", history_.back());
    if (history_.size() > kHistoryLength) history_.pop_front();
  }

  // Waits until everything agrees with the truth, and npud has no complaint.
  void Settle() {
    std::string unsettled = sights_ == 0 ? "there is no ConfigMap" : "";
    std::string last;
    observer.Look();
    const bool settled = e2e::WaitUntil(
        [&] {
          if (sights_ == 0) return false;
          for (const std::string& reason : churn.RemoveRejected()) Note("(pod refused)", reason);
          last = std::exchange(unsettled, checker.Unsettled(observer.observation()));
          if (unsettled.empty()) unsettled = observer.Complaint();
          if (unsettled.empty()) unsettled = checker.Unsettled(observer.observation());
          return unsettled.empty() || !breaches_.empty();
        },
        kTimeToSettle);
    if (!breaches_.empty()) throw std::runtime_error(fmt::to_string(fmt::join(breaches_, "; ")));
    if (!settled) throw std::runtime_error("the node does not settle: " + unsettled);
    for (const auto& [name, pod] : checker.pods()) {
      if (pod.fate == Checker::Pod::kWanted && pod.kept.empty()) Note("(pod served)", name);
    }
    checker.Settle(observer.observation(), SteadyClock::now());
    Note("(node settled)", last.empty() ? "" : "until now " + last);
  }

  // No chip may have been lost on the way.
  void Finish() {
    for (bool changed = true; changed; Settle()) {
      for (changed = false; churn.Mend(); observer.Look()) changed = true;
    }
    churn.Fill();
    Settle();
    if (checker.pods().size() != checker.chips().size()) {
      throw std::runtime_error("a pod is refused on a sound and empty node");
    }
    for (const auto& [chip, resets] : observer.observation().resets)
      tally_["(chip reset)"] += resets;
    tally_["(observation checked)"] = sights_;
    for (const auto& [what, count] : tally_) fmt::print("{:>7}  {}\n", count, what);
  }

  e2e::Cluster cluster;
  sim::Simulator driver;
  Dice dice;
  Checker checker;
  Observer observer;
  Churn churn;

 private:
  void Judge(const Observation& observation) {
    ++sights_;
    for (const std::string& breach : checker.Breaches(observation, SteadyClock::now())) {
      if (breaches_.insert(breach).second) Note("BREACH", breach);
    }
  }

  bool verbose_;
  int sights_ = 0;
  std::set<std::string> breaches_;
  std::map<std::string, int> tally_;
  std::deque<std::string> history_;
};

// Every kind once, and then each by its weight.
std::deque<Trouble> Deal(std::vector<Trouble> kinds, size_t events, bool slow, Dice dice) {
  std::erase_if(kinds, [&](const Trouble& kind) { return kind.slow && !slow; });
  std::deque<Trouble> deck(kinds.begin(), kinds.end());
  std::vector<const Trouble*> weighted;
  for (const Trouble& kind : kinds) weighted.insert(weighted.end(), kind.weight, &kind);
  while (deck.size() < events) deck.push_back(*dice.Pick(weighted));
  dice.Shuffle(deck);
  return deck;
}

bool AnyInvolves(const std::vector<Trouble>& troubles, const std::string& part) {
  return std::ranges::any_of(troubles, [&](const Trouble& each) { return each.Involves(part); });
}

// The next few, as far as they can overlap.
std::vector<Trouble> Draw(std::deque<Trouble>& deck) {
  std::vector<Trouble> round;
  while (!deck.empty() && round.size() < kMostAtOnce &&
         std::ranges::none_of(deck.front().parts, std::bind_front(AnyInvolves, std::cref(round)))) {
    round.push_back(deck.front());
    deck.pop_front();
  }
  return round;
}

// Begins the troubles amid churn, and ends them in another order. Returns those that missed.
std::vector<Trouble> Play(Stage& stage, const std::vector<Trouble>& round) {
  Churn::Limits limits{.counts_last = !AnyInvolves(round, "monitor.state")};
  const auto churn = [&](int longest_pause) {
    if (!stage.dice.OneIn(3)) stage.Note(stage.churn.Step(limits));
    e2e::Pass(Duration(stage.dice.Between(0, longest_pause)));
  };
  std::vector<Trouble> missed;
  std::vector<std::pair<const Trouble*, Task>> endings;
  for (const Trouble& trouble : round) {
    churn(50);
    if (const std::optional<Task> ending = trouble.begin()) {
      stage.Note(trouble.name);
      endings.emplace_back(&trouble, *ending);
      limits.api_is_up &= !trouble.Involves("apiserver");
    } else {
      missed.push_back(trouble);
    }
  }
  churn(1000);
  stage.dice.Shuffle(endings);
  // kubelet does not start without it.
  std::ranges::partition(endings,
                         [](const auto& each) { return each.first->Involves("containerd"); });
  for (const auto& [trouble, end] : endings) {
    end();
    e2e::Pass(Duration(stage.dice.Between(0, 50)));
  }
  return missed;
}

Weight Weigh(const std::string& name, const NodeProcess& process) {
  const std::string memory = process.Read("smaps_rollup");
  const std::string_view field = "Private_Dirty:";
  if (memory.empty()) throw std::runtime_error(name + " has ended");
  return {std::stoll(memory.substr(memory.find(field) + field.size())),
          std::ssize(NamesIn(process.folder() / "task")),
          std::ssize(NamesIn(process.folder() / "fd"))};
}

std::string Quarters(const std::vector<Weight>& samples, int64_t Weight::* figure) {
  std::string text;
  for (size_t quarter = 0; quarter < 4; ++quarter)
    text += fmt::format("{:>6}", MedianOfQuarter(samples, quarter, figure));
  return text;
}

}  // namespace

void RunChaos(const Plan& plan, int events, bool slow) {
  Stage stage(plan, kChaosSettings);
  Troubles troubles(stage.cluster, stage.driver, stage.observer, stage.checker, stage.churn,
                    stage.dice);
  std::deque<Trouble> deck = Deal(troubles.All(), events, slow, Dice(plan.seed));
  const size_t dealt = deck.size();
  const Instant start = SteadyClock::now();
  int barren_rounds = 0;
  for (stage.Settle(); !deck.empty(); stage.Settle()) {
    const size_t done = dealt - deck.size();
    const std::vector<Trouble> round = Draw(deck);
    const std::vector<Trouble> missed = Play(stage, round);
    barren_rounds = missed.size() == round.size() ? barren_rounds + 1 : 0;
    if (barren_rounds > kMostBarrenRounds) throw std::runtime_error("cannot " + round[0].name);
    deck.insert(deck.begin(), missed.begin(), missed.end());
    if ((dealt - deck.size()) / 100 > done / 100) {
      fmt::print("{} events after {:.0f} s\n", dealt - deck.size(), SecondsSince(start));
    }
  }
  stage.Finish();
  fmt::print("no breach in {} events, which took {:.0f} s\n", dealt, SecondsSince(start));
}

void RunSoak(const Plan& plan, Duration length) {
  Stage stage(plan, kSoakSettings);
  stage.Settle();
  std::map<std::string, NodeProcess> processes;
  for (const char* name : kProcesses)
    processes.emplace(name, NodeProcess::Find(stage.cluster, name).value());
  std::map<std::string, std::vector<Weight>> samples;
  for (const Instant end = SteadyClock::now() + length; SteadyClock::now() < end;) {
    for (int i = 0; i < 3; ++i) stage.Note(stage.churn.Step({}));
    stage.Settle();
    e2e::Pass(1s);
    for (const auto& [name, process] : processes) samples[name].push_back(Weigh(name, process));
  }
  stage.Finish();

  Words grown;
  fmt::print("{:<12}{:>24}{:>24}{:>24}\n", "by quarter", "private dirty KiB", "threads",
             "descriptors");
  for (const auto& [name, series] : samples) {
    fmt::print("{:<12}{}{}{}\n", name, Quarters(series, &Weight::private_dirty_kib),
               Quarters(series, &Weight::threads), Quarters(series, &Weight::descriptors));
    if (!IsFlat(series)) grown.push_back(name);
  }
  if (!grown.empty()) throw std::runtime_error(fmt::format("{} grew", fmt::join(grown, ", ")));
  fmt::print("no breach, and no process grew\n");
}

}  // namespace npud::chaos
