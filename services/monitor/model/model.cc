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

Model::Model(Options options, state::Node saved, Now now)
    : world_{.options = std::move(options), .node = std::move(saved), .now = now} {
  for (state::Chip& chip : *world_.node.mutable_chips()) {
    for (state::Track& track : *chip.mutable_tracks()) {
      // Both are about events that were on their way to the last process.
      track.clear_event_ticket();
      track.clear_event_expected_until();
    }
  }
  PolicySources::Restore(world_);
  ResumeResets(world_);
}

void Model::OnChipsListed(const std::vector<api::Chip>& chips) {
  TakeListing(world_, chips);
  for (const api::Chip& listed : chips) world_.orders.polls.insert(listed.physical_id());
}

bool Model::OnDieId(int chip, const std::string& die_id) {
  const bool changed = Identify(world_, chip, die_id);
  chips_changed_ |= changed;
  return changed;
}

void Model::OnDescribed(const api::Board& board, const api::Chip& description) {
  // One chip speaks for the board, or small differences between them would show as changes.
  const int id = description.physical_id();
  const bool knows_more = board.has_super_pod() && !world_.node.board().has_super_pod();
  const bool knows_less = !board.has_super_pod() && world_.node.board().has_super_pod();
  if (!spokesman_ || knows_more || (id <= spokesman_ && !knows_less)) {
    spokesman_ = id;
    // Cards of another model may well have fewer chips.
    const api::Board& before = world_.node.board();
    if (board.chip_name() != before.chip_name() ||
        (chips_changed_ && board.board_id() != before.board_id())) {
      RetireMissingChips(world_);
    }
    *world_.node.mutable_board() = board;
  }
  api::Chip& known = *world_.FindChip(id)->mutable_description();
  const std::string die_id = known.die_id();  // only OnDieId changes it
  known = description;
  known.set_die_id(die_id);
  // A dead chip may never tell its product, and a Duo's two chips are reset together.
  for (state::Chip& other : *world_.node.mutable_chips()) {
    api::Chip& sibling = *other.mutable_description();
    if (sibling.product().empty() && other.seen() && sibling.card_id() == description.card_id()) {
      sibling.set_product(description.product());
    }
  }
}

bool Model::Ignores(Code code) const {
  return code == 0 || code == kResetFinished ||
         (code == kUbPortDown && world_.node.board().family() != api::FAMILY_A5);
}

void Model::OnReading(Now now, int chip, Reading reading) {
  world_.now = now;
  Sight& sight = world_.sights.at(chip);
  if (reading.ticket < sight.stale_before) return;
  std::erase_if(reading.codes, [&](Code code) { return Ignores(code); });
  if (reading.failure.empty() && !world_.Blind(chip)) {
    state::Chip& state = *world_.FindChip(chip);
    if (HasLostHeartbeat(state, reading)) reading.codes.push_back(kCardDropped);
    ApplyReading(world_, state, reading, !std::exchange(sight.faults_known, true));
    if (NeedsPortChecks(state, world_.node.board().family()))
      world_.orders.port_checks.insert(chip);
  }
  sight.reading = std::move(reading);
}

void Model::OnEvent(Now now, const DriverEvent& event) {
  world_.now = now;
  for (state::Chip& chip : *world_.node.mutable_chips()) {
    const int id = IdOf(chip);
    if (chip.description().logic_id() != event.logic_id || !world_.sights.contains(id)) continue;
    if (event.code == kResetFinished) world_.orders.polls.insert(id);
    if (Ignores(event.code) || world_.Blind(id)) return;
    ApplyEvent(world_, chip, event);
    if (IsPortCode(event.code) && NeedsPortChecks(chip, world_.node.board().family())) {
      world_.orders.port_checks.insert(id);
    }
  }
}

void Model::OnPorts(Now now, int chip, const Ports& ports) {
  world_.now = now;
  if (!world_.Blind(chip)) ApplyPorts(world_, *world_.FindChip(chip), ports);
}

void Model::OnActivity(Now now, int chip, const Activity& sample) {
  world_.now = now;
  processes_[chip] = sample.pids;
  Infer(world_, *world_.FindChip(chip), kHang,
        hang_detectors_[chip].Add(sample, world_.policy.hang));
}

void Model::OnResetCallEnded(Now now, const std::string& token, const absl::Status& status) {
  world_.now = now;
  EndResetCall(world_, token, status);
}

void Model::OnPolicyTexts(Now now, const PolicyTexts& files, const api::FaultConfig* config_map) {
  world_.now = now;
  sources_.Update(world_, files, config_map);
}

void Model::AdoptIsolation(Now now, const api::RecordedIsolation& recorded) {
  world_.now = now;
  if (!world_.node.isolation_known()) Adopt(world_, recorded);
}

absl::StatusOr<state::Chip*> Model::SeenChip(int physical_id) {
  if (const std::string waiting = WaitingFor(); !waiting.empty()) {
    return absl::UnavailableError("the monitor is waiting for " + waiting);
  }
  state::Chip* chip = world_.FindChip(physical_id);
  if (chip && chip->seen()) return chip;
  return absl::NotFoundError(fmt::format("this node has no chip {}", physical_id));
}

absl::Status Model::Isolate(Now now, const api::IsolateRequest& request) {
  world_.now = now;
  if (request.reason().size() > kLongestReason) {
    return absl::InvalidArgumentError(fmt::format("the reason is over {} bytes", kLongestReason));
  }
  ASSIGN_OR_RETURN(state::Chip * chip, SeenChip(request.chip()));
  monitor::Isolate(world_, *chip, request.reason());
  return absl::OkStatus();
}

absl::Status Model::Release(Now now, const api::ReleaseRequest& request) {
  world_.now = now;
  ASSIGN_OR_RETURN(state::Chip * chip, SeenChip(request.chip()));
  const auto scope = request.scope();
  if (scope != api::ReleaseRequest::READMIT_NETWORK) chip->clear_needs_readmission();
  if (scope != api::ReleaseRequest::READMIT_CHIP) chip->clear_network_needs_readmission();
  if (scope != api::ReleaseRequest::EVERYTHING) return absl::OkStatus();
  ReleaseIsolation(world_, *chip);
  if (!world_.sights.contains(request.chip()) && world_.ResetOf(request.chip()) == nullptr &&
      world_.WhyNoDriver().empty()) {
    // The operator's way to say that a missing chip is gone for good.
    EraseIf(*world_.node.mutable_chips(), [&](const state::Chip& each) { return &each == chip; });
  }
  return absl::OkStatus();
}

absl::Status Model::SetPaused(Now now, bool paused) {
  for (const state::Reset& reset : world_.node.resets()) {
    // One that is overdue may be waiting for a driver that has to be installed again.
    const bool overdue = now.steady >= reset.phase_ends_at();
    if (!paused || reset.phase() == state::Reset::SETTLING || overdue) continue;
    return absl::FailedPreconditionError(
        fmt::format("chip {} is being reset; pause once that has ended", reset.faulty_chip()));
  }
  world_.node.set_paused(paused);
  return absl::OkStatus();
}

bool Model::OnSaved(Ticket ticket) {
  const Ticket before = std::exchange(world_.saved_ticket, std::max(world_.saved_ticket, ticket));
  return std::ranges::any_of(world_.node.resets(), [&](const state::Reset& reset) {
    return reset.phase() == state::Reset::ARMED && reset.phase_ticket() > before &&
           reset.phase_ticket() <= ticket;
  });
}

void Model::UpdateReadmission(state::Chip& chip) const {
  const Levels levels = LevelsOf(world_.policy, chip);
  const bool hold = !world_.options.auto_stowing;
  chip.set_needs_readmission(hold && (chip.needs_readmission() || levels.unhealthy()));
  chip.set_network_needs_readmission(
      hold && (chip.network_needs_readmission() || levels.network_unhealthy()));
}

Orders Model::Decide(Now now, const api::Holdings* holdings, const api::Cluster* cluster) {
  world_.now = now;
  world_.holdings = holdings;
  world_.cluster = cluster;
  world_.next_deadline = kNever;
  if (world_.node.board().family() == api::FAMILY_A5 && !world_.sights.empty()) {
    AdvanceUbPorts(world_);
  }
  for (state::Chip& chip : *world_.node.mutable_chips()) {
    AdvanceFaults(world_, chip);
    UpdateReadmission(chip);
  }
  if (WaitingFor().empty()) AdvanceResets(world_);
  std::erase_if(world_.orders.polls, [&](int chip) { return !world_.sights.contains(chip); });
  return std::exchange(world_.orders, {});
}

std::string Model::WaitingForChips() const {
  if (!world_.WhyNoDriver().empty() && world_.node.board().family() != api::FAMILY_UNKNOWN) {
    return "";  // the saved chips are published, all withheld
  }
  if (world_.node.paused()) return "npud resume";
  if (world_.sights.empty()) return "the driver to list a chip";
  for (const auto& [chip, sight] : world_.sights) {
    if (!sight.reading) return "the driver's first answers";
  }
  if (world_.node.board().family() == api::FAMILY_UNKNOWN) {
    return "a chip to say what it is: " + WhyUnknown(world_, world_.sights.begin()->first);
  }
  return "";
}

std::string Model::WaitingFor() const {
  if (std::string chips = WaitingForChips(); !chips.empty()) return chips;
  return world_.node.isolation_known()
             ? ""
             : "the device-info and fault-config ConfigMaps, since there is no saved state";
}

api::Hardware Model::View() const {
  api::Hardware view = ViewOf(world_);
  for (api::Chip& chip : *view.mutable_chips()) {
    const auto pids = processes_.find(chip.physical_id());
    if (pids != processes_.end())
      chip.mutable_process_ids()->Add(pids->second.begin(), pids->second.end());
  }
  if (!switches_) return view;
  *view.mutable_switches() = switches_->View(world_.policy);
  // A reset takes down links to the switches, which is no reason to give up the node.
  const auto blind = [&](const api::Chip& chip) { return world_.Blind(chip.physical_id()); };
  if (std::ranges::any_of(view.chips(), blind)) {
    view.mutable_switches()->set_level(std::min(view.switches().level(), api::LEVEL_NOT_HANDLE));
  }
  return view;
}

}  // namespace npud::monitor
