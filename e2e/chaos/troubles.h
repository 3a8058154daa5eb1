// What is done to npud and to everything that it depends on.
#pragma once

#include "e2e/chaos/churn.h"

namespace npud::chaos {

// npud's processes.
inline constexpr std::array kProcesses = {"supervisor", "monitor",  "plugin",
                                          "sync",       "topology", "duplicates"};

struct Trouble {
  std::string name;
  // The parts that it strikes or relies on. Troubles that overlap have none in common.
  e2e::Words parts;
  // How often it comes, relative to the others.
  int weight;
  // The node takes ten seconds or more to get over it.
  bool slow;
  // Returns what ends it, or nothing if its victim is not running just now.
  std::function<std::optional<Task>()> begin;

  bool Involves(const std::string& part) const { return std::ranges::count(parts, part) > 0; }
};

// Before the chart is installed: gives npud a small disk of its own, and a clock that can be
// stepped. Returns the variables that make a process read that clock.
e2e::Words PrepareNode(const e2e::Cluster& cluster);

class Troubles {
 public:
  Troubles(const e2e::Cluster& cluster, sim::Simulator& driver, Observer& observer,
           Checker& checker, Churn& churn, Dice& dice)
      : cluster_(cluster),
        driver_(driver),
        observer_(observer),
        checker_(checker),
        churn_(churn),
        dice_(dice) {}

  std::vector<Trouble> All();

 private:
  using Ending = std::optional<Task>;

  Ending Kill(const std::string& name);
  Ending Crash(const std::string& component);
  Ending Freeze(const std::string& name);
  Ending FreezeForGood(const std::string& service);
  Ending CrashDriver();
  Ending UpsetDriver(const std::function<void(const sim::Calls&)>& upset);
  Ending FillDisk();
  Ending Truncate(const std::string& file, const std::string& owner);
  Ending StepClock();

  const e2e::Cluster& cluster_;
  sim::Simulator& driver_;
  Observer& observer_;
  Checker& checker_;
  Churn& churn_;
  Dice& dice_;
};

}  // namespace npud::chaos
