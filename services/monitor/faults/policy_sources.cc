#include "services/monitor/faults/policy_sources.h"

#include <algorithm>

#include "services/monitor/faults/faults.h"
#include "services/monitor/policy/policy_files.h"

namespace npud::monitor {
namespace {

stored::PolicyFile* InForce(MonitorState& state, const std::string& name) {
  auto& files = *state.node.mutable_policy_files();
  const auto found = std::ranges::find(files, name, &stored::PolicyFile::name);
  return found == files.end() ? nullptr : &*found;
}

}  // namespace

void PolicySources::Restore(MonitorState& state) {
  state.policy = BuiltInPolicy();
  for (const char* name : kPolicyFiles) {
    // It was accepted once. If a later version refuses it, the next Update says so.
    const stored::PolicyFile* file = InForce(state, name);
    if (file != nullptr && !ApplyPolicyFile(name, file->text(), state.policy).ok()) {
      EraseIf(*state.node.mutable_policy_files(), [&](const auto& each) { return &each == file; });
    }
  }
}

void PolicySources::Update(MonitorState& state, const PolicyTexts& files,
                           const api::FaultConfig* config_map) {
  bool changed = false;
  for (const std::string name : kPolicyFiles) {
    const stored::PolicyFile* current = InForce(state, name);
    if (config_map && config_map->files().contains(name)) {
      changed |= Offer(state, name, config_map->files().at(name), true);
    } else if (config_map || !current || !current->from_config_map()) {
      changed |=
          files.contains(name) ? Offer(state, name, files.at(name), false) : Withdraw(state, name);
    }
  }
  if (!changed) return;
  Restore(state);
  for (stored::Chip& chip : *state.node.mutable_chips()) RejudgeEscalations(state, chip);
}

bool PolicySources::Offer(MonitorState& state, const std::string& name,
                          const absl::StatusOr<std::string>& text, bool from_config_map) {
  stored::PolicyFile* current = InForce(state, name);
  const bool same = current != nullptr && text.ok() && current->text() == *text;
  if (!same) {
    Policy trial = state.policy;
    const absl::Status status = text.ok() ? ApplyPolicyFile(name, *text, trial) : text.status();
    if (!status.ok()) {
      const std::string error = (from_config_map ? "the ConfigMap's " : "") + MessageOf(status);
      if (std::exchange(errors_[name], error) != error) {
        state.Note(api::Notice::POLICY_REFUSED, 0).set_error(error);
      }
      return false;
    }
  }
  errors_.erase(name);
  if (!current) current = state.node.add_policy_files();
  current->set_name(name);
  current->set_text(*text);
  current->set_from_config_map(from_config_map);
  return !same;
}

bool PolicySources::Withdraw(MonitorState& state, const std::string& name) {
  errors_.erase(name);
  const bool had = InForce(state, name) != nullptr;
  EraseIf(*state.node.mutable_policy_files(),
          [&](const auto& file) { return file.name() == name; });
  return had;
}

}  // namespace npud::monitor
