#include "services/monitor/model/model.h"

#include <fmt/core.h>

#include <algorithm>

#include "services/monitor/faults/chip_history.h"
#include "services/monitor/faults/import_isolation.h"
#include "services/monitor/model/view.h"
#include "services/monitor/reset/resets.h"

namespace npud::monitor {
namespace {

constexpr size_t kLongestReason = 256;

}  // namespace

Model::Model(Options options, stored::Node saved, Now now)
    : state_{.options = std::move(options), .node = std::move(saved), .now = now} {
  for (stored::Chip& chip : *state_.node.mutable_chips()) {
    for (stored::Track& track : *chip.mutable_tracks()) {
      // Both are about events that were on their way to the last process.
      track.clear_event_ticket();
      track.clear_event_expected_until();
    }
  }
  PolicySources::Restore(state_);
  ResumeResets(state_);
}

void Model::OnChipsListed(const std::vector<api::Chip>& chips) {
  TakeListing(state_, chips);
  for (const api::Chip& listed : chips) state_.orders.polls.insert(listed.physical_id());
}

bool Model::OnDieId(int chip, const std::string& die_id) {
  const bool changed = Identify(state_, chip, die_id);
  chips_changed_ |= changed;
  return changed;
}

void Model::OnDescribed(const api::Board& board, const api::Chip& description) {
  // The board is taken from one chip, or small differences between them would show as changes.
  const int id = description.physical_id();
  const bool knows_more = board.has_super_pod() && !state_.node.board().has_super_pod();
  const bool knows_less = !board.has_super_pod() && state_.node.board().has_super_pod();
  if (!board_source_ || knows_more || (id <= board_source_ && !knows_less)) {
    board_source_ = id;
    // Cards of another model may well have fewer chips.
    const api::Board& before = state_.node.board();
    if (board.chip_name() != before.chip_name() ||
        (chips_changed_ && board.board_id() != before.board_id())) {
      RetireMissingChips(state_);
    }
    *state_.node.mutable_board() = board;
  }
  api::Chip& known = *state_.FindChip(id)->mutable_description();
  const std::string die_id = known.die_id();  // only OnDieId changes it
  known = description;
  known.set_die_id(die_id);
  // A dead chip may never tell its product, and a Duo's two chips are reset together.
  for (stored::Chip& other : *state_.node.mutable_chips()) {
    api::Chip& sibling = *other.mutable_description();
    if (sibling.product().empty() && other.seen() && sibling.card_id() == description.card_id()) {
      sibling.set_product(description.product());
    }
  }
}

bool Model::Ignores(Code code) const {
  return code == 0 || code == kResetFinished || (code == kUbPortDown && !state_.HasUnifiedBus());
}

void Model::OnReading(Now now, int chip, Reading reading) {
  state_.now = now;
  ChipObservation& observation = state_.observations.at(chip);
  if (reading.ticket < observation.stale_before) return;
  std::erase_if(reading.codes, [&](Code code) { return Ignores(code); });
  if (reading.failure.empty() && !state_.MayBeDown(chip)) {
    stored::Chip& known = *state_.FindChip(chip);
    if (HasLostHeartbeat(known, reading)) reading.codes.push_back(kCardDropped);
    ApplyReading(state_, known, reading, !std::exchange(observation.faults_known, true));
    if (NeedsPortChecks(state_, known)) state_.orders.port_checks.insert(chip);
  }
  observation.reading = std::move(reading);
}

void Model::OnEvent(Now now, const DriverEvent& event) {
  state_.now = now;
  for (stored::Chip& chip : *state_.node.mutable_chips()) {
    const int id = IdOf(chip);
    if (chip.description().logic_id() != event.logic_id || !state_.observations.contains(id))
      continue;
    if (event.code == kResetFinished) state_.orders.polls.insert(id);
    if (Ignores(event.code) || state_.MayBeDown(id)) return;
    ApplyEvent(state_, chip, event);
    if (IsPortCode(event.code) && NeedsPortChecks(state_, chip)) {
      state_.orders.port_checks.insert(id);
    }
  }
}

void Model::OnPorts(Now now, int chip, const Ports& ports) {
  state_.now = now;
  if (!state_.MayBeDown(chip)) ApplyPorts(state_, *state_.FindChip(chip), ports);
}

void Model::OnActivity(Now now, int chip, const Activity& sample) {
  state_.now = now;
  processes_[chip] = sample.pids;
  Infer(state_, *state_.FindChip(chip), kHang,
        hang_detectors_[chip].Add(sample, state_.policy.hang));
}

void Model::OnResetCallEnded(Now now, const std::string& token, const absl::Status& status) {
  state_.now = now;
  EndResetCall(state_, token, status);
}

void Model::OnPolicyTexts(Now now, const PolicyTexts& files, const api::FaultConfig* config_map) {
  state_.now = now;
  sources_.Update(state_, files, config_map);
}

void Model::OnRecordedIsolation(Now now, const api::RecordedIsolation& recorded) {
  state_.now = now;
  if (!state_.node.isolation_known()) ImportIsolation(state_, recorded);
}

absl::StatusOr<stored::Chip*> Model::SeenChip(int physical_id) {
  if (const std::string waiting = WaitingFor(); !waiting.empty()) {
    return absl::UnavailableError("the monitor is waiting for " + waiting);
  }
  stored::Chip* chip = state_.FindChip(physical_id);
  if (chip && chip->seen()) return chip;
  return absl::NotFoundError(fmt::format("this node has no chip {}", physical_id));
}

absl::Status Model::Isolate(Now now, const api::IsolateRequest& request) {
  state_.now = now;
  if (request.reason().size() > kLongestReason) {
    return absl::InvalidArgumentError(fmt::format("the reason is over {} bytes", kLongestReason));
  }
  ASSIGN_OR_RETURN(stored::Chip * chip, SeenChip(request.chip()));
  monitor::Isolate(state_, *chip, request.reason());
  return absl::OkStatus();
}

absl::Status Model::Release(Now now, const api::ReleaseRequest& request) {
  state_.now = now;
  ASSIGN_OR_RETURN(stored::Chip * chip, SeenChip(request.chip()));
  const auto scope = request.scope();
  if (scope != api::ReleaseRequest::READMIT_NETWORK) chip->clear_needs_readmission();
  if (scope != api::ReleaseRequest::READMIT_CHIP) chip->clear_network_needs_readmission();
  if (scope != api::ReleaseRequest::EVERYTHING) return absl::OkStatus();
  ReleaseIsolation(state_, *chip);
  if (!state_.observations.contains(request.chip()) && state_.ResetOf(request.chip()) == nullptr &&
      state_.WhyNoDriver().empty()) {
    // The operator's way to say that a missing chip is gone for good.
    EraseIf(*state_.node.mutable_chips(), [&](const stored::Chip& each) { return &each == chip; });
  }
  return absl::OkStatus();
}

absl::Status Model::SetPaused(Now now, bool paused) {
  for (const stored::Reset& reset : state_.node.resets()) {
    // One that is overdue may be waiting for a driver that has to be installed again.
    const bool overdue = now.steady >= reset.phase_ends_at();
    if (!paused || reset.phase() == stored::Reset::SETTLING || overdue) continue;
    return absl::FailedPreconditionError(
        fmt::format("chip {} is being reset; pause once that has ended", reset.faulty_chip()));
  }
  state_.node.set_paused(paused);
  return absl::OkStatus();
}

bool Model::OnSaved(Ticket ticket) {
  const Ticket before = std::exchange(state_.saved_ticket, std::max(state_.saved_ticket, ticket));
  return std::ranges::any_of(state_.node.resets(), [&](const stored::Reset& reset) {
    return reset.phase() == stored::Reset::ARMED && reset.phase_ticket() > before &&
           reset.phase_ticket() <= ticket;
  });
}

void Model::UpdateReadmission(stored::Chip& chip) const {
  const Levels levels = LevelsOf(state_.policy, chip);
  const bool hold = !state_.options.auto_stowing;
  chip.set_needs_readmission(hold && (chip.needs_readmission() || levels.unhealthy()));
  chip.set_network_needs_readmission(
      hold && (chip.network_needs_readmission() || levels.network_unhealthy()));
}

Orders Model::Decide(Now now, const api::Holdings* holdings, const api::ClusterState* cluster) {
  state_.now = now;
  state_.holdings = holdings;
  state_.cluster = cluster;
  if (state_.HasUnifiedBus() && !state_.observations.empty()) {
    AdvanceUbPorts(state_);
  }
  for (stored::Chip& chip : *state_.node.mutable_chips()) {
    AdvanceFaults(state_, chip);
    UpdateReadmission(chip);
  }
  if (WaitingFor().empty()) AdvanceResets(state_);
  std::erase_if(state_.orders.polls, [&](int chip) { return !state_.observations.contains(chip); });
  return std::exchange(state_.orders, {});
}

Millis Model::NextDeadline() const {
  Millis next = NextResetDeadline(state_);
  for (const stored::Chip& chip : state_.node.chips()) {
    next = state_.FirstAhead({next, NextFaultDeadline(state_, chip), UbPortDeadline(chip)});
  }
  return next;
}

std::string Model::WaitingForChips() const {
  if (!state_.WhyNoDriver().empty() && state_.node.board().family() != api::FAMILY_UNKNOWN) {
    return "";  // the saved chips are published, all withheld
  }
  if (state_.node.paused()) return "npud resume";
  if (state_.observations.empty()) return "the driver to list a chip";
  for (const auto& [chip, observation] : state_.observations) {
    if (!observation.reading) return "the driver's first answers";
  }
  if (state_.node.board().family() == api::FAMILY_UNKNOWN) {
    return "a chip to say what it is: " + WhyUnknown(state_, state_.observations.begin()->first);
  }
  return "";
}

std::string Model::WaitingFor() const {
  if (std::string chips = WaitingForChips(); !chips.empty()) return chips;
  return state_.node.isolation_known()
             ? ""
             : "the device-info and fault-config ConfigMaps, since there is no saved state";
}

api::Hardware Model::View() const {
  api::Hardware view = ViewOf(state_);
  for (api::Chip& chip : *view.mutable_chips()) {
    const auto pids = processes_.find(chip.physical_id());
    if (pids != processes_.end())
      chip.mutable_process_ids()->Add(pids->second.begin(), pids->second.end());
  }
  if (!switches_) return view;
  *view.mutable_switches() = switches_->View(state_.policy);
  // A reset takes down links to the switches, which is no reason to give up the node.
  const auto may_be_down = [&](const api::Chip& chip) {
    return state_.MayBeDown(chip.physical_id());
  };
  if (std::ranges::any_of(view.chips(), may_be_down)) {
    view.mutable_switches()->set_level(std::min(view.switches().level(), api::LEVEL_NOT_HANDLE));
  }
  return view;
}

}  // namespace npud::monitor
