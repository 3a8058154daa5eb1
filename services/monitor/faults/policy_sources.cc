#include "services/monitor/faults/policy_sources.h"

#include <algorithm>

#include "services/monitor/faults/faults.h"
#include "services/monitor/policy/policy_files.h"

namespace npud::monitor {
namespace {

state::PolicyFile* InForce(World& world, const std::string& name) {
  auto& files = *world.node.mutable_policy_files();
  const auto found = std::ranges::find(files, name, &state::PolicyFile::name);
  return found == files.end() ? nullptr : &*found;
}

}  // namespace

void PolicySources::Restore(World& world) {
  world.policy = BuiltInPolicy();
  for (const char* name : kPolicyFiles) {
    // It was accepted once. If a later version refuses it, the next Update says so.
    const state::PolicyFile* file = InForce(world, name);
    if (file != nullptr && !ApplyPolicyFile(name, file->text(), world.policy).ok()) {
      EraseIf(*world.node.mutable_policy_files(), [&](const auto& each) { return &each == file; });
    }
  }
}

void PolicySources::Update(World& world, const PolicyTexts& files,
                           const api::FaultConfig* config_map) {
  bool changed = false;
  for (const std::string name : kPolicyFiles) {
    const state::PolicyFile* current = InForce(world, name);
    if (config_map && config_map->files().contains(name)) {
      changed |= Offer(world, name, config_map->files().at(name), true);
    } else if (config_map || !current || !current->from_config_map()) {
      changed |=
          files.contains(name) ? Offer(world, name, files.at(name), false) : Withdraw(world, name);
    }
  }
  if (!changed) return;
  Restore(world);
  for (state::Chip& chip : *world.node.mutable_chips()) RejudgeEscalations(world, chip);
}

bool PolicySources::Offer(World& world, const std::string& name,
                          const absl::StatusOr<std::string>& text, bool from_config_map) {
  state::PolicyFile* current = InForce(world, name);
  const bool same = current != nullptr && text.ok() && current->text() == *text;
  if (!same) {
    Policy trial = world.policy;
    const absl::Status status = text.ok() ? ApplyPolicyFile(name, *text, trial) : text.status();
    if (!status.ok()) {
      const std::string error = (from_config_map ? "the ConfigMap's " : "") + MessageOf(status);
      if (std::exchange(errors_[name], error) != error) {
        world.Note(api::Notice::POLICY_REFUSED, 0).set_error(error);
      }
      return false;
    }
  }
  errors_.erase(name);
  if (!current) current = world.node.add_policy_files();
  current->set_name(name);
  current->set_text(*text);
  current->set_from_config_map(from_config_map);
  return !same;
}

bool PolicySources::Withdraw(World& world, const std::string& name) {
  errors_.erase(name);
  const bool had = InForce(world, name) != nullptr;
  EraseIf(*world.node.mutable_policy_files(),
          [&](const auto& file) { return file.name() == name; });
  return had;
}

}  // namespace npud::monitor
