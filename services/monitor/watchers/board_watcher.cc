#include "services/monitor/watchers/board_watcher.h"

#include "common/base/log.h"
#include "common/npu/family.h"
#include "services/monitor/probes/dpus.h"
#include "services/monitor/watchers/inbox.h"

namespace npud::monitor {
namespace {

constexpr unsigned kMostSwitchFaults = 128;

SwitchEvent Converted(const dcmi::SwitchEvent& raw) {
  return {{raw.type, raw.subtype, raw.peer_device, raw.peer_id, raw.chip, raw.port},
          raw.severity,
          raw.assertion == dcmi::kRecovered};
}

void OnSwitchEvent(dcmi::SwitchEvent* event) {
  if (event) Inbox<SwitchEvent>::Instance().Put(Converted(*event));
}

absl::StatusOr<Library> OpenSwitchLibrary(const DriverPaths& paths) {
  ASSIGN_OR_RETURN(Library library, Library::Load("liblingqu-dcmi.so", paths.library_folders));
  RETURN_IF_ERROR(
      CallDriver(kSlowChange, "lq_dcmi_init", NPUD_DRIVER_SYMBOL(library, lq_dcmi_init)));
  const absl::Status subscribed =
      CallDriver(kSlowRead, "lq_dcmi_subscribe_fault_event",
                 NPUD_DRIVER_SYMBOL(library, lq_dcmi_subscribe_fault_event), dcmi::SwitchFilter{},
                 OnSwitchEvent);
  if (!subscribed.ok()) log::Warning("switch faults are only polled: {}", subscribed);
  return library;
}

absl::StatusOr<std::vector<SwitchEvent>> ReadSwitchFaults(const Library& library) {
  std::vector<dcmi::SwitchEvent> list(kMostSwitchFaults);
  unsigned count = 0;
  RETURN_IF_ERROR(CallDriver(kSlowRead, "lq_dcmi_get_fault_info",
                             NPUD_DRIVER_SYMBOL(library, lq_dcmi_get_fault_info), kMostSwitchFaults,
                             &count, list.data()));
  std::vector<SwitchEvent> active;
  for (const dcmi::SwitchEvent& raw : std::span(list).first(std::min(count, kMostSwitchFaults))) {
    if (raw.assertion != dcmi::kRecovered) active.push_back(Converted(raw));
  }
  return active;
}

}  // namespace

BoardWatcher::BoardWatcher(const Settings& settings, Engine& engine, const DriverAccess& driver,
                           Task on_ready)
    : settings_(settings),
      engine_(engine),
      driver_(driver),
      on_ready_(std::move(on_ready)),
      start_(Spawn(driver.loop, Start())) {}

Async<> BoardWatcher::Start() {
  const FamilyTraits& traits = TraitsOf(engine_.model().stored().board().family());
  if (traits.die_policy && !settings_.shadow) co_await SetDiePolicy();
  has_dpus_ = traits.may_have_dpus && Exists(settings_.faults.dpu_file.local);
  if (traits.has_switches) co_await OpenSwitches();
  if (!has_dpus_ && !switch_library_) Ready();
  Tick();
}

void BoardWatcher::Ready() {
  if (const Task ready = std::exchange(on_ready_, nullptr)) ready();
}

// Each first reading ends here, however it went.
void BoardWatcher::SetTrouble(const std::string& trouble) {
  if (std::exchange(trouble_, trouble) != trouble && !trouble.empty()) log::Warning("{}", trouble);
  Ready();
}

void BoardWatcher::Tick() {
  if (switch_library_) switch_poll_.Request();
  if (has_dpus_) dpu_poll_.Request();
}

Async<> BoardWatcher::SetDiePolicy() {
  const bool independent = settings_.driver.single_die_mode;
  const absl::Status status = co_await driver_.Call(
      {"board", {CallQueue::kLibrary}, [this] { Ready(); }},
      [independent](auto& dcmi, auto&) { return dcmi.SetDiePolicy(independent); });
  // A driver that is too old for the call keeps the dies together.
  if (!status.ok() && (independent || !absl::IsUnimplemented(status))) {
    log::Warning("cannot set the die policy: {}", status);
  }
}

Async<> BoardWatcher::OpenSwitches() {
  inbox_ = Inbox<SwitchEvent>::Instance().Open(driver_.loop, [this](const auto& events, bool lost) {
    switch_events_ += events.size();
    std::optional<SwitchFaults>& switches = engine_.model().switches();
    if (!switches) return;  // the first poll is still to come
    for (const SwitchEvent& event : events) switches->Apply(event, engine_.now());
    engine_.DecideNow();
    if (lost) switch_poll_.Request();
  });
  const absl::StatusOr<Library> library =
      co_await driver_.Call({.name = "board",
                             .keys = {CallQueue::kSwitches},
                             .on_slow = [this] { Ready(); },
                             .await_result = true},
                            [](auto&, auto& paths) { return OpenSwitchLibrary(paths); });
  if (library.ok()) {
    switch_library_ = *library;
  } else {
    SetTrouble("switch faults are not watched: " + MessageOf(library.status()));
  }
}

Async<> BoardWatcher::PollSwitches() {
  const uint64_t events_before = switch_events_;
  const absl::StatusOr<std::vector<SwitchEvent>> active = co_await driver_.calls.Run(
      {"switches", {CallQueue::kSwitches}, [this] { Ready(); }},
      [library = *switch_library_] { return ReadSwitchFaults(library); });
  std::optional<SwitchFaults>& switches = engine_.model().switches();
  const bool first = !switches;
  if (first) switches.emplace();
  const bool overtaken = switch_events_ != events_before;
  if (active.ok() && (first || !overtaken)) switches->Replace(*active, engine_.now());
  if (first && overtaken) switch_poll_.Request();
  engine_.Changed();
  SetTrouble(active.ok() ? "" : "cannot read the switch faults: " + MessageOf(active.status()));
}

// Until they are found, each poll looks for them: an interface may come later than its chip.
Async<> BoardWatcher::PollDpus() {
  std::vector<api::Chip> chips;
  std::vector<std::string> addresses;
  for (const stored::Chip& chip : engine_.model().stored().chips()) {
    if (!chip.seen()) continue;
    chips.push_back(chip.description());
    addresses.push_back(chip.description().pci_address());
  }
  if (std::exchange(pci_addresses_, addresses) != addresses) dpus_.reset();
  const Path file = settings_.faults.dpu_file.local;
  const absl::StatusOr<api::Dpus> found = co_await driver_.calls.Run(
      {"dpus", {CallQueue::kDpus}, [this] { Ready(); }},
      [sys = driver_.paths->sys, file, chips, dpus = dpus_]() mutable -> absl::StatusOr<api::Dpus> {
        if (!dpus) {
          ASSIGN_OR_RETURN(const std::string config, ReadFile(file));
          ASSIGN_OR_RETURN(dpus, FindDpus(sys, config, chips));
        }
        ReadDpuStates(sys, *dpus);
        return *dpus;
      });
  if (found.ok()) engine_.SetDpus(dpus_.emplace(*found));
  SetTrouble(found.ok() ? ""
                        : fmt::format("the DPUs of {} are not watched: {}", file.string(),
                                      found.status()));
}

}  // namespace npud::monitor
